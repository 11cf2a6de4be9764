/*
 * Decides from timings whether descriptors go by the courier. A trial times a few that a worker
 * hands over itself. If they were slow, the courier has a turn, for as long as it is quicker.
 * Times are in nanoseconds, and come from the caller.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum delivery {
    DELIVERY_PLAIN,
    DELIVERY_TIMED, /* as plain, and reported to pace_note_timed() */
    DELIVERY_COURIER,
};

struct pace {
    unsigned plain;           /* descriptors since the last trial */
    unsigned timed;           /* in this trial */
    int64_t quickest, second; /* of their times */
    int64_t next_trial;       /* not before */
    unsigned doublings;       /* of the time between trials */
    int64_t turn_end;         /* of the courier's turn, or 0 */
    int64_t wake;             /* what waking another processor took in the last trial */
    int64_t credit;           /* the time that the courier has saved lately */
};

enum delivery pace_choose(struct pace *pace, int64_t now);
/* Returns true if this ends a trial that was slow. A turn may then begin. */
bool pace_note_timed(struct pace *pace, int64_t now, int64_t took);
void pace_begin_turn(struct pace *pace, int64_t now);
void pace_note_carried(struct pace *pace, int64_t now, int64_t took);
