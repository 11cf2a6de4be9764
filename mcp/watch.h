/* What the server's one thread waits for next. Each part adds its own, and tends itself after. */
#pragma once

#include <poll.h>
#include <stdint.h>

#include "base/array.h"

#define NEVER INT64_MAX

struct watch {
    struct pollfd *sources;
    size_t count;
    int64_t until; /* by clock_milliseconds() */
};

/* A negative descriptor is passed over. */
static inline void watch_descriptor(struct watch *watch, int fd, short events)
{
    if (fd < 0)
        return;
    watch->sources = array_grow(watch->sources, watch->count, sizeof *watch->sources);
    watch->sources[watch->count++] = (struct pollfd){fd, events, 0};
}

static inline void watch_time(struct watch *watch, int64_t time)
{
    if (time < watch->until)
        watch->until = time;
}
