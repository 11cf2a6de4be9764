/* Work on a thread that has a descriptor table of its own. */
#include "supervisor/workers/apart.h"

#include <limits.h>
#include <linux/close_range.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "base/mutex.h"
#include "supervisor/workers/task.h"

enum {
    MOST_APART = MOST_TASKS / 4
};

/* The two threads take turns, so only one of them ever runs. */
struct pair {
    const struct apart_work *work;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool is_turn_apart;
    bool moved;                      /* the given descriptors are in the new table */
    void (*callback)(void *context); /* NULL once the thread apart has no more to do */
    void *context;
};

static atomic_uint threads;
static _Thread_local struct pair *current;

static void give_turn(struct pair *pair, bool apart)
{
    HOLD(&pair->lock);

    pair->is_turn_apart = apart;
    pthread_cond_signal(&pair->changed);
}

static void await_turn(struct pair *pair, bool apart)
{
    HOLD(&pair->lock);

    while (pair->is_turn_apart != apart)
        pthread_cond_wait(&pair->changed, &pair->lock);
}

void apart_send_back(void (*callback)(void *context), void *context)
{
    if (!current) {
        callback(context);
        return;
    }
    current->callback = callback;
    current->context = context;
    give_turn(current, false);
    await_turn(current, true);
}

/* The lowest descriptor from `first` on that the work needs, or INT_MAX. */
static int next_needed(const struct apart_work *work, int first)
{
    int next = INT_MAX;

    for (size_t i = 0; i < COUNT_OF(work->shared); i++)
        if (work->shared[i] >= first && work->shared[i] < next)
            next = work->shared[i];
    for (size_t i = 0; i < work->given_count; i++)
        if (work->given[i] >= first && work->given[i] < next)
            next = work->given[i];
    return next;
}

static bool leave_table(const struct apart_work *work)
{
    if (syscall(SYS_close_range, UINT_MAX, UINT_MAX, CLOSE_RANGE_UNSHARE) < 0)
        return false;
    for (int first = STDERR_FILENO + 1;;) {
        int next = next_needed(work, first);

        if (next > first)
            syscall(SYS_close_range, first, next - 1, 0);
        if (next == INT_MAX)
            return true;
        first = next + 1;
    }
}

static void close_given(void *context)
{
    const struct apart_work *work = ((struct pair *)context)->work;

    for (size_t i = 0; i < work->given_count; i++)
        if (work->given[i] >= 0)
            close(work->given[i]);
}

static void work_apart(void *context)
{
    struct pair *pair = context;

    pair->moved = leave_table(pair->work);
    if (pair->moved) {
        current = pair;
        apart_send_back(close_given, pair);
        pair->work->work(pair->work->context);
        current = NULL;
    }
    pair->callback = NULL;
    give_turn(pair, false);
}

void apart_run(const struct apart_work *work)
{
    struct pair pair = {work, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                        .is_turn_apart = true};

    if (++threads <= MOST_APART && task_start(work_apart, &pair) == 0) {
        for (await_turn(&pair, false); pair.callback; await_turn(&pair, false)) {
            pair.callback(pair.context);
            give_turn(&pair, true);
        }
    }
    threads--;
    if (!pair.moved)
        work->work(work->context);
}
