/* rename and link. */
#include "supervisor/calls/file/cache_names.h"
#include "supervisor/calls/file/hard_links.h"
#include "supervisor/calls/file/names.h"
#include "supervisor/calls/file/saving.h"
#include "supervisor/calls/file/set_id.h"
#include "supervisor/calls/guarded/guarding.h"
#include "supervisor/calls/masked/masking.h"
#include "supervisor/resolve/mounts.h"
#include "supervisor/resolve/name.h"

static bool is_removed(int folder)
{
    struct stat status;

    return fstat(folder, &status) == 0 && status.st_nlink == 0;
}

/* What fails whatever the rules say, in the kernel's order. */
static int check_rename(const struct resolved_path *from, const struct resolved_path *to,
                        unsigned flags)
{
    if (mount_of(from->parent, "") != mount_of(to->parent, ""))
        return -EXDEV;
    if (from->dots || to->dots)
        return !from->dots && flags & RENAME_NOREPLACE ? -EEXIST : -EBUSY;
    if (from->missing)
        return from->missing;
    if (to->missing)
        return to->missing != -ENOENT || flags & RENAME_EXCHANGE ? to->missing : 0;
    if (flags & RENAME_NOREPLACE)
        return -EEXIST;
    /* Only a process itself may get as far as this error in its /proc/PID/fd. */
    if (from->own_proc && to->own_proc && !same_file(&from->status, &to->status))
        return strchr(from->name, '/') || strchr(to->name, '/') ? -ENOTDIR : -EPERM;
    return 0;
}

static long perform_rename(struct call *call, unsigned flags)
{
    const struct resolved_path *from = &call->resolved[0], *to = &call->resolved[1];
    int result = saving_move(call, flags & RENAME_EXCHANGE ? NOTE_EXCHANGE : NOTE_RENAME);

    if (result == 0)
        result = or_errno(renameat2(from->parent, from->name, to->parent, to->name, flags));
    if (result == 0)
        masking_note_moved(call);
    return saving_conclude(call,
                           result ?: cache_names_moved(call->inquiry.gate->files.caches, from, to));
}

struct outcome handle_rename(struct call *call)
{
    struct resolved_path *from = &call->resolved[0], *to = &call->resolved[1];
    unsigned flags = (unsigned)call_int(call, ROLE_FLAGS);

    if (flags & ~(unsigned)(RENAME_NOREPLACE | RENAME_EXCHANGE | RENAME_WHITEOUT) ||
        (flags & RENAME_EXCHANGE && flags != RENAME_EXCHANGE))
        return outcome_of(-EINVAL);
    if (flags & RENAME_EXCHANGE)
        call->inquiry.record.exchange = true;

    names_lock(HOLD_ALONE);
    int result = call_resolve(call, 0, WALK_NAME, KIND_WRITE);
    if (result == 0)
        result = call_resolve(call, 1, WALK_NAME, KIND_WRITE);
    if (result == 0)
        saving_expect_move(call);
    if (result == 0)
        result = check_rename(from, to, flags);
    if (result == 0)
        result = cache_names_prepare_move(call, flags & RENAME_EXCHANGE);
    if (result == 0)
        result = gate_move(&call->inquiry, from, to, true) ?: masking_move(call, from, to);
    if (result == 0 && flags & RENAME_EXCHANGE)
        result = gate_move(&call->inquiry, to, from, true) ?: masking_move(call, to, from);
    if (result == 0)
        result = cache_names_check_move(call);
    return outcome_of(result < 0 ? result : guarding_rename(call, flags, perform_rename));
}

struct outcome handle_link(struct call *call)
{
    struct resolved_path *from = &call->resolved[0], *to = &call->resolved[1];
    int flags = call_int(call, ROLE_FLAGS);

    if (flags & ~(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH))
        return outcome_of(-EINVAL);

    names_lock(HOLD_ALONE);
    int result = call_resolve(call, 0,
                              (flags & AT_SYMLINK_FOLLOW ? WALK_FOLLOW : 0) |
                                  (flags & AT_EMPTY_PATH ? WALK_EMPTY : 0),
                              KIND_WRITE);
    if (result == 0)
        result = names_resolve_new(call, 1, false);
    if (result < 0 || (result = resolved_pin(from)) < 0)
        return outcome_of(result);
    if (mount_of(from->object, "") != mount_of(to->parent, ""))
        return outcome_of(is_removed(to->parent) ? -ENOENT : -EXDEV);

    /* No folder can be linked; the kernel is left to say so, with whichever error comes first. */
    result = resolved_is(from, S_IFDIR) ? 0 : gate_move(&call->inquiry, from, to, false);
    if (result == 0)
        result = masking_move(call, from, to);
    if (result == 0)
        result = set_id_permit_link(call);
    if (result == 0)
        result = cache_names_check_link(call);
    if (result == 0)
        result = guarding_link(call) ?: saving_move(call, NOTE_LINK);
    if (result != 0)
        return outcome_of(guarding_result(result));
    hard_links_note(call, from, to);
    return outcome_of(or_errno(
        linkat(AT_FDCWD, handle_of(from->object).path, to->parent, to->name, AT_SYMLINK_FOLLOW)));
}
