/* sysgate agent, with scripts in the agents' places. */
#include "tests/e2e/asking.h"
#include "tests/e2e/hosts.h"

static void set_up(void)
{
    harness_set_up();
    keep_ptrace();
    /* No profile lets anything run from this folder. */
    for (const char *const *name = WORDS("claude", "codex", "gemini", "opencode"); *name; name++)
        write_script(formatted("~/my [tools]/%s", *name),
                     "#!/bin/sh\nprintf '<%s>' \"$@\" $GEMINI_SANDBOX; exit 7\n");
    setenv("PATH", formatted("%s:%s", absolute("~/my [tools]"), getenv("PATH")), true);
}

TestSuite(agent_command, .init = set_up, .fini = harness_tear_down);

static const char *given(const char *arguments)
{
    struct process *run = shell("sysgate agent %s", arguments);

    expect_status(run, 7);
    return run->out;
}

Test(agent_command, each_has_its_sandbox_turned_off_and_gets_its_arguments)
{
    expect_text(given("claude -p 'a b' '' --help"),
                "<--settings><{\"sandbox\":{\"enabled\":false}}><-p><a b><><--help>");
    expect_text(given("codex exec -q -- -s read-only"),
                "<--no-daemon><--sandbox=danger-full-access><exec><-q><--><-s><read-only>");
    expect_contains(given("codex app-server"), "<--config=sandbox_mode=danger-full-access><app-");
    setenv("GEMINI_SANDBOX", "docker", true);
    expect_text(given("gemini mcp add -s user"), "<mcp><add><-s><user><false>");
    unsetenv("GEMINI_SANDBOX");
    expect_text(given("opencode run -s a"), "<run><-s><a>");
}

Test(agent_command, what_the_user_has_given_is_not_given_twice)
{
    expect_text(given("codex --no-daemon -s danger-full-access"),
                "<--no-daemon><-s><danger-full-access>");
    expect_text(given("claude --settings={}"), "<--settings={}>");
}

Test(agent_command, it_says_once_what_it_does_and_takes_the_options_of_run)
{
    struct process *run = sysgate("agent", "codex");

    expect_contains(run->err, "sysgate: running Codex under @codex, with its own sandbox off\n");
    expect_number(count_occurrences(run->err, "sandbox"), 1);
    expect_lacks(sysgate("agent", "opencode")->err, "sandbox");

    write_script("~/my [tools]/gemini",
                 "#!/bin/sh\necho $A $GEMINI_API_KEY; printenv GEMINI_API_KEY\n");
    setenv("GEMINI_API_KEY", "key", true);
    run = sysgate("agent", "-q", "--env", "A=b", "gemini");
    expect_text(run->out, "b key\n");
    expect_text(run->err, "");
}

Test(agent_command, a_sandbox_that_it_cannot_turn_off_is_named)
{
    expect_contains(sysgate("agent", "claude", "--settings", "{}")->err, "to your --settings");
    write_file("~/.gemini/settings.json", "// mine\r\n{\"security\": {\"toolSandboxing\" : true}}");
    expect_contains(sysgate("agent", "gemini")->err, "security.toolSandboxing");
}

Test(agent_command, arguments_that_turn_a_sandbox_on_start_nothing)
{
    write_file("mine.json", "\xef\xbb\xbf{\r\n  \"sandbox\": {\"enabled\": true}\r\n}\r\n");
    for (const char *const *line = WORDS(
             "codex -s read-only", "codex exec --sandbox=workspace-write", "codex -sread-only",
             "codex --approve-for-me", "codex -c 'sandbox_mode = \"read-only\"'",
             "codex sandbox ls", "gemini -s", "gemini -ys", "gemini --sandbox=true",
             "claude --settings mine.json", "claude --settings=\"$(cat mine.json)\"");
         *line; line++) {
        struct process *run = shell("sysgate agent %s", *line);

        expect_status(run, 125);
        expect_contains(run->err, "turns on its own sandbox");
        expect_text(run->out, "");
    }
    expect_text(given("gemini --sandbox false"), "<--sandbox><false><false>");
}

Test(agent_command, an_unknown_or_missing_agent_is_explained)
{
    expect_contains(sysgate("agent", "claude-code")->err, "did you mean \"claude\"?");
    expect_contains(sysgate("agent", "aider")->err, "sysgate run --steps -- aider");
    expect_contains(sysgate("agent")->err, "claude|codex|gemini|opencode");

    struct process *run = shell("program=$(command -v sysgate); PATH=$PWD $program agent gemini");
    expect_status(run, 127);
    expect_contains(run->err, "npm install -g @google/gemini-cli");
}

/* Codex sends such a copy each command's variables, so the copy must not be what loses them. */
Test(agent_command, a_copy_that_the_agent_starts_of_its_own_image_is_still_the_agent)
{
    prepare("cp /bin/bash codex");
    setenv("OPENAI_API_KEY", "key", true);
    write_file("inner", "echo copy=$OPENAI_API_KEY; OPENAI_API_KEY=key printenv OPENAI_API_KEY; :");

    struct process *run = shell("sysgate run --include codex -- ./codex -c "
                                "'/bin/true; /proc/self/exe < inner; :'");
    expect_text(run->out, "copy=key\n");
}

ISOLATED_SUITE(agent_errands);

static struct process *look_up(const char *options, const char *launcher)
{
    return shell("sysgate run %s --ask connect.errand=news.test -r under.ini %s -- %s "
                 "python3 -c 'import socket; socket.gethostbyname(\"news.test\")'",
                 answering("deny", "once"), options, launcher);
}

HOST_TEST(agent_errands, only_the_agent_itself_goes_unasked_and_any_allow_holds)
{
    keep_ptrace();
    publish_names("192.0.2.10 news.test\n");
    write_file("under.ini", "[deny under env]\nenv = KEY\n");

    expect_status(look_up("", ""), 1);
    expect_text(questions(), "");
    expect_record("op=dns", "verdict=deny", "probe=true");
    expect_status(look_up("--allow 'connect=*.test'", ""), 0);

    look_up("", "env");
    expect_contains(questions(), "news.test");
    for (const char *const *flag = WORDS("--deny connect.errand=a.test", "--ask read.errand=a",
                                         "--ask connect.errand=192.0.2.1");
         *flag; flag++)
        expect_contains(shell("sysgate check %s", *flag)->err, "the mark 'errand'");
}
