/* What the log says of processes themselves. */
#include "supervisor/gate/process_log.h"

#include <sys/wait.h>

#include "supervisor/gate/denials.h"
#include "supervisor/gate/fast_reads.h"
#include "supervisor/gate/steps.h"
#include "supervisor/workers/task.h"

static void add_descent(const struct descent *descent, struct record *record)
{
    record->ppid = descent->ppid;
    record->ppid_unknown = !descent->ppid;
    record->ancestor = descent->ancestor;
}

static struct record record_of(const char *op, struct gate *gate, const struct descent *descent,
                               const char *exe, const struct label *label)
{
    return (struct record){.op = op,
                           .pid = descent->pid,
                           .step = steps_of_job(gate->steps, descent->job),
                           .exe = exe,
                           .under = label_commands(label)};
}

static void record_fork(const struct descent *descent, const char *exe, const struct label *label,
                        void *context)
{
    struct gate *gate = context;
    struct record record = record_of("fork", gate, descent, exe, label);

    add_descent(descent, &record);
    gate->processes++;
    gate_record_event(gate, &record);
}

static void record_exit(const struct descent *descent, const char *exe, const struct label *label,
                        int status, void *context)
{
    struct gate *gate = context;
    struct record record = record_of("exit", gate, descent, exe, label);

    if (WIFSIGNALED(status))
        record.signal = stated(WTERMSIG(status));
    else
        record.exit = stated(WEXITSTATUS(status));
    if (status >= 0)
        gate_record_event(gate, &record);
    steps_note_exit(gate->steps, descent->job, descent->pid, status);
    if (status >= 0 && WIFEXITED(status) && WEXITSTATUS(status) != 0)
        denials_blame_probes(descent->pid, gate->allowed + gate->denied);
}

static void catch_up(void *gate)
{
    fast_reads_collect(gate);
}

int process_log_prepare(struct gate *gate)
{
    return processes_prepare(&(struct process_observer){record_fork, record_exit, catch_up, gate});
}

int process_log_follow(void)
{
    return task_start(processes_follow, NULL);
}

bool process_log_introduce(struct inquiry *inquiry)
{
    const struct descent *descent = process_introduce(inquiry->thread->process);

    if (descent)
        add_descent(descent, &inquiry->record);
    return descent;
}
