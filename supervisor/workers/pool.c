/* The threads that serve trapped calls. */
#include "supervisor/workers/pool.h"

#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/mutex.h"
#include "supervisor/tracee/listener.h"
#include "supervisor/workers/task.h"
#include "supervisor/workers/wait.h"

enum {
    MOST_SEATS = 8,
    MOST_IDLE = 4,
    TICK_MILLISECONDS = 5,
    WAITS_PER_MILLISECOND = 20, /* keeps the cost of looking at many waits to a small share */
    CROWD = 4,                  /* overlapping calls in one tick that call for another receiver */
    CALM_TICKS = 4,             /* with none, after which one receiver is enough again */
    STOP_MILLISECONDS = 2000,
};

/*
 * The right to receive from the listener. There are many workers and few seats, so that a call
 * wakes few threads. A worker that is about to block has its seat filled by another, and the main
 * thread does the same for one that has had the same call in hand for a whole tick. The one that
 * was replaced is told nothing: it finishes its call, finds that the turn is no longer its own, and
 * waits for a vacancy.
 */
struct seat {
    alignas(64) atomic_ulong turn; /* changes whenever its receiver has to leave */
    atomic_ulong in_hand;          /* the number of the call that is being served, or 0 */
    unsigned long seen_in_hand;    /* at the last tick */
    bool vacant;
};

static struct {
    serve_function *serve;
    void *context;
    int bell;

    pthread_mutex_t lock;
    pthread_cond_t vacancy;
    struct seat seats[MOST_SEATS];
    unsigned open_seats;
    unsigned idle; /* workers that wait for a seat, less the seats that wait for them */

    atomic_ulong received; /* counts calls */
    atomic_uint
        callers[2];       /* of the last call, and of the last one before it from another thread */
    atomic_uint overlaps; /* since the last tick */
    atomic_uint serving;
    atomic_bool dozing; /* the main thread is not tending the pool */
    atomic_bool stopping;
} pool = {.bell = -1, .lock = PTHREAD_MUTEX_INITIALIZER, .vacancy = PTHREAD_COND_INITIALIZER};

static _Thread_local struct seat *own_seat;
static _Thread_local unsigned long own_turn;

static struct seat *find_vacancy(void)
{
    for (struct seat *seat = pool.seats; seat < pool.seats + MOST_SEATS; seat++)
        if (seat->vacant)
            return seat;
    return NULL;
}

/* Returns false if the worker is not needed any more. */
static bool take_seat(bool arriving)
{
    HOLD(&pool.lock);

    if (!arriving && pool.idle >= MOST_IDLE)
        return false;
    pool.idle += !arriving;
    while (!(own_seat = find_vacancy()))
        pthread_cond_wait(&pool.vacancy, &pool.lock);
    own_seat->vacant = false;
    own_turn = own_seat->turn;
    return true;
}

/* Calls that go A, B, A are from threads that run side by side, and may be waiting for each other.
 */
static void note_caller(unsigned caller)
{
    if (caller == pool.callers[0])
        return;
    if (caller == pool.callers[1])
        pool.overlaps++;
    pool.callers[1] = atomic_exchange(&pool.callers[0], caller);
}

static bool serve_next(void)
{
    struct seccomp_notif notification;

    if (!listener_receive(&notification))
        return false;

    unsigned long number = ++pool.received;
    if (own_seat->turn == own_turn)
        own_seat->in_hand = number;
    note_caller(notification.pid);
    pool.serving++;
    if (pool.dozing && atomic_exchange(&pool.dozing, false))
        pool_ring();
    if (!pool.stopping)
        pool.serve(&notification, pool.context);
    pool.serving--;
    atomic_compare_exchange_strong(&own_seat->in_hand, &number, 0);
    return true;
}

static void work(void *unused)
{
    (void)unused;
    for (bool arriving = true; take_seat(arriving); arriving = false)
        while (own_seat->turn == own_turn)
            if (!serve_next())
                return;
}

/* With the lock held. Whoever has the seat leaves it after one more call at most. */
static void clear_seat(struct seat *seat)
{
    seat->turn++;
    seat->in_hand = 0;
}

/* With the lock held. */
static int fill_seat(struct seat *seat)
{
    if (seat->vacant)
        return 0;

    int result = pool.idle ? 0 : task_start(work, NULL);
    if (result < 0)
        return result;
    pool.idle -= pool.idle > 0;
    clear_seat(seat);
    seat->vacant = true;
    pthread_cond_signal(&pool.vacancy);
    return 0;
}

int pool_prepare(serve_function *serve, void *context)
{
    HOLD(&pool.lock);

    pool.serve = serve;
    pool.context = context;
    pool.bell = or_errno(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    if (pool.bell < 0)
        return pool.bell;
    wait_prepare();

    int result = task_start(work, NULL);
    pool.idle += result == 0;
    return result;
}

int pool_start(void)
{
    HOLD(&pool.lock);

    pool.open_seats = 1;
    return fill_seat(pool.seats);
}

int pool_step_aside(void)
{
    HOLD(&pool.lock);

    return own_seat && own_seat->turn == own_turn ? fill_seat(own_seat) : 0;
}

bool pool_is_in_demand(void)
{
    HOLD(&pool.lock);

    return pool.open_seats > 1 || pool.overlaps > 0;
}

int pool_bell(void)
{
    return pool.bell;
}

void pool_ring(void)
{
    eventfd_write(pool.bell, 1);
}

static void replace_the_stuck(void)
{
    HOLD(&pool.lock);

    for (struct seat *seat = pool.seats; seat < pool.seats + pool.open_seats; seat++) {
        unsigned long call = seat->seen_in_hand;

        if (call && atomic_compare_exchange_strong(&seat->in_hand, &call, 0) && fill_seat(seat) < 0)
            seat->in_hand = call;
        seat->seen_in_hand = seat->in_hand;
    }
}

static unsigned count_processors(void)
{
    cpu_set_t set;

    return sched_getaffinity(0, sizeof set, &set) < 0 ? MOST_SEATS : (unsigned)CPU_COUNT(&set);
}

/*
 * One caller is served fastest by one receiver that is woken on the caller's own processor. Several
 * callers would all be drawn to one processor that way, so then the scheduler is left to choose.
 */
static void adjust_seats(void)
{
    static unsigned calm;
    HOLD(&pool.lock);
    unsigned overlaps = atomic_exchange(&pool.overlaps, 0), before = pool.open_seats;

    calm = overlaps ? 0 : calm + 1;
    if (overlaps >= CROWD * before && before < MIN(count_processors(), MOST_SEATS) &&
        fill_seat(&pool.seats[before]) == 0)
        pool.open_seats++;
    while (calm >= CALM_TICKS && pool.open_seats > 1 && !pool.seats[pool.open_seats - 1].vacant)
        clear_seat(&pool.seats[--pool.open_seats]);
    if ((before == 1) != (pool.open_seats == 1))
        listener_wake_nearby(pool.open_seats == 1);
}

int pool_tend(void)
{
    static unsigned long last_received;
    static int64_t next_check;
    int64_t now = clock_milliseconds();
    eventfd_t rung;

    eventfd_read(pool.bell, &rung);
    if (now < next_check)
        return (int)(next_check - now);

    replace_the_stuck();
    adjust_seats();
    int pause = TICK_MILLISECONDS + wait_tend() / WAITS_PER_MILLISECOND;
    next_check = now + pause;

    /* Set first: a call that arrives from here on either is counted below or rings. */
    pool.dozing = true;
    if (pool.serving == 0 && pool.received == last_received)
        return -1;
    pool.dozing = false;
    last_received = pool.received;
    return pause;
}

void pool_stop(void)
{
    int64_t deadline = clock_milliseconds() + STOP_MILLISECONDS;

    pool.stopping = true;
    while (pool.serving > 0 && clock_milliseconds() < deadline) {
        wait_tend();
        usleep(100);
    }
}
