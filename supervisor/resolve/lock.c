/* The lock on names. */
#include "supervisor/resolve/lock.h"

#include <pthread.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <time.h>

#include "supervisor/resolve/claims.h"

static pthread_rwlock_t lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static mode_t current_mask = (mode_t)-1;
static _Thread_local bool held, alone;

void names_lock(enum hold hold)
{
    if (hold == HOLD_ALONE)
        pthread_rwlock_wrlock(&lock);
    else
        pthread_rwlock_rdlock(&lock);
    held = true;
    alone = hold == HOLD_ALONE;
}

void names_try_lock_alone(void)
{
    struct timespec deadline;

    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    held = alone = pthread_rwlock_timedwrlock(&lock, &deadline) == 0;
}

/* The kernel applies the mask, rather than the supervisor, because a default ACL overrides it. */
void names_lock_with_umask(enum hold hold, mode_t mask)
{
    names_lock(hold);
    if (mask == current_mask)
        return;
    if (hold == HOLD_SHARED) {
        names_unlock();
        names_lock(HOLD_ALONE);
        alone = false; /* for the umask's sake only, which is nothing to other runs */
    }
    umask(mask);
    current_mask = mask;
}

void names_unlock(void)
{
    claims_drop_all();
    if (held)
        pthread_rwlock_unlock(&lock);
    held = false;
}

enum detour names_let_go(void)
{
    names_unlock();
    return DETOUR_AGAIN;
}

bool names_are_locked(void)
{
    return held;
}

bool names_are_held_alone(void)
{
    return held && alone;
}
