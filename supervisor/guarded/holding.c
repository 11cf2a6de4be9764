/* The changes that this run holds. */
#include "supervisor/guarded/holding.h"

#include <stdatomic.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/mutex.h"
#include "base/path.h"
#include "base/reach.h"
#include "base/string_list.h"
#include "rules/masks.h"
#include "supervisor/tracee/identity.h"

struct held_entry {
    struct held held;
    size_t size;
};

struct holding {
    const char *folder;
    atomic_bool any;

    pthread_mutex_t lock;
    struct map entries;
    size_t bytes;
    unsigned last_number;
};

struct holding *holding_create(const char *run_folder)
{
    struct holding *holding = must_allocate(1, sizeof *holding);

    *holding = (struct holding){.folder = run_folder,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .entries.value_size = sizeof(struct held_entry)};
    return holding;
}

bool holding_is_empty(const struct holding *holding)
{
    return !holding->any;
}

static struct held_entry *find(struct holding *holding, const char *path)
{
    return map_find(&holding->entries, path, strlen(path));
}

static void discard(struct holding *holding, struct held_entry *entry)
{
    held_remove(holding->folder, &entry->held);
    held_free(&entry->held);
    holding->bytes -= entry->size;
}

static int put(struct holding *holding, const struct held *about, const char *path,
               const struct version *old, const struct version *new)
{
    struct held_entry entry = {{must_copy(path), must_copy(about->rule), must_copy(about->reason),
                                must_copy(about->exe), ++holding->last_number,
                                must_copy(about->mask)},
                               old->bytes.length + new->bytes.length};
    struct held_entry *earlier = find(holding, path);
    bool fits = (earlier || holding->entries.count < MOST_HELD) &&
                holding->bytes + entry.size <= MOST_HELD_BYTES;
    int result = !holding->folder ? -ENOENT
                 : fits           ? held_write(holding->folder, &entry.held, old, new)
                                  : -EDQUOT;

    if (result < 0) {
        held_free(&entry.held);
        return result;
    }
    if (earlier)
        discard(holding, earlier);
    *(struct held_entry *)map_add(&holding->entries, entry.held.path, strlen(entry.held.path)) =
        entry;
    holding->bytes += entry.size;
    holding->any = true;
    return 0;
}

int holding_put(struct holding *holding, const struct policy *policy,
                const struct proposal *proposal, const struct version *old)
{
    const struct held about = {.rule = (char *)proposal->guarded.rule,
                               .reason = (char *)proposal->guarded.reason,
                               .exe = (char *)proposal->exe,
                               .mask = (char *)(mask_format_at(policy, proposal->path) ?: "")};
    AS_SUPERVISOR;
    HOLD(&holding->lock);

    return put(holding, &about, proposal->path, old, &proposal->version);
}

bool holding_get(struct holding *holding, const char *path, struct version *out)
{
    AUTO_VERSION struct version old = {0}, now = {0};
    AS_SUPERVISOR;
    HOLD(&holding->lock);
    const struct held_entry *entry = find(holding, path);

    return entry && held_read(holding->folder, &entry->held, &old, out) == 0 &&
           version_read_path(path, &now) == 0 && version_same_content(&old, &now);
}

bool holding_drop(struct holding *holding, const char *path)
{
    AS_SUPERVISOR;
    HOLD(&holding->lock);
    struct held_entry *entry = find(holding, path);

    if (entry) {
        discard(holding, entry);
        map_remove(&holding->entries, path, strlen(path));
    }
    return entry;
}

bool holding_set_mode(struct holding *holding, const char *path, mode_t mode)
{
    AUTO_VERSION struct version old = {0}, new = {0};
    AS_SUPERVISOR;
    HOLD(&holding->lock);
    const struct held_entry *entry = find(holding, path);

    if (!entry || held_read(holding->folder, &entry->held, &old, &new) < 0)
        return false;
    new.mode = (new.mode &S_IFMT) | (mode & ACCESSPERMS);
    return put(holding, &entry->held, path, &old, &new) == 0;
}

struct carried {
    const struct relocation *move;
    struct buffer paths; /* each with its NUL */
};

static bool list_if_moved(void *value, void *context)
{
    struct carried *carried = context;
    const char *path = ((struct held_entry *)value)->held.path;
    const char *rest = path_beneath(path, carried->move->from);

    if (rest && *rest)
        string_list_add(&carried->paths, path);
    return true;
}

void holding_follow(struct holding *holding, const struct relocation *move,
                    struct buffer *moved_paths)
{
    struct carried carried = {move, {0}};
    AS_SUPERVISOR;
    HOLD(&holding->lock);

    map_sweep(&holding->entries, list_if_moved, &carried);
    FOR_EACH_STRING(path, &carried.paths) {
        AUTO_FREE char *moved = path_join(move->to, path_beneath(path, move->from));
        AUTO_VERSION struct version old = {0}, new = {0};

        if (held_read(holding->folder, &find(holding, path)->held, &old, &new) < 0 ||
            put(holding, &find(holding, path)->held, moved, &old, &new) < 0)
            continue;
        discard(holding, find(holding, path));
        map_remove(&holding->entries, path, strlen(path));
        string_list_add(moved_paths, moved);
    }
    buffer_free(&carried.paths);
}

/*
 * Whether the project or repository that the path was in is gone. That its own folder is, such as
 * .vscode, means nothing: it looked empty, and git prunes those.
 */
static bool is_orphan(const char *path)
{
    const char *git = strstr(path, "/.git/"), *end = path_base_name(path);

    for (const char *hidden = path; (hidden = strstr(hidden, "/.")); hidden++)
        end = hidden + 1;

    AUTO_FREE char *inside =
        must_copy_bytes(path, (size_t)((git ? git + strlen("/.git/") : end) - path));
    AUTO_CLOSE int folder = open_parent(inside);
    return folder == -ENOENT;
}

static bool forget(void *value, void *holding)
{
    struct held_entry *entry = value;

    if (is_orphan(entry->held.path))
        discard(holding, entry);
    else
        held_free(&entry->held);
    return false;
}

void holding_finish(struct holding *holding, struct held_list *out)
{
    HOLD(&holding->lock);
    struct error ignored;

    map_sweep(&holding->entries, forget, holding);
    if (holding->any)
        held_read_list(holding->folder, out, &ignored);
}
