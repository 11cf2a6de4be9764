/* What the supervisor knows of each thread that has made a trapped call. */
#include "supervisor/tracee/thread.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/mutex.h"
#include "base/text.h"
#include "supervisor/tracee/features.h"
#include "supervisor/tracee/listener.h"
#include "supervisor/tracee/rlimit.h"
#include "supervisor/tracee/traits.h"

enum {
    LEAST_SWEEP = 32,
    DESCRIPTORS_FOR_A_THREAD = 16, /* it takes three, and leaves the rest for other work */
    SAME_THREAD_MILLISECONDS = 2,
    REST_MILLISECONDS = 250,
};

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static struct map table = {.value_size = sizeof(struct thread)};
static size_t next_sweep = LEAST_SWEEP;
static bool any_released;      /* since thread_tend() last looked */
static int64_t rest_sweep_due; /* or 0 */
static atomic_size_t lenders;
static atomic_size_t room = SIZE_MAX; /* for how many threads there are descriptors to spare */
static atomic_bool any_exec, any_unconfirmed;

static bool is_alive(const struct thread *thread)
{
    return thread->proc >= 0 && faccessat(thread->proc, "fd", F_OK, AT_EACCESS) == 0;
}

bool thread_may_lend(struct thread *thread)
{
    if (thread->is_lending || !thread->loan_count)
        return true;
    thread->is_lending = ++lenders <= room;
    if (!thread->is_lending)
        lenders--;
    return thread->is_lending;
}

void thread_drop_loans(struct thread *thread)
{
    if (thread->is_lending)
        lenders--;
    thread->is_lending = false;
    for (size_t i = 0; i < thread->loan_count; i++)
        close_descriptor(&thread->loans[i].copy);
    free(take_pointer(&thread->loans));
    thread->loan_count = 0;
}

/* Forgets all that belongs to one holder of the thread id. */
static void forget(struct thread *thread)
{
    close_descriptor(&thread->proc);
    close_descriptor(&thread->pidfd);
    close_descriptor(&thread->start.fd);
    close_descriptor(&thread->undelivered.descriptor);
    thread->undelivered.fingerprint = 0;
    thread_drop_loans(thread);
    free(take_pointer(&thread->exe));
    free(take_pointer(&thread->identity.groups));
    process_release(take_pointer(&thread->process));
    thread->pid = 0;
    thread->umask_as_of = 0;
    thread->snapshot.unclaimed = false;
    thread->unchecked = thread->interrupted = thread->bounced = false;
}

/* Whether all that is known of it could be found out again. */
static bool is_settled(const struct thread *thread)
{
    return !thread->loan_count && !thread->undelivered.fingerprint && !thread->snapshot.unclaimed &&
           !thread->unchecked && !thread->interrupted && !thread->bounced;
}

static bool keep_if_needed(void *value, void *context)
{
    struct thread *thread = value;
    const bool *crowded = context;

    if (thread->users > 0 || (!(*crowded && is_settled(thread)) && is_alive(thread)))
        return true;
    forget(thread);
    pthread_mutex_destroy(&thread->busy);
    return false;
}

/*
 * Nothing tells of a thread's exit, so the dead are dropped whenever the table doubles or the run
 * comes to rest. Where descriptors would run short, so are those that are between calls.
 */
static void sweep(void)
{
    room = MAX(LEAST_SWEEP, rlimit_share_of_descriptors(DESCRIPTORS_FOR_A_THREAD));

    bool crowded = table.count >= room;
    map_sweep(&table, keep_if_needed, &crowded);
    next_sweep = MAX(LEAST_SWEEP, table.count + MIN(table.count, room / 2));
}

int thread_tend(void)
{
    HOLD(&table_lock);
    int64_t now = clock_milliseconds();

    if (any_released)
        rest_sweep_due = now + REST_MILLISECONDS;
    any_released = false;
    if (now < rest_sweep_due)
        return (int)(rest_sweep_due - now);
    if (rest_sweep_due)
        sweep();
    rest_sweep_due = 0;
    return -1;
}

static struct thread *find_or_add(pid_t tid)
{
    HOLD(&table_lock);
    struct thread *thread = map_find(&table, &tid, sizeof tid);

    if (!thread) {
        if (table.count >= next_sweep)
            sweep();
        thread = map_add(&table, &tid, sizeof tid);
        thread->tid = tid;
        thread->proc = thread->pidfd = thread->start.fd = thread->undelivered.descriptor = -1;
        pthread_mutex_init(&thread->busy, NULL);
    }
    thread->users++;
    return thread;
}

static void read_exe(struct thread *thread)
{
    char *noted = any_unconfirmed ? NULL : process_copy_exe(thread->process);
    char path[PATH_MAX];

    if (noted) {
        free(thread->exe);
        thread->exe = noted;
        return;
    }

    ssize_t length = readlinkat(thread->proc, "exe", path, sizeof path - 1);
    path[MAX(length, 0)] = '\0';
    if (thread->exe && text_equal(thread->exe, path))
        return;
    if (thread->exe && any_unconfirmed)
        process_note_exec(thread->process, path);
    free(thread->exe);
    thread->exe = must_copy(path);
    thread->unchecked = any_unconfirmed;
}

/* What was opened or borrowed for the last program is not for one with fewer rights. */
static void read_label(struct thread *thread)
{
    const struct label *before = thread->label;

    label_read(thread->tid, &thread->label);
    thread->job = label_read_job(thread->tid);
    if (label_under(thread->label) == label_under(before))
        return;
    close_descriptor(&thread->undelivered.descriptor);
    thread->undelivered.fingerprint = 0;
    thread_drop_loans(thread);
}

/* Whether a new holder of its id would gain nothing by being taken for it. */
static bool heir_would_be_equal(const struct thread *thread)
{
    const struct label *label;

    if (traits_ids_vary())
        return false;
    return !labels_entered() || (thread->tid == thread->pid &&
                                 label_read(thread->tid, &label) == 0 && label == thread->label);
}

/*
 * An id can be used again at once, by a process that has forked until it was next. So the look in
 * /proc is spared only briefly, and only where a mistake would be harmless.
 */
static bool is_still_itself(struct thread *thread)
{
    int64_t now = clock_milliseconds();

    if (thread->proc >= 0 && now - thread->last_look < SAME_THREAD_MILLISECONDS &&
        heir_would_be_equal(thread))
        return true;
    thread->last_look = now;
    return is_alive(thread);
}

static int refresh(struct thread *thread)
{
    if (!is_still_itself(thread)) {
        char path[32];

        forget(thread);
        snprintf(path, sizeof path, "/proc/%d", thread->tid);
        thread->proc = or_errno(open(path, O_PATH | O_DIRECTORY | O_CLOEXEC));
        if (thread->proc < 0)
            return thread->proc;
        thread->stale = true;
    }

    /* An exec that nobody watched can change capabilities as well as the program. */
    bool stale = atomic_exchange(&thread->stale, false);
    if (stale || (any_unconfirmed && features.privileged)) {
        int result = traits_identify(thread);

        if (result < 0) {
            thread->stale = true;
            return result;
        }
    }
    if (stale)
        read_label(thread);
    if (!thread->process)
        thread->process = process_meet(thread->pid);
    if (stale || any_unconfirmed)
        read_exe(thread);
    return 0;
}

int thread_acquire(const struct seccomp_notif *notification, struct thread **out)
{
    struct thread *thread = find_or_add((pid_t)notification->pid);

    pthread_mutex_lock(&thread->busy);
    int result = refresh(thread);
    if (result < 0) {
        thread_release(thread);
        return result;
    }
    if (thread->loan_count && memcmp(&thread->call, &notification->data, sizeof thread->call) != 0)
        thread_drop_loans(thread);
    thread->id = notification->id;
    thread->call = notification->data;
    thread->unreadable = false;
    *out = thread;
    return 0;
}

void thread_release(struct thread *thread)
{
    free(take_pointer(&thread->stack));
    pthread_mutex_unlock(&thread->busy);
    HOLD(&table_lock);
    any_released = true;
    if (--thread->users == 0 && table.count > room) {
        close_descriptor(&thread->pidfd);
        close_descriptor(&thread->start.fd);
    }
}

bool thread_is_waiting(const struct thread *thread)
{
    return listener_is_waiting(thread->id);
}

static void make_first_stale(pid_t pid)
{
    HOLD(&table_lock);
    struct thread *first = map_find(&table, &pid, sizeof pid);

    if (first)
        first->stale = true;
}

void thread_note_exec(struct thread *thread, const char *exe)
{
    process_note_exec(thread->process, exe);
    any_exec = true;
    make_first_stale(thread->pid);
}

void thread_note_label(struct thread *thread, const struct label *label)
{
    process_note_label(thread->process, label);
    thread->stale = true;
    make_first_stale(thread->pid);
}

void thread_note_job(struct thread *thread, uint32_t job)
{
    process_note_job(thread->process, job);
    thread->job = job;
    make_first_stale(thread->pid);
}

void thread_note_unconfirmed_exec(void)
{
    any_unconfirmed = true;
}

bool thread_any_exec(void)
{
    return any_exec || any_unconfirmed;
}

void thread_signal(const struct thread *thread, int signal_number)
{
    AS_SUPERVISOR;

    tgkill(thread->pid, thread->tid, signal_number);
}
