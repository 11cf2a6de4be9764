/* The examples and links of every page. A page's own suite may check its examples more closely. */
#include <ctype.h>

#include "base/text.h"
#include "tests/e2e/agents.h"
#include "tests/e2e/manual.h"

ISOLATED_SUITE(manual);

/* The examples name programs and files of a project. These stand for them. */
static void make_project(void)
{
    wrap_sysgate(""); /* some examples need ptrace or a capability */
    for (const char *const *name =
             WORDS("bin/npm", "bin/make", "bin/curl", "bin/codex", "bin/claude", "bin/gemini",
                   "bin/opencode", "bin/my-agent", "job", "sync", "work.sh");
         *name; name++)
        write_script(*name, "#!/bin/sh\n");
    for (const char *const *name = WORDS("notes", "old", "src/main.c", "team.ini"); *name; name++)
        write_file(*name, "");
    write_file("~/.npmrc", "//registry.test/:_authToken=" SECRET "\n");
    setenv("GITHUB_TOKEN", SECRET, true);
    setenv("PATH", formatted("%s:%s", absolute("bin"), getenv("PATH")), true);
}

Test(manual, every_rules_file_passes_check)
{
    size_t count = 0;

    make_project();
    for (const char *const *page = manual_pages(); *page; page++) {
        const char *rest = manual_page(*page);

        for (struct block block; next_block(&rest, &block);) {
            if (!text_equal(block.language, "ini"))
                continue;
            const char *name = formatted("%zu-%s.ini", ++count, basename(*page));

            write_file(name, block.text);
            expect_status(sysgate("check", "-r", name), 0);
        }
    }
    expect_true(count > 0);
}

/* The line as it would be typed, if it is a use of sysgate and not a synopsis or output. */
static const char *command_in(const struct block *block, const char *line)
{
    const char *typed = text_equal(block->language, "console") ? text_after(line, "$ ") : line;

    if (!typed || !text_after(typed, "sysgate ") || strstr(typed, " ["))
        return NULL;
    return typed;
}

static void expect_to_run(const char *command)
{
    struct process *live = NULL;

    if (text_after(command, "sysgate attach")) {
        live = start(.line = "exec sysgate run -- sh -c 'echo started; cat'");
        wait_for_output(live, "started");
    }
    struct process *run =
        finish(start(.argv = WORDS("bash", "-o", "pipefail", "-c", with_a_possible_user(command))));

    /* Verdicts and findings have statuses of their own; from 124 on, the run did not take place. */
    if (run->status >= 124 && run->status <= 127)
        expect_status(run, 0);
    if (live)
        finish(live);
}

/* The suites "guides" and "slow_guides" type these, each in the setting that it needs. */
static bool is_followed(const char *page, const struct block *block)
{
    return text_equal(block->language, "console") &&
           (text_equal(page, "README.md") || text_after(page, "docs/guides/"));
}

Test(manual, every_command_line_runs)
{
    size_t count = 0;

    make_project();
    setenv("SSH_AUTH_SOCK", absolute("~/outside/agent"), true);
    start(.line = "exec ssh-agent -D -a $SSH_AUTH_SOCK");
    wait_for_file("~/outside/agent");
    for (const char *const *page = manual_pages(); *page; page++) {
        const char *rest = manual_page(*page);

        /* Its examples are those of --help, which the suite cli_help runs. */
        if (text_equal(*page, "docs/commands.md"))
            continue;
        prepare("sysgate run -- true");
        for (struct block block; next_block(&rest, &block);) {
            if (is_followed(*page, &block))
                continue;
            for (const char *lines = block.text, *line; (line = next_line(&lines));) {
                if (command_in(&block, line)) {
                    expect_to_run(command_in(&block, line));
                    count++;
                }
            }
        }
    }
    expect_true(count > 0);
}

/* Ids, pids, counts and line numbers vary, so each word with a digit in it becomes "#". */
static const char *without_figures(const char *text)
{
    AUTO_BUFFER struct buffer out = {0};

    while (*text) {
        size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789") ?: 1;

        if (strcspn(text, "0123456789") < length)
            buffer_add_byte(&out, '#');
        else
            buffer_add(&out, text, length);
        text += length;
    }
    return formatted("%s", buffer_text(&out));
}

static void expect_transcript(const char *page, const char *text)
{
    const char *shown = block_with(page, text), *printed = "";

    for (const char *rest = shown, *line; (line = next_line(&rest));)
        if (text_after(line, "$ "))
            printed = formatted(
                "%s%s\n%s", printed, line,
                shell("{ %s; } 2>&1 | sed \"s|$WORKSPACE|/home/me/app|g; s|$HOME|/home/me|g\"",
                      text_after(line, "$ "))
                    ->out);
    expect_text(without_figures(printed), without_figures(shown));
}

Test(manual, the_page_on_guarded_files_shows_what_is_printed)
{
    prepare("git init -q");
    expect_transcript("docs/guarded.md", "core.pager");
    expect_transcript("docs/guarded.md", "make deploy");
}

Test(manual, the_readmes_first_command_is_denied_its_file)
{
    write_file("LICENSE", SECRET);
    prepare("mkdir build && ln -s $(command -v sysgate) build");
    struct process *run = shell("%s", strstr(block_with("README.md", "build/"), "build/sysgate"));

    expect_status(run, 0);
    expect_contains(run->out, "stopped\nSTEP");
    expect_contains(run->out, "changed  +./build/hello\n");
    expect_contains(run->out, "denied   read ./LICENSE\n");
    expect_contains(run->err, "2 steps; to review them: sysgate steps ");
    expect_contains(run->err, "denied read ./LICENSE");
}

Test(manual, the_short_transcripts_are_what_is_printed)
{
    write_file(".env", "PORT=3000\nAPI_KEY=\"k-7f3a9c0d1e\"\n");
    expect_transcript("docs/masking.md", "cat .env");
    write_file("notes", "the token is " SECRET "\n");
    prepare("sysgate observe -- cat notes notes ~/outside/file");
    expect_transcript("docs/learn.md", "--replay");
    expect_transcript("docs/rules.md", "sysgate explain");

    setenv("NPM_TOKEN", SECRET, true);
    expect_transcript("docs/redaction.md", "--redact");
}

Test(manual, the_transcripts_on_files_are_what_is_printed)
{
    write_file("~/.aws/credentials", SECRET);
    expect_transcript("docs/notices.md", "credentials");
    expect_transcript("docs/caches.md", "planted");
    expect_transcript("docs/temp-folders.md", "mktemp");
    write_script("~/.githooks/pre-commit", "#!/bin/sh\n");
    expect_transcript("docs/your-tools.md", "hooksPath");
    write_file("src/schema.sql", "");
    expect_transcript("docs/projects.md", "schema.sql");
}

Test(manual, the_transcripts_on_calls_are_what_is_printed)
{
    wrap_sysgate(""); /* a rewritten command needs ptrace */
    expect_transcript("docs/network.md", "create_server");
    expect_transcript("docs/rewrite.md", "$ sysgate");
    expect_transcript("docs/system-calls.md", "uname");
    expect_transcript("docs/compatibility.md", "unshare");
}

Test(manual, the_log_masks_what_the_page_says)
{
    const char *page = "docs/redaction.md";

    make_project();
    write_script("bin/docker", "#!/bin/sh\n");
    write_script("bin/psql", "#!/bin/sh\n");
    prepare("sysgate run -- %s", block_with(page, "hunter2"));
    expect_contains(sysgate("log", "--op", "exec")->out, block_with(page, "echo [masked]"));

    write_file("seen-once", block_with(page, "export API_TOKEN"));
    prepare("sysgate run -- sh seen-once");
    expect_contains(sysgate("log", "--op", "exec")->out, "/bin/echo '[masked]'");
}

Test(manual, a_later_call_of_the_shell_reaches_the_pages_server)
{
    write_file("notes", "served\n");
    write_file("calls", block_with("docs/sessions.md", "http.server"));
    install_shells();
    expect_text(
        shell("sed -e 's/^[$] //' -e '1a until grep -qs Serving server.log; do sleep 0.01; done' "
              "calls > agent && sh agent")
            ->out,
        "served\n");
}

/* As GitHub makes it. */
static const char *anchor_of(const char *heading)
{
    AUTO_BUFFER struct buffer anchor = {0};

    for (const char *at = heading + strspn(heading, "# "); *at; at++)
        if (isalnum((unsigned char)*at) || strchr(" -_", *at))
            buffer_add_byte(&anchor, (char)(*at == ' ' ? '-' : tolower(*at)));
    return formatted("%s", buffer_text(&anchor));
}

static bool has_anchor(const char *text, const char *anchor)
{
    for (const char *line; (line = next_line(&text));)
        if (*line == '#' && text_equal(anchor_of(line), anchor))
            return true;
    return false;
}

static bool resolves(const char *page, const char *link)
{
    int folder = (int)(basename(page) - page), file = (int)strcspn(link, "#");
    const char *target = file ? formatted("%.*s%.*s", folder, page, file, link) : page;

    return exists(manual_path(target)) &&
           (!link[file] || has_anchor(manual_page(target), link + file + 1));
}

Test(manual, every_link_resolves_and_the_index_lists_every_page)
{
    const char *index = manual_page("docs/README.md"), *broken = "";

    for (const char *const *page = manual_pages(); *page; page++) {
        for (const char *at = manual_page(*page); (at = strstr(at, "]("));) {
            at += strlen("](");
            const char *link = formatted("%.*s", (int)strcspn(at, ")"), at);

            if (!strstr(link, "://") && !resolves(*page, link))
                broken = formatted("%s%s: %s\n", broken, *page, link);
        }
        if (!text_equal(basename(*page), "README.md"))
            expect_contains(
                index, formatted("(%s)", text_after(*page, "docs/") ?: formatted("../%s", *page)));
    }
    expect_text(broken, "");
}
