/* What the log says of processes themselves. */
#include "supervisor/gate/process_log.h"

#include <sys/wait.h>

#include "supervisor/gate/denials.h"
#include "supervisor/gate/fast_reads.h"
#include "supervisor/workers/task.h"

static void add_descent(const struct descent *descent, struct record *record)
{
    record->ppid = descent->ppid;
    record->ppid_unknown = !descent->ppid;
    record->ancestor = descent->ancestor;
}

static void record_fork(const struct descent *descent, const char *exe, const struct label *label,
                        void *gate)
{
    struct record record = {
        .op = "fork", .pid = descent->pid, .exe = exe, .under = label_commands(label)};

    add_descent(descent, &record);
    ((struct gate *)gate)->processes++;
    gate_record_event(gate, &record);
}

static void record_exit(pid_t pid, const char *exe, const struct label *label, int status,
                        void *context)
{
    struct gate *gate = context;
    struct record record = {.op = "exit", .pid = pid, .exe = exe, .under = label_commands(label)};

    if (WIFSIGNALED(status))
        record.signal = stated(WTERMSIG(status));
    else
        record.exit = stated(WEXITSTATUS(status));
    gate_record_event(gate, &record);
    if (WIFEXITED(status) && WEXITSTATUS(status) != 0)
        denials_blame_probes(pid, gate->allowed + gate->denied);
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
        add_descent(descent, &inquiry->record);
    return descent;
}
