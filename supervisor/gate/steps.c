/* Divides a run into steps. */
#include "supervisor/gate/steps.h"

#include <fnmatch.h>
#include <sys/wait.h>

#include "base/array.h"
#include "base/mutex.h"
#include "base/path.h"
#include "base/string_list.h"
#include "base/text.h"
#include "supervisor/gate/gate.h"

enum {
    LONGEST_KEPT_COMMAND = 64 << 10,
    MOST_KEPT_BYTES = 16 << 20,
};

static const char *const start_up_files[] = {
    ".profile", ".bashrc", ".bash_profile", ".bash_login", ".bash_logout",
    ".zshrc",   ".zshenv", ".zprofile",     ".zlogin",     ".zlogout",
};

struct agent_job {
    bool is_command;
    uint32_t step; /* the latest that it has had, or 0 */
    pid_t leader;  /* 0 once that has ended */
    /* Of housekeeping, while its leader lives and there is room; else a step names the program. */
    struct buffer words;
};

struct steps {
    struct gate *gate;
    uint32_t most_jobs;
    char *home; /* real, or NULL */
    struct step_observer observer;

    pthread_mutex_t lock; /* is taken after that of the processes, never before */
    struct agent_job *jobs;
    uint32_t job_count, count;
    size_t kept_bytes;
    char *agent_name;
    void (*wake)(void *context);
    void *wake_context;
};

struct steps *steps_create(struct gate *gate, uint32_t most_jobs)
{
    struct steps *steps = must_allocate(1, sizeof *steps);

    *steps = (struct steps){gate, most_jobs, .lock = PTHREAD_MUTEX_INITIALIZER,
                            .jobs = must_allocate(1, sizeof *steps->jobs), .job_count = 1};
    steps->home = gate->ruleset->home ? realpath(gate->ruleset->home, NULL) : NULL;
    return steps;
}

void steps_observe(struct steps *steps, struct step_observer observer)
{
    steps->observer = observer;
}

void steps_await_effect(struct steps *steps, void (*wake)(void *context), void *context)
{
    steps->wake = wake;
    steps->wake_context = context;
}

bool steps_divide(const struct steps *steps)
{
    return steps && steps->most_jobs;
}

uint32_t steps_count(struct steps *steps)
{
    HOLD(&steps->lock);

    return steps->count;
}

void steps_name_agent(struct steps *steps, const char *name)
{
    HOLD(&steps->lock);

    free(steps->agent_name);
    steps->agent_name = must_copy(name);
}

static void wake_up(struct steps *steps)
{
    HOLD(&steps->lock);

    if (steps->wake)
        steps->wake(steps->wake_context);
    steps->wake = NULL;
}

/* A number that was never given out counts as the agent's. */
static struct agent_job *job_at(struct steps *steps, uint32_t job)
{
    return &steps->jobs[job < steps->job_count ? job : 0];
}

static void begin(struct steps *steps, struct agent_job *job, char *const *argv)
{
    const char *kind = job->is_command ? "command" : job == steps->jobs ? "own" : "housekeeping";

    job->step = ++steps->count;
    gate_record_event(
        steps->gate, &(struct record){.op = "step", .step = job->step, .name = kind, .argv = argv});
    if (steps->observer.began)
        steps->observer.began(job->step, job->is_command);
}

static void keep_words(struct steps *steps, struct agent_job *job, char *const *argv)
{
    string_list_add_all(&job->words, argv);
    if (job->words.length > LONGEST_KEPT_COMMAND || steps->kept_bytes > MOST_KEPT_BYTES)
        buffer_free(&job->words);
    steps->kept_bytes += job->words.length;
}

uint32_t steps_add_job(struct steps *steps, pid_t leader, char *const *argv, bool is_command)
{
    processes_catch_up();
    HOLD(&steps->lock);

    if (steps->job_count > steps->most_jobs)
        return 0;
    steps->jobs = array_grow(steps->jobs, steps->job_count, sizeof *steps->jobs);

    struct agent_job *job = &steps->jobs[steps->job_count];
    *job = (struct agent_job){is_command, .leader = leader};
    if (is_command)
        begin(steps, job, argv);
    else
        keep_words(steps, job, argv);
    return steps->job_count++;
}

void steps_note_exit(struct steps *steps, uint32_t job_number, pid_t pid, int status)
{
    if (!steps || !job_number)
        return;

    HOLD(&steps->lock);
    struct agent_job *job = job_at(steps, job_number);
    struct record record = {.op = "step_end", .step = job->step};

    if (job->leader != pid)
        return;
    job->leader = 0;
    steps->kept_bytes -= job->words.length;
    buffer_free(&job->words);
    if (status >= 0 && WIFSIGNALED(status))
        record.signal = stated(WTERMSIG(status));
    else if (status >= 0)
        record.exit = stated(WEXITSTATUS(status));
    if (job->step)
        gate_record_event(steps->gate, &record);
    if (job->is_command && steps->observer.ended)
        steps->observer.ended(job->step);
}

/* The step that the job is in without a new one beginning, or 0. */
static uint32_t current_step(struct steps *steps, uint32_t number, bool only_commands)
{
    HOLD(&steps->lock);
    const struct agent_job *job = job_at(steps, number);

    return job->is_command || (!only_commands && job->step == steps->count) ? job->step : 0;
}

uint32_t steps_of_job(struct steps *steps, uint32_t job)
{
    return steps && job ? current_step(steps, job, true) : 0;
}

static uint32_t begin_for(struct steps *steps, const struct thread *thread)
{
    HOLD(&steps->lock);
    struct agent_job *job = job_at(steps, thread->job);
    AUTO_FREE char **words = job->words.length ? string_list_words(&job->words) : NULL;
    const char *name = job == steps->jobs ? steps->agent_name : NULL;
    char *const program[] = {(char *)(name ?: path_base_name(thread->exe ?: "")), NULL};

    if (!job->step || job->step != steps->count)
        begin(steps, job, words ?: program);
    return job->step;
}

uint32_t steps_claim(struct steps *steps, const struct thread *thread)
{
    if (!steps)
        return 0;
    if (!steps_divide(steps)) {
        wake_up(steps);
        return 0;
    }

    uint32_t step = current_step(steps, thread->job, false);
    if (step)
        return step;
    processes_catch_up();
    return begin_for(steps, thread);
}

static bool met_objection(const struct record *record)
{
    return !record->probe && (record->would || record->verdict == verdict_name(VERDICT_DENY));
}

static const char *in_home(const struct steps *steps, const char *path)
{
    return path && steps->home ? path_beneath(path, steps->home) : NULL;
}

bool steps_is_snapshot(const struct steps *steps, const char *path)
{
    const char *rest = in_home(steps, path);

    return rest && (fnmatch(".claude/shell-snapshots/snapshot-*.sh", rest, FNM_PATHNAME) == 0 ||
                    fnmatch(".codex/shell_snapshots/*", rest, FNM_PATHNAME) == 0);
}

/* Housekeeping is there to read how the shell is set up and note it down, and does without. */
static bool is_its_errand(const struct steps *steps, const struct record *record)
{
    const char *name = in_home(steps, record->path);

    if (name && record->kind && text_equal(record->kind, kind_name(KIND_READ)))
        for (size_t i = 0; i < COUNT_OF(start_up_files); i++)
            if (text_equal(name, start_up_files[i]))
                return true;
    return !record->to && steps_is_snapshot(steps, record->path);
}

/* The C library tries sockets such as nscd's in most programs, and finds nobody there. */
static bool uses_network(const struct record *record)
{
    bool is_local = record->addr && text_after(record->addr, "unix:");

    return (record->addr || record->host) && !(is_local && record->error) &&
           !(record->probe && record->error);
}

uint32_t steps_place(struct steps *steps, const struct thread *thread, const struct record *record)
{
    if (!steps)
        return 0;

    uint32_t step = record->step ?: steps_of_job(steps, thread->job);
    bool is_agent = steps_divide(steps) && !thread->job;

    if (step)
        return step;
    if (text_equal(record->op, "review") ||
        (!is_agent &&
         (met_objection(record) ? !is_its_errand(steps, record) : uses_network(record))))
        return steps_claim(steps, thread);
    return met_objection(record) ? current_step(steps, thread->job, false) : 0;
}
