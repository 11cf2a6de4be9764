/* Where git finds things. */
#include "supervisor/guarded/git_layout.h"

#include <ctype.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/caseless.h"
#include "base/error.h"
#include "base/fold.h"
#include "base/path.h"
#include "base/reach.h"
#include "base/text.h"
#include "rules/match/links.h"
#include "supervisor/guarded/version.h"

#define SETTINGS_REASON "git runs the programs that its settings name"
#define POINTER_REASON "it tells git where to find settings and hooks"
#define REBASE_REASON "git runs it as a rebase goes on"
#define INDEX_REASON "git checks out whatever path its index names"
#define LINK_REASON "git writes through a link in its folder"
#define PICK_REASON "git runs it as a cherry-pick goes on"

static const struct part {
    const char *name;  /* in a git folder */
    const char *inner; /* the name in that; "" for the first itself; NULL for it and all beneath */
    enum guarded_kind kind;
    const char *reason;
} parts[] = {
    {"config", "", GUARDED_SETTINGS, SETTINGS_REASON},
    {"config.worktree", "", GUARDED_SETTINGS, SETTINGS_REASON},
    {"commondir", "", GUARDED_COMMONDIR, POINTER_REASON},
    {"hooks", NULL, GUARDED_HOOK, HOOK_REASON},
    {"rebase-merge", "git-rebase-todo", GUARDED_STEPS, REBASE_REASON},
    {"rebase-merge", "strategy", GUARDED_STRATEGY, REBASE_REASON},
    {"sequencer", "opts", GUARDED_SETTINGS, PICK_REASON},
    {"index", "", GUARDED_INDEX, INDEX_REASON},
    {"modules", NULL, GUARDED_NESTED, "git finds a submodule's settings and hooks there"},
    {"worktrees", NULL, GUARDED_NESTED, "git finds a work tree's settings there"},
    {"info", NULL, GUARDED_NESTED, LINK_REASON},
    {"lfs", NULL, GUARDED_NESTED, LINK_REASON},
    {"logs", NULL, GUARDED_NESTED, LINK_REASON},
    {"objects", NULL, GUARDED_NESTED, LINK_REASON},
    {"rebase-apply", NULL, GUARDED_NESTED, LINK_REASON},
    {"rebase-merge", NULL, GUARDED_NESTED, LINK_REASON},
    {"refs", NULL, GUARDED_NESTED, LINK_REASON},
    {"reftable", NULL, GUARDED_NESTED, LINK_REASON},
    {"rr-cache", NULL, GUARDED_NESTED, LINK_REASON},
    {"sequencer", NULL, GUARDED_NESTED, LINK_REASON},
};

static const struct part shared_index = {"sharedindex.", "", GUARDED_INDEX, INDEX_REASON};
static const struct part any_link = {"", "", GUARDED_NESTED, LINK_REASON};

/* Whether the component that starts at `name`, within `path`, is a spelling of `wanted`. */
static bool is_named(const char *path, const char *name, const char *wanted)
{
    if (isascii(name[0]) && fold_ascii(name[0]) != fold_ascii(wanted[0]))
        return false;
    return caseless_equal(path, name, strcspn(name, "/"), wanted, strlen(wanted));
}

bool folder_has(const char *folder, const char *name, const struct relocation *move)
{
    AUTO_FREE char *path = path_join(folder, name);
    const char *moved = move ? path_beneath(path, move->to) : NULL;
    AUTO_FREE char *now = moved ? path_join(move->from, moved) : NULL;
    struct stat status;

    if (move && move->coming && caseless_beneath(move->coming, path))
        return true;
    /* A folder that its owner has shut for the moment must not pass for one that lacks the name. */
    return lstat(now ?: path, &status) == 0 ||
           ((errno == EACCES || errno == ENAMETOOLONG) && reach_stat(now ?: path, &status) == 0);
}

bool folder_has_only(const char *folder, const char *name)
{
    AUTO_CLOSEDIR DIR *listing = opendir(folder);

    if (!listing)
        return errno == ENOENT;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, "..") &&
            !text_equal(entry->d_name, name))
            return false;
    return true;
}

uint32_t path_depth(const char *path)
{
    uint32_t depth = 0;

    for (; (path = strchr(path, '/')) && *++path;)
        depth++;
    return depth;
}

/* A folder whose linked work trees each have a HEAD needs none of its own to give them settings. */
bool git_is_folder(const char *folder, const struct relocation *move)
{
    if (caseless_is_named(folder, ".git"))
        return true;
    if (folder_has(folder, "objects", move) && folder_has(folder, "refs", move) &&
        (folder_has(folder, "HEAD", move) || folder_has(folder, "worktrees", move)))
        return true;
    return folder_has(folder, "commondir", move) && folder_has(folder, "HEAD", move);
}

bool git_is_sign(const char *path)
{
    static const char *const signs[] = {"HEAD", "objects", "refs", "worktrees", "commondir"};

    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (caseless_is_named(path, signs[i]))
            return true;
    return false;
}

static bool holds(int folder, const char *name)
{
    return faccessat(folder, name, F_OK, AT_EACCESS | AT_SYMLINK_NOFOLLOW) == 0 || errno != ENOENT;
}

int git_none_too_deep(const char *path, struct map *cleared)
{
    AUTO_FREE char *start = parent_of(path);
    AUTO_REACH struct reach reach = REACH_EMPTY;
    size_t length = strlen(start);
    int result = length > LONGEST_REPOSITORY ? reach_folder(&reach, start, S_IXUSR) : 0;

    /* By descriptor, as to look up each of thousands of folders from the root takes seconds. */
    for (struct stat status; result == 0 && length > LONGEST_REPOSITORY;) {
        if (fstat(reach.fd, &status) < 0)
            return negative_errno();

        const uint64_t key[] = {status.st_dev, status.st_ino};
        if (map_find(cleared, key, sizeof key))
            break;
        if (holds(reach.fd, ".git") || (holds(reach.fd, "refs") && holds(reach.fd, "objects")))
            return -ENAMETOOLONG;
        map_add(cleared, key, sizeof key);

        int above = or_errno(openat(reach.fd, "..", O_PATH | O_CLOEXEC));
        close_descriptor(&reach.fd);
        reach.fd = above;
        result = MIN(above, 0);
        length = (size_t)((char *)memrchr(start, '/', length) - start);
    }
    return result == -ENOENT ? 0 : result;
}

bool git_is_completed_by(const char *path)
{
    AUTO_FREE char *folder = parent_of(path);

    return !git_is_folder(folder, NULL) &&
           git_is_folder(folder, &(struct relocation){folder, folder, path});
}

static bool is_part(const struct part *part, const char *path, const char *name)
{
    if (!is_named(path, name, part->name))
        return false;

    const char *rest = strchrnul(name, '/');
    /* The second is rsync's name for a sample while it copies that. */
    if (part->kind == GUARDED_HOOK)
        return fnmatch("/@(*.sample|.*.sample.*)", rest, FNM_PATHNAME | FNM_EXTMATCH) != 0;
    if (!part->inner || !*part->inner || !*rest)
        return !part->inner || (!*part->inner && !*rest);
    return !strchr(rest + 1, '/') && is_named(path, rest + 1, part->inner);
}

static const struct part *part_at(const char *path, const char *name, bool is_link)
{
    for (const struct part *part = parts; part < parts + COUNT_OF(parts); part++)
        if (is_part(part, path, name))
            return part;
    if (strchr(name, '/'))
        return NULL;
    if (strncasecmp(name, shared_index.name, strlen(shared_index.name)) == 0)
        return &shared_index;
    return is_link && !caseless_is_named(path, ".git") ? &any_link : NULL;
}

struct guarded git_role(const char *path, bool is_link, const struct relocation *move,
                        size_t *folder_length)
{
    struct guarded role = {0};
    uint32_t depth = 0;

    /* A way gives place to whatever lies further along it. */
    for (const char *slash = path; slash && (!role.kind || guarded_as_way(&role));
         slash = strchr(slash + 1, '/')) {
        const struct part *part = part_at(path, slash + 1, is_link);
        size_t length = (size_t)(slash - path);
        AUTO_FREE char *folder = part ? must_copy_bytes(path, length ?: 1) : NULL;

        depth++;
        if (part && git_is_folder(folder, move)) {
            role = (struct guarded){part->kind, RULE_GIT, part->reason, depth};
            *folder_length = length;
        } else if (!strchr(slash + 1, '/') && caseless_is_named(path, ".git")) {
            role = (struct guarded){GUARDED_POINTER, RULE_GIT, POINTER_REASON, depth};
            *folder_length = strlen(path);
        }
    }
    return role;
}

static bool may_keep_refs(const char *path, const char *name)
{
    static const char *const keepers[] = {"refs", "HEAD", "packed-refs", "reftable", "worktrees"};

    /* A linked work tree's submodules are repositories of their own. */
    if (fnmatch("worktrees/*/modules/*", name, FNM_PATHNAME | FNM_LEADING_DIR) == 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(keepers); i++)
        if (is_named(path, name, keepers[i]))
            return true;
    return false;
}

char *git_folder_of_ref(const char *path)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        AUTO_FREE char *folder =
            may_keep_refs(path, slash + 1) ? must_copy_bytes(path, (size_t)(slash - path)) : NULL;

        if (folder && git_is_folder(folder, NULL))
            return take_pointer(&folder);
    }
    return NULL;
}

char *git_pointer_target(const char *text)
{
    const char *target = text_after(text, "gitdir: ");
    size_t length = target ? strcspn(target, "\r\n") : 0;

    return length && !target[length + strspn(target + length, "\r\n")]
               ? must_copy_bytes(target, length)
               : NULL;
}

static char *start_at(const char *folder, const char *named)
{
    return named[0] == '/' ? must_copy(named) : path_join(folder, named);
}

char *git_folder_of(const char *work_tree)
{
    AUTO_FREE char *entry = path_join(work_tree, ".git");
    AUTO_VERSION struct version pointer = {0};

    if (version_read_path(entry, &pointer) < 0 || !S_ISREG(pointer.mode))
        return realpath(entry, NULL);

    AUTO_FREE char *target = git_pointer_target(buffer_text(&pointer.bytes));
    AUTO_FREE char *path = target ? start_at(work_tree, target) : NULL;
    return path ? realpath(path, NULL) : NULL;
}

char *git_folder_meant_by(const char *work_tree)
{
    AUTO_FREE char *entry = path_join(work_tree, ".git");
    AUTO_VERSION struct version pointer = {0};
    AUTO_FREE char *target = version_read_path(entry, &pointer) < 0
                                 ? NULL
                                 : git_pointer_target(buffer_text(&pointer.bytes));
    const char *within = target ? strstr(target, "/.git/") : NULL;
    AUTO_FREE char *top = within && target[0] != '/' ? git_work_tree_of(work_tree) : NULL;
    char *path = top ? path_join(top, within + 1) : target ? start_at(work_tree, target) : NULL;

    if (path)
        path_normalize(path);
    return path;
}

char *git_common_folder(const char *git_folder)
{
    AUTO_FREE char *above = parent_of(git_folder);
    bool is_linked =
        caseless_is_named(above, "worktrees") &&
        (folder_has(git_folder, "commondir", NULL) || !folder_has(git_folder, "objects", NULL));

    return is_linked ? parent_of(above) : must_copy(git_folder);
}

char *git_work_tree_of(const char *path)
{
    AUTO_FREE char *folder = must_copy(path);

    for (char *slash; (slash = strrchr(folder, '/')) > folder;) {
        *slash = '\0';
        if (folder_has(folder, ".git", NULL))
            return take_pointer(&folder);
    }
    return NULL;
}

char *path_without_links(const char *folder, const char *named)
{
    AUTO_FREE char *path = start_at(folder, named);
    AUTO_LINKS struct links links = {0};

    /* After a name, where ".." leads depends on what that name is by then. */
    while (text_after(named, "../"))
        named += strlen("../");
    if (fnmatch("*/..?(/*)", named, FNM_EXTMATCH) == 0)
        return NULL;
    path_normalize(path);
    return links_lie_on(&links, path) ? NULL : take_pointer(&path);
}
