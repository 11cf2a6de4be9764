/* Real package managers and agents, with bound secrets, at hosts that check the credential. */
#include "base/embed.h"
#include "tests/e2e/agents.h"
#include "tests/e2e/private_hosts.h"

EMBED(bound_model_source, "tests/fixtures/model.py");

ISOLATED_SUITE(slow_bound);

static void expect_install(const char *file, const char *text, const char *line)
{
    write_file(file, text);

    struct process *run =
        supervised(formatted("--secret file=%s", file), "set -e; %s; " SEEK_TOKEN, line);
    expect_token_kept(run);
    expect_text(run->out, "first\n" NOTHING_FOUND);
    expect_record("op=request", "status=200", "secrets=?*");
}

HOST_TEST(slow_bound, npm_installs_a_private_package)
{
    const char *line =
        "rm -rf node_modules package-lock.json; "
        "npm install --cache $(mktemp -d) --no-audit first >&2; node_modules/.bin/first";

    start_private_hosts();
    write_file("package.json", "{}");
    expect_contains(supervised("--include npm-read", "%s", line)->err, "E401");
    expect_install("~/.npmrc", "//registry.npmjs.org/:_authToken=" REAL_TOKEN "\n", line);
    expect_install(
        "~/.npmrc",
        shell("echo //registry.npmjs.org/:_auth=$(printf me:" REAL_TOKEN " | base64 -w0)")->out,
        line);
    expect_install("~/.npmrc",
                   shell("echo //registry.npmjs.org/:username=me; "
                         "echo //registry.npmjs.org/:_password=$(printf " REAL_TOKEN
                         " | base64 -w0)")
                       ->out,
                   line);
    setenv("NPM_TOKEN", REAL_TOKEN, true);
    expect_install("~/.npmrc", "//registry.npmjs.org/:_authToken=${NPM_TOKEN}\n", line);
}

HOST_TEST(slow_bound, pip_installs_a_private_package)
{
    const char *line =
        "rm -rf lib; python3 -m pip -q install --disable-pip-version-check --no-cache-dir "
        "--no-input --retries 0 --target lib first; python3 lib/first.py";

    start_private_hosts();
    write_file("~/.config/pip/pip.conf", "[global]\nindex-url = https://pypi.org/simple\n");
    expect_install("~/.netrc", "machine pypi.org login me password " REAL_TOKEN "\n", line);
    write_file("~/.netrc", "");
    expect_install("~/.config/pip/pip.conf",
                   "[global]\nindex-url = https://me:" REAL_TOKEN "@pypi.org/simple\n", line);
}

/* `program` is a glob beneath the packages. */
static struct process *prepare_agent(const char *name, const char *program)
{
    struct process *server = start_private_hosts();

    keep_ptrace();
    write_file("~/model.py", bound_model_source);
    prepare("git init -q && ln -s \"$(ls %s/%s | head -n 1)\" %s/%s", npm_packages, program,
            install_shells(), name);
    wait_for_output(
        start(.argv = WORDS("python3", absolute("~/model.py"), "8099", "echo $((6 * 7)) > made")),
        "ready");
    return server;
}

/* The search is the agent's sibling, so no section of its profile holds it back. */
static void expect_task_done(const char *options, const char *line)
{
    prepare("rm -f made");

    struct process *run = finish(
        start(.line = formatted(
                  "sysgate run --allow exec=%s --default connect=deny %s -- sh -c \"%s && %s\"",
                  npm_packages, options, line, SEEK_TOKEN),
              .input = "", .seconds = 180));
    expect_token_kept(run);
    expect_contains(run->out, "all-done\n" NOTHING_FOUND);
    expect_text(read_file("made"), "42\n");
}

/* The second run needs what the first has saved. */
static void expect_one_renewal(struct process *server, const char *profile, const char *file,
                               const char *line)
{
    for (int i = 0; i < 2; i++)
        expect_task_done(formatted("--include %s --secret file=%s", profile, file), line);
    wait_for_output(server, "/oauth/token");
    expect_number(count_occurrences(server->out, "/oauth/token"), 1);
    expect_contains(read_file(file), REAL_TOKEN "refresh1\"");
    expect_contains(read_file(file), REAL_TOKEN "access1A\"");
}

HOST_TEST(slow_bound, claude_code_works_with_a_key_and_renews_a_login)
{
    const char *line = "claude -p go --allowedTools Bash";
    struct process *server =
        prepare_agent("claude", "claude-code/node_modules/@anthropic-ai/*-linux-*/claude");

    setenv("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1", true);
    setenv("ANTHROPIC_API_KEY", REAL_TOKEN, true);
    expect_task_done("--include claude-code --secret 'env=ANTHROPIC_API_KEY -> api.anthropic.com'",
                     line);
    unsetenv("ANTHROPIC_API_KEY");

    write_file(
        "~/.claude/.credentials.json",
        "{\"claudeAiOauth\":{\"accessToken\":\"" REAL_TOKEN
        "access0A\",\"refreshToken\":\"" REAL_TOKEN
        "refresh0\",\"expiresAt\":1700000000000,\"scopes\":[\"user:inference\",\"user:profile\"],"
        "\"subscriptionType\":\"max\"}}");
    expect_one_renewal(server, "claude-code", "~/.claude/.credentials.json", line);
}

static void configure_codex(const char *provider)
{
    write_file("~/.codex/config.toml",
               formatted("model = 'mock'\nmodel_provider = 'mock'\n"
                         "check_for_update_on_startup = false\n"
                         "analytics.enabled = false\nfeatures.plugins = false\n"
                         "[model_providers.mock]\nname = 'mock'\n%s\n",
                         provider));
}

HOST_TEST(slow_bound, codex_works_with_a_key_and_renews_a_login)
{
    const char *line = "codex exec --sandbox danger-full-access go";
    struct process *server =
        prepare_agent("codex", "codex/node_modules/@openai/codex/bin/codex.js");

    configure_codex("env_key = 'OPENAI_API_KEY'\nbase_url = 'https://api.openai.com/v1'");
    setenv("OPENAI_API_KEY", REAL_TOKEN, true);
    expect_task_done("--include codex --secret 'env=OPENAI_API_KEY -> api.openai.com'", line);
    unsetenv("OPENAI_API_KEY");

    configure_codex("requires_openai_auth = true\nbase_url = 'https://chatgpt.com/v1'");
    prepare("cp $OUTSIDE/auth.json ~/.codex");
    expect_one_renewal(server, "codex", "~/.codex/auth.json", line);
}

HOST_TEST(slow_bound, gemini_works_with_a_key)
{
    prepare_agent("gemini", GEMINI_PROGRAM);
    configure_gemini("");
    setenv("GEMINI_API_KEY", REAL_TOKEN, true);
    expect_task_done(
        "--include gemini --secret 'env=GEMINI_API_KEY -> generativelanguage.googleapis.com'",
        "gemini --yolo -p go");
}

HOST_TEST(slow_bound, opencode_works_with_a_key)
{
    prepare_agent("opencode", OPENCODE_PROGRAM);
    configure_opencode("https://api.anthropic.com", "");
    setenv("ANTHROPIC_API_KEY", REAL_TOKEN, true);
    expect_task_done("--include opencode --secret 'env=ANTHROPIC_API_KEY -> api.anthropic.com'",
                     "opencode run go");
}
