/* open, creat, openat and openat2. */
#include <linux/openat2.h>
#include <sys/sysmacros.h>

#include "base/text.h"
#include "preload/protocol.h"
#include "preload/ring.h"
#include "supervisor/calls/call.h"
#include "supervisor/calls/file/bundles.h"
#include "supervisor/calls/file/cache_names.h"
#include "supervisor/calls/file/preload.h"
#include "supervisor/calls/file/saving.h"
#include "supervisor/calls/file/set_id.h"
#include "supervisor/calls/file/sharing.h"
#include "supervisor/calls/file/ssh_config.h"
#include "supervisor/calls/file/terminal.h"
#include "supervisor/calls/guarded/guarding.h"
#include "supervisor/calls/masked/masking.h"
#include "supervisor/gate/fast_reads.h"
#include "supervisor/limits/growth.h"
#include "supervisor/masked/keys.h"
#include "supervisor/resolve/direct.h"
#include "supervisor/resolve/sticky.h"
#include "supervisor/resolve/temp.h"
#include "supervisor/resolve/view.h"
#include "supervisor/tracee/descriptor.h"
#include "supervisor/tracee/memory.h"
#include "supervisor/workers/wait.h"

enum {
    TMPFILE_BIT = O_TMPFILE & ~O_DIRECTORY,
    CREATING = O_CREAT | TMPFILE_BIT,
    KNOWN_FLAGS = O_ACCMODE | O_CREAT | O_EXCL | O_NOCTTY | O_TRUNC | O_APPEND | O_NONBLOCK |
                  O_SYNC | O_ASYNC | O_DIRECT | KERNEL_O_LARGEFILE | O_NOFOLLOW | O_NOATIME |
                  O_CLOEXEC | O_PATH | O_TMPFILE,
    KNOWN_RESOLVE = RESOLVE_NO_XDEV | RESOLVE_NO_MAGICLINKS | RESOLVE_NO_SYMLINKS |
                    RESOLVE_BENEATH | RESOLVE_IN_ROOT | RESOLVE_CACHED,
    MEMORY_DEVICES = 1, /* the major number of /dev/null, zero and random, which never wait */
};

struct open_call {
    struct resolved_path *resolved;
    int flags;
    mode_t mode;
    unsigned resolve;
};

static bool reads(int flags)
{
    return (flags & O_ACCMODE) != O_WRONLY;
}

static bool writes(const struct open_call *opening)
{
    return (opening->flags & O_ACCMODE) != O_RDONLY || opening->flags & O_TRUNC ||
           (opening->flags & O_CREAT && opening->resolved->missing);
}

/* Flags are checked before the path is looked at; an empty path has the kernel do just that. */
static int check_flags(const struct open_call *opening)
{
    int result = open_resolving(AT_FDCWD, "", opening->flags, opening->mode, opening->resolve);

    return result == -ENOENT ? 0 : result;
}

/* What fails whatever the rules say, so that it asks nobody. */
static int check_type(const struct open_call *opening)
{
    const struct resolved_path *resolved = opening->resolved;
    int flags = opening->flags;

    if (resolved->missing)
        return 0;
    if (flags & O_CREAT && flags & O_EXCL)
        return -EEXIST;
    if (resolved_is(resolved, S_IFDIR))
        return flags & O_CREAT || (writes(opening) && !(flags & TMPFILE_BIT)) ? -EISDIR : 0;
    if (flags & O_CREAT && sticky_forbids_creating(resolved->parent, &resolved->status))
        return -EACCES;
    if (flags & O_DIRECTORY)
        return -ENOTDIR;
    return resolved_is(resolved, S_IFLNK) ? -ELOOP : 0;
}

static int judge(struct call *call, const struct open_call *opening)
{
    int result = 0;

    if (writes(opening))
        result = gate_path(&call->inquiry, KIND_WRITE, opening->resolved,
                           ACT_OPENS | (opening->resolved->missing ? ACT_NAMES : 0));
    if (result == 0 && reads(opening->flags))
        result = gate_path(&call->inquiry, KIND_READ, opening->resolved, ACT_OPENS);
    return result;
}

/* With GUARDING_DONE from these two, the caller is to have `stand_in` in place of the file. */
static int prepare_read(struct call *call, const struct open_call *opening, int *stand_in)
{
    return masking_read(call, opening->flags, stand_in) ?: guarding_read(call, opening->flags, stand_in) ?: bundles_read(call, opening->flags, stand_in) ?: ssh_config_read(call, opening->flags, stand_in) ?: cache_names_show(call->inquiry.gate->files.caches, opening->resolved);
}

static int prepare_write(struct call *call, const struct open_call *opening, int *stand_in)
{
    int result =
        masking_write(call) ?: guarding_open(call, opening->flags, opening->mode, stand_in);

    if (result == 0)
        result = sharing_end(call, CHANGE_CONTENT);
    return result ?: saving_content(call);
}

static long attempt(void *context)
{
    const struct open_call *opening = context;

    /* A terminal must never become the supervisor's. The flag leaves no trace on the file. */
    return resolved_open(opening->resolved, opening->flags | O_NOCTTY, opening->mode);
}

static bool may_wait(const struct open_call *opening)
{
    const struct resolved_path *resolved = opening->resolved;

    if (opening->flags & O_NONBLOCK)
        return false;
    return resolved_is(resolved, S_IFIFO) || resolved_is(resolved, S_IFBLK) ||
           (resolved_is(resolved, S_IFCHR) && major(resolved->status.st_rdev) != MEMORY_DEVICES);
}

/* An open that has to break a lease waits for its holder, who may be waiting for the names lock. */
static int attempt_at_once(const struct open_call *opening)
{
    struct open_call hasty = *opening;

    hasty.flags |= resolved_is(opening->resolved, S_IFREG) ? O_NONBLOCK : 0;
    int fd = (int)attempt(&hasty);
    if (fd >= 0 && hasty.flags != opening->flags)
        fcntl(fd, F_SETFL, opening->flags & ~O_ASYNC);
    return fd;
}

static int disarm(struct call *call, const struct open_call *opening, int opened)
{
    AUTO_CLOSE int fd = opened;
    int result = fd >= 0 && writes(opening) ? set_id_disarm(call, fd) : 0;

    return result < 0 ? result : take_descriptor(&fd);
}

/*
 * Another program may take a name in a temp folder first, and that file is not the run's. Nor is
 * one that a real cache has gained, and lent, since the walk.
 */
static int create_exclusively(const struct open_call *opening)
{
    struct open_call exclusive = *opening;

    exclusive.flags |= O_EXCL;
    int fd = (int)attempt(&exclusive);
    if (fd != -EEXIST || opening->flags & O_EXCL)
        return fd;
    /* A stale loan that cannot be removed would be met every time. */
    if (opening->resolved->layer && faccessat(opening->resolved->parent, ".", W_OK, AT_EACCESS) < 0)
        return negative_errno();
    return names_let_go();
}

static int perform(struct call *call, struct open_call *opening)
{
    if (opening->resolved->missing &&
        (opening->resolved->standing != STANDING_NONE || opening->resolved->layer))
        return create_exclusively(opening);
    if (resolved_is(opening->resolved, S_IFCHR) && terminal_is_special(opening->resolved))
        return terminal_open(call, opening->resolved, opening->flags);
    int result = may_wait(opening) ? -EWOULDBLOCK : attempt_at_once(opening);
    if (result != -EWOULDBLOCK)
        return result;
    if (opening->flags & O_NONBLOCK)
        return resolved_is(opening->resolved, S_IFREG) ? (int)growth_retry(attempt, opening)
                                                       : result;

    result = resolved_pin(opening->resolved);
    if (result < 0)
        return result;
    names_unlock();
    return (int)wait_for(call->thread, attempt, opening);
}

/* A full table must show before the file is made or emptied, not when it is handed over. */
static int lock_for(struct call *call, const struct open_call *opening)
{
    if (!(opening->flags & (CREATING | O_TRUNC))) {
        names_lock(HOLD_SHARED);
        return 0;
    }

    int result = call_lock_to_create(call, HOLD_SHARED);
    if (result == 0 && !descriptor_has_room(call->thread))
        return -EMFILE;
    return result;
}

/* Returns false, with nothing done, unless the read is plainly allowed. */
static bool open_directly(struct call *call, struct open_call *opening, const struct route *route,
                          struct outcome *outcome)
{
    struct resolved_path *resolved = opening->resolved;
    struct inquiry *inquiry = &call->inquiry;

    if (opening->flags & (O_ACCMODE | CREATING | O_TRUNC) ||
        guarding_may_stand_in(inquiry->gate, route->text) ||
        bundles_may_stand_in(inquiry->gate, route->text) || ssh_config_stands_in(call))
        return false;
    HOLD_NAMES(HOLD_SHARED);
    bool unless_key = false;
    const char *rule =
        direct_guess(&inquiry->gate->files, call->thread, route, opening->flags, resolved)
            ? gate_plain_read(inquiry, resolved, &unless_key)
            : NULL;
    AUTO_CLOSE int fd = rule ? attempt_at_once(opening) : -EACCES;
    if (fd < 0 ? fd != -ENOENT
               : !direct_confirm(resolved, fd) ||
                     (unless_key && keys_suspected_in(fd, &resolved->status))) {
        resolved_clear(resolved);
        return false;
    }

    inquiry->record.path = resolved_text(resolved);
    inquiry->record.access = "read";
    gate_grant(inquiry, rule);
    *outcome = call_give(call, take_descriptor(&fd), opening->flags & O_CLOEXEC);
    return true;
}

/* False unless the path is one of those that only the supervisor knows. `fd` may be an error. */
static bool open_own_file(struct call *call, const struct open_call *opening, const char *path,
                          int *fd)
{
    if (!writes(opening) && text_equal(path, PRELOAD_PATH))
        *fd = preload_open(call->inquiry.gate);
    else if (!writes(opening) && text_equal(path, AUTHORITY_PATH))
        *fd = bundles_open_authority(call, opening->flags);
    else if (!writes(opening) && text_equal(path, KNOWN_HOSTS_PATH))
        *fd = ssh_config_open_known_hosts(call->inquiry.gate, opening->flags);
    else if (call->inquiry.gate->fast && text_equal(path, RING_PATH))
        *fd = fast_reads_share();
    else
        return false;
    return true;
}

static struct outcome open_file(struct call *call, struct open_call *opening)
{
    int flags = opening->flags, own;
    bool exclusive = flags & O_CREAT && flags & O_EXCL;
    const struct route route = {
        .directory = call_int(call, ROLE_DIR),
        .text = buffer_text(&call->paths[0]),
        .flags = (flags & O_NOFOLLOW || exclusive ? 0 : WALK_FOLLOW) |
                 (flags & O_CREAT ? WALK_CREATE : 0),
        .resolve = opening->resolve & ~(unsigned)RESOLVE_CACHED,
    };

    if (call->path_errors[0])
        return outcome_of(call->path_errors[0]);
    if (open_own_file(call, opening, route.text, &own)) {
        call->inquiry.record.op = NULL;
        return call_give(call, own, flags & O_CLOEXEC);
    }
    if (flags & O_DIRECTORY && !writes(opening) && !(flags & O_CREAT))
        call->inquiry.record.directory = true;

    struct outcome direct;
    if (open_directly(call, opening, &route, &direct))
        return direct;

    int stand_in = -1, result = lock_for(call, opening);
    if (result == 0)
        result =
            call_walk(call, 0, &route, writes(opening) || flags & O_CREAT ? KIND_WRITE : KIND_READ);
    if (result < 0 && flags & O_CREAT)
        opening->resolved->missing = result;
    call->inquiry.record.access = !writes(opening) ? "read" : reads(flags) ? "read-write" : "write";
    if (result == 0)
        result = check_type(opening);
    if (result == 0)
        result = judge(call, opening);
    if (result == 0)
        result = writes(opening) ? prepare_write(call, opening, &stand_in)
                                 : prepare_read(call, opening, &stand_in);
    if (result != 0)
        return call_give(call, result == GUARDING_DONE ? stand_in : result, flags & O_CLOEXEC);

    if (opening->resolved->missing || flags & TMPFILE_BIT)
        opening->mode = set_id_strip(call, opening->mode);
    if (opening->resolved->missing)
        call->inquiry.record.created = true;
    call->lingering_matters =
        flags & O_CREAT || writes(opening) ||
        !(resolved_is(opening->resolved, S_IFREG) || resolved_is(opening->resolved, S_IFDIR));

    view_note_entry(call->inquiry.gate->files.views, opening->resolved);
    int fd = growth_follow(disarm(call, opening, perform(call, opening)), opening->resolved);
    if (fd >= 0 && (opening->resolved->missing || flags & O_TRUNC))
        masking_note_made(call, fd);
    if (fd >= 0 && flags & TMPFILE_BIT)
        temp_note_made(call->inquiry.gate->files.temp, opening->resolved, fd);
    if (fd >= 0 && resolved_is(opening->resolved, S_IFCHR) && !(flags & O_NOCTTY) && reads(flags))
        terminal_offer(call, fd);
    return call_give(call, fd, flags & O_CLOEXEC);
}

struct outcome handle_open(struct call *call)
{
    int flags = call_int(call, ROLE_FLAGS) & KNOWN_FLAGS;
    struct open_call opening = {
        .resolved = &call->resolved[0],
        .flags = flags,
        .mode = flags & CREATING ? call_word(call, ROLE_MODE) & ALLPERMS : 0,
    };
    bool doubtful = flags & TMPFILE_BIT || (flags & O_CREAT && flags & O_DIRECTORY);
    int result = doubtful ? check_flags(&opening) : 0;

    return result < 0 ? outcome_of(result) : open_file(call, &opening);
}

struct outcome handle_openat2(struct call *call)
{
    struct open_how how;
    int result = memory_read_struct(call->thread, call_word(call, ROLE_ARGS),
                                    call_word(call, ROLE_ARGS_SIZE), &how, sizeof how);

    if (result < 0)
        return outcome_of(result);
    if (how.flags & ~(uint64_t)KNOWN_FLAGS || how.mode & ~(uint64_t)ALLPERMS ||
        how.resolve & ~(uint64_t)KNOWN_RESOLVE)
        return outcome_of(-EINVAL);

    struct open_call opening = {&call->resolved[0], (int)how.flags, (mode_t)how.mode,
                                (unsigned)how.resolve};
    result = check_flags(&opening);
    if (result < 0)
        return outcome_of(result);
    if (how.flags & O_PATH)
        return outcome_of(
            call_refuse(call, ENOSYS, "an O_PATH descriptor can be had only from openat"));
    return open_file(call, &opening);
}
