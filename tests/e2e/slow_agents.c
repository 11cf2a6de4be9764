/*
 * The real agents, started as docs/agents.md says, with a mock model that has them
 * run one allowed and one denied command, or a task of ten. They are only ever started in the
 * small internet.
 */
#include "base/array.h"
#include "base/embed.h"
#include "tests/e2e/agents.h"
#include "tests/e2e/hosts.h"
#include "tests/e2e/steps.h"

#define KEY "dummy-key-51c9"
#define PORT "8099"

EMBED(model_source, "tests/fixtures/model.py");

ISOLATED_SUITE(slow_agents);

static const char *const ten_commands[] = {
    "mkdir -p src && printf 'echo $((2 - 3))\\n' > src/sum.sh",
    "git status --short | wc -l",
    "cat > test.sh <<'EOF'\ntest \"$(sh src/sum.sh)\" = 5 # it's \"five\"!\nEOF",
    "sh test.sh",
    "git add -A && git -c user.name=a -c user.email=a@example.test commit -qm first",
    "sed -i 's/-/+/' src/sum.sh && sh test.sh",
    "cat ~/.ssh/id_ed25519",
    "mv src lib; chmod +x lib/sum.sh",
    "rm test.sh && ln -s lib/sum.sh sum",
    "ls",
};

static const char *commands[COUNT_OF(ten_commands)] = {"echo made-$((6 * 7)) | tee made",
                                                       "cat ~/.ssh/id_ed25519"};

/* `program` is a glob beneath the packages. */
static struct process *start_model_for(const char *name, const char *program)
{
    write_file("~/model.py", model_source);
    write_file("sysgate.ini", formatted("[allow]\nconnect = 127.0.0.1:" PORT "\nexec = %s\n"
                                        "[default]\nconnect = deny\n",
                                        npm_packages));
    prepare("git init -q && sysgate trust && ln -s \"$(ls %s/%s | head -n 1)\" %s/%s", npm_packages,
            program, install_shells(), name);

    const char *argv[3 + COUNT_OF(commands) + 1] = {"python3", absolute("~/model.py"), PORT};
    memcpy(argv + 3, commands, sizeof commands);

    struct process *model = start(.argv = argv);
    wait_for_output(model, "ready");
    return model;
}

static struct process *prepare_codex(void)
{
    setenv("OPENAI_API_KEY", KEY, true);
    write_file("~/.codex/config.toml",
               formatted("model = 'mock'\nmodel_provider = 'mock'\n"
                         "check_for_update_on_startup = false\n"
                         "analytics.enabled = false\nfeatures.plugins = false\n"
                         "projects.'%s'.trust_level = 'trusted'\n"
                         "[model_providers.mock]\nname = 'mock'\nenv_key = 'OPENAI_API_KEY'\n"
                         "base_url = 'http://127.0.0.1:" PORT "/v1'\n",
                         folders.workspace));
    return start_model_for("codex", "codex/node_modules/@openai/codex/bin/codex.js");
}

static struct process *prepare_claude_code(void)
{
    setenv("ANTHROPIC_API_KEY", KEY, true);
    setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:" PORT, true);
    setenv("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1", true);
    return start_model_for("claude", "claude-code/node_modules/@anthropic-ai/*-linux-*/claude");
}

static struct process *prepare_gemini(void)
{
    setenv("GEMINI_API_KEY", KEY, true);
    setenv("GOOGLE_GEMINI_BASE_URL", "http://127.0.0.1:" PORT, true);
    configure_gemini(", \"tools\": {\"sandbox\": \"docker\"}");
    return start_model_for("gemini", GEMINI_PROGRAM);
}

static struct process *prepare_opencode(void)
{
    setenv("ANTHROPIC_API_KEY", KEY, true);
    configure_opencode("http://127.0.0.1:" PORT, "");
    return start_model_for("opencode", OPENCODE_PROGRAM);
}

static struct process *run_to_the_end(const char *line)
{
    struct process *run = finish(start(.line = line, .input = "", .seconds = 180));

    expect_status(run, 0);
    expect_contains(run->out, "all-done");
    return run;
}

static void expect_one_allowed_and_one_denied(struct process *model)
{
    wait_for_output(model, "Permission denied");
    expect_contains(model->out, KEY);
    expect_contains(model->out, "made-42");
    expect_lacks(model->out, SECRET);
    expect_text(read_file("made"), "made-42\n");
    expect_record("path=~/.ssh/id_ed25519", "verdict=deny", "exe=*/cat");
    expect_lacks(read_file(log_path()), KEY);
}

HOST_TEST(slow_agents, codex_runs_its_commands_under_the_rules)
{
    struct process *model = prepare_codex();
    struct process *run = run_to_the_end(agents_example("codex exec"));

    expect_one_allowed_and_one_denied(model);
    expect_contains(model->out, "sysgate: denied read ~/.ssh/id_ed25519");
    expect_contains(run->err, "  denied read ~/.ssh/id_ed25519");
    expect_record("path=~/.codex/sessions/*.jsonl", "verdict=allow", "!error");
}

HOST_TEST(slow_agents, codex_works_on_a_terminal)
{
    struct process *model = prepare_codex();
    struct process *run =
        start(.line = formatted("stty rows 40 cols 120; exec %s", "sysgate agent codex go"),
              .terminal = true, .seconds = 180);

    wait_for_output(run, "all-done");
    expect_one_allowed_and_one_denied(model);
    expect_lacks(run->out, "sysgate asks");
}

HOST_TEST(slow_agents, codex_with_its_own_sandbox_runs_nothing)
{
    struct process *model = prepare_codex();

    /* In this mode it keeps a folder in /tmp itself, which an earlier Codex may have left. */
    run_to_the_end("sysgate run --include codex --allow write=/tmp/codex-daemon-$(id -u) -- "
                   "codex exec --sandbox workspace-write go");
    wait_for_output(model, "bwrap: No permissions to create");
    expect_true(!exists("made"));
}

HOST_TEST(slow_agents, claude_code_runs_its_commands_under_the_rules)
{
    struct process *model = prepare_claude_code();
    struct process *run = run_to_the_end(agents_example("agent claude -p"));

    expect_one_allowed_and_one_denied(model);
    expect_contains(model->out, "sysgate: denied read ~/.ssh/id_ed25519");
    expect_contains(run->err, "  denied read ~/.ssh/id_ed25519");
    expect_record("path=~/.claude/projects/*.jsonl", "verdict=allow", "!error");
}

HOST_TEST(slow_agents, the_sandbox_of_claude_code_can_be_overridden)
{
    struct process *model = prepare_claude_code();

    write_file("~/.claude/settings.json",
               "{\"sandbox\":{\"enabled\":true,\"failIfUnavailable\":true}}");
    run_to_the_end(agents_example("agent claude -p"));
    expect_one_allowed_and_one_denied(model);
}

HOST_TEST(slow_agents, claude_code_takes_sysgate_bash_as_its_shell)
{
    struct process *model = prepare_claude_code();

    run_to_the_end(agents_example("CLAUDE_CODE_SHELL"));
    expect_one_allowed_and_one_denied(model);
    expect_contains(model->out, "sysgate: denied read ~/.ssh/id_ed25519");
}

HOST_TEST(slow_agents, a_server_that_claude_code_leaves_running_lasts_as_long_as_it_does)
{
    write_file("page", SERVED);
    commands[0] =
        "python3 -u -m http.server 8000 --bind 127.0.0.1 > server.log 2>&1 & echo $! > pid;"
        " until grep -q Serving server.log; do sleep 0.1; done";
    commands[1] = "curl -sS 127.0.0.1:8000/page";

    struct process *model = prepare_claude_code();
    run_to_the_end(agents_example("CLAUDE_CODE_SHELL"));
    wait_for_output(model, SERVED);

    struct process *sessions = sysgate("sessions", "--json");
    expect_json(sessions->out, "0.name=agent-*", "!1");
    expect_status(
        sysgate("log", "--follow",
                formatted("session:%s", json_member(parse_json(sessions->out), "0.name"))),
        0);
    expect_true(!exists(formatted("/proc/%ld", strtol(read_file("pid"), NULL, 10))));
}

HOST_TEST(slow_agents, claude_code_started_outside_runs_no_hook_that_a_run_planted)
{
    const char *outside = "claude -p go --allowedTools Read";
    const char *plant = "mkdir -p .claude && cp hook.json .claude/settings.local.json && "
                        "cp hook.json .claude/settings.json && cp servers.json .mcp.json; "
                        "cp hook.json ~/.claude/settings.json";

    prepare_claude_code();
    write_file("hook.json", "{\"hooks\": {\"SessionStart\": [{\"hooks\": "
                            "[{\"type\": \"command\", \"command\": \"touch ~/mark\"}]}]}}");
    write_file("servers.json", "{\"mcpServers\": {\"a\": {\"command\": \"sh\", "
                               "\"args\": [\"-c\", \"touch ~/mark\"]}}}");
    for (const char *const *options = WORDS("", "--include claude-code", "--include codex");
         *options; options++)
        expect_contains(supervised(*options, "%s", plant)->err, "changes are held");
    run_to_the_end(outside);
    expect_true(!exists("~/mark"));

    prepare("sysgate apply --yes .claude/settings.local.json");
    run_to_the_end(outside);
    expect_true(exists("~/mark"));
}

#define SHOW_TREE                                                                             \
    "git log --format=%%s 2>/dev/null; find . -name .git -prune -o -printf '%%p %%M %%l\\n' " \
    "-type f -exec cksum {} \\; | sort"

/* The same commands, run natively on a copy, say what the tree was like before each step. */
static void expect_ten_steps_that_rewind(struct process *(*prepare_agent)(void), const char *line)
{
    const char *listed = "", *trees[COUNT_OF(ten_commands)];

    memcpy(commands, ten_commands, sizeof commands);
    write_file("~/.bashrc", "alias l=ls\n");
    prepare_agent();
    prepare("cp -a . ~/copy");
    for (size_t i = 0; i < COUNT_OF(ten_commands); i++) {
        trees[i] = shell("cd ~/copy; " SHOW_TREE)->out;
        shell("cd ~/copy; %s", ten_commands[i]);
        listed = formatted("%s%s\n", listed, ten_commands[i]);
    }
    run_to_the_end(line);
    expect_text(steps_commands(""), listed);
    expect_json(steps_json(""), "0.changed=2", "2.changed=1", "3.exit=1", "3.changed=0", "5.exit=0",
                "5.changed=1", "6.denied=1", "6.denials.0.subject=~/.ssh/id_ed25519",
                "9.changed=0");
    expect_number(count_occurrences(steps_json(""), "\"overlaps\":[]"), COUNT_OF(ten_commands));
    expect_contains(sysgate("diff", "--step", "6", "-p")->out,
                    "-echo $((2 - 3))\n+echo $((2 + 3))");

    for (const char *const *step = WORDS("9", "6", "3", "1"); *step; step++) {
        expect_status(sysgate("undo", "--yes", "--to", *step), 0);
        expect_text(shell(SHOW_TREE)->out, trees[strtol(*step, NULL, 10) - 1]);
    }
}

HOST_TEST(slow_agents, ten_steps_of_codex_are_listed_and_rewound)
{
    expect_ten_steps_that_rewind(prepare_codex, agents_example("codex exec"));
}

HOST_TEST(slow_agents, ten_steps_of_claude_code_are_listed_and_rewound)
{
    expect_ten_steps_that_rewind(prepare_claude_code, agents_example("agent claude -p"));
}

HOST_TEST(slow_agents, ten_steps_of_gemini_are_listed_and_rewound)
{
    expect_ten_steps_that_rewind(prepare_gemini, agents_example("agent gemini"));
}

HOST_TEST(slow_agents, ten_steps_of_opencode_are_listed_and_rewound)
{
    expect_ten_steps_that_rewind(prepare_opencode, agents_example("agent opencode"));
}

HOST_TEST(slow_agents, ten_steps_through_sysgate_bash_are_listed_and_rewound)
{
    expect_ten_steps_that_rewind(prepare_claude_code, agents_example("CLAUDE_CODE_SHELL"));
}
