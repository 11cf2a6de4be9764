/*
 * `sysgate agent` on a terminal, with each real agent in its default settings and installed as
 * people install it. They are only ever started in the small internet.
 */
#include "base/embed.h"
#include "tests/e2e/agents.h"
#include "tests/e2e/asking.h"
#include "tests/e2e/hosts.h"
#include "tests/e2e/steps.h"

#define KEY "dummy-key-51c9"
#define MODEL "http://127.0.0.1:8099"
#define COMMAND "echo made-$((6 * 7)) > made"
#define NVM ".nvm/versions/node/v22.0.0"

EMBED(command_model_source, "tests/fixtures/model.py");

ISOLATED_SUITE(slow_agent_command);

/* As "npm install -g" with that prefix in HOME. `program` is a glob beneath the packages. */
static void install(const char *prefix, const char *name, const char *program)
{
    const char *top = absolute(formatted("~/%s", prefix));

    prepare("from=%1$s/%2$s; mkdir -p %3$s/bin %3$s/lib && cd %3$s && "
            "cp -r ${from%%%%/node_modules/*}/node_modules lib && "
            "ln -s ../$(ls lib/node_modules/${from##*/node_modules/} | head -n 1) bin/%4$s",
            npm_packages, program, top, name);
    setenv("PATH", formatted("%s/bin:%s", top, getenv("PATH")), true);
}

static void expect_quiet_session(const char *arguments)
{
    keep_ptrace();
    setenv("SHELL", "/bin/bash", true);
    write_file("~/.bashrc", "alias l=ls\n");
    write_file("~/model.py", command_model_source);
    write_file("notes", "text\n");
    prepare("git init -q && git add notes && "
            "git -c user.name=a -c user.email=a@example.test commit -qm first");
    wait_for_output(start(.argv = WORDS("python3", absolute("~/model.py"), "8099", COMMAND)),
                    "ready");

    struct process *run = start(.line = formatted("stty rows 40 cols 120; exec sysgate agent %s "
                                                  "--allow connect=127.0.0.1:8099 %s",
                                                  answering("deny", "once"), arguments),
                                .terminal = true, .seconds = 300);
    wait_for_output(run, "all-done");
    expect_text(read_file("made"), "made-42\n");
    expect_text(questions(), "");
    expect_no_record("verdict=deny", "!probe=true");
    expect_number(count_occurrences(run->out, "sysgate: "), 1);
    expect_text(steps_commands(""), COMMAND "\n");
}

HOST_TEST(slow_agent_command, claude_code_from_its_own_installer)
{
    prepare("mkdir -p ~/.local/bin ~/.local/share/claude/versions && cd ~/.local && "
            "cp %s/claude-code/node_modules/@anthropic-ai/*-linux-*64/claude "
            "share/claude/versions/2.1 && ln -s $PWD/share/claude/versions/2.1 bin/claude",
            npm_packages);
    setenv("PATH", formatted("%s:%s", absolute("~/.local/bin"), getenv("PATH")), true);
    setenv("ANTHROPIC_API_KEY", KEY, true);
    setenv("ANTHROPIC_BASE_URL", MODEL, true);
    write_file("~/.claude.json",
               formatted("{\"hasCompletedOnboarding\": true, \"fullscreenUpsellSeenCount\": 9, "
                         "\"customApiKeyResponses\": {\"approved\": [\"" KEY "\"]}, "
                         "\"projects\": {\"%s\": {\"hasTrustDialogAccepted\": true}}}",
                         folders.workspace));
    expect_quiet_session("claude go --allowedTools Bash --permission-mode default");
}

HOST_TEST(slow_agent_command, codex_in_a_prefix_that_no_profile_names)
{
    install("tools", "codex", "codex/node_modules/@openai/codex/bin/codex.js");
    setenv("OPENAI_API_KEY", KEY, true);
    write_file("~/.codex/config.toml",
               formatted("model = 'mock'\nmodel_provider = 'mock'\n"
                         "projects.'%s'.trust_level = 'trusted'\n"
                         "[model_providers.mock]\nname = 'mock'\nenv_key = 'OPENAI_API_KEY'\n"
                         "base_url = '" MODEL "/v1'\n",
                         folders.workspace));
    expect_quiet_session("codex go");
}

HOST_TEST(slow_agent_command, gemini_under_nvm)
{
    install(NVM, "gemini", GEMINI_PROGRAM);
    prepare("cp $(command -v node) ~/" NVM "/bin");
    setenv("GEMINI_API_KEY", KEY, true);
    setenv("GOOGLE_GEMINI_BASE_URL", MODEL, true);
    configure_gemini("");
    expect_quiet_session("gemini --yolo -i go");
    expect_no_record("op=exec", "argv=xdpyinfo");
}

HOST_TEST(slow_agent_command, opencode_in_the_local_prefix)
{
    install(".local", "opencode", OPENCODE_PROGRAM);
    setenv("ANTHROPIC_API_KEY", KEY, true);
    configure_opencode(MODEL, "");
    expect_quiet_session("opencode --prompt go");
}
