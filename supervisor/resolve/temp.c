/* Whose a thing in a temp folder is. */
#include "supervisor/resolve/temp.h"

#include <fcntl.h>
#include <linux/openat2.h>

#include "base/array.h"
#include "base/caseless.h"
#include "base/path.h"
#include "base/text.h"
#include "supervisor/resolve/claims.h"
#include "supervisor/resolve/name.h"
#include "supervisor/tracee/identity.h"

enum {
    DEEPEST = 512,
    OPEN_TO_ALL = S_ISVTX | S_IRWXO,
};

/* The innermost region that holds a path decides. */
struct temp_region {
    char *path;
    bool is_temp;
};

static void add_region(struct temp_folders *folders, const char *path, bool is_temp)
{
    for (size_t i = 0; i < folders->count; i++)
        if (text_equal(folders->regions[i].path, path))
            return;
    folders->regions = array_grow(folders->regions, folders->count, sizeof *folders->regions);
    folders->regions[folders->count++] = (struct temp_region){must_copy(path), is_temp};
}

static void add_temp_folder(const char *path, void *folders)
{
    add_region(folders, path, true);
}

/* What follows the temp folder in `path`, however that is spelled. NULL if it lies in none. */
static const char *part_in_temp(const struct temp_folders *folders, const char *path)
{
    const char *shortest = NULL;
    bool is_temp = false;

    for (const struct temp_region *region = folders->regions;
         region < folders->regions + folders->count; region++) {
        const char *rest = caseless_beneath(path, region->path);

        if (rest && (!shortest || rest > shortest) &&
            (region->is_temp || path_beneath(path, region->path))) {
            shortest = rest;
            is_temp = region->is_temp;
        }
    }
    return is_temp ? shortest : NULL;
}

/* The length of the temp folder's own path, at the start of `path`. 0 if it lies in none. */
static size_t temp_length(const struct temp_folders *folders, const char *path)
{
    const char *rest = part_in_temp(folders, path);

    return rest ? (size_t)(rest - path) - (*rest != '\0') : 0;
}

/* Undo needs to know whose a file is under any rules, so the usual folders always count. */
struct temp_folders *temp_create(const struct ruleset *ruleset, const struct policy *policy)
{
    static const char *const usual[] = {"/tmp", "/var/tmp", "/dev/shm"};
    struct temp_folders *folders = must_allocate(1, sizeof *folders);
    AUTO_FREE char *starters_home =
        ruleset->starters_home ? realpath(ruleset->starters_home, NULL) : NULL;

    folders->made = made_create(ruleset->workspace, ruleset->project);
    add_region(folders, ruleset->workspace, false);
    for (size_t i = 0; i < COUNT_OF(usual); i++)
        add_region(folders, usual[i], true);
    policy_each_temp_folder(policy, add_temp_folder, folders);
    if (policy_real_home(policy))
        add_region(folders, policy_real_home(policy), false);
    if (starters_home)
        add_region(folders, starters_home, false);
    return folders;
}

void temp_destroy(struct temp_folders *folders)
{
    for (size_t i = 0; i < folders->count; i++)
        free(folders->regions[i].path);
    free(folders->regions);
    made_destroy(folders->made);
    free(folders);
}

bool temp_holds(const struct temp_folders *folders, const char *path)
{
    return part_in_temp(folders, path);
}

/* A name shows a moment before the call that makes it has noted so. */
static bool is_own(const struct temp_folders *folders, const char *path, const struct birth *birth)
{
    if (made_holds(folders->made, birth))
        return true;
    claims_await_maker(path);
    return made_holds(folders->made, birth);
}

/* Whether any user could pass the folders between the temp folder and `path`. */
static bool lies_in_the_open(const struct temp_folders *folders, const char *path, size_t temp)
{
    AUTO_FREE char *folder = must_copy(path);
    struct birth birth;

    for (char *slash; (slash = strrchr(folder, '/')) > folder + temp;) {
        *slash = '\0';
        /* The run could open up a folder of its own. */
        if (made_identify(AT_FDCWD, folder, &birth) < 0 ||
            !(birth.mode & S_IXOTH || made_holds(folders->made, &birth)))
            return false;
    }
    return true;
}

static enum standing standing_of_present(const struct temp_folders *folders, const char *path,
                                         size_t temp, const struct birth *birth)
{
    if (is_own(folders, path, birth))
        return STANDING_OWN;
    if (strlen(path) == temp)
        return STANDING_COMMON;
    if (!(birth->mode & S_IROTH) || !lies_in_the_open(folders, path, temp))
        return STANDING_PRIVATE;
    return S_ISDIR(birth->mode) && (birth->mode & OPEN_TO_ALL) == OPEN_TO_ALL ? STANDING_COMMON
                                                                              : STANDING_READABLE;
}

/* A new name is the folder's owner's to give. `parent` is that folder, or -1 to go by the path. */
static enum standing standing_of_missing(const struct temp_folders *folders, const char *path,
                                         size_t temp, int parent)
{
    AUTO_BUFFER struct buffer folder = {0};
    struct birth birth;
    int result = -ENOENT;

    for (buffer_add_text(&folder, path); result == -ENOENT;) {
        name_pop(&folder);
        if (folder.length <= temp)
            return STANDING_OWN;
        result = parent < 0 ? made_identify(AT_FDCWD, folder.data, &birth)
                            : made_identify(parent, "", &birth);
    }

    enum standing standing =
        result < 0 ? STANDING_PRIVATE : standing_of_present(folders, folder.data, temp, &birth);
    return standing == STANDING_COMMON ? STANDING_OWN : standing;
}

bool temp_examine(const struct temp_folders *folders, struct resolved_path *resolved, bool pins)
{
    const char *path = resolved_text(resolved);
    size_t temp = resolved->nameless ? 0 : temp_length(folders, path);

    if (!temp)
        return true;

    AS_SUPERVISOR;
    if (resolved->missing) {
        resolved->standing = standing_of_missing(folders, path, temp, resolved->parent);
        return true;
    }
    if (pins && resolved_pin(resolved) == -ENOENT)
        return false;

    int result = resolved->object >= 0 ? made_identify(resolved->object, "", &resolved->birth)
                 : pins                ? resolved->object
                        : made_identify(resolved->parent, path_base_name(path), &resolved->birth);
    resolved->standing =
        result < 0 ? STANDING_PRIVATE : standing_of_present(folders, path, temp, &resolved->birth);
    return result < 0 ? result != -ENOENT : resolved->birth.inode == resolved->status.st_ino;
}

enum standing temp_standing_of(const struct temp_folders *folders, const char *path)
{
    size_t temp = temp_length(folders, path);
    struct birth birth;

    if (!temp)
        return STANDING_NONE;
    return made_identify(AT_FDCWD, path, &birth) < 0
               ? standing_of_missing(folders, path, temp, -1)
               : standing_of_present(folders, path, temp, &birth);
}

struct temp_search {
    struct made *made;
    struct buffer path;
    /* Returns 1 to look inside a folder, 0 not to, or a negative errno. */
    int (*meet)(const struct temp_search *search, const struct birth *birth);
    int (*visit)(const char *path, void *context);
    void *context;
};

// NOLINTNEXTLINE(misc-no-recursion): the depth is capped
static int search_folder(struct temp_search *search, int parent, const char *name, int depth)
{
    int fd = depth > DEEPEST
                 ? -ELOOP
                 : open_resolving(parent, name, O_RDONLY | O_DIRECTORY, 0, RESOLVE_NO_SYMLINKS);
    AUTO_CLOSEDIR DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    size_t length = search->path.length;
    int result = listing ? 0 : fd < 0 ? fd : -ENOMEM;

    for (const struct dirent *entry; listing && result >= 0 && (entry = readdir(listing));) {
        struct birth birth;

        if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, ".."))
            continue;
        name_push(&search->path, entry->d_name, strlen(entry->d_name));
        result = made_identify(fd, entry->d_name, &birth);
        if (result == 0)
            result = search->meet(search, &birth);
        if (result > 0 && S_ISDIR(birth.mode))
            result = search_folder(search, fd, entry->d_name, depth + 1);
        buffer_truncate(&search->path, length);
    }
    return result < 0 ? result : 0;
}

static int search_beneath(struct temp_search search, const struct resolved_path *resolved)
{
    buffer_add_text(&search.path, resolved_text(resolved));

    int result = search_folder(&search, resolved->parent, resolved->name, 0);
    buffer_free(&search.path);
    return result;
}

static int report_foreign(const struct temp_search *search, const struct birth *birth)
{
    return made_holds(search->made, birth) ? 1 : search->visit(search->path.data, search->context);
}

int temp_each_foreign(const struct temp_folders *folders, const struct resolved_path *folder,
                      int (*visit)(const char *path, void *context), void *context)
{
    AS_SUPERVISOR;

    return search_beneath((struct temp_search){folders->made, .meet = report_foreign,
                                               .visit = visit, .context = context},
                          folder);
}

void temp_note_made(const struct temp_folders *folders, const struct resolved_path *resolved,
                    int fd)
{
    struct birth birth;

    if (resolved->standing == STANDING_NONE)
        return;

    AS_SUPERVISOR;
    if (made_identify(fd < 0 ? resolved->parent : fd, fd < 0 ? resolved->name : "", &birth) == 0)
        made_add(folders->made, &birth);
}

static int adopt(const struct temp_search *search, const struct birth *birth)
{
    made_add(search->made, birth);
    return 1;
}

/* What the run brings in from elsewhere is as good as made here, and so is a name for O_TMPFILE. */
void temp_note_arrival(const struct temp_folders *folders, const struct resolved_path *from,
                       const struct resolved_path *to)
{
    bool first_name = from->standing == STANDING_OWN && from->status.st_nlink == 0;

    if (to->standing == STANDING_NONE || (from->standing != STANDING_NONE && !first_name))
        return;
    temp_note_made(folders, to, -1);

    AS_SUPERVISOR;
    if (resolved_is(from, S_IFDIR))
        search_beneath((struct temp_search){folders->made, .meet = adopt}, to);
}

void temp_note_removal(const struct temp_folders *folders, const struct resolved_path *resolved)
{
    if (resolved->standing == STANDING_OWN && !resolved->missing &&
        (resolved_is(resolved, S_IFDIR) || resolved->birth.links == 1))
        made_remove(folders->made, &resolved->birth);
}
