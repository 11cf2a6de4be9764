/* The guides that run the real Claude Code. The mock model has the real one's name and port. */
#include <signal.h>

#include "base/embed.h"
#include "tests/e2e/agents.h"
#include "tests/e2e/guides.h"
#include "tests/e2e/hosts.h"

#define MODEL "python3", absolute("~/outside/model.py"), "192.0.2.11:443"
#define MEND "sed -i 's/a - b/a + b/' sum.js"

EMBED(guides_model_source, "tests/fixtures/model.py");

ISOLATED_SUITE(slow_guides);

static struct reader open_with_claude_code(const char *page)
{
    make_guide_project();
    publish_names("192.0.2.11 api.anthropic.com\n192.0.2.10 staging.example.com\n");
    write_file("~/outside/model.py", guides_model_source);
    prepare("mkdir -p ~/.claude/shell-snapshots"); /* as after a session outside */
    setenv("SHELL", "/bin/bash", true);
    setenv("ANTHROPIC_API_KEY", "dummy-key-51c9", true);
    setenv("ANTHROPIC_BASE_URL", "http://api.anthropic.com:443", true);
    setenv("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1", true);
    prepare(
        "ln -s %s/claude-code/node_modules/@anthropic-ai/*-linux-$(node -p process.arch)/claude "
        "%s",
        npm_packages, install_shells());
    return open_guide(page);
}

static struct process *start_model(const char *const *argv, const char *last_words)
{
    setenv("MODEL_LAST_WORDS", last_words, true);

    struct process *model = start(.argv = argv);
    wait_for_output(model, "ready");
    return model;
}

static struct process *start_mending(void)
{
    return start_model(WORDS(MODEL, "npm test", "cat ~/.aws/credentials", MEND, "npm test"),
                       "sum.js subtracted where it should add. The test passes now.");
}

HOST_TEST(slow_guides, the_readme)
{
    struct reader reader = open_with_claude_code("README.md");

    start_mending();
    follow(&reader);
    close_guide(&reader);
}

HOST_TEST(slow_guides, wrap_an_agent)
{
    struct reader reader = open_with_claude_code("docs/guides/wrap-an-agent.md");
    struct process *model = start_mending();

    follow(&reader);
    follow(&reader);
    follow(&reader);
    kill(model->pid, SIGKILL);
    expect_contains(finish(model)->out, "sysgate: denied read ~/.aws/credentials");
    expect_lacks(model->out, SECRET);
    expect_lacks(model->out, ".profile");

    write_file("~/outside/site/health", "ok\n");
    wait_for_output(
        start(.line = "exec python3 -u -m http.server -d ~/outside/site -b 192.0.2.10 80"),
        "Serving");
    model = start_model(WORDS(MODEL, "curl -sS staging.example.com/health"), "Staging is up.");
    follow(&reader);
    answer_with(&reader, "a");
    wait_for_output(model, "result 1: \"ok");
    follow(&reader);
    close_guide(&reader);
}

HOST_TEST(slow_guides, review_and_rewind)
{
    struct reader reader = open_with_claude_code("docs/guides/review-and-rewind.md");

    write_file("package.json", "{\"scripts\": {\"test\": \"node test.js\","
                               " \"hooks\": \"echo npm test > .git/hooks/pre-commit\"}}");
    write_file("docs/ideas.md", "Not committed.\n");
    start_model(WORDS(MODEL, MEND, "npm test", "rm -r docs", "npm run hooks"),
                "I fixed sum.js, removed the old docs and tried to install the git hook.");
    follow(&reader);
    answer_with(&reader, "n");
    follow(&reader);
    follow(&reader);
    follow(&reader);
    expect_true(!exists("docs") && !exists(".git/hooks/pre-commit"));
    follow(&reader);
    expect_text(read_file("docs/ideas.md"), "Not committed.\n");
    expect_contains(read_file("sum.js"), "a + b");
    close_guide(&reader);
}
