/*
 * Under --fast: the open that skips the supervisor, and the memory through which the library
 * reports it. Every process of the run can write all of that memory, so the supervisor trusts none
 * of it.
 */
#pragma once

#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>

/* Set in the command's environment if there is a ring, which an open of RING_PATH then gives. */
#define FAST_VARIABLE "SYSGATE_FAST"
#define RING_PATH "/dev/sysgate/ring"

enum {
    /* An openat with any of these is more than a read. */
    BEYOND_READING = O_ACCMODE | O_CREAT | O_TRUNC | O_PATH | (O_TMPFILE & ~O_DIRECTORY),
    /*
     * The filter lets a read through if it has this mode and O_NOFOLLOW. The flag keeps it from
     * reopening a pipe or a memfd by way of /proc, which Landlock would not judge.
     */
    FAST_MODE = 0x53594746,

    RING_SLOTS = 1024,
};

enum slot_state {
    SLOT_FREE,
    SLOT_CLAIMED,
    SLOT_READY,
};

struct fast_read {
    uint32_t ticket;
    int32_t pid;
    int32_t error; /* 0 or ENOENT */
    char path[500];
};

/* A writer that is killed with a slot claimed costs that slot, and holds up nobody. */
struct ring {
    atomic_uint tickets;   /* each names a slot, in turn */
    atomic_uint published; /* counts the slots that were made ready */
    atomic_uchar states[RING_SLOTS];
    struct fast_read reports[RING_SLOTS];
};
