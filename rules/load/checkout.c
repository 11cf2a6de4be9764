/*
 * Which repository a git work tree belongs to.
 *
 * A .git file proves nothing, since an archive or an earlier run can have written it. For a linked
 * work tree, what counts is the repository's own record of it, which only someone who could already
 * write there can have made. A submodule's folder has to lie in the repository around it.
 */
#include "rules/load/checkout.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"

/*
 * Links are not followed, so what is checked is what is granted. `owner` is the workspace's, who
 * in a container or under --user is not the one that runs sysgate.
 */
static bool is_own(uid_t owner, const char *folder, const char *name, mode_t type)
{
    AUTO_FREE char *path = path_join(folder, name);
    struct stat file;

    return lstat(path, &file) == 0 && (file.st_mode & S_IFMT) == type &&
           (file.st_uid == geteuid() || file.st_uid == owner);
}

/* The real path of what the file `name` in `folder` gives after `prefix`, or NULL. */
static char *follow_pointer(uid_t owner, const char *folder, const char *name, const char *prefix)
{
    if (!is_own(owner, folder, name, S_IFREG))
        return NULL;

    AUTO_FREE char *path = path_join(folder, name);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    AUTO_BUFFER struct buffer text = {.limit = PATH_MAX};
    if (fd < 0 || file_read_all(fd, &text) < 0)
        return NULL;
    while (text.length && strchr("\r\n", text.data[text.length - 1]))
        buffer_truncate(&text, text.length - 1);

    const char *target = text_after(buffer_text(&text), prefix);
    if (!target)
        return NULL;

    AUTO_FREE char *full = must_format("%s/%s", *target == '/' ? "" : folder, target);
    return realpath(full, NULL);
}

static bool is_repository(uid_t owner, const char *folder)
{
    /* By name too, or files unpacked into any folder would open all of that folder. */
    bool named = fnmatch("*.git", folder, 0) == 0 || fnmatch("*/.bare", folder, 0) == 0 ||
                 fnmatch("*/.git/modules/*", folder, 0) == 0 ||
                 fnmatch("*/worktrees/*/modules/*", folder, 0) == 0;

    return named && is_own(owner, folder, ".", S_IFDIR) && is_own(owner, folder, "HEAD", S_IFREG) &&
           is_own(owner, folder, "objects", S_IFDIR) && is_own(owner, folder, "refs", S_IFDIR);
}

/* The repository whose worktrees/NAME is `record` and names `top`, or NULL. */
static char *repository_that_records(uid_t owner, const char *record, const char *top)
{
    AUTO_FREE char *repository = follow_pointer(owner, record, "commondir", "");
    AUTO_FREE char *back = follow_pointer(owner, record, "gitdir", "");
    if (!repository || !back)
        return NULL;

    AUTO_FREE char *expected = must_format("%s/worktrees/%s", repository, path_base_name(record));
    const char *back_name = path_beneath(back, top);
    bool genuine = text_equal(record, expected) && back_name && text_equal(back_name, ".git") &&
                   is_repository(owner, repository);

    return genuine ? take_pointer(&repository) : NULL;
}

/* A plain folder at `top` would be given all of those modules, so a forged file gains nothing. */
// NOLINTNEXTLINE(misc-no-recursion): each call is for a folder further up
static bool is_module_of_outer(const struct project *project, const char *top, const char *module)
{
    AUTO_FREE char *above = must_copy_bytes(top, (size_t)(strrchr(top, '/') - top));
    AUTO_CHECKOUT struct checkout outer = {0};

    if (!*above || !checkout_find(project, above, &outer))
        return false;

    const char *inside = path_beneath(module, outer.git_folder);
    return inside && text_after(inside, "modules/");
}

// NOLINTNEXTLINE(misc-no-recursion): as above
bool checkout_find(const struct project *project, const char *folder, struct checkout *out)
{
    const char *top = project_work_tree_of(project, folder);
    struct stat workspace;

    if (!top || stat(project->way.data, &workspace) < 0)
        return false;

    uid_t owner = workspace.st_uid;
    bool is_main = is_own(owner, top, ".git", S_IFDIR);
    AUTO_FREE char *own =
        is_main ? path_join(top, ".git") : follow_pointer(owner, top, ".git", "gitdir: ");
    if (!own)
        return false;

    char *shared = is_main ? NULL : repository_that_records(owner, own, top);
    if (!shared &&
        !(is_repository(owner, own) && (is_main || is_module_of_outer(project, top, own))))
        return false;
    out->kind = is_main ? CHECKOUT_MAIN : shared ? CHECKOUT_LINKED : CHECKOUT_SUBMODULE;
    out->top = top;
    out->repository = shared ?: must_copy(own);
    out->git_folder = take_pointer(&own);
    return true;
}

void checkout_free(struct checkout *checkout)
{
    free(checkout->git_folder);
    free(checkout->repository);
}
