/* open, creat, openat and openat2. */
#include <linux/openat2.h>
#include <sys/sysmacros.h>

#include "base/json.h"
#include "base/text.h"
#include "preload/protocol.h"
#include "preload/ring.h"
#include "supervisor/calls/call.h"
#include "supervisor/calls/file/cache_names.h"
#include "supervisor/calls/file/preload.h"
#include "supervisor/calls/file/saving.h"
#include "supervisor/calls/file/set_id.h"
#include "supervisor/calls/file/sharing.h"
#include "supervisor/calls/file/terminal.h"
#include "supervisor/calls/guarded/guarding.h"
#include "supervisor/gate/reports.h"
#include "supervisor/limits/growth.h"
#include "supervisor/resolve/direct.h"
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

struct opening {
    struct place *place;
    int flags;
    mode_t mode;
    unsigned resolve;
};

static bool reads(int flags)
{
    return (flags & O_ACCMODE) != O_WRONLY;
}

static bool writes(const struct opening *opening)
{
    return (opening->flags & O_ACCMODE) != O_RDONLY || opening->flags & O_TRUNC ||
           (opening->flags & O_CREAT && opening->place->missing);
}

/* Flags are checked before the path is looked at; an empty path has the kernel do just that. */
static int check_flags(const struct opening *opening)
{
    int result = open_resolving(AT_FDCWD, "", opening->flags, opening->mode, opening->resolve);

    return result == -ENOENT ? 0 : result;
}

/* What fails whatever the rules say, so that it asks nobody. */
static int check_type(const struct opening *opening)
{
    const struct place *place = opening->place;
    int flags = opening->flags;

    if (place->missing)
        return 0;
    if (flags & O_CREAT && flags & O_EXCL)
        return -EEXIST;
    if (place_is(place, S_IFDIR))
        return flags & O_CREAT || (writes(opening) && !(flags & TMPFILE_BIT)) ? -EISDIR : 0;
    if (flags & O_DIRECTORY)
        return -ENOTDIR;
    return place_is(place, S_IFLNK) ? -ELOOP : 0;
}

static int judge(struct call *call, const struct opening *opening)
{
    int result = 0;

    if (writes(opening))
        result = gate_path(&call->inquiry, KIND_WRITE, opening->place,
                           ACT_OPENS | (opening->place->missing ? ACT_NAMES : 0));
    if (result == 0 && reads(opening->flags))
        result = gate_path(&call->inquiry, KIND_READ, opening->place, ACT_OPENS);
    return result;
}

static int prepare_write(struct call *call, const struct opening *opening)
{
    int result = guarding_open(call, opening->flags, opening->mode);

    if (result == 0)
        result = sharing_end(call, CHANGE_CONTENT);
    return result ?: saving_content(call);
}

static long attempt(void *context)
{
    const struct opening *opening = context;

    /* A terminal must never become the supervisor's. The flag leaves no trace on the file. */
    return place_open(opening->place, opening->flags | O_NOCTTY, opening->mode);
}

static bool may_wait(const struct opening *opening)
{
    const struct place *place = opening->place;

    if (opening->flags & O_NONBLOCK)
        return false;
    return place_is(place, S_IFIFO) || place_is(place, S_IFBLK) ||
           (place_is(place, S_IFCHR) && major(place->status.st_rdev) != MEMORY_DEVICES);
}

/* An open that has to break a lease waits for its holder, who may be waiting for the names lock. */
static int attempt_at_once(const struct opening *opening)
{
    struct opening hasty = *opening;

    hasty.flags |= place_is(opening->place, S_IFREG) ? O_NONBLOCK : 0;
    int fd = (int)attempt(&hasty);
    if (fd >= 0 && hasty.flags != opening->flags)
        fcntl(fd, F_SETFL, opening->flags & ~O_ASYNC);
    return fd;
}

static int disarm(struct call *call, const struct opening *opening, int opened)
{
    AUTO_CLOSE int fd = opened;
    int result = fd >= 0 && writes(opening) ? set_id_disarm(call, fd) : 0;

    return result < 0 ? result : take_descriptor(&fd);
}

/* Another program may take a name in a temp folder first, and that file is not the run's. */
static int create_in_temp(const struct opening *opening)
{
    struct opening exclusive = *opening;

    exclusive.flags |= O_EXCL;
    int fd = (int)attempt(&exclusive);
    if (fd != -EEXIST || opening->flags & O_EXCL)
        return fd;
    names_unlock();
    return WALK_AGAIN;
}

static int perform(struct call *call, struct opening *opening)
{
    if (opening->place->missing && opening->place->standing != STANDING_NONE)
        return create_in_temp(opening);
    if (place_is(opening->place, S_IFCHR) && terminal_is_special(opening->place))
        return terminal_open(call, opening->place, opening->flags);
    int result = may_wait(opening) ? -EWOULDBLOCK : attempt_at_once(opening);
    if (result != -EWOULDBLOCK)
        return result;
    if (opening->flags & O_NONBLOCK)
        return place_is(opening->place, S_IFREG) ? (int)growth_retry(attempt, opening) : result;

    result = place_pin(opening->place);
    if (result < 0)
        return result;
    names_unlock();
    return (int)wait_for(call->thread, attempt, opening);
}

/* A full table must show before the file is made or emptied, not when it is handed over. */
static int lock_for(struct call *call, const struct opening *opening)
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
static bool open_directly(struct call *call, struct opening *opening, const struct route *route,
                          long *result)
{
    struct place *place = opening->place;
    struct inquiry *inquiry = &call->inquiry;

    if (opening->flags & (O_ACCMODE | CREATING | O_TRUNC) || guarding_may_stand_in(route->text))
        return false;
    names_lock(HOLD_SHARED);
    const char *rule = direct_guess(call->thread, route, opening->flags, place)
                           ? gate_plain_read(inquiry->gate, place)
                           : NULL;
    AUTO_CLOSE int fd = rule ? attempt_at_once(opening) : -EACCES;
    names_unlock();
    if (fd < 0 ? fd != -ENOENT : !direct_confirm(place, fd)) {
        place_clear(place);
        return false;
    }

    inquiry->record.path = place_path(place);
    inquiry->record.access = "read";
    gate_grant(inquiry, rule);
    *result = call_give(call, take_descriptor(&fd), opening->flags & O_CLOEXEC);
    return true;
}

static long open_file(struct call *call, struct opening *opening)
{
    int flags = opening->flags;
    bool exclusive = flags & O_CREAT && flags & O_EXCL;
    const struct route route = {
        .directory = call_int(call, ROLE_DIR),
        .text = buffer_text(&call->paths[0]),
        .flags = (flags & O_NOFOLLOW || exclusive ? 0 : WALK_FOLLOW) |
                 (flags & O_CREAT ? WALK_CREATE : 0),
        .resolve = opening->resolve & ~(unsigned)RESOLVE_CACHED,
    };

    if (call->path_errors[0])
        return call->path_errors[0];
    if (!writes(opening) && text_equal(route.text, PRELOAD_PATH)) {
        call->inquiry.record.op = NULL;
        return call_give(call, preload_open(), flags & O_CLOEXEC);
    }

    if (call->inquiry.gate->fast && text_equal(route.text, RING_PATH)) {
        call->inquiry.record.op = NULL;
        return call_give(call, reports_share(), flags & O_CLOEXEC);
    }
    if (flags & O_DIRECTORY && !writes(opening) && !(flags & O_CREAT))
        json_add_boolean(&call->inquiry.more, "directory", true);

    long direct;
    if (open_directly(call, opening, &route, &direct))
        return direct;

    int result = lock_for(call, opening);
    if (result == 0)
        result =
            call_walk(call, 0, &route, writes(opening) || flags & O_CREAT ? KIND_WRITE : KIND_READ);
    if (result < 0 && flags & O_CREAT)
        opening->place->missing = result;
    call->inquiry.record.access = !writes(opening) ? "read" : reads(flags) ? "read-write" : "write";
    if (result == 0)
        result = check_type(opening);
    if (result == 0)
        result = judge(call, opening);
    if (result == 0)
        result = writes(opening) ? prepare_write(call, opening) : guarding_read(call, flags) ?: cache_names_show(opening->place);
    if (result != 0)
        return guarding_result(result);

    if (opening->place->missing || flags & TMPFILE_BIT)
        opening->mode = set_id_strip(call, opening->mode);
    if (opening->place->missing)
        buffer_add_text(&call->inquiry.more, "\"created\":true");
    call->lingering_matters =
        flags & O_CREAT || writes(opening) ||
        !(place_is(opening->place, S_IFREG) || place_is(opening->place, S_IFDIR));

    view_note_entry(opening->place);
    int fd = growth_follow(disarm(call, opening, perform(call, opening)), opening->place);
    if (fd >= 0 && flags & TMPFILE_BIT)
        temp_note_made(opening->place, fd);
    if (fd >= 0 && place_is(opening->place, S_IFCHR) && !(flags & O_NOCTTY) && reads(flags))
        terminal_offer(call, fd);
    return call_give(call, fd, flags & O_CLOEXEC);
}

long handle_open(struct call *call)
{
    int flags = call_int(call, ROLE_FLAGS) & KNOWN_FLAGS;
    struct opening opening = {
        .place = &call->places[0],
        .flags = flags,
        .mode = flags & CREATING ? call_word(call, ROLE_MODE) & ALLPERMS : 0,
    };
    bool doubtful = flags & TMPFILE_BIT || (flags & O_CREAT && flags & O_DIRECTORY);
    int result = doubtful ? check_flags(&opening) : 0;

    return result < 0 ? result : open_file(call, &opening);
}

long handle_openat2(struct call *call)
{
    struct open_how how;
    int result = memory_read_struct(call->thread, call_word(call, ROLE_ARGS),
                                    call_word(call, ROLE_ARGS_SIZE), &how, sizeof how);

    if (result < 0)
        return result;
    if (how.flags & ~(uint64_t)KNOWN_FLAGS || how.mode & ~(uint64_t)ALLPERMS ||
        how.resolve & ~(uint64_t)KNOWN_RESOLVE)
        return -EINVAL;

    struct opening opening = {&call->places[0], (int)how.flags, (mode_t)how.mode,
                              (unsigned)how.resolve};
    result = check_flags(&opening);
    if (result < 0)
        return result;
    if (how.flags & O_PATH)
        return call_refuse(call, ENOSYS, "an O_PATH descriptor can be had only from openat");
    return open_file(call, &opening);
}
