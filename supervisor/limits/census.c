/* The processes of the run, as /proc shows them. */
#include "supervisor/limits/census.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <time.h>

#include "base/array.h"
#include "base/error.h"
#include "base/file.h"
#include "base/map.h"
#include "supervisor/tracee/status.h"
#include "supervisor/tracee/tree.h"

#define SECOND INT64_C(1000000000)

struct census_entry {
    struct census_member member;
    ino_t folder; /* a new process gets a new one, though its id may be old */
    int64_t start;
    uint64_t listed; /* in which round last */
    unsigned age;
    bool inside;
};

static struct map entries = {.value_size = sizeof(struct census_entry)};
static struct census census;
static uint64_t round_number;
/* Two ways to add up CPU time. A parent that ignores SIGCHLD hides its children from the first. */
static int64_t accounted_time, witnessed_time;

static int64_t own_time(pid_t pid)
{
    struct timespec time;
    clockid_t clock;

    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &time) < 0)
        return 0;
    return time.tv_sec * SECOND + time.tv_nsec;
}

static bool refresh(struct census_entry *entry, pid_t pid)
{
    struct census_member *member = &entry->member;
    struct stat_fields found;
    const int64_t *fields = found.numbers;

    if (status_read_stat(pid, &found) < 0)
        return false;
    if (!member->pid || entry->start != fields[STAT_START]) {
        *member = (struct census_member){.pid = pid};
        entry->start = fields[STAT_START];
        census.seen++;
    }
    member->state = found.state;
    member->ppid = (pid_t)fields[STAT_PARENT];
    member->threads = fields[STAT_THREADS];
    member->mapped = fields[STAT_MAPPED];
    member->resident = fields[STAT_RESIDENT];

    int64_t used = own_time(pid) - member->cpu_time;
    member->recent_cpu_time = MAX(used, 0);
    member->cpu_time += member->recent_cpu_time;
    witnessed_time += member->recent_cpu_time;
    accounted_time +=
        member->cpu_time + (fields[STAT_CHILDREN_USER] + fields[STAT_CHILDREN_SYSTEM]) *
                               (SECOND / sysconf(_SC_CLK_TCK));
    return true;
}

static void list(pid_t pid, ino_t folder)
{
    struct census_entry *entry = map_add(&entries, &pid, sizeof pid);

    if (entry->folder != folder) {
        entry->folder = folder;
        entry->inside = false;
        entry->age = 0;
    }
    entry->listed = round_number;

    /* An ancestor that dies at the wrong moment makes one seem outside, so it is asked again. */
    if (!entry->inside && powerof2(entry->age))
        entry->inside = tree_contains(pid) == 1;
    entry->age++;
    if (!entry->inside || !refresh(entry, pid))
        return;
    census.members = array_grow(census.members, census.count, sizeof(struct census_member *));
    census.members[census.count++] = &entry->member;
    census.threads += entry->member.threads;
}

static bool is_listed(void *entry, void *unused)
{
    (void)unused;
    return ((struct census_entry *)entry)->listed == round_number;
}

int64_t census_reaped_time(void)
{
    struct rusage usage = {0};

    getrusage(RUSAGE_CHILDREN, &usage);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * SECOND +
           (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000;
}

/* Parents come before their children, so one that is reaped meanwhile is not counted twice. */
const struct census *census_take(void)
{
    AUTO_CLOSEDIR DIR *proc = opendir("/proc");

    if (!proc)
        return &census;
    round_number++;
    census.count = 0;
    census.threads = 0;
    accounted_time = census_reaped_time();
    for (struct dirent *entry; (entry = readdir(proc));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

        if (pid > 0)
            list(pid, entry->d_ino);
    }
    map_sweep(&entries, is_listed, NULL);
    census.cpu_time = MAX(census.cpu_time, MAX(accounted_time, witnessed_time));
    return &census;
}

struct census_member *census_find(pid_t pid)
{
    struct census_entry *entry = map_find(&entries, &pid, sizeof pid);

    return entry && entry->inside && entry->member.pid ? &entry->member : NULL;
}

void census_each_thread(const struct census_member *member, void (*visit)(pid_t tid, void *context),
                        void *context)
{
    char path[32];

    if (member->threads < 2) {
        visit(member->pid, context);
        return;
    }
    snprintf(path, sizeof path, "/proc/%d/task", member->pid);

    AUTO_CLOSEDIR DIR *threads = opendir(path);
    for (struct dirent *entry; threads && (entry = readdir(threads));)
        if (entry->d_name[0] != '.')
            visit((pid_t)strtol(entry->d_name, NULL, 10), context);
}

static void note_thread(pid_t tid, void *last)
{
    *(pid_t *)last = tid;
}

/* Once the first thread has ended, the process's own folder shows no memory and no descriptors. */
static pid_t live_thread(const struct census_member *member)
{
    pid_t last = member->pid;

    if (member->state == 'Z')
        census_each_thread(member, note_thread, &last);
    return last;
}

int census_open(const struct census_member *member, const char *name, int flags)
{
    char path[64];

    snprintf(path, sizeof path, "/proc/%d/%s", live_thread(member), name);
    return or_errno(open(path, flags | O_CLOEXEC, 0));
}

int census_read(const struct census_member *member, const char *name, struct buffer *out)
{
    AUTO_CLOSE int fd = census_open(member, name, O_RDONLY);

    return fd < 0 ? fd : file_read_all(fd, out);
}

void census_signal(const struct census *taken, int signal_number)
{
    for (size_t i = 0; i < taken->count; i++)
        kill(taken->members[i]->pid, signal_number);
}
