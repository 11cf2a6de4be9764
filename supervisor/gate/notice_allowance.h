/*
 * How many denials get a notice: ten in a row, and one more for each two seconds in which nothing
 * new is denied. Time that passes within a flood earns none, so a flood shows its first ten
 * however fast the machine is.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/param.h>

enum {
    NOTICE_BURST = 10,
    NOTICE_PAUSE_MILLISECONDS = 2000,
};

/* Zeroed, it is whole. */
struct notice_allowance {
    int64_t spent;
    int64_t asked_at;
};

static inline bool notice_allowance_take(struct notice_allowance *allowance, int64_t now)
{
    allowance->spent -=
        MIN(allowance->spent, (now - allowance->asked_at) / NOTICE_PAUSE_MILLISECONDS);
    allowance->asked_at = now;
    if (allowance->spent == NOTICE_BURST)
        return false;
    allowance->spent++;
    return true;
}
