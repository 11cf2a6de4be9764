/*
 * The lock on names. A path is judged as text and then used, so from resolving to performing no
 * other call of the run may change what a name means: most calls share the lock, and those that
 * move, link or remove a name hold it alone. Nothing that can block is done under it.
 * Nor may a call of another run: see claims.h, whose claims end with the lock.
 *
 * It also covers the umask and working directory, which all the supervisor's threads share.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/cleanup.h"
#include "base/detour.h"

enum hold {
    HOLD_SHARED,
    HOLD_ALONE,
};

void names_lock(enum hold hold);
/* The same, with the supervisor's umask set to `mask` for as long. */
void names_lock_with_umask(enum hold hold, mode_t mask);
/* Does nothing if this thread does not hold the lock. */
void names_unlock(void);
/* Lets go, so that something slow can be done. What it returns must be passed up. */
__attribute__((warn_unused_result)) enum detour names_let_go(void);
bool names_are_locked(void);
bool names_are_held_alone(void);
/* Holds it alone if the calls under way end within a second, for a supervisor about to stop. */
void names_try_lock_alone(void);

static inline void names_leave_scope(const char *unused)
{
    (void)unused;
    names_unlock();
}

/* However the lock is taken within this scope, it is let go at its end. */
#define NAMES_SCOPE CLEANUP(names_leave_scope) __attribute__((unused)) const char names_scope = 0
#define HOLD_NAMES(hold) \
    NAMES_SCOPE;         \
    names_lock(hold)
