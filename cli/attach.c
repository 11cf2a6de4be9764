/* sysgate attach: follows a live run and takes over its questions. */
#include "tools/attach/attach.h"

#include <fcntl.h>
#include <poll.h>

#include "base/array.h"
#include "cli/command.h"
#include "supervisor/prompt/control.h"
#include "supervisor/prompt/control_protocol.h"

enum {
    CONNECT_PAUSE_MS = 10,
    CONNECT_ATTEMPTS = 100,
    FIRST_MESSAGE_MS = 5000,
};

static const struct {
    const char *seat;
    const char *why_not;
} seats[] = {
    {SEAT_YOURS, NULL},
    {SEAT_TAKEN, "already has someone attached, who answers its questions"},
    {SEAT_DECIDER, "has a decider, which answers its questions"},
    {SEAT_REFUSED, "takes answers only from its own user, outside any run"},
};

static void run_close(struct attached_run *run)
{
    reader_close(&run->log);
    reader_close(&run->control);
    buffer_free(&run->first_line);
}

/* A run that has only just started has yet to open its socket. */
static int connect_to(const struct attached_run *run)
{
    AUTO_FREE char *folder = store_folder(&run->id);

    for (int attempt = 1;; attempt++) {
        int fd = control_connect(folder);

        if ((fd != -ENOENT && fd != -ECONNREFUSED) || attempt == CONNECT_ATTEMPTS ||
            !reader_is_live(&run->log))
            return fd;
        poll(NULL, 0, CONNECT_PAUSE_MS);
    }
}

/* Returns NULL if the questions are ours now, or else why not. */
static const char *take_seat(struct attached_run *run)
{
    struct span line;

    run->control.fd = connect_to(run);
    if (run->control.fd < 0 || fcntl(run->control.fd, F_SETFL, O_NONBLOCK) < 0)
        return "has no control socket here; was it started with another XDG_STATE_HOME?";
    if (poll(&(struct pollfd){run->control.fd, POLLIN, 0}, 1, FIRST_MESSAGE_MS) <= 0 ||
        reader_next(&run->control, &line) <= 0)
        return "does not respond; is it stopped?";
    for (size_t i = 0; i < COUNT_OF(seats); i++)
        if (scan_is_text(scan_find(line, "seat"), seats[i].seat))
            return seats[i].why_not;
    return "was started by another version of sysgate";
}

static int attach(const struct invocation *invocation)
{
    CLEANUP(run_close) struct attached_run run = {.log = READER_CLOSED, .control = READER_CLOSED};
    bool for_person =
        isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && !option_given(invocation, "json");
    struct error error;

    if (attach_find(invocation->operands[0], &run, &error) < 0)
        return error_report(&error);
    run.why_not = take_seat(&run);
    if (run.why_not && !reader_is_live(&run.log)) {
        say("run %s has finished; \"sysgate log %s\" shows what it did", run.id.text, run.id.text);
        return EXIT_OWN_FAILURE;
    }
    if (run.why_not && !for_person) {
        say("run %s %s", run.id.text, run.why_not);
        return EXIT_OWN_FAILURE;
    }
    if (run.why_not)
        reader_close(&run.control);

    int result = for_person ? attach_terminal(&run, &error) : attach_relay(&run, &error);
    return result < 0 ? error_report(&error) : 0;
}

static const struct option_row options[] = {
    {"json", 0, NULL, "print questions and read replies as a decider does"},
    {0},
};

const struct command command_attach = {
    .name = "attach",
    .operands = "[RUN]",
    .summary = "follow a live run and answer its questions",
    .example = "sysgate attach",
    .options = options,
    .most_operands = 1,
    .run = attach,
};
