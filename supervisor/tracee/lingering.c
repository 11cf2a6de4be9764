/* Counts the copies of descriptors that are yet to be closed. */
#include "supervisor/tracee/lingering.h"

#include <unistd.h>

enum {
    PAUSE_MICROSECONDS = 200,
    MOST_PAUSES = 1000,
};

static _Atomic unsigned copies;

void lingering_begin(void)
{
    copies++;
}

void lingering_end(void)
{
    copies--;
}

void lingering_await(void)
{
    for (int pauses = 0; copies && pauses < MOST_PAUSES; pauses++)
        usleep(PAUSE_MICROSECONDS);
}
