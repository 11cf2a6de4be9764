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
    pid_t pid;
    size_t count;
    enum told outcome; /* of the latest */
    struct buffer heard;
} told_processes[MOST_PROCESSES];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static bool is_news(struct told_process *process, pid_t pid, const char *notice, enum told *before)
{
    HOLD(&lock);

    if (process->pid != pid) {
        buffer_free(&process->heard);
        *process = (struct told_process){pid, .outcome = TOLD};
    }
    *before = process->outcome;
    if (process->count == MOST_NOTICES || string_list_has(&process->heard, notice))
        return false;
    process->count++;
    string_list_add(&process->heard, notice);
    return true;
}

enum told tell_process(pid_t pid, const struct label *label, const char *notice)
{
    struct told_process *process = &told_processes[(size_t)pid % MOST_PROCESSES];
    AUTO_BUFFER struct buffer line = {0};
    enum told outcome;

    if (!label_under(label))
        return TOLD_NOT_APART;
    if (!is_news(process, pid, notice, &outcome))
        return outcome;
    say_into(&line, notice);
    buffer_add_byte(&line, '\n');

    int result = standard_error_write(pid, label, &line);
    outcome = result == 0 ? TOLD : result == -EEXIST ? TOLD_NOT_APART : TOLD_IN_VAIN;

    HOLD(&lock);
    if (process->pid == pid)
        process->outcome = outcome;
    return outcome;
}
