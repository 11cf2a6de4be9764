/* Making and removing names: mkdir, mknod, symlink, unlink and rmdir. */
#include <sys/syscall.h>

#include "supervisor/calls/call.h"
#include "supervisor/calls/file/cache_names.h"
#include "supervisor/calls/file/names.h"
#include "supervisor/calls/file/saving.h"
#include "supervisor/calls/file/set_id.h"
#include "supervisor/calls/guarded/guarding.h"
#include "supervisor/calls/masked/masking.h"

int names_resolve_new(struct call *call, int which, bool folder)
{
    const struct resolved_path *resolved = &call->resolved[which];
    int result = call_resolve(call, which, WALK_NAME, KIND_WRITE);

    if (result < 0)
        return result;
    if (resolved->dots || !resolved->missing)
        return -EEXIST;
    if (resolved->missing != -ENOENT)
        return resolved->missing;
    return !folder && strchr(resolved->name, '/') ? -ENOENT : 0;
}

struct outcome handle_mkdir(struct call *call)
{
    const struct resolved_path *resolved = &call->resolved[0];
    int result = call_lock_to_create(call, HOLD_SHARED);

    if (result == 0)
        result = names_resolve_new(call, 0, true);
    if (result == 0)
        result = gate_path(&call->inquiry, KIND_WRITE, resolved, ACT_NAMES | ACT_MKDIR);
    if (result == 0)
        result = guarding_make(call, S_IFDIR, NULL);
    if (result < 0)
        return outcome_of(result);
    saving_note(call);
    return outcome_of(
        or_errno(mkdirat(resolved->parent, resolved->name, (mode_t)call_int(call, ROLE_MODE))));
}

struct outcome handle_mknod(struct call *call)
{
    const struct resolved_path *resolved = &call->resolved[0];
    int mode = call_int(call, ROLE_MODE), device = call_int(call, ROLE_VALUE);

    /* The type is checked first. Alone, since an open that saw no FIFO here must not meet one. */
    int result = or_errno((int)syscall(SYS_mknodat, AT_FDCWD, "", mode, 0));
    if (result == 0 || result == -ENOENT)
        result = call_lock_to_create(call, HOLD_ALONE);
    if (result == 0)
        result = names_resolve_new(call, 0, false);
    if (result == 0)
        result = gate_path(&call->inquiry, KIND_WRITE, resolved, ACT_NAMES);
    if (result == 0)
        result = guarding_make(call, (mode_t)mode & S_IFMT ?: S_IFREG, NULL);
    if (result != 0)
        return outcome_of(guarding_result(result));
    saving_note(call);
    mode = (int)set_id_strip(call, (mode_t)mode);
    return outcome_of(
        or_errno((int)syscall(SYS_mknodat, resolved->parent, resolved->name, mode, device)));
}

struct outcome handle_symlink(struct call *call)
{
    const struct resolved_path *resolved = &call->resolved[0];
    const char *target = buffer_text(&call->paths[1]);

    if (call->path_errors[1] || !*target)
        return outcome_of(call->path_errors[1] ? call->path_errors[1] : -ENOENT);
    call->inquiry.record.target = target;

    names_lock(HOLD_ALONE);
    int result = names_resolve_new(call, 0, false);
    if (result == 0)
        result = gate_symlink(&call->inquiry, resolved);
    if (result == 0)
        cache_names_respell_target(call->inquiry.gate->files.caches, resolved, &call->paths[1]);
    if (result == 0)
        result = cache_names_check_symlink(call, resolved, target);
    if (result == 0)
        result = guarding_make(call, S_IFLNK, target);
    if (result != 0)
        return outcome_of(guarding_result(result));
    saving_note(call);
    return outcome_of(or_errno(symlinkat(target, resolved->parent, resolved->name)));
}

struct outcome handle_unlink(struct call *call)
{
    const struct resolved_path *resolved = &call->resolved[0];
    int flags = call_int(call, ROLE_FLAGS);

    if (flags & ~AT_REMOVEDIR)
        return outcome_of(-EINVAL);
    if (flags)
        call->inquiry.record.op = "rmdir";

    names_lock(HOLD_ALONE);
    int result = call_resolve(call, 0, WALK_NAME, KIND_WRITE);
    if (result < 0 || resolved->missing)
        return outcome_of(result < 0 ? result : resolved->missing);
    /* Only a process itself may get as far as these errors in its /proc/PID/fd. */
    if (resolved->own_proc && strstr(resolved_text(resolved), "/fd/") && !resolved->dots)
        return outcome_of(flags || strchr(resolved->name, '/') ? -ENOTDIR : -EPERM);
    if (resolved->dots)
        return outcome_of(or_errno(unlinkat(resolved->parent, resolved->name, flags)));

    result = gate_path(&call->inquiry, KIND_WRITE, resolved, ACT_NAMES | ACT_REMOVES);
    if (result == 0)
        result = gate_path(&call->inquiry, KIND_DELETE, resolved, ACT_NAMES | ACT_REMOVES);
    if (result == 0 && resolved->layer)
        return outcome_of(cache_names_remove(call->inquiry.gate->files.caches, resolved, flags));
    if (result == 0)
        result = masking_remove(call) ?: guarding_remove(call) ?: saving_move(call, NOTE_REMOVE);
    if (result < 0)
        return outcome_of(result);
    return outcome_of(or_errno(unlinkat(resolved->parent, resolved->name, flags)));
}
