/*
 * Settles the files that the run has closed. A busy run is not slowed for that: its files stay
 * watched, and are settled once it is quiet or there are too many.
 */
#include <poll.h>
#include <sys/param.h>

#include "base/mutex.h"
#include "supervisor/snapshot/outsiders_parts.h"
#include "supervisor/workers/task.h"

enum {
    MOST_WATCHES = 4096, /* the user's editor needs some of the user's quota too */
    FEW_EVENTS = 16,
    SETTLED_AT_ONCE = 32,
    REST_MICROSECONDS = 5000,
    QUIET_MILLISECONDS = 100,
};

/* A rename that is noted and not yet made gives a wrong path, which the tracker finds out. */
static void settle(struct outsiders *outsiders, struct tracked *file)
{
    struct journal *journal = &outsiders->saver->journal;
    struct slot *slot = file->slot;
    /* No mode is widened, since a call may be changing it. */
    AUTO_CLOSE int pin = slot && !slot->claims ? saver_pin(outsiders->saver, slot, 0) : -1;

    if (pin < 0)
        return;
    tracker_settle(&outsiders->tracker, file, pin);
    if (file->outsider && !tracked_is_open(file)) {
        outsiders_note_shared(journal, slot, file->outsider);
        journal_flush(journal);
    }
}

static void settle_some(struct outsiders *outsiders, size_t most)
{
    struct tracked *file;

    for (size_t left = MIN(most, outsiders->tracker.closed_count);
         left && (file = tracker_next_closed(&outsiders->tracker)); left--)
        settle(outsiders, file);
}

/* Returns how long to wait for events: -1 for as long as it takes, and 0 if the run has ended. */
static int tend(struct outsiders *outsiders, size_t *calls_heard)
{
    struct tracker *tracker = &outsiders->tracker;
    HOLD(&outsiders->saver->mutex);

    if (outsiders->saver->finished)
        return 0;
    if (tracker_hear(tracker) + outsiders->calls - *calls_heard <= FEW_EVENTS)
        settle_some(outsiders, SETTLED_AT_ONCE);
    *calls_heard = outsiders->calls;
    return tracker->closed_count || tracker->watches.count ? QUIET_MILLISECONDS : -1;
}

static void listen_for_ends(void *context)
{
    struct outsiders *outsiders = context;
    struct pollfd events = {outsiders->tracker.events, POLLIN, 0};
    size_t calls_heard = 0;

    for (int patience; (patience = tend(outsiders, &calls_heard));) {
        usleep(REST_MICROSECONDS);
        poll(&events, 1, patience);
    }
}

void outsiders_keep_up(struct outsiders *outsiders)
{
    struct tracker *tracker = &outsiders->tracker;

    outsiders->calls++;
    /* Only a prompt look can show that a file which the run opened was not written by it. */
    if (tracker->watches.count > MOST_WATCHES)
        settle_some(outsiders, 2);
    else if (tracker->closed_count && TAILQ_FIRST(&tracker->closed)->only_opened)
        settle_some(outsiders, 1);
    if (!outsiders->listening && tracker->events >= 0)
        outsiders->listening = task_start(listen_for_ends, outsiders) == 0;
}
