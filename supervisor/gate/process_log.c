/* What the log says of processes themselves. */
#include "supervisor/gate/process_log.h"

#include <sys/wait.h>

#include "base/json.h"
#include "supervisor/gate/fast_reads.h"
#include "supervisor/workers/pool.h"
#include "supervisor/workers/task.h"

static void add_descent(const struct descent *descent, struct record *record, struct buffer *more)
{
    record->ppid = descent->ppid;
    if (!descent->ppid)
        json_add_boolean(more, "ppid_known", false);
    if (descent->ancestor)
        json_add_integer(more, "ancestor", descent->ancestor);
}

static void append_uncounted(struct gate *gate, const struct record *record)
{
    pthread_rwlock_rdlock(&gate->closing);
    int result = gate->closed ? 0 : audit_append(gate->audit, record);

    if (result < 0) {
        gate->failure = result;
        pool_ring();
    }
    pthread_rwlock_unlock(&gate->closing);
}

static void record_fork(const struct descent *descent, const char *exe, void *gate)
{
    AUTO_BUFFER struct buffer more = {0};
    struct record record = {.op = "fork", .pid = descent->pid, .exe = exe};

    add_descent(descent, &record, &more);
    record.more = more.data;
    ((struct gate *)gate)->processes++;
    append_uncounted(gate, &record);
}

static void record_exit(pid_t pid, const char *exe, int status, void *gate)
{
    AUTO_BUFFER struct buffer more = {0};

    if (WIFSIGNALED(status))
        json_add_integer(&more, "signal", WTERMSIG(status));
    else
        json_add_integer(&more, "exit", WEXITSTATUS(status));
    append_uncounted(gate, &(struct record){"exit", pid, .exe = exe, .more = more.data});
}

static void catch_up(void *gate)
{
    fast_reads_collect(gate);
}

int process_log_start(struct gate *gate)
{
    int result = processes_prepare(&(struct historian){record_fork, record_exit, catch_up, gate});

    return result < 0 ? result : task_start(processes_follow, NULL);
}

bool process_log_introduce(struct inquiry *inquiry)
{
    const struct descent *descent = process_introduce(inquiry->thread->process);

    if (descent)
        add_descent(descent, &inquiry->record, &inquiry->more);
    return descent;
}
