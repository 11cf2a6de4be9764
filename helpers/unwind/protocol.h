/*
 * What the supervisor and the unwinder say to each other. The supervisor sends a job; the unwinder
 * makes requests, each of which is answered, until it is done. Frames go into shared memory one by
 * one, so those found before a crash are kept. The supervisor trusts none of it.
 */
#pragma once

#include <sys/socket.h>

#include "base/architecture.h"
#include "base/error.h"
#include "helpers/process.h"

/* Started under this name with no arguments, sysgate is the unwinder. */
#define UNWINDER_NAME "sysgate-unwinder"

enum {
    UNWINDER_SOCKET = HELPER_SOCKET,
    UNWINDER_TRACE = HELPER_EXTRA,

    MOST_FRAMES = 64,
    FUNCTION_SIZE = 256,
    MEMORY_PAGE = 4096,
    MEMORY_PIECE = 4 * MEMORY_PAGE,
    UNWIND_SECONDS = 2,
};

/* The job is a struct frame_registers. First of all the unwinder sends a struct error: "" if ready.
 */

struct unwinder_request {
    enum {
        REQUEST_DONE,
        REQUEST_MEMORY, /* answered with a struct piece, cut to its length */
        REQUEST_CODE,   /* answered with a struct code, and its file if the run may read that */
    } type;
    uint64_t address;
};

struct piece {
    uint64_t length; /* as many whole pages from the address as could be read */
    unsigned char bytes[MEMORY_PIECE];
};

/* All 0 if there is no code at the address. */
struct code {
    uint64_t start, end;
    uint64_t offset; /* of `start` in the file */
    uint64_t base;   /* if no file comes with it, where the file's start is mapped; or 0 */
};

struct found_frame {
    uint64_t address; /* inside the instruction that made the call */
    uint64_t offset;
    char function[FUNCTION_SIZE];
};

struct backtrace {
    _Atomic uint32_t count;
    struct found_frame frames[MOST_FRAMES];
};
