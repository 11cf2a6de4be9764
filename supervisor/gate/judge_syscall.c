/* The gate for a system call that the rules deny. */
#include "base/map.h"
#include "base/mutex.h"
#include "supervisor/gate/settle.h"
#include "supervisor/tracee/status.h"

enum {
    MOST_REMEMBERED = 1 << 16 /* past this all are forgotten, which only adds records */
};

struct attempt {
    pid_t pid;
    int number;
    uint64_t started; /* tells the process from a later one with its id */
};

static pthread_mutex_t attempts_lock = PTHREAD_MUTEX_INITIALIZER;
static struct map attempts = {.value_size = sizeof(bool)};

static bool is_first(const struct thread *thread)
{
    struct lineage lineage;

    if (status_lineage(thread->pid, &lineage) < 0)
        return true;

    const struct attempt attempt = {thread->pid, thread->call.nr, lineage.started};
    HOLD(&attempts_lock);

    if (map_find(&attempts, &attempt, sizeof attempt))
        return false;
    if (attempts.count == MOST_REMEMBERED)
        map_free(&attempts);
    map_add(&attempts, &attempt, sizeof attempt);
    return true;
}

int gate_syscall(struct gate *gate, struct thread *thread, const char *name,
                 const struct ruling *ruling, int code)
{
    struct inquiry inquiry = {
        .gate = gate, .thread = thread, .record = {.op = "syscall", .name = name}};
    int result = gate->observing ? 0 : -code;

    if (!is_first(thread))
        return result;
    settle(&inquiry, &(struct matter){KIND_SYSCALL, name, name, .endpoint = NULL}, ruling);

    int failure = gate_record(&inquiry, result);
    inquiry_clear(&inquiry);
    return failure < 0 ? failure : result;
}
