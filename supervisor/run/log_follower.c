/* A thread that follows the log file. */
#include "supervisor/run/log_follower.h"

#include <signal.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/mutex.h"
#include "supervisor/workers/task.h"

enum {
    /* It looks and is not told, because any way of telling it would cost each record something. */
    LOOK_MS = 20,
    LONGEST_RETRY_MS = 1000,
    SIGNAL_CHECK_MS = 250,
};

static void wait_for_change(struct log_follower *feed, int64_t milliseconds)
{
    int64_t until = clock_milliseconds() + milliseconds;

    pthread_cond_clockwait(&feed->changed, &feed->lock, CLOCK_MONOTONIC,
                           &(struct timespec){until / 1000, until % 1000 * 1000000});
}

/* Returns false once the feed has ended, as the next one does. */
static bool rest(struct log_follower *feed, int64_t milliseconds)
{
    HOLD(&feed->lock);

    if (!feed->nudged && !feed->ended)
        wait_for_change(feed, milliseconds);
    feed->nudged = false;
    return !feed->ended;
}

static bool note_result(struct log_follower *feed, int result, bool last_chance)
{
    HOLD(&feed->lock);

    if (feed->ended)
        return false;
    feed->failure = result;
    feed->delivered += result == 0;
    feed->progressed = clock_milliseconds();
    feed->ended = result < 0 && last_chance;
    if (feed->draining)
        pthread_cond_broadcast(&feed->changed);
    return !feed->ended;
}

static bool is_last_chance(struct log_follower *feed)
{
    HOLD(&feed->lock);

    return !feed->retries || feed->draining;
}

static bool hand_over(struct log_follower *feed, struct span line)
{
    for (int64_t pause = LOOK_MS;; pause = MIN(2 * pause, LONGEST_RETRY_MS)) {
        bool last_chance = is_last_chance(feed);
        int result = feed->deliver(feed, line);

        if (!note_result(feed, result, last_chance))
            return false;
        if (result == 0)
            return true;
        if (!rest(feed, pause))
            return false;
    }
}

static void follow(void *context)
{
    struct log_follower *feed = context;

    for (bool going = true; going;) {
        struct span line;
        int result = reader_next(&feed->reader, &line);

        if (result > 0)
            going = hand_over(feed, line);
        else
            going = result == 0 ? rest(feed, LOOK_MS) : note_result(feed, result, true);
    }
}

int log_follower_start(struct log_follower *feed, const char *log, struct error *error)
{
    int result = reader_open(&feed->reader, log, error);

    if (result < 0)
        return result;
    pthread_mutex_init(&feed->lock, NULL);
    pthread_cond_init(&feed->changed, NULL);
    result = task_start(follow, feed);
    return result < 0 ? error_system(error, result, "cannot start to follow the log") : 0;
}

void log_follower_progress(struct log_follower *feed)
{
    HOLD(&feed->lock);

    feed->progressed = clock_milliseconds();
}

/* Signals are blocked, and with the command gone nothing takes them. Ctrl-C must still work. */
static bool is_told_to_end(void)
{
    sigset_t pending;

    return sigpending(&pending) == 0 &&
           (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
            sigismember(&pending, SIGHUP) || sigismember(&pending, SIGQUIT));
}

static bool is_out_of_patience(const struct log_follower *feed, int64_t started)
{
    int64_t now = clock_milliseconds();

    return now - MAX(started, feed->progressed) >= feed->idle_ms ||
           (feed->most_ms && now - started >= feed->most_ms) ||
           (now - started >= SIGNAL_CHECK_MS && is_told_to_end());
}

struct log_follower_outcome log_follower_drain(struct log_follower *feed, uint64_t count)
{
    HOLD(&feed->lock);
    int64_t started = clock_milliseconds();

    feed->draining = feed->nudged = true;
    pthread_cond_broadcast(&feed->changed);
    while (!feed->ended && feed->delivered < count) {
        if (is_out_of_patience(feed, started)) {
            feed->ended = true;
            feed->failure = -ETIME;
        } else {
            wait_for_change(feed, SIGNAL_CHECK_MS);
        }
    }
    return (struct log_follower_outcome){MIN(feed->delivered, count), feed->failure};
}
