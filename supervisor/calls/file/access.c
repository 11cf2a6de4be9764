/* Calls that only look: access, and inotify's watches. */
#include "supervisor/calls/file/access.h"

#include <sys/inotify.h>
#include <sys/syscall.h>

#include "supervisor/calls/masked/masking.h"
#include "supervisor/tracee/descriptor.h"

/* Plain access() asks about the real user, who has capabilities only if that is root. */
static struct identity real_identity(const struct identity *identity)
{
    struct identity real = *identity;

    real.fsuid = identity->uid;
    real.fsgid = identity->gid;
    real.effective = identity->uid == 0 ? identity->permitted : 0;
    return real;
}

int access_as_asked(struct call *call, int (*check)(struct call *call, int argument), int argument)
{
    struct identity real = real_identity(&call->thread->identity);

    if (!(call_int(call, ROLE_FLAGS) & AT_EACCESS))
        identity_assume(&real);

    int result = check(call, argument);
    identity_assume(&call->thread->identity);
    return result;
}

/*
 * The answer must agree with what open or exec would then do: git dies if it does not. Where that
 * would put a question, the answer is yes, so that the program goes on to it.
 */
static int check_access(struct call *call, int mode)
{
    const struct resolved_path *resolved = &call->resolved[0];
    enum kind kind = mode & W_OK ? KIND_WRITE : KIND_READ;

    names_lock(HOLD_SHARED);
    int result = call_resolve_object(call, kind);
    if (result < 0)
        return result;

    AS_SUPERVISOR_IF(resolved->own_proc);
    result = or_errno(
        (int)syscall(SYS_faccessat2, resolved->object, "", mode, AT_EMPTY_PATH | AT_EACCESS));
    if (result == 0 && mode & W_OK)
        result = gate_path(&call->inquiry, KIND_WRITE, resolved, ACT_OPENS)
                     ?: masking_access(call, KIND_WRITE);
    if (result == 0 && mode & R_OK)
        result = gate_path(&call->inquiry, KIND_READ, resolved, ACT_OPENS)
                     ?: masking_access(call, KIND_READ);
    if (result == 0 && mode & X_OK && !resolved_is(resolved, S_IFDIR)) {
        result = gate_path(&call->inquiry, KIND_EXEC, resolved, 0);
        /* Learned rules have to give the same answer, even if the program is never run. */
        call->inquiry.record.kind = call->inquiry.record.kind ?: kind_name(KIND_EXEC);
    }
    return result < 0 ? result : gate_grant(&call->inquiry, RULE_METADATA);
}

struct outcome handle_access(struct call *call)
{
    int mode = call_int(call, ROLE_MODE), flags = call_int(call, ROLE_FLAGS);

    if (mode & ~(R_OK | W_OK | X_OK) || flags & ~(AT_EACCESS | AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH))
        return outcome_of(-EINVAL);
    call->inquiry.only_checks = true;
    /* An observed program is told yes, and what it does next is recorded. */
    call->inquiry.probing = call->inquiry.gate->observing;
    call->inquiry.record.access = !(mode & W_OK) ? "read" : mode & R_OK ? "read-write" : "write";
    return outcome_of(access_as_asked(call, check_access, mode));
}

struct outcome handle_watch(struct call *call)
{
    uint32_t mask = (uint32_t)call_word(call, ROLE_MODE);
    AUTO_CLOSE int inotify = descriptor_borrow(call->thread, call_int(call, ROLE_VALUE));

    if (inotify < 0)
        return outcome_of(inotify);
    /* The mask and the descriptor are checked before the path. */
    if (inotify_add_watch(inotify, "", mask) < 0 && errno != ENOENT)
        return outcome_of(negative_errno());

    call->arguments[ROLE_FLAGS] = mask & IN_DONT_FOLLOW ? AT_SYMLINK_NOFOLLOW : 0;
    names_lock(HOLD_SHARED);
    int result = call_resolve_object(call, KIND_READ);
    if (result == 0)
        result = gate_path(&call->inquiry, KIND_READ, &call->resolved[0], 0);
    if (result < 0)
        return outcome_of(result);
    /* IN_ISDIR means nothing here, and keeps a mask of IN_DONT_FOLLOW alone from becoming empty. */
    return outcome_of(or_errno(inotify_add_watch(inotify, handle_of(call->resolved[0].object).path,
                                                 (mask & ~(uint32_t)IN_DONT_FOLLOW) | IN_ISDIR)));
}
