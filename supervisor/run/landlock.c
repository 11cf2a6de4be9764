/* The second wall. */
#include "supervisor/run/landlock.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "base/array.h"
#include "supervisor/resolve/cache.h"
#include "supervisor/resolve/view.h"
#include "supervisor/tracee/features.h"

enum {
    NET_BIND_AND_CONNECT = 0x3,
    SCOPE_ABSTRACT_AND_SIGNAL = 0x3,
};

struct ruleset_attributes {
    uint64_t files, network, scopes;
};

struct building {
    int ruleset;
    uint64_t rights;
    int result;
};

static void permit(const char *path, void *context)
{
    struct building *building = context;
    AUTO_CLOSE int fd = open(path, O_PATH | O_CLOEXEC);
    struct landlock_path_beneath_attr rule = {building->rights, fd};
    struct stat status;

    if (fd < 0 || fstat(fd, &status) < 0)
        return;
    if (!S_ISDIR(status.st_mode))
        rule.allowed_access &= ~LANDLOCK_ACCESS_FS_READ_DIR;
    if (syscall(SYS_landlock_add_rule, building->ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) < 0)
        building->result = negative_errno();
}

/* Exec reads the file, so the two rights go together. */
static void permit_trees(const struct gate *gate, const struct fast_trees *fast_trees,
                         struct building *building)
{
    size_t count;
    const struct view *views = views_all(gate->files.views, &count);

    building->rights = LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE;
    if (gate->fast) {
        building->rights |= LANDLOCK_ACCESS_FS_READ_DIR;
        fast_each_tree(fast_trees, KIND_EXEC, permit, building);
        building->rights &= ~LANDLOCK_ACCESS_FS_EXECUTE;
        fast_each_tree(fast_trees, KIND_READ, permit, building);
    } else if (gate->observing) {
        permit("/", building);
    } else {
        policy_each_root(gate->policy, KIND_EXEC, true, permit, building);
    }
    for (size_t i = 0; i < count; i++)
        if (views[i].target == TARGET_SCRATCH)
            permit(views[i].to, building);
    if (!gate->fast && caches_folder_path(gate->files.caches))
        permit(caches_folder_path(gate->files.caches), building);
}

int landlock_build(const struct gate *gate, const struct fast_trees *fast_trees)
{
    /* How many file rights each ABI version knows, up to truncation. */
    static const int rights[] = {0, 13, 14, 15};
    struct ruleset_attributes attributes = {
        .files = (UINT64_C(1) << rights[MIN((size_t)features.landlock, COUNT_OF(rights) - 1)]) - 1,
        .network = features.landlock >= 4 ? NET_BIND_AND_CONNECT : 0,
        .scopes = features.signal_scope ? SCOPE_ABSTRACT_AND_SIGNAL : 0,
    };
    AUTO_CLOSE int ruleset =
        or_errno((int)syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0));
    struct building building = {.ruleset = ruleset};

    if (ruleset < 0)
        return ruleset;
    permit_trees(gate, fast_trees, &building);
    return building.result < 0 ? building.result : take_descriptor(&ruleset);
}

int landlock_enter(int ruleset)
{
    return or_errno((int)syscall(SYS_landlock_restrict_self, ruleset, 0));
}
