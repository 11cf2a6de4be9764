/*
 * --fast. Any program can make the call that skips the supervisor, and can then read whatever
 * Landlock lets it. That takes in every tree that it may execute from, with no holes. So each of
 * those must be one in which the gate would allow every read, now and for the rest of the run.
 */
#include "supervisor/run/fast.h"

#include <mntent.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/mount_table.h"
#include "base/path.h"
#include "base/string_list.h"
#include "base/text.h"
#include "supervisor/gate/fast_reads.h"
#include "supervisor/masked/exposure.h"
#include "supervisor/resolve/view.h"
#include "supervisor/tracee/features.h"

struct tree_check {
    const struct gate *gate;
    struct fast_trees *trees;
    enum kind kind;
    char *obstacle;
    struct buffer special; /* paths, each with its NUL */
};

/* What is in a procfs or in /dev depends on who asks, and only the gate can tell whose it is. */
static const char *find_special(const struct tree_check *survey, const char *path)
{
    const struct buffer *list = &survey->special;

    FOR_EACH_STRING(each, list)
        if (path_beneath(path, each) || path_beneath(each, path))
            return each;
    return NULL;
}

static bool list_special(struct buffer *list)
{
    AUTO_FCLOSE FILE *mounts = fopen("/proc/self/mounts", "re");

    buffer_add(list, "/dev", sizeof "/dev");
    for (const struct mntent *mount; mounts && (mount = getmntent(mounts));)
        if (text_equal(mount->mnt_type, "proc") || text_equal(mount->mnt_type, "devpts"))
            string_list_add(list, mount->mnt_dir);
    return mounts;
}

/* Why not everything at and beneath `path` may be read, or NULL. The caller frees it. */
static char *find_obstacle(const struct tree_check *survey, const char *path, bool directory)
{
    const char *rule = policy_read_obstacle(survey->gate->policy, path, directory);
    const char *hidden = self_protection_hidden_near(survey->gate->guard, path);

    FOR_EACH_UNDER(sections, survey->gate->policy, UNDER_EVERYTHING)
        rule = rule ?: policy_read_obstacle(sections, path, directory);
    if (rule)
        return must_format("the rule %s can stop a read there", rule);
    hidden = hidden ? hidden : find_special(survey, path);
    return hidden ? must_format("that would expose %s", hidden) : NULL;
}

static bool could_be_made(const struct policy *policy, const char *path)
{
    const struct path_subject folder = {path, .directory = true};

    return policy_judge_path(policy, KIND_WRITE, &folder).verdict == VERDICT_ALLOW;
}

static void consider(const char *path, void *context)
{
    struct tree_check *survey = context;
    struct stat status;
    bool exists = lstat(path, &status) == 0;
    AUTO_FREE char *obstacle = exists ? find_obstacle(survey, path, S_ISDIR(status.st_mode))
                               : could_be_made(survey->gate->policy, path)
                                   ? must_copy("it does not exist yet")
                                   : NULL;

    if (obstacle && survey->kind == KIND_EXEC && !survey->obstacle)
        survey->obstacle = must_format(
            "programs may be run from %s, so Landlock has to let all of it be read, but %s", path,
            obstacle);
    if (exists && !obstacle) {
        struct fast_trees *trees = survey->trees;

        trees->items = array_grow(trees->items, trees->count, sizeof *trees->items);
        trees->items[trees->count++] = (struct fast_tree){must_copy(path), survey->kind};
    }
}

static char *find_trees(const struct gate *gate, struct fast_trees *trees)
{
    struct tree_check survey = {.gate = gate, .trees = trees, .kind = KIND_EXEC};
    const struct statement *running = &gate->ruleset->defaults[KIND_EXEC];
    size_t view_count;
    const struct view *views = views_all(gate->files.views, &view_count);

    if (!features.landlock)
        return must_copy("it needs Landlock, which is not available here");
    if (gate->observing)
        return must_copy("observe lets programs run from anywhere");
    if (policy_has_requests(gate->policy))
        return must_copy("request rules need to see each read of a bundle of certificates");
    if (view_count > 0)
        return must_format("the rule %s rewrites a path, which the kernel would not", views->rule);
    if (running->verdict != VERDICT_DENY)
        return must_format("by %s:%u a program may be run from anywhere, so Landlock could keep "
                           "nothing from being read; try --base fast",
                           gate->ruleset->sources[running->source].name, running->line);
    if (!list_special(&survey.special))
        survey.obstacle = must_copy("the list of mounts cannot be read");
    policy_each_root(gate->policy, KIND_EXEC, false, consider, &survey);
    survey.kind = KIND_READ;
    policy_each_root(gate->policy, KIND_READ, false, consider, &survey);
    buffer_free(&survey.special);
    return survey.obstacle;
}

/* The system's and the toolchains' trees are large, and hold nothing of the user's. */
static bool is_users(const struct gate *gate, const struct fast_tree *tree)
{
    const struct path_subject folder = {tree->path, .directory = true};
    struct ruling ruling = policy_judge_path(gate->policy, tree->kind, &folder);

    return !ruling.built_in || text_after(ruling.rule, WORKTREE_SOURCE ":");
}

static char *search_once(const struct gate *gate, const char *folder, struct buffer *searched)
{
    FOR_EACH_STRING(earlier, searched)
        if (path_beneath(folder, earlier))
            return NULL;
    string_list_add(searched, folder);
    return exposure_find_limited(gate, folder);
}

/* Landlock knows no masks, so they must have nothing to hide. The caller frees the obstacle. */
static char *find_secret(const struct gate *gate, const struct fast_trees *trees)
{
    AUTO_BUFFER struct buffer searched = {0};
    AUTO_FREE char *path = search_once(gate, gate->ruleset->project, &searched);

    for (size_t i = 0; i < trees->count && !path; i++)
        if (is_users(gate, &trees->items[i]))
            path = search_once(gate, trees->items[i].path, &searched);
    if (!path)
        return NULL;

    AUTO_BUFFER struct buffer shown = {0};
    text_escape(&shown, path);
    return must_format("%s holds a secret, which Landlock could not keep from being read",
                       buffer_text(&shown));
}

void fast_prepare(struct gate *gate, struct self_protection *guard, struct fast_trees *trees,
                  bool quiet)
{
    mount_table_load();

    AUTO_FREE char *obstacle = find_trees(gate, trees) ?: find_secret(gate, trees);
    int result = obstacle ? 0 : fast_reads_open();

    if (result < 0)
        obstacle = must_format("there is no shared memory for it: %s", strerror(-result));
    if (obstacle) {
        if (!quiet)
            say("going on without --fast: %s", obstacle);
        return;
    }
    /* Landlock's rights go with a folder when it moves, and the rules do not. */
    for (size_t i = 0; i < trees->count; i++)
        self_protection_pin(guard, trees->items[i].path, "a folder that --fast reads from");
    gate->fast = true;
}

void fast_each_tree(const struct fast_trees *trees, enum kind kind,
                    void (*visit)(const char *path, void *context), void *context)
{
    for (size_t i = 0; i < trees->count; i++)
        if (trees->items[i].kind == kind)
            visit(trees->items[i].path, context);
}
