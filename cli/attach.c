/* sysgate attach: follows a live run or a session, and takes over its questions. */
#include "tools/attach/attach.h"

#include "audit/session_life.h"
#include "cli/command.h"
#include "tools/attach/switchboard.h"

static void run_close(struct attached_run *run)
{
    reader_close(&run->log);
    reader_close(&run->control);
    buffer_free(&run->first_line);
    free(run->session);
}

/* A session that the user names need not exist yet, and begins again if it has ended. */
static int follow_session(struct attached_run *run, bool for_person, struct error *error)
{
    if (session_has_lost_agent(run->session))
        return error_set(
            error, ESRCH,
            "session %s has ended with its agent; \"sysgate steps session:%s\" shows what it did",
            run->session, run->session);
    session_renew(run->session);

    int control = run->control.fd = switchboard_start(run->session, error);
    if (control == -EBUSY) {
        run->why_not = "already has someone attached, who answers its questions";
        error_format(error, "session %s %s", run->session, run->why_not);
    }
    if (control < 0 && !(run->why_not && for_person))
        return control;

    int result = for_person ? attach_terminal(run, error) : attach_relay(run, error);
    reader_close(&run->control);
    if (control >= 0)
        switchboard_stop();
    return result;
}

static int attach(const struct invocation *invocation)
{
    CLEANUP(run_close) struct attached_run run = {.log = READER_CLOSED, .control = READER_CLOSED};
    bool for_person =
        isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && !option_given(invocation, "json");
    struct error error;

    if (attach_find(invocation->operands[0], &run, &error) < 0)
        return error_report(&error);
    if (run.session)
        return follow_session(&run, for_person, &error) < 0 ? error_report(&error) : 0;
    run.why_not = attach_take_seat(&run);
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
    .summary = "follow a live run or a session, and answer its questions",
    .example = "sysgate attach",
    .options = options,
    .most_operands = 1,
    .run = attach,
};
