/* Gives a shared file's name a copy of its own before the run changes it. */
#include "supervisor/calls/file/sharing.h"

#include "base/memory.h"
#include "base/mutex.h"
#include "base/path.h"
#include "base/text.h"
#include "supervisor/calls/file/hard_links.h"
#include "supervisor/calls/file/replica.h"
#include "supervisor/calls/file/saving.h"
#include "supervisor/calls/guarded/landing.h"
#include "supervisor/calls/masked/masking.h"
#include "supervisor/gate/grants.h"
#include "supervisor/gate/settle.h"
#include "supervisor/resolve/cache.h"
#include "supervisor/resolve/cache_mirror.h"
#include "supervisor/resolve/name.h"
#include "supervisor/resolve/temp.h"
#include "supervisor/tracee/features.h"
#include "undo/store/progress.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char *first_written;
static size_t written_count;

static void note_written(const struct resolved_path *resolved)
{
    HOLD(&lock);

    if (written_count++ == 0)
        first_written = must_copy(resolved_text(resolved));
}

void sharing_summarize(const struct gate *gate)
{
    HOLD(&lock);
    AUTO_BUFFER struct buffer pattern = {0};
    AUTO_BUFFER struct buffer names = {0};

    if (!written_count)
        return;

    AUTO_FREE char *masked = gate_masked(gate, first_written);
    policy_path_pattern(gate->policy, masked, &pattern);
    text_escape(&names, buffer_text(&pattern));
    if (written_count > 1)
        buffer_format(&names, " and %zu more", written_count - 1);
    say("wrote a copy, and left the file's other hard links as they were: %s", buffer_text(&names));
}

static int refuse(struct call *call, const char *reason)
{
    return gate_refuse(&call->inquiry, EACCES, RULE_REFUSED, reason);
}

static int find_by_name(struct call *call, struct resolved_path *named)
{
    const struct route route = {AT_FDCWD, resolved_text(&call->resolved[0]),
                                WALK_NAME | WALK_TARGET, 0};
    int result = walk(&call->inquiry.gate->files, call->thread, &route, named);

    if (result == 0 && !text_equal(resolved_text(named), route.text))
        return -ENOENT;
    return result < 0 ? result : resolved_pin(named);
}

/* The run's descriptor is of the old file, but it means the one that now has the name. */
static int turn_to(struct resolved_path *resolved, struct resolved_path *named)
{
    int fd = resolved_is(named, S_IFLNK) ? take_descriptor(&named->object)
                                         : reopen(named->object, O_RDONLY | O_NONBLOCK, 0);

    close_descriptor(&resolved->object);
    resolved->object = fd < 0 ? take_descriptor(&named->object) : fd;
    resolved->status = named->status;
    resolved->layer = named->layer;
    resolved->unlinked = false;
    return 0;
}

/* Without killable waits any signal takes the call away, and it would be made again and again. */
static bool is_unwanted(void *call)
{
    return features.killable && !thread_is_waiting(((struct call *)call)->thread);
}

/* Outside a cache, undo must know that it was the run that replaced the file. */
static int install(struct call *call, struct replica *replica, const struct resolved_path *named)
{
    const struct author author = {call->inquiry.gate, .thread = call->thread};

    return named->layer
               ? replica_install(replica, path_base_name(resolved_text(named)))
               : landing_adopt(&author, replica->folder, replica->name, resolved_text(named));
}

/* A file of any size may have to be copied, so other calls go on meanwhile. */
static int replace(struct call *call, const struct resolved_path *named, enum changed_part change)
{
    AUTO_REPLICA struct replica replica = REPLICA_NONE;
    AUTO_RESOLVED_PATH struct resolved_path now = RESOLVED_PATH_EMPTY;
    PACED(NULL, is_unwanted, .context = call);

    names_unlock();
    int result =
        named->parent < 0 ? named->parent : replica_make(&replica, named->object, named->parent);
    names_lock(HOLD_ALONE);

    if (result == -ENOSPC || result == -EDQUOT || result == -ECANCELED)
        return result;
    if (result < 0 && named->layer)
        return refuse(call, "it is the real cache's, and the project cannot be given a copy");
    if (result < 0 || (!replica.has_same_owner && !named->layer))
        return refuse(
            call,
            "it has a hard link that the run may not write, and no copy of it can take its place");

    result = find_by_name(call, &now);
    if (result < 0 || !same_file(&now.status, &named->status))
        return now.contended ? result : names_let_go();

    result = install(call, &replica, named);
    if (result < 0)
        return result;
    hard_links_remember(call->inquiry.gate->hard_links, named->object, NAMES_REPLACED);
    if (replica.file >= 0)
        hard_links_remember(call->inquiry.gate->hard_links, replica.file, NAMES_WRITABLE);
    if (named->standing == STANDING_OWN)
        temp_note_made(call->inquiry.gate->files.temp, named, replica.file);
    if (change == CHANGE_CONTENT && !named->layer)
        note_written(named);
    return names_let_go();
}

static int own_folder(struct caches *caches, struct resolved_path *resolved)
{
    int folder = cache_is_removed(caches, resolved_text(resolved))
                     ? cache_open_own(caches, resolved_text(resolved))
                     : mirror_folder(caches, resolved_text(resolved));
    int fd = folder < 0 ? folder : reopen(folder, O_RDONLY | O_DIRECTORY, 0);

    close_descriptor(&folder);
    if (fd < 0)
        return fd;
    close_descriptor(&resolved->object);
    resolved->object = fd;
    resolved->layer = LAYER_OWN;
    return 0;
}

/* A file that was opened by a name which is gone has only other names left, even if just one. */
static bool may_be_shared(const struct resolved_path *resolved)
{
    return resolved->layer == LAYER_LENT ||
           (!resolved_is(resolved, S_IFDIR) && resolved->status.st_nlink > !resolved->unlinked);
}

static bool is_exempt(const struct call *call, enum changed_part change)
{
    const struct resolved_path *resolved = &call->resolved[0];
    bool holds_data = resolved_is(resolved, S_IFREG) || resolved_is(resolved, S_IFDIR);

    return resolved->missing || resolved->nameless || call->inquiry.gate->observing ||
           !may_be_shared(resolved) || (change == CHANGE_CONTENT && !holds_data) ||
           (resolved->held &&
            grants_inherited(call->inquiry.gate->grants, &resolved->status) & GRANT_WRITE) ||
           (!resolved->layer && resolved->status.st_nlink == 1 &&
            saving_has_last_name(call->inquiry.gate->saving, &resolved->status));
}

// NOLINTNEXTLINE(misc-no-recursion): a resolved path that has been turned to its name is not turned
// again
int sharing_end(struct call *call, enum changed_part change)
{
    struct resolved_path *resolved = &call->resolved[0];
    AUTO_RESOLVED_PATH struct resolved_path named = RESOLVED_PATH_EMPTY;

    /* In the mirror no lock keeps a name from being given to the real file meanwhile. */
    int result = resolved->layer == LAYER_OWN && !resolved->missing ? resolved_pin(resolved) : 0;
    if (result < 0)
        return result == -ENOENT ? names_let_go() : result;
    if (is_exempt(call, change))
        return 0;
    if (resolved_is(resolved, S_IFDIR))
        return own_folder(call->inquiry.gate->files.caches, resolved);

    /* The project's own copy would have no mask. */
    bool by_name = resolved->object < 0;
    result = resolved->layer == LAYER_LENT && change == CHANGE_METADATA ? masking_write(call) : 0;
    if (result == 0)
        result = resolved_pin(resolved);
    if (result < 0)
        return result;

    enum names names = hard_links_recall(call->inquiry.gate->hard_links, resolved->object,
                                         inquiry_under(&call->inquiry));
    if (resolved->layer != LAYER_LENT && names == NAMES_WRITABLE) {
        /* It is opened as any other file then, since only an open by name can keep O_NOFOLLOW. */
        if (by_name && !resolved->layer)
            close_descriptor(&resolved->object);
        return 0;
    }
    if (change == CHANGE_CONTENT &&
        faccessat(AT_FDCWD, handle_of(resolved->object).path, W_OK, AT_EACCESS) < 0)
        return negative_errno();
    if (names == NAMES_UNKNOWN && !resolved->layer) {
        names_unlock();
        names_lock(HOLD_ALONE);
        hard_links_search(call, resolved);
        return names_let_go();
    }

    result = find_by_name(call, &named);
    if (result == DETOUR_AGAIN || named.contended)
        return result;
    if (result >= 0 && same_file(&named.status, &resolved->status))
        return replace(call, &named, change);
    if (result >= 0 && (names == NAMES_REPLACED || resolved->layer) &&
        (named.status.st_mode & S_IFMT) == (resolved->status.st_mode & S_IFMT))
        return turn_to(resolved, &named) ?: sharing_end(call, change);
    return refuse(call, "its name is gone, and it has others that the run may not write");
}
