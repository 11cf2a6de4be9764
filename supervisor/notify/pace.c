/* Decides from timings whether descriptors go by the courier. */
#include "supervisor/notify/pace.h"

#include <sys/param.h>

enum {
    MICROSECOND = 1000,
    MILLISECOND = 1000 * MICROSECOND,

    PLAIN_BEFORE_TRIAL = 8, /* so the shortest commands have none */
    TRIAL_LENGTH = 4,
    BETWEEN_TRIALS = 4 * MILLISECOND,
    MOST_DOUBLINGS = 4, /* of that, while trials lead to no turn */
    TURN = 100 * MILLISECOND,
    LEAST_WAKE = 12 * MICROSECOND,    /* that is worth the courier's extra switches */
    LONGEST_TRIP = 200 * MICROSECOND, /* the rest is a wait for a busy processor */
    FIRST_CREDIT = 500 * MICROSECOND,
    MOST_CREDIT = 5 * MILLISECOND,
    REST_FOR_LOSS = 100, /* keeps what the courier loses to a hundredth of a run */
};

enum delivery pace_choose(struct pace *pace, int64_t now)
{
    if (now < pace->turn_end)
        return DELIVERY_COURIER;
    pace->turn_end = 0;
    if (pace->plain >= PLAIN_BEFORE_TRIAL && now >= pace->next_trial)
        return DELIVERY_TIMED;
    pace->plain += pace->plain < PLAIN_BEFORE_TRIAL;
    return DELIVERY_PLAIN;
}

/* A trip is two wakes, the caller's and then the worker's. The second quickest stands for all. */
bool pace_note_timed(struct pace *pace, int64_t now, int64_t took)
{
    if (pace->timed++ == 0)
        pace->quickest = pace->second = LONGEST_TRIP;
    pace->second = MIN(pace->second, MAX(pace->quickest, took));
    pace->quickest = MIN(pace->quickest, took);
    if (pace->timed < TRIAL_LENGTH)
        return false;
    pace->wake = pace->second / 2;
    pace->next_trial = now + ((int64_t)BETWEEN_TRIALS << pace->doublings);
    pace->doublings += pace->doublings < MOST_DOUBLINGS;
    pace->plain = pace->timed = 0;
    return pace->wake >= LEAST_WAKE;
}

void pace_begin_turn(struct pace *pace, int64_t now)
{
    pace->turn_end = now + TURN;
    pace->doublings = 0;
    pace->credit = MAX(pace->credit, FIRST_CREDIT);
    pace->plain = PLAIN_BEFORE_TRIAL;
}

void pace_note_carried(struct pace *pace, int64_t now, int64_t took)
{
    pace->credit = MIN(pace->credit + pace->wake - took, MOST_CREDIT);
    if (pace->credit >= 0)
        return;
    pace->next_trial = MAX(pace->next_trial, now + (FIRST_CREDIT - pace->credit) * REST_FOR_LOSS);
    pace->turn_end = pace->credit = 0;
}
