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
static struct temp_region {
    char *path;
    bool is_temp;
} * regions;
static size_t region_count;

static void add_region(const char *path, bool is_temp)
{
    for (size_t i = 0; i < region_count; i++)
        if (text_equal(regions[i].path, path))
            return;
    regions = array_grow(regions, region_count, sizeof *regions);
    regions[region_count++] = (struct temp_region){must_copy(path), is_temp};
}

static void add_temp_folder(const char *path, void *context)
{
    (void)context;
    add_region(path, true);
}

/* What follows the temp folder in `path`, however that is spelled. NULL if it lies in none. */
static const char *part_in_temp(const char *path)
{
    const char *shortest = NULL;
    bool is_temp = false;

    for (const struct temp_region *region = regions; region < regions + region_count; region++) {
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
static size_t temp_length(const char *path)
{
    const char *rest = part_in_temp(path);

    return rest ? (size_t)(rest - path) - (*rest != '\0') : 0;
}

static void exempt_home(const char *home)
{
    AUTO_FREE char *real = home ? realpath(home, NULL) : NULL;

    if (real)
        add_region(real, false);
}

/* Undo needs to know whose a file is under any rules, so the usual folders always count. */
void temp_prepare(const struct ruleset *ruleset, const struct policy *policy)
{
    static const char *const usual[] = {"/tmp", "/var/tmp", "/dev/shm"};

    made_prepare(ruleset->workspace, ruleset->project);
    add_region(ruleset->workspace, false);
    for (size_t i = 0; i < COUNT_OF(usual); i++)
        add_region(usual[i], true);
    policy_each_temp_folder(policy, add_temp_folder, NULL);
    if (policy_real_home(policy))
        add_region(policy_real_home(policy), false);
    exempt_home(ruleset->starters_home);
}

bool temp_holds(const char *path)
{
    return part_in_temp(path);
}

/* A name shows a moment before the call that makes it has noted so. */
static bool is_own(const char *path, const struct birth *birth)
{
    if (made_holds(birth))
        return true;
    claims_await_maker(path);
    return made_holds(birth);
}

/* Whether any user could pass the folders between the temp folder and `path`. */
static bool lies_in_the_open(const char *path, size_t temp)
{
    AUTO_FREE char *folder = must_copy(path);
    struct birth birth;

    for (char *slash; (slash = strrchr(folder, '/')) > folder + temp;) {
        *slash = '\0';
        /* The run could open up a folder of its own. */
        if (made_identify(AT_FDCWD, folder, &birth) < 0 ||
            !(birth.mode & S_IXOTH || made_holds(&birth)))
            return false;
    }
    return true;
}

static enum standing standing_of_present(const char *path, size_t temp, const struct birth *birth)
{
    if (is_own(path, birth))
        return STANDING_OWN;
    if (strlen(path) == temp)
        return STANDING_COMMON;
    if (!(birth->mode & S_IROTH) || !lies_in_the_open(path, temp))
        return STANDING_PRIVATE;
    return S_ISDIR(birth->mode) && (birth->mode & OPEN_TO_ALL) == OPEN_TO_ALL ? STANDING_COMMON
                                                                              : STANDING_READABLE;
}

/* A new name is the folder's owner's to give. `parent` is that folder, or -1 to go by the path. */
static enum standing standing_of_missing(const char *path, size_t temp, int parent)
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
        result < 0 ? STANDING_PRIVATE : standing_of_present(folder.data, temp, &birth);
    return standing == STANDING_COMMON ? STANDING_OWN : standing;
}

bool temp_examine(struct resolved_path *resolved, bool pins)
{
    const char *path = resolved_text(resolved);
    size_t temp = resolved->nameless ? 0 : temp_length(path);

    if (!temp)
        return true;

    AS_SUPERVISOR;
    if (resolved->missing) {
        resolved->standing = standing_of_missing(path, temp, resolved->parent);
        return true;
    }
    if (pins && resolved_pin(resolved) == -ENOENT)
        return false;

    int result = resolved->object >= 0 ? made_identify(resolved->object, "", &resolved->birth)
                 : pins                ? resolved->object
                        : made_identify(resolved->parent, path_base_name(path), &resolved->birth);
    resolved->standing =
        result < 0 ? STANDING_PRIVATE : standing_of_present(path, temp, &resolved->birth);
    return result < 0 ? result != -ENOENT : resolved->birth.inode == resolved->status.st_ino;
}

enum standing temp_standing_of(const char *path)
{
    size_t temp = temp_length(path);
    struct birth birth;

    if (!temp)
        return STANDING_NONE;
    return made_identify(AT_FDCWD, path, &birth) < 0 ? standing_of_missing(path, temp, -1)
                                                     : standing_of_present(path, temp, &birth);
}

struct temp_search {
    struct buffer path;
    /* Returns 1 to look inside a folder, 0 not to, or a negative errno. */
    int (*meet)(const struct temp_search *survey, const struct birth *birth);
    int (*visit)(const char *path, void *context);
    void *context;
};

// NOLINTNEXTLINE(misc-no-recursion): the depth is capped
static int survey_folder(struct temp_search *survey, int parent, const char *name, int depth)
{
    int fd = depth > DEEPEST
                 ? -ELOOP
                 : open_resolving(parent, name, O_RDONLY | O_DIRECTORY, 0, RESOLVE_NO_SYMLINKS);
    AUTO_CLOSEDIR DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    size_t length = survey->path.length;
    int result = listing ? 0 : fd < 0 ? fd : -ENOMEM;

    for (const struct dirent *entry; listing && result >= 0 && (entry = readdir(listing));) {
        struct birth birth;

        if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, ".."))
            continue;
        name_push(&survey->path, entry->d_name, strlen(entry->d_name));
        result = made_identify(fd, entry->d_name, &birth);
        if (result == 0)
            result = survey->meet(survey, &birth);
        if (result > 0 && S_ISDIR(birth.mode))
            result = survey_folder(survey, fd, entry->d_name, depth + 1);
        buffer_truncate(&survey->path, length);
    }
    return result < 0 ? result : 0;
}

static int survey_place(struct temp_search survey, const struct resolved_path *resolved)
{
    buffer_add_text(&survey.path, resolved_text(resolved));

    int result = survey_folder(&survey, resolved->parent, resolved->name, 0);
    buffer_free(&survey.path);
    return result;
}

static int report_foreign(const struct temp_search *survey, const struct birth *birth)
{
    return made_holds(birth) ? 1 : survey->visit(survey->path.data, survey->context);
}

int temp_each_foreign(const struct resolved_path *folder,
                      int (*visit)(const char *path, void *context), void *context)
{
    AS_SUPERVISOR;

    return survey_place(
        (struct temp_search){.meet = report_foreign, .visit = visit, .context = context}, folder);
}

void temp_note_made(const struct resolved_path *resolved, int fd)
{
    struct birth birth;

    if (resolved->standing == STANDING_NONE)
        return;

    AS_SUPERVISOR;
    if (made_identify(fd < 0 ? resolved->parent : fd, fd < 0 ? resolved->name : "", &birth) == 0)
        made_add(&birth);
}

static int adopt(const struct temp_search *survey, const struct birth *birth)
{
    (void)survey;
    made_add(birth);
    return 1;
}

/* What the run brings in from elsewhere is as good as made here, and so is a name for O_TMPFILE. */
void temp_note_arrival(const struct resolved_path *from, const struct resolved_path *to)
{
    bool first_name = from->standing == STANDING_OWN && from->status.st_nlink == 0;

    if (to->standing == STANDING_NONE || (from->standing != STANDING_NONE && !first_name))
        return;
    temp_note_made(to, -1);

    AS_SUPERVISOR;
    if (resolved_is(from, S_IFDIR))
        survey_place((struct temp_search){.meet = adopt}, to);
}

void temp_note_removal(const struct resolved_path *resolved)
{
    if (resolved->standing == STANDING_OWN && !resolved->missing &&
        (resolved_is(resolved, S_IFDIR) || resolved->birth.links == 1))
        made_remove(&resolved->birth);
}
