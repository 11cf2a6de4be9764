/* Notices for a process that is under a section. */
#include "supervisor/gate/tell.h"

#include "base/mutex.h"
#include "base/string_list.h"
#include "supervisor/tracee/standard_error.h"

enum {
    MOST_NOTICES = 10, /* for one process, as a model pays for each line */
    MOST_PROCESSES = 64,
};

/* One that loses its place to another process may merely be told again. */
static struct told_process {
    _Atomic pid_t pid;
    size_t count;
    enum told outcome; /* of the latest */
    struct buffer heard;
    struct buffer due;                   /* lines that await a loan */
    const struct label *_Atomic due_for; /* NULL if none do */
} told_processes[MOST_PROCESSES];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct told_process *place_of(pid_t pid)
{
    return &told_processes[(size_t)pid % MOST_PROCESSES];
}

static bool is_news(struct told_process *process, pid_t pid, const char *notice, enum told *before)
{
    HOLD(&lock);

    if (process->pid != pid) {
        buffer_free(&process->heard);
        buffer_free(&process->due);
        process->due_for = NULL;
        process->pid = pid;
        process->count = 0;
        process->outcome = TOLD;
    }
    *before = process->outcome;
    if (process->count == MOST_NOTICES || string_list_has(&process->heard, notice))
        return false;
    process->count++;
    string_list_add(&process->heard, notice);
    return true;
}

/* What was meant for it before an exec may name what its new program is not to know of. */
static void keep_due(struct told_process *process, const struct label *label,
                     const struct buffer *line)
{
    if (process->due_for != label)
        buffer_free(&process->due);
    buffer_add_text(&process->due, buffer_text(line));
    process->due_for = label;
}

enum told tell_process(pid_t pid, const struct label *label, const char *notice)
{
    struct told_process *process = place_of(pid);
    AUTO_BUFFER struct buffer line = {0};
    enum told outcome;

    if (!label_under(label))
        return TOLD_NOT_APART;
    if (!is_news(process, pid, notice, &outcome))
        return outcome;
    say_into(&line, notice);
    buffer_add_byte(&line, '\n');

    int result = standard_error_write(pid, label, &line);
    outcome = result == 0 || result == -EREMOTE ? TOLD
              : result == -EEXIST               ? TOLD_NOT_APART
                                                : TOLD_IN_VAIN;

    HOLD(&lock);
    if (process->pid != pid)
        return result == -EREMOTE ? TOLD_IN_VAIN : outcome;
    if (result == -EREMOTE)
        keep_due(process, label, &line);
    process->outcome = outcome;
    return outcome;
}

bool tell_is_due(const struct thread *thread)
{
    const struct told_process *process = place_of(thread->pid);

    return thread->label && process->due_for == thread->label && process->pid == thread->pid;
}

static struct buffer take_due(const struct thread *thread)
{
    HOLD(&lock);
    struct told_process *process = place_of(thread->pid);
    struct buffer lines = {0};

    if (tell_is_due(thread)) {
        lines = process->due;
        process->due = (struct buffer){0};
        process->due_for = NULL;
    }
    return lines;
}

void tell_stopped_caller(struct trace *trace)
{
    AUTO_BUFFER struct buffer lines = take_due(trace->thread);

    if (lines.length)
        standard_error_write_lent(trace, &lines);
}
