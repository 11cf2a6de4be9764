/* Puts a run's path rewrites in force. */
#include "supervisor/run/scratch.h"

#include <fcntl.h>
#include <sodium.h>
#include <sys/file.h>

#include "audit/session_life.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/home.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "supervisor/resolve/view.h"

#define BASE_PREFIX "scratch."
#define SHARED_RULES "private-tmp:"

/* In the state folder, where no other run can look; or in /tmp, for a user who cannot enter that.
 */
static char *base;
static int base_lock = -1;
static bool for_other_user;
/* The same for the stand-ins of temp folders, which the runs of a session share. */
static char *session_base;
static int session_lock = -1;

static void add_hole(struct views *views, const char *path)
{
    views_add(views, &(struct view){must_copy(path), must_copy(path), TARGET_PATH, NULL});
}

static int open_locked(const char *folder, int operation)
{
    AUTO_CLOSE int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    return fd < 0 || flock(fd, operation) < 0 ? negative_errno() : take_descriptor(&fd);
}

/* A run holds a lock on its folder, so one that is free was left by a run that was killed. */
static void remove_abandoned(const char *state)
{
    AUTO_CLOSEDIR DIR *listing = opendir(state);

    for (struct dirent *entry; listing && (entry = readdir(listing));) {
        AUTO_FREE char *path = must_format("%s/%s", state, entry->d_name);
        AUTO_CLOSE int lock =
            text_after(entry->d_name, BASE_PREFIX) ? open_locked(path, LOCK_EX | LOCK_NB) : -1;

        if (lock >= 0)
            folder_remove(path);
    }
}

static int make_base(struct views *views)
{
    AUTO_FREE char *state = for_other_user ? must_copy("/tmp") : home_state_folder();
    int result = state ? file_make_folders(state, S_IRWXU) : -ENOENT;

    if (result < 0)
        return result;

    /* So that no other run finds the new folder before it is locked. /tmp is not sysgate's to tidy.
     */
    AUTO_CLOSE int turn = for_other_user ? -1 : open_locked(state, LOCK_EX);
    AUTO_FREE char *name = must_format("%s/" BASE_PREFIX "XXXXXX", state);
    if (turn >= 0)
        remove_abandoned(state);
    if (!mkdtemp(name) || !(base = realpath(name, NULL)))
        return negative_errno();
    base_lock = open_locked(base, LOCK_EX);
    add_hole(views, base); /* /proc shows real paths, and programs open what it shows */
    return 0;
}

/* An earlier run of the session may have put a link or a file in the way, and that stays. */
static int make_folders_in(const char *top, const char *way)
{
    AUTO_FREE char *names = must_copy(way);
    AUTO_CLOSE int folder = or_errno(open(top, O_PATH | O_DIRECTORY | O_CLOEXEC));

    for (char *rest = names, *name; folder >= 0 && (name = strsep(&rest, "/")) && *name;) {
        AUTO_CLOSE int above = take_descriptor(&folder);

        if (mkdirat(above, name, 0755) < 0 && errno != EEXIST)
            return errno == EACCES ? 0 : negative_errno();
        folder = openat(above, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    }
    return 0;
}

/* A shared one is named for what it stands in for, since runs number their rewrites differently. */
static int place_target(struct views *views, const struct path_rewrite *rewrite, size_t index,
                        const char *session, char **path)
{
    unsigned char hash[crypto_generichash_BYTES_MIN];
    char name[sizeof hash + 1]; /* of half the hash */

    if (!session || !text_after(rewrite->rule, SHARED_RULES)) {
        int result = base ? 0 : make_base(views);

        *path = result < 0 ? NULL : must_format("%s/%zu", base, index);
        return result;
    }
    if (!session_base) {
        if ((session_lock = session_hold_scratch(session, &session_base)) < 0)
            return session_lock;
        add_hole(views, session_base);
    }
    crypto_generichash(hash, sizeof hash, (const unsigned char *)rewrite->from,
                       strlen(rewrite->from), NULL, 0);
    *path = path_join(session_base, sodium_bin2hex(name, sizeof name, hash, sizeof hash / 2));
    return 0;
}

static int make_target(const struct path_rewrite *rewrite, const char *path, const char *workspace)
{
    struct stat real;
    bool exists = stat(rewrite->from, &real) == 0;

    if (rewrite->target == TARGET_EMPTY && !rewrite->folder && !(exists && S_ISDIR(real.st_mode)))
        return or_errno(mknod(path, S_IFREG | 0644, 0));

    /* As the original is, so that a private /tmp is sticky and open to all. */
    if ((mkdir(path, S_IRWXU) < 0 && errno != EEXIST) ||
        (exists && chmod(path, (real.st_mode & ALLPERMS) | S_IRWXU) < 0))
        return negative_errno();

    const char *way =
        rewrite->target == TARGET_SCRATCH ? path_beneath(workspace, rewrite->from) : NULL;
    return way ? make_folders_in(path, way) : 0;
}

static bool could_be_made(const struct policy *policy, const char *folder)
{
    struct path_subject subject = {.path = folder, .directory = true};

    return policy_judge_path(policy, KIND_WRITE, &subject).verdict == VERDICT_ALLOW ||
           policy_write_allow_beneath(policy, folder);
}

/* Programs walk a path by hand too, so missing folders above FROM get empty stand-ins. */
static int fill_way_to(struct views *views, const struct policy *policy, const char *from,
                       const char *rule)
{
    AUTO_FREE char *folder = must_copy(from);
    size_t count;
    const struct view *all = views_all(views, &count);
    const struct view *above = NULL;

    *strrchr(folder, '/') = '\0';
    for (size_t i = 0; i < count; i++)
        if (*folder && path_beneath(folder, all[i].from) &&
            (!above || strlen(all[i].from) > strlen(above->from)))
            above = &all[i];
    if (above && (above->target == TARGET_EMPTY || above->target == TARGET_SCRATCH))
        return make_folders_in(above->to, path_beneath(folder, above->from));
    if (above || !*folder || access(folder, F_OK) == 0)
        return 0;

    AUTO_FREE char *top = must_copy(folder);
    char *slash = top;
    while ((slash = strchr(slash + 1, '/')) && (*slash = '\0', access(top, F_OK) == 0))
        *slash = '/';
    if (could_be_made(policy, top))
        return 0;

    int result = base ? 0 : make_base(views);
    if (result < 0)
        return result;

    AUTO_FREE char *inside = must_format("%s/way%zu%s", base, count, folder + strlen(top));
    views_add(views, &(struct view){take_pointer(&top), must_format("%s/way%zu", base, count),
                                    TARGET_EMPTY, rule});
    return file_make_folders(inside, 0755);
}

/* A scratch folder leaves the workspace out, unless a closer rewrite covers that. */
static void spare_workspace(const struct gate *gate)
{
    const char *workspace = gate->ruleset->workspace;
    size_t count;
    const struct path_rewrite *all = rewrites_paths(gate->rewrites, &count);
    bool covered = false;

    for (size_t i = 0; i < count; i++)
        covered |= path_beneath(workspace, all[i].from) != NULL;
    if (covered && !rewrites_match_path(gate->rewrites, workspace))
        add_hole(gate->files.views, workspace);
}

static int make_views(const struct gate *gate, const char *session, struct self_protection *guard,
                      struct error *error)
{
    const char *workspace = gate->ruleset->workspace;
    size_t count;
    const struct path_rewrite *all = rewrites_paths(gate->rewrites, &count);

    for (size_t i = 0; i < count; i++) {
        const struct path_rewrite *rewrite = &all[i];
        AUTO_FREE char *to = rewrite->target == TARGET_PATH ? must_copy(rewrite->to) : NULL;
        int result = 0;

        if (rewrite->target == TARGET_EMPTY || rewrite->target == TARGET_SCRATCH)
            result = place_target(gate->files.views, rewrite, i, session, &to)
                         ?: make_target(rewrite, to, workspace);
        if (result < 0)
            return error_system(error, result, "%s: cannot make the stand-in for %s", rewrite->rule,
                                rewrite->from);

        /* Moving a folder above the real file would bring it out from under the rewrite. */
        if (faccessat(AT_FDCWD, rewrite->from, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
            self_protection_pin_above(guard, rewrite->from, "what a rewrite hides");
        guard_pin_links(guard, rewrite->way, "a link that a rewrite goes through");
        views_add(gate->files.views, &(struct view){must_copy(rewrite->from), take_pointer(&to),
                                                    rewrite->target, rewrite->rule});
    }
    spare_workspace(gate);
    for (size_t i = 0; i < count; i++) {
        int result = all[i].target == TARGET_MISSING
                         ? 0
                         : fill_way_to(gate->files.views, gate->policy, all[i].from, all[i].rule);

        if (result < 0)
            return error_system(error, result, "%s: cannot stand in for the folders above %s",
                                all[i].rule, all[i].from);
    }
    return 0;
}

int scratch_prepare(const struct gate *gate, const struct login *user, const char *session,
                    struct self_protection *guard, struct error *error)
{
    for_other_user = user && user->is_other;

    int result = make_views(gate, for_other_user ? NULL : session, guard, error);
    if (result < 0 || !base || !user || !user->is_other)
        return result;
    self_protection_hide(guard, base, "the run's stand-ins");
    result = user_give_tree(user, base);
    return result < 0 ? error_system(error, result, "cannot give %s to %s", base, user->name) : 0;
}

int scratch_preview(const struct gate *gate, struct self_protection *guard, struct error *error)
{
    for_other_user = true;
    return make_views(gate, NULL, guard, error);
}

void scratch_remove(void)
{
    close_descriptor(&session_lock);
    if (!base)
        return;
    if (folder_remove(base) < 0)
        say("could not remove all of the scratch folder %s", base);
    close_descriptor(&base_lock);
}
