/* The processes of the run. */
#include "supervisor/tracee/process.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/queue.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/array.h"
#include "base/error.h"
#include "base/map.h"
#include "base/mutex.h"
#include "supervisor/tracee/label.h"
#include "supervisor/tracee/pidfd.h"
#include "supervisor/tracee/tree.h"

enum {
    MOST_STRANGERS = 256, /* generations in a row that have not been met */
    NO_STATUS = -1,
};

struct process {
    struct descent descent;
    char *exe;
    const struct label *label;
    int pidfd;
    int status; /* once it has ended, if that is known and still to be told */
    bool adopter, ended;
    atomic_bool introduced;
    atomic_uint holders;
    LIST_ENTRY(process) unnamed_link;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map living = {.value_size = sizeof(struct process *)};
static LIST_HEAD(, process) unnamed; /* the living that are not yet introduced */
static struct process_observer observer;
static int exits = -1;
static bool command_met;
static struct process *unsettled_command; /* it has ended, and only the keeper knows how */

int processes_prepare(const struct process_observer *given)
{
    observer = *given;
    exits = or_errno(epoll_create1(EPOLL_CLOEXEC));
    return exits < 0 ? exits : 0;
}

void process_release(struct process *process)
{
    if (process && --process->holders == 0) {
        free(process->exe);
        free(process);
    }
}

static void tell_exit(struct process *process)
{
    if (process->introduced && process->ended && process != unsettled_command)
        observer.exited(&process->descent, process->exe, process->label, process->status,
                        observer.context);
}

static void mark_introduced(struct process *process)
{
    if (process->pidfd >= 0)
        LIST_REMOVE(process, unnamed_link);
    process->introduced = true;
    tell_exit(process);
}

static void tell_fork(struct process *process)
{
    if (process->introduced)
        return;
    observer.forked(&process->descent, process->exe, process->label, observer.context);
    mark_introduced(process);
}

static bool has_ended(int pidfd)
{
    return poll(&(struct pollfd){pidfd, POLLIN, 0}, 1, 0) > 0;
}

/* Whether the process is alive; if not, it is given up. As map_sweep() wants it. */
static bool keep_if_alive(void *entry, void *unused)
{
    struct process *process = *(struct process **)entry;

    (void)unused;
    if (!has_ended(process->pidfd))
        return true;
    process->ended = true;
    if (!pidfd_read_ending(process->descent.pid, process->pidfd, &process->status) &&
        process->descent.ppid == getpid()) {
        unsettled_command = process;
        process->holders++;
    }
    if (!process->introduced)
        LIST_REMOVE(process, unnamed_link);
    close_descriptor(&process->pidfd);
    tell_exit(process);
    process_release(process);
    return false;
}

static struct process *find_alive(pid_t pid)
{
    struct process **entry = map_find(&living, &pid, sizeof pid);

    if (!entry)
        return NULL;
    if (keep_if_alive(entry, NULL))
        return *entry;
    map_remove(&living, &pid, sizeof pid);
    return NULL;
}

static void read_exe(struct process *process)
{
    char link[32], path[PATH_MAX];

    snprintf(link, sizeof link, "/proc/%d/exe", process->descent.pid);
    ssize_t length = readlink(link, path, sizeof path);
    if (length > 0) {
        free(process->exe);
        process->exe = must_copy_bytes(path, (size_t)length);
    }
}

/* A `ppid` means the latest process that the log has named so, and that is about to change. */
static void name_orphans_of(pid_t pid)
{
    for (struct process *each = LIST_FIRST(&unnamed), *next; each; each = next) {
        next = LIST_NEXT(each, unnamed_link);
        if (each->descent.ppid == pid || each->descent.ancestor == pid)
            tell_fork(each);
    }
}

/* One that has no pidfd cannot be followed, and is known only to whoever holds it. */
static struct process *add(const struct descent *descent, int pidfd)
{
    struct process *process = must_allocate(1, sizeof *process);
    struct epoll_event event = {EPOLLIN, {.u32 = (uint32_t)descent->pid}};

    *process = (struct process){*descent, .pidfd = pidfd, .status = NO_STATUS, .holders = 1};
    read_exe(process);
    if (label_read(descent->pid, &process->label) == -ESRCH)
        process->label = NULL;
    process->descent.job = label_read_job(descent->pid);
    name_orphans_of(descent->pid);
    if (pidfd >= 0) {
        epoll_ctl(exits, EPOLL_CTL_ADD, pidfd, &event);
        *(struct process **)map_add(&living, &descent->pid, sizeof descent->pid) = process;
        LIST_INSERT_HEAD(&unnamed, process, unnamed_link);
        process->holders++;
    }
    return process;
}

static struct process *meet(pid_t pid, int strangers);

/* False if the process is gone, or outside the run. */
static bool find_descent(struct descent *descent, int pidfd, int strangers)
{
    pid_t ppid = pidfd_read_parent(descent->pid, pidfd);

    if (ppid <= 1)
        return false;
    if (strangers == MOST_STRANGERS)
        return tree_contains(descent->pid) == 1;
    if (tree_is_keeper(ppid)) {
        descent->ppid = command_met ? 0 : getpid();
        command_met = true;
        return true;
    }

    /* One that was met earlier and lives still had that number all along. A stranger may not. */
    struct process *parent = find_alive(ppid), *stranger = NULL;
    bool certain = parent;
    if (!parent) {
        parent = stranger = meet(ppid, strangers + 1);
        certain = parent && pidfd_read_parent(descent->pid, pidfd) == ppid;
    }
    if (certain) {
        tell_fork(parent);
        *(parent->adopter ? &descent->ancestor : &descent->ppid) = ppid;
    }
    process_release(stranger);
    return certain || tree_contains(descent->pid) == 1;
}

static struct process *meet(pid_t pid, int strangers)
{
    struct process *process = find_alive(pid);
    struct descent descent = {.pid = pid};

    if (process) {
        process->holders++;
        return process;
    }

    AUTO_CLOSE int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    /* Word of a fork can come after the child's end, which is no new holder of the number. */
    if (has_ended(pidfd))
        return NULL;
    return find_descent(&descent, pidfd, strangers) ? add(&descent, take_descriptor(&pidfd)) : NULL;
}

struct process *process_meet(pid_t pid)
{
    HOLD(&lock);

    return meet(pid, 0);
}

char *process_name(pid_t pid, const struct label **label, uint32_t *job)
{
    HOLD(&lock);

    *label = NULL;
    *job = 0;
    if (!map_find(&living, &pid, sizeof pid))
        process_release(meet(pid, 0));

    struct process **entry = map_find(&living, &pid, sizeof pid);
    if (!entry)
        return NULL;
    tell_fork(*entry);
    *label = (*entry)->label;
    *job = (*entry)->descent.job;
    return (*entry)->exe ? must_copy((*entry)->exe) : NULL;
}

void process_note_adopter(struct process *process)
{
    HOLD(&lock);

    if (process)
        process->adopter = true;
}

void process_note_exec(struct process *process, const char *exe)
{
    HOLD(&lock);

    if (!process)
        return;
    free(process->exe);
    process->exe = exe && *exe ? must_copy(exe) : NULL;
    if (!exe)
        read_exe(process);
}

void process_note_label(struct process *process, const struct label *label)
{
    HOLD(&lock);

    if (process)
        process->label = label;
}

void process_note_job(struct process *process, uint32_t job)
{
    HOLD(&lock);

    if (process)
        process->descent.job = job;
}

void process_note_exiting(struct process *process, int code)
{
    HOLD(&lock);

    if (process && !process->ended)
        process->status = W_EXITCODE(code & UCHAR_MAX, 0);
}

char *process_copy_exe(const struct process *process)
{
    HOLD(&lock);

    return process && process->exe ? must_copy(process->exe) : NULL;
}

const struct descent *process_introduce(struct process *process)
{
    if (!process || process->introduced)
        return NULL;
    pthread_mutex_lock(&lock);
    if (!process->introduced)
        return &process->descent;
    pthread_mutex_unlock(&lock);
    return NULL;
}

void process_introduced(struct process *process)
{
    mark_introduced(process);
    pthread_mutex_unlock(&lock);
}

/* Returns whether there may be more. */
static bool take_exits(int timeout)
{
    struct epoll_event events[64];
    int count = epoll_wait(exits, events, COUNT_OF(events), timeout);

    if (count > 0)
        observer.catch_up(observer.context);
    /* Taken in any case, since another thread may be in the middle of telling. */
    HOLD(&lock);
    for (int i = 0; i < count; i++)
        find_alive((pid_t)events[i].data.u32);
    return count == COUNT_OF(events);
}

void processes_follow(void *unused)
{
    (void)unused;
    for (;;)
        take_exits(-1);
}

void processes_catch_up(void)
{
    while (take_exits(0))
        continue;
}

void processes_settle(int command_status)
{
    HOLD(&lock);

    map_sweep(&living, keep_if_alive, NULL);
    if (unsettled_command) {
        struct process *command = take_pointer(&unsettled_command);

        command->status = command_status;
        tell_exit(command);
        process_release(command);
    }
}
