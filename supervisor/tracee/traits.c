/* A thread's process, identity and umask. */
#include "supervisor/tracee/traits.h"

#include <signal.h>

#include "base/clock.h"
#include "base/memory.h"
#include "supervisor/tracee/status.h"

enum {
    UMASK_SETTLE_MILLISECONDS = 1000
};

/* Written while the command's first thread waits in its first call, so before any other reads. */
static struct {
    atomic_bool known;
    struct identity identity;
    mode_t umask;
} first;

static atomic_bool ids_vary;
static atomic_ulong umask_calls;
static _Atomic int64_t last_umask_call;

static void copy_identity(struct identity *to, const struct identity *from)
{
    free(to->groups);
    *to = *from;
    to->groups = must_allocate(from->group_count + 1, sizeof(gid_t));
    for (size_t i = 0; i < from->group_count; i++)
        to->groups[i] = from->groups[i];
}

/* Only a process's first thread is in the group that has its own id. */
static bool is_leader(const struct thread *thread)
{
    return tgkill(thread->tid, thread->tid, 0) == 0;
}

int traits_identify(struct thread *thread)
{
    struct status status;

    /*
     * An exec can drop capabilities with no call that says so. Under no_new_privs it gains none and
     * changes no id, so a run that began without any has none to read.
     */
    if (first.known && !ids_vary && (thread->pid || is_leader(thread))) {
        thread->pid = thread->pid ? thread->pid : thread->tid;
        copy_identity(&thread->identity, &first.identity);
        return first.identity.permitted ? identity_read_capabilities(thread->tid, &thread->identity)
                                        : 0;
    }

    int result = status_read(thread->proc, &status, &thread->identity);
    if (result < 0)
        return result;
    thread->pid = status.pid;
    if (!first.known) {
        copy_identity(&first.identity, &thread->identity);
        first.umask = status.umask;
        first.known = true;
    }
    return 0;
}

int traits_umask(struct thread *thread, mode_t *mask)
{
    unsigned long calls = umask_calls;
    struct status status;

    if (calls == 0 || calls == thread->umask_as_of) {
        *mask = calls ? thread->umask : first.umask;
        return 0;
    }

    int result = status_read(thread->proc, &status, NULL);
    if (result < 0)
        return result;
    *mask = thread->umask = status.umask;
    /* Another thread's call may have been continued, and yet not have run. */
    if (status.threads == 1 || clock_milliseconds() - last_umask_call > UMASK_SETTLE_MILLISECONDS)
        thread->umask_as_of = calls;
    return 0;
}

void traits_note_identity_call(void)
{
    ids_vary = true;
}

bool traits_ids_vary(void)
{
    return ids_vary;
}

void traits_note_umask_call(void)
{
    last_umask_call = clock_milliseconds();
    umask_calls++;
}
