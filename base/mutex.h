/* Locks that are held to the end of a scope. */
#pragma once

#include <pthread.h>

#include "base/cleanup.h"

#define HOLD(mutex) \
    CLEANUP(mutex_release) __attribute__((unused)) pthread_mutex_t *const held = mutex_take(mutex)

static inline pthread_mutex_t *mutex_take(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}

static inline void mutex_release(pthread_mutex_t *const *mutex)
{
    pthread_mutex_unlock(*mutex);
}

#define HOLD_TO_READ(lock) HOLD_BY(pthread_rwlock_rdlock, lock)
#define HOLD_TO_WRITE(lock) HOLD_BY(pthread_rwlock_wrlock, lock)
#define HOLD_BY(take, lock) \
    CLEANUP(rwlock_release) \
    __attribute__((unused)) pthread_rwlock_t *const held = (take(lock), lock)

static inline void rwlock_release(pthread_rwlock_t *const *lock)
{
    pthread_rwlock_unlock(*lock);
}
