/* The decider as an answerer of the prompt queue. */
#include "supervisor/prompt/decider.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/subprocess.h"
#include "supervisor/prompt/decider_dialogue.h"
#include "supervisor/prompt/decider_protocol.h"
#include "supervisor/prompt/decider_reaper.h"
#include "supervisor/workers/task.h"

enum {
    MOST_QUOTED = 60 /* bytes of a malformed reply */
};

static struct {
    pid_t reaper;
    int questions;
    int replies;
    int diagnostics; /* its standard error, if that is relayed; else -1 */
    int bell;
    atomic_bool stopping;
} decider;

static void put(struct buffer *out, const struct question *question)
{
    decider_add_question(out, NULL, question);
    buffer_add_byte(out, '\n');
}

static void complain(struct buffer *out, const char *problem, struct span reply)
{
    (void)out;
    if (!decider.stopping)
        say("a reply from the decider is malformed, which means deny: %s: %.*s%s", problem,
            (int)MIN(reply.length, MOST_QUOTED), reply.start,
            reply.length > MOST_QUOTED ? "..." : "");
}

static const struct answering_process other = {ANSWERER_DECIDER, "decider", put, NULL, complain};

/* It keeps its seat: whoever set a decider did not mean its questions for the terminal. */
static _Noreturn void deny_from_now_on(void)
{
    for (bool said = false;;) {
        eventfd_read(decider.bell, &(eventfd_t){0});

        AUTO_QUESTION struct question *question = prompt_queue_next(ANSWERER_DECIDER, 0);
        if (!question) {
            poll(&(struct pollfd){decider.bell, POLLIN, 0}, 1, -1);
            continue;
        }
        if (!said && !decider.stopping)
            say("the decider has ended or closed its input or output, so questions are denied");
        said = true;
        prompt_queue_answer(ANSWERER_DECIDER, question->id,
                            &(struct answer){CHOICE_DENY, .by = other.name});
    }
}

static void attend(void *context)
{
    (void)context;
    dialogue_hold(&other, decider.bell, decider.questions, decider.replies);
    deny_from_now_on();
}

static void relay_diagnostics(void *context)
{
    char bytes[PIPE_BUF];

    (void)context;
    for (ssize_t length;
         (length = TEMP_FAILURE_RETRY(read(decider.diagnostics, bytes, sizeof bytes))) > 0;)
        file_write_all(STDERR_FILENO, bytes, (size_t)length);
}

int decider_start(const char *command, bool may_outlast_caller, struct error *error)
{
    AUTO_CLOSE int input = -1, questions = -1, replies = -1, output = -1;
    int ends[2] = {-1, -1};

    if (!command[strspn(command, " \t\n")])
        return error_set(error, EINVAL, "--decider takes a command, and this one is empty");
    if (subprocess_pipe(&questions, &input, true) < 0 ||
        subprocess_pipe(&replies, &output, false) < 0 ||
        (may_outlast_caller && pipe2(ends, O_CLOEXEC) < 0))
        return error_system(error, negative_errno(), "cannot make pipes for the decider");

    AUTO_CLOSE int diagnostics = ends[0], errors = ends[1];
    pid_t reaper = reaper_start(command, input, output, errors < 0 ? STDERR_FILENO : errors);
    if (reaper < 0)
        return error_system(error, reaper, "cannot start the decider");
    decider.reaper = reaper;
    decider.diagnostics = take_descriptor(&diagnostics);
    decider.questions = take_descriptor(&questions);
    decider.replies = take_descriptor(&replies);
    return 0;
}

int decider_attend(void)
{
    if (!decider.reaper)
        return 0;
    decider.bell = prompt_queue_attend(ANSWERER_DECIDER);
    if (decider.bell < 0)
        return decider.bell;
    return (decider.diagnostics < 0 ? 0 : task_start(relay_diagnostics, NULL))
               ?: task_start(attend, NULL);
}

void decider_stop(void)
{
    if (!decider.reaper)
        return;
    decider.stopping = true;
    /* Closes the pipe but keeps its number taken, since the thread may yet try to write to it. */
    dup3(decider.replies, decider.questions, O_CLOEXEC);
    reaper_stop(decider.reaper);
    decider.reaper = 0;
}
