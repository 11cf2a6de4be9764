/*
 * Errors for people. A function that can fail returns a negative errno; where the cause needs
 * words it also fills in a struct error. Callers add context, and the top prints it once.
 */
#pragma once

#include <errno.h>

enum {
    EXIT_TIME_LIMIT = 124,
    EXIT_OWN_FAILURE = 125,
    EXIT_NOT_EXECUTABLE = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNAL_BASE = 128,
};

struct error {
    char text[2048];
};

__attribute__((format(printf, 2, 3))) void error_format(struct error *error, const char *format,
                                                        ...);

static inline int error_negated(int code)
{
    return code > 0 ? -code : -EIO;
}

/* Sets the text and gives -code. A macro, so that the analyzer sees that it is a failure. */
#define error_set(error, code, ...) (error_format(error, __VA_ARGS__), error_negated(code))
/* Sets the text, followed by ": " and the meaning of `result` (a negative errno); returns it. */
__attribute__((format(printf, 3, 4))) int error_system(struct error *error, int result,
                                                       const char *format, ...);
/* Puts context and ": " before the text; returns `result`. */
__attribute__((format(printf, 3, 4))) int error_wrap(struct error *error, int result,
                                                     const char *format, ...);
/* Prints the error with say() and returns EXIT_OWN_FAILURE. */
int error_report(const struct error *error);

/* Writes "sysgate: ...\n" to standard error in one piece, with control characters escaped. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);
/* Adds what say() would print, short of the newline. */
struct buffer;
void say_into(struct buffer *line, const char *text);

/* The errno of a call that just failed, negated. */
static inline int negative_errno(void)
{
    int result = -errno;

    return result < 0 ? result : -EIO;
}

/* Turns the C library's "-1 and errno" into a negative errno. */
static inline int or_errno(int result)
{
    return result < 0 ? negative_errno() : result;
}

static inline long or_errno_long(long result)
{
    return result < 0 ? negative_errno() : result;
}
