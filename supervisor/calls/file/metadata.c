/* Changing an object's size, mode, owner or flags. */
#include "supervisor/calls/file/metadata.h"

#include <linux/fs.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/xattr.h>

#include "supervisor/calls/file/saving.h"
#include "supervisor/calls/file/set_id.h"
#include "supervisor/calls/file/sharing.h"
#include "supervisor/calls/guarded/guarding.h"
#include "supervisor/calls/masked/masking.h"
#include "supervisor/limits/growth.h"
#include "supervisor/limits/rlimits.h"
#include "supervisor/resolve/name.h"
#include "supervisor/tracee/descriptor.h"
#include "supervisor/tracee/memory.h"

int metadata_find(struct call *call, enum kind kind)
{
    if (call_int(call, ROLE_FLAGS) & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH))
        return -EINVAL;
    names_lock(call->needs_lock_alone ? HOLD_ALONE : HOLD_SHARED);
    return call_resolve_object(call, kind);
}

int metadata_permit_change(struct call *call, unsigned acts)
{
    int result = gate_path(&call->inquiry, KIND_WRITE, &call->resolved[0], acts);

    if (result == 0)
        result = sharing_end(call, CHANGE_METADATA);
    if (result == 0)
        saving_note(call);
    if (result == 0 && acts & ACT_LOCKS_OUT)
        name_before_shutting(&call->resolved[0].status);
    return result;
}

int metadata_permit(struct call *call, enum kind kind)
{
    int result = metadata_find(call, kind);

    if (result < 0)
        return result;
    return kind == KIND_WRITE ? metadata_permit_change(call, 0)
                              : gate_path(&call->inquiry, kind, &call->resolved[0], 0);
}

struct outcome handle_truncate(struct call *call)
{
    const struct resolved_path *resolved = &call->resolved[0];
    off_t size = (off_t)call_word(call, ROLE_SIZE);
    int result = size < 0 ? -EINVAL : metadata_find(call, KIND_WRITE);

    if (result == 0)
        result = gate_path(&call->inquiry, KIND_WRITE, resolved, 0);
    if (result == 0)
        result = masking_write(call);
    if (result == 0)
        result = guarding_truncate(call, size) ?: sharing_end(call, CHANGE_CONTENT);
    if (result == 0)
        result = saving_content(call);
    if (result != 0)
        return outcome_of(guarding_result(result));

    struct handle handle = handle_of(resolved->object);
    call->inquiry.record.size = stated(size);
    if (resolved_is(resolved, S_IFREG) && size > resolved->status.st_size &&
        !rlimits_admit_size(call->thread->tid, size) &&
        faccessat(AT_FDCWD, handle.path, W_OK, AT_EACCESS) == 0) {
        call->signal = SIGXFSZ;
        return outcome_of(-EFBIG);
    }
    names_unlock(); /* it may have to wait for a lease to be broken */
    result = or_errno(truncate(handle.path, size));
    growth_revisit(resolved);
    return outcome_of(result < 0 ? result : set_id_disarm(call, resolved->object));
}

/* tar and rsync set the mode of the folder they fill, so the harmless changes must go through. */
bool metadata_locks_out(const struct stat *status, mode_t mode)
{
    return S_ISDIR(status->st_mode) &&
           (status->st_mode & ~mode & (S_IRWXU | S_ISVTX) || mode & ~status->st_mode & S_IWOTH);
}

struct outcome handle_chmod(struct call *call)
{
    const struct resolved_path *resolved = &call->resolved[0];
    mode_t mode = call_word(call, ROLE_MODE) & ALLPERMS;
    int result = metadata_find(call, KIND_WRITE);

    call->inquiry.record.mode = stated(mode);
    if (result == 0)
        result = gate_path(&call->inquiry, KIND_WRITE, resolved,
                           metadata_locks_out(&resolved->status, mode) ? ACT_LOCKS_OUT : 0);
    if (result == 0)
        result = guarding_chmod(call, mode) ?: sharing_end(call, CHANGE_METADATA);
    if (result != 0)
        return outcome_of(guarding_result(result));
    saving_note(call);
    if (metadata_locks_out(&resolved->status, mode))
        name_before_shutting(&resolved->status);
    if (set_id_is_unchanged(call, mode))
        return outcome_of(0);
    if (resolved_is(resolved, S_IFREG))
        mode = set_id_strip(call, mode);
    return outcome_of(resolved_is(resolved, S_IFLNK)
                          ? -EOPNOTSUPP
                          : or_errno(chmod(handle_of(resolved->object).path, mode)));
}

struct outcome handle_chown(struct call *call)
{
    const struct resolved_path *resolved = &call->resolved[0];
    uid_t user = (uid_t)call_word(call, ROLE_VALUE);
    gid_t group = (gid_t)call_word(call, ROLE_VALUE2);
    int result = metadata_find(call, KIND_WRITE);
    bool gives_away = user != (uid_t)-1 && user != resolved->status.st_uid;
    /* Anyone may ask for no change, and all that it does is take privileges from a program. */
    bool idle =
        user == (uid_t)-1 && group == (gid_t)-1 &&
        !(resolved_is(resolved, S_IFREG) && resolved->status.st_mode & (S_ISUID | S_ISGID)) &&
        getxattr(handle_of(resolved->object).path, "security.capability", NULL, 0) < 0;

    if (result == 0)
        result = idle ? gate_path(&call->inquiry, KIND_WRITE, resolved, 0)
                      : metadata_permit_change(call, gives_away ? ACT_LOCKS_OUT : 0);

    return outcome_of(
        result < 0 ? result : or_errno(fchownat(resolved->object, "", user, group, AT_EMPTY_PATH)));
}

struct outcome handle_chattr(struct call *call)
{
    const struct resolved_path *resolved = &call->resolved[0];
    unsigned request = (unsigned)call_int(call, ROLE_VALUE);
    struct fsxattr argument = {0}; /* or an int */

    names_lock(HOLD_SHARED);
    int result = call_adopt(call, descriptor_borrow(call->thread, call_int(call, ROLE_FD)));
    if (result < 0)
        return outcome_of(result);
    if (fcntl(resolved->object, F_GETFL) & O_PATH)
        return outcome_of(-EBADF);
    if (!resolved_is(resolved, S_IFREG) && !resolved_is(resolved, S_IFDIR))
        return outcome_of(-ENOTTY);

    result = memory_read(call->thread, call_word(call, ROLE_DATA), &argument,
                         request == FS_IOC_FSSETXATTR ? sizeof argument : sizeof(int));
    if (result == 0)
        result = gate_path(&call->inquiry, KIND_WRITE, resolved, 0);
    if (result == 0)
        result = sharing_end(call, CHANGE_METADATA);
    return outcome_of(result < 0 ? result : or_errno(ioctl(resolved->object, request, &argument)));
}
