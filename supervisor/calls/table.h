/* The system call table. The filter and the dispatcher both derive from it. */
#pragma once

#include "supervisor/calls/outcome.h"
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What an argument is for. A handler asks by role, so a legacy call and its *at form share one. */
enum role {
    ROLE_NONE,
    ROLE_FD,   /* the descriptor that the call acts on */
    ROLE_DIR,  /* where ROLE_PATH starts; AT_FDCWD if the call has none */
    ROLE_PATH, /* read from the caller before the handler runs */
    ROLE_DIR2,
    ROLE_PATH2,
    ROLE_FLAGS, /* with the row's implied flags added */
    ROLE_MODE,
    ROLE_NAME,
    ROLE_DATA,
    ROLE_SIZE,
    ROLE_ARGS, /* a struct of further arguments */
    ROLE_ARGS_SIZE,
    ROLE_VALUE,
    ROLE_VALUE2,
    ROLE_PID,
    ROLE_PID2,
    ROLE_COUNT,
};

/* A test of one argument register. */
struct test {
    enum {
        TEST_NONE,
        TEST_MASKED,  /* argument & mask == value */
        TEST_NOT,     /* argument != value */
        TEST_ANY_BIT, /* of the mask */
        TEST_CHANNEL, /* it is the channel's descriptor; see lend.h */
        TEST_NOT_CHANNEL,
        TEST_UP_TO_CHANNEL,
        TEST_FROM_CHANNEL,
        TEST_ABOVE,          /* argument > value */
        TEST_UNLISTED_IOCTL, /* see ioctls.h */
    } type;
    unsigned argument;
    uint64_t mask, value;
};

/* Some rows stand in for a protection that this kernel lacks. */
enum row_need {
    NEED_ALWAYS,
    NEED_NO_LANDLOCK,
    NEED_NO_SIGNAL_SCOPE, /* or that scope is too coarse, as with NEED_LABELS */
    NEED_PRIVILEGE,
    NEED_CHANNEL,
    NEED_FORK_COUNT, /* or serve a limit */
    NEED_DISK_LIMIT,
    NEED_VIEWS,  /* or are needed only where a path is rewritten */
    NEED_LABELS, /* or where rules hold under a command */
};

struct call;
typedef struct outcome handler(struct call *call);

struct row {
    const char *name;
    int number; /* negative where this architecture has no such call */
    int error;  /* what a refusal gives; with no handler the filter gives it, and nothing is logged
                 */
    handler *handle;
    const char *op; /* of its record; NULL if it has none */
    const char *reason;
    struct test when[2]; /* the row applies if both pass; a call that no row takes goes through */
    uint8_t roles[6];
    unsigned implied;
    enum row_need need;
    bool noticed; /* its refusal gets a notice, though the error is that of an older kernel */
};

extern const struct row syscall_table[];
extern const size_t syscall_table_length;

struct deniable;
struct views;

/* A bit for each `enum row_need` that this run has. */
unsigned row_needs(const struct views *views);

static inline bool row_is_among(const struct row *row, unsigned needs)
{
    return row->number >= 0 && needs >> row->need & 1;
}

/* The row for a trapped call. There is always one, since the unknown is refused. */
const struct row *row_for(const struct seccomp_data *call, unsigned needs,
                          const struct deniable *deniable);
/* Why the call is refused whatever its arguments, the kernel and the rules; or NULL. */
const char *row_refusal(int number);
/* The supervisor performs new calls by way of old ones, but must not offer what the kernel lacks.
 */
bool row_is_in_kernel(const struct row *row);
