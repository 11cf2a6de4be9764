/* Following a session, and answering for all of its runs. */
#include <stdlib.h>

#include "tests/e2e/sessions.h"

SUITE(sessions_attach);

static struct process *start_reading(const char *name)
{
    write_file(formatted("asked/%s", name), name);
    return start(.line = formatted("exec sysgate run --session s --ask read=asked -- cat asked/%s",
                                   name));
}

static struct process *attach_program(void)
{
    struct process *attach = start(.argv = WORDS("sysgate", "attach", "session:s"));

    wait_for_output(attach, "attached to session s");
    return attach;
}

Test(sessions_attach, it_waits_for_runs_and_keeps_their_questions_apart)
{
    struct process *attach = attach_program();
    struct process *one = start_reading("one");
    wait_for_output(attach, "asked/one");
    struct process *two = start_reading("two");
    wait_for_output(attach, "asked/two");

    type_text(attach, "{\"id\":2,\"answer\":\"allow\"}\n");
    expect_text(finish(two)->out, "two");
    expect_record("path=./asked/two", "asked=attach");
    type_text(attach, "{\"id\":1,\"answer\":\"deny\"}\n");
    expect_status(finish(one), 1);
    expect_contains(attach->out,
                    formatted("{\"id\":2,\"run\":\"%s\"",
                              json_member(json_array_get(find_records("op=start"), 0), "id")));

    expect_contains(sysgate("attach", "session:s")->err, "already has someone attached");
    expect_status(sysgate("sessions", "--end=s"), 0);
    expect_status(finish(attach), 0);
}

Test(sessions_attach, a_malformed_reply_or_a_detach_denies)
{
    struct process *attach = attach_program();
    struct process *run = start_reading("one");

    wait_for_output(attach, "asked/one");
    type_text(attach, "yes\n");
    expect_status(finish(run), 1);

    run = start_reading("two");
    wait_for_output(attach, "asked/two");
    expect_status(finish(attach), 0);
    expect_status(finish(run), 1);
    expect_status(finish(start_reading("three")), 1);
}

Test(sessions_attach, a_session_that_never_ran_leaves_no_trace)
{
    finish(attach_program());
    expect_true(!exists("~/.local/state/sysgate/sessions/s"));
}

Test(sessions_attach, a_person_finds_the_agent_between_commands_and_leaves_with_it)
{
    setenv("SYSGATE_OPTIONS", "--ask read=~/outside", true);

    struct process *agent = start_agent((struct launch){0});
    agent_runs(agent, "true");
    struct process *attach = start(.argv = WORDS("sysgate", "attach"), .terminal = true);
    wait_for_output(attach, "1 step so far");

    write_file("~/command", "cat ~/outside/file");
    type_text(agent, "0\n");
    wait_for_output(attach, "step 2: cat ~/outside/file");
    wait_for_output(attach, "[r] and [n] hold for the later commands of this session");
    wait_for_output(attach, "[r] this run");
    type_text(attach, "r");
    wait_for_output(agent, "done 0.");
    expect_contains(read_file("~/outcome"), SECRET);
    expect_contains(agent_runs(agent, "cat ~/outside/file"), SECRET);

    finish(agent);
    wait_for_output(attach, "has ended");
    expect_status(finish(attach), 0);
    expect_contains(sysgate("attach", formatted("session:%s", latest_session()))->err,
                    "ended with its agent");
}
