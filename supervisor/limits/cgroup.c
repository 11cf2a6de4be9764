/* The run's cgroups, in version 2 or 1. */
#include "supervisor/limits/cgroup.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/vfs.h>

#include "base/array.h"
#include "base/file.h"
#include "base/text.h"
#include "supervisor/limits/usage.h"
#include "supervisor/tracee/status.h"

/* The guard keeps a run from writing here, so a hierarchy that is mounted elsewhere is not used. */
#define MOUNTS "/sys/fs/cgroup"
#define PREFIX "sysgate-"
#define SWITCH "SYSGATE_CGROUP"

enum {
    PERIOD_MICROSECONDS = 100000,
    MOST_REMOVALS = 200,
    LAST_PART = 32, /* of the memory limit: with less left for cached files, a run is at it */
};

static const struct controller {
    enum limit limit;
    const char *in_v1;
    const char *in_v2; /* NULL if every cgroup does that */
} controllers[] = {
    {LIMIT_CPU, "cpuacct", NULL},
    {LIMIT_CPUS, "cpu", "cpu"},
    {LIMIT_MEMORY, "memory", "memory"},
    {LIMIT_PROCESSES, "pids", "pids"},
};

static struct group {
    char *path; /* NULL if none was made; several limits may have the same */
    bool unified;
    bool holds;
} groups[LIMIT_COUNT];

/* In version 2: sysgate's own cgroup, and where it has moved to so that this can have children. */
static char *home, *supervisor_group;

__attribute__((format(printf, 3, 4))) static int put(const char *folder, const char *name,
                                                     const char *format, ...)
{
    AUTO_FREE char *path = must_format("%s/%s", folder, name);
    AUTO_CLOSE int fd = or_errno(open(path, O_WRONLY | O_CLOEXEC));
    char text[64];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return fd < 0 ? fd : file_write_all(fd, text, strlen(text));
}

/* The contents follow a newline, so that every label does. */
static int fetch(const char *folder, const char *name, struct buffer *out)
{
    AUTO_FREE char *path = must_format("%s/%s", folder, name);

    buffer_add_byte(out, '\n');
    return file_read(AT_FDCWD, path, out);
}

static int64_t get(enum limit limit, const char *name, const char *label)
{
    AUTO_BUFFER struct buffer text = {0};

    fetch(groups[limit].path, name, &text);
    return (int64_t)status_number(&text, label, 10);
}

static bool has_word(const char *list, const char *word)
{
    static const char separators[] = ", \n";

    for (size_t length; *(list += strspn(list, separators)); list += length) {
        length = strcspn(list, separators);
        if (length == strlen(word) && text_after(list, word))
            return true;
    }
    return false;
}

static bool lists(const char *folder, const char *name, const char *word)
{
    AUTO_BUFFER struct buffer text = {0};

    return fetch(folder, name, &text) == 0 && has_word(text.data, word);
}

/* The folder of this process's cgroup for a controller of version 1, or with NULL in version 2. */
static char *find_own(const struct buffer *memberships, const char *controller)
{
    AUTO_FREE char *lines = must_copy(buffer_text(memberships));

    for (char *rest = lines, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");

        const char *names = strsep(&line, ":");
        if (!line || (controller ? !has_word(names, controller) : *names) || strstr(line, "/.."))
            continue;

        AUTO_FREE char *folder = must_format(MOUNTS "/%s%s", controller ? controller : "", line);
        struct statfs system;
        if (statfs(folder, &system) == 0 && access(folder, W_OK) == 0 &&
            system.f_type == (controller ? CGROUP_SUPER_MAGIC : CGROUP2_SUPER_MAGIC))
            return realpath(folder, NULL);
    }
    return NULL;
}

/* What is left when a supervisor and its keeper are both killed. Only an empty cgroup can go. */
static void remove_abandoned(const char *parent)
{
    AUTO_CLOSEDIR DIR *listing = opendir(parent);

    for (struct dirent *entry; listing && (entry = readdir(listing));) {
        char *end, *number = (char *)text_after(entry->d_name, PREFIX);
        pid_t owner = number ? (pid_t)strtol(number, &end, 10) : 0;

        if (owner > 0 && !*end && (owner == getpid() || (kill(owner, 0) < 0 && errno == ESRCH)))
            unlinkat(dirfd(listing), entry->d_name, AT_REMOVEDIR);
    }
}

static char *make_group(const char *parent)
{
    AUTO_FREE char *path = must_format("%s/" PREFIX "%d", parent, getpid());

    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
        if (groups[limit].path && text_equal(groups[limit].path, path))
            return take_pointer(&path);
    remove_abandoned(parent);
    return mkdir(path, 0755) == 0 ? take_pointer(&path) : NULL;
}

/*
 * But for the root, a cgroup that has processes cannot give controllers to its children. If this
 * process is the only one there, it can make way.
 */
static bool take_shelter(void)
{
    AUTO_FREE char *alone = must_format("\n%d\n", getpid());
    AUTO_BUFFER struct buffer members = {0};

    if (supervisor_group)
        return true;
    if (fetch(home, "cgroup.procs", &members) < 0 || !text_equal(members.data, alone))
        return false;
    supervisor_group = must_format("%s/" PREFIX "%d.supervisor", home, getpid());
    return mkdir(supervisor_group, 0755) == 0 && put(supervisor_group, "cgroup.procs", "0") == 0;
}

static bool enable(const char *controller)
{
    return !controller || lists(home, "cgroup.subtree_control", controller) ||
           (lists(home, "cgroup.controllers", controller) && take_shelter() &&
            put(home, "cgroup.subtree_control", "+%s", controller) == 0);
}

static void leave_shelter(void)
{
    AUTO_BUFFER struct buffer members = {0};

    if (fetch(supervisor_group, "cgroup.procs", &members) < 0)
        return;
    for (size_t i = 0; i < COUNT_OF(controllers); i++)
        if (controllers[i].in_v2)
            put(home, "cgroup.subtree_control", "-%s", controllers[i].in_v2);
    for (char *rest = members.data, *pid; (pid = strsep(&rest, "\n"));)
        if (*pid)
            put(home, "cgroup.procs", "%s", pid);
}

/* Or the run would spill into swap, and never meet its limit. */
static bool bound_swap(const struct group *group, int64_t bytes)
{
    struct sysinfo machine;
    int result = group->unified
                     ? put(group->path, "memory.swap.max", "0")
                     : put(group->path, "memory.memsw.limit_in_bytes", "%" PRId64, bytes);

    return result == 0 || (sysinfo(&machine) == 0 && machine.totalswap == 0);
}

static bool bound_memory(const struct group *group, int64_t bytes)
{
    const char *path = group->path;

    if (group->unified)
        return put(path, "memory.oom.group", "1") == 0 &&
               put(path, "memory.max", "%" PRId64, bytes) == 0;
    /* A parent may have handed down the setting that freezes a run in place of killing it. */
    return put(path, "memory.oom_control", "0") == 0 &&
           put(path, "memory.limit_in_bytes", "%" PRId64, bytes) == 0;
}

static bool bound_share(const struct group *group, int64_t thousandths)
{
    int64_t quota = thousandths * PERIOD_MICROSECONDS / 1000;

    if (group->unified)
        return put(group->path, "cpu.max", "%" PRId64 " %d", quota, PERIOD_MICROSECONDS) == 0;
    return put(group->path, "cpu.cfs_period_us", "%d", PERIOD_MICROSECONDS) == 0 &&
           put(group->path, "cpu.cfs_quota_us", "%" PRId64, quota) == 0;
}

static bool bound(enum limit limit)
{
    const struct group *group = &groups[limit];
    int64_t value = usage_limit(limit);

    switch (limit) {
    case LIMIT_CPUS:
        return bound_share(group, value);
    case LIMIT_MEMORY:
        return bound_memory(group, value) && bound_swap(group, value);
    case LIMIT_PROCESSES:
        return put(group->path, "pids.max", "%" PRId64, value) == 0;
    default:
        return true;
    }
}

static void create(const struct controller *controller, const struct buffer *memberships)
{
    struct group *group = &groups[controller->limit];
    AUTO_FREE char *own = find_own(memberships, controller->in_v1);

    if (!own && !home)
        home = find_own(memberships, NULL);
    group->unified = !own && home && enable(controller->in_v2);
    if (own || group->unified)
        group->path = make_group(own ? own : home);
    group->holds = group->path && bound(controller->limit);
}

int cgroup_create(struct error *error)
{
    const char *choice = getenv(SWITCH);
    AUTO_BUFFER struct buffer memberships = {0};

    if (choice && text_equal(choice, "none"))
        return 0;
    if (choice && *choice && !text_equal(choice, "auto"))
        return error_set(error, EINVAL, SWITCH " is '%.60s'; it may be auto or none", choice);
    for (size_t i = 0; i < COUNT_OF(controllers); i++)
        if (usage_limit(controllers[i].limit) &&
            (memberships.length || file_read(AT_FDCWD, "/proc/self/cgroup", &memberships) == 0))
            create(&controllers[i], &memberships);
    return 0;
}

bool cgroup_holds(enum limit limit)
{
    return groups[limit].holds;
}

bool cgroup_leaves(enum limit limit)
{
    return usage_limit(limit) && !cgroup_holds(limit);
}

/* The process has one thread, and moving a thread spares the kernel a lock that takes 10 ms. */
int cgroup_join(void)
{
    int result = 0;

    for (const struct group *group = groups; result == 0 && group < groups + LIMIT_COUNT; group++)
        if (group->holds)
            result = put(group->path, group->unified ? "cgroup.procs" : "tasks", "0");
    return result;
}

int64_t cgroup_cpu_time(void)
{
    return groups[LIMIT_CPU].unified ? get(LIMIT_CPU, "cpu.stat", "\nusage_usec ") * 1000
                                     : get(LIMIT_CPU, "cpuacct.usage", "\n");
}

int64_t cgroup_peak_memory(void)
{
    return get(LIMIT_MEMORY,
               groups[LIMIT_MEMORY].unified ? "memory.peak" : "memory.max_usage_in_bytes", "\n");
}

/* The kernel does not kill while it can free a page, even one of the code that is to run next. */
static bool is_thrashing(void)
{
    static uint64_t earlier_refaults;
    const struct group *group = &groups[LIMIT_MEMORY];
    uint64_t limit = (uint64_t)usage_limit(LIMIT_MEMORY);
    AUTO_BUFFER struct buffer text = {0};

    fetch(group->path, "memory.stat", &text);

    uint64_t refaults = status_number(&text, "\nworkingset_refault_file ", 10);
    uint64_t fixed = status_number(&text, group->unified ? "\nanon " : "\nrss ", 10) +
                     status_number(&text, "\nshmem ", 10);
    bool refaulting = refaults > earlier_refaults;
    earlier_refaults = refaults;
    return refaulting && fixed > limit - limit / LAST_PART;
}

bool cgroup_was_hit(enum limit limit)
{
    if (limit == LIMIT_PROCESSES)
        return get(limit, "pids.events", "\nmax ");
    return get(limit, groups[limit].unified ? "memory.events" : "memory.oom_control",
               "\noom_kill ") ||
           is_thrashing();
}

/* A process that has died may take a moment to leave. */
static void remove_group(const char *path)
{
    for (int tries = 0; rmdir(path) < 0 && errno == EBUSY && tries < MOST_REMOVALS; tries++)
        usleep(SAMPLE_MILLISECONDS * 1000);
}

void cgroup_remove(void)
{
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
        if (groups[limit].path)
            remove_group(groups[limit].path);
    if (supervisor_group) {
        leave_shelter();
        remove_group(supervisor_group);
    }
}
