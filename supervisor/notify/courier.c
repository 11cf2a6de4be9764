/* Hands descriptors to callers without waking another processor. */
#include "supervisor/notify/courier.h"

#include <fcntl.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/mutex.h"
#include "base/text.h"
#include "supervisor/limits/rlimits.h"
#include "supervisor/notify/pace.h"
#include "supervisor/tracee/listener.h"
#include "supervisor/workers/task.h"

enum {
    LATE_NANOSECONDS = 1000000,
    SLICE_NANOSECONDS = 100000, /* the least; its wait among busy threads is in proportion */
};

enum tray {
    TRAY_EMPTY,
    TRAY_POSTED,
    TRAY_TAKEN,
};

enum use {
    USE_UNDECIDED,
    USE_MEASURED,
    USE_ALWAYS,
    USE_NEVER,
};

static struct {
    _Atomic enum tray tray;
    struct parcel parcel; /* a worker's while the tray is empty, and then whoever's takes it */
    _Atomic int64_t posted_at;
    _Atomic int64_t took; /* the last trip, until the pace has been told */
    sem_t bell;
    atomic_bool leaving;

    pthread_mutex_t lock; /* guards the rest; the courier never takes it */
    enum use use;
    struct pace pace;
    bool started;
    pthread_t thread;
    int processor; /* that it is kept on, or -1 */
} courier = {.lock = PTHREAD_MUTEX_INITIALIZER, .processor = -1};

static int inject(const struct parcel *parcel)
{
    return listener_inject(parcel->id, parcel->fd, 0, parcel->close_on_exec, false);
}

static void conclude(const struct parcel *parcel, int given)
{
    close(parcel->fd);
    rlimits_note_failure(parcel->tid, given);
    listener_return(parcel->id, given);
}

/* The tray is emptied before the reply, since the caller then runs first, up to its next call. */
static void deliver_posted(void *unused)
{
    (void)unused;
    if (!atomic_compare_exchange_strong(&courier.tray, &(enum tray){TRAY_POSTED}, TRAY_TAKEN))
        return;

    const struct parcel parcel = courier.parcel;
    int given = inject(&parcel);

    courier.took = clock_nanoseconds() - courier.posted_at;
    courier.tray = TRAY_EMPTY;
    conclude(&parcel, given);
}

/* The kernel takes a slice only from an ordinary thread, and only since Linux 6.12. */
static void shorten_slice(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {0};

    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) < 0)
        return;
    attributes.runtime = SLICE_NANOSECONDS;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static void *carry(void *unused)
{
    pthread_setname_np(pthread_self(), "sysgate-courier");
    shorten_slice();
    sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0});
    while (!courier.leaving) {
        sem_wait(&courier.bell);
        /* A worker that has just gone to sleep can still count as running, until the next pick. */
        sched_yield();
        deliver_posted(NULL);
    }
    return unused;
}

static bool start(void)
{
    if (!courier.started && sem_init(&courier.bell, 0, 0) == 0)
        courier.started = pthread_create(&courier.thread, NULL, carry, NULL) == 0;
    return courier.started;
}

static bool keep_here(void)
{
    int processor = sched_getcpu();
    cpu_set_t set;

    if (processor == courier.processor || processor < 0)
        return processor >= 0;
    CPU_ZERO(&set);
    CPU_SET((size_t)processor, &set);
    if (pthread_setaffinity_np(courier.thread, sizeof set, &set) != 0)
        return false;
    courier.processor = processor;
    return true;
}

static void let_roam(void)
{
    cpu_set_t set;

    if (courier.processor >= 0 && sched_getaffinity(0, sizeof set, &set) == 0)
        pthread_setaffinity_np(courier.thread, sizeof set, &set);
    courier.processor = -1;
}

static bool post(const struct parcel *parcel, int64_t now)
{
    if (courier.tray != TRAY_EMPTY || !start() || !keep_here())
        return false;
    courier.parcel = *parcel;
    courier.posted_at = now;
    courier.tray = TRAY_POSTED;
    sem_post(&courier.bell);
    return true;
}

/* A busy machine is slow to hand over too. The fourth field counts the threads that could run. */
static bool is_a_processor_idle(void)
{
    AUTO_BUFFER struct buffer text = {0};
    const char *slash =
        file_read(AT_FDCWD, "/proc/loadavg", &text) < 0 ? NULL : strchr(buffer_text(&text), '/');
    const char *field = slash ? memrchr(text.data, ' ', (size_t)(slash - text.data)) : NULL;

    return field && strtol(field, NULL, 10) < get_nprocs();
}

/* In two steps the request takes just the two wakes, whatever the caller goes on to do. */
static void deliver_timed(const struct parcel *parcel, int64_t began)
{
    int given = inject(parcel);
    int64_t now = clock_nanoseconds();

    pthread_mutex_lock(&courier.lock);
    if (pace_note_timed(&courier.pace, now, now - began) && is_a_processor_idle())
        pace_begin_turn(&courier.pace, now);
    pthread_mutex_unlock(&courier.lock);
    conclude(parcel, given);
}

static enum use read_use(void)
{
    const char *setting = getenv("SYSGATE_COURIER") ?: "";

    if (text_equal(setting, "always"))
        return USE_ALWAYS;
    return text_equal(setting, "never") ? USE_NEVER : USE_MEASURED;
}

/* Where the reply itself wakes another processor, there is nothing to save. */
static enum delivery choose(int64_t now)
{
    int64_t took = atomic_exchange(&courier.took, 0);

    if (courier.use == USE_UNDECIDED)
        courier.use = read_use();
    if (courier.use != USE_MEASURED)
        return courier.use == USE_ALWAYS ? DELIVERY_COURIER : DELIVERY_PLAIN;
    if (took)
        pace_note_carried(&courier.pace, now, took);
    return listener_wakes_nearby() ? pace_choose(&courier.pace, now) : DELIVERY_PLAIN;
}

bool courier_offer(const struct parcel *parcel)
{
    int64_t now = clock_nanoseconds();

    pthread_mutex_lock(&courier.lock);
    enum delivery way = choose(now);
    bool posted = way == DELIVERY_COURIER && post(parcel, now);
    pthread_mutex_unlock(&courier.lock);

    if (way == DELIVERY_TIMED)
        deliver_timed(parcel, now);
    return posted || way == DELIVERY_TIMED;
}

/* What it has begun nobody else can finish, so it is also let go to any processor that is free. */
bool courier_tend(void)
{
    if (courier.tray == TRAY_EMPTY)
        return false;
    if (clock_nanoseconds() - courier.posted_at < LATE_NANOSECONDS)
        return true;
    if (courier.tray == TRAY_POSTED)
        task_start_brief(deliver_posted, NULL);

    HOLD(&courier.lock);
    let_roam();
    return true;
}

void courier_stop(void)
{
    HOLD(&courier.lock);

    courier.use = USE_NEVER;
    if (!courier.started || atomic_exchange(&courier.leaving, true))
        return;
    let_roam();
    sem_post(&courier.bell);

    /* It may be closing a file whose server does not answer. */
    pthread_timedjoin_np(courier.thread, NULL, &(struct timespec){.tv_sec = time(NULL) + 2});
}
