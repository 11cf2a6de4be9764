/* Elapsed time. */
#pragma once

#include <stdint.h>
#include <time.h>

static inline int64_t clock_milliseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static inline int64_t clock_nanoseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline int64_t clock_us_of(struct timespec time)
{
    return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

/* Since 1970, as files have their times. */
static inline int64_t clock_calendar_us(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return clock_us_of(now);
}

/* The earliest time that a file would get if it changed now. It lags by a few milliseconds. */
static inline int64_t clock_files_us(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return clock_us_of(now);
}
