/* Follows a guide as its reader would. tmux keeps the screen, so an erased question is gone. */
#include "tests/e2e/guides.h"

#include "base/text.h"
#include "tests/e2e/manual.h"

#define TMUX "tmux -S ~/../tmux"
#define QUESTION_START "\n-- sysgate asks"
#define QUESTION_END "[k] kill"
#define CONFIRMATION "[y/N]"

/* What differs from one run, machine or release to the next. */
static const char variable_parts[] = "s/\\b[0-9][0-9a-z]{9}\\b/ID/g\n"
                                     "s/\\b[0-9a-f]{64}\\b/DIGEST/\n"
                                     "s/ghp_[0-9A-Za-z]{36}/TOKEN/\n"
                                     "s/\\[[0-9]+\\]/[PID]/g\n"
                                     "s/[0-9]+ (calls|records|processes|rules)\\b/N \\1/g\n"
                                     "s/\\b(records?) [0-9, ]+/\\1 N/\n"
                                     "s/(after|in) [0-9.]+ m?s/\\1 TIME/\n"
                                     "s/\\([0-9]+ (system|failed|temp)[^)]*\\)/(COUNTS)/\n"
                                     "s/([( ][a-z-]+):[0-9]+([ ,)])/\\1:LINE\\2/g\n";

static const char *normalised(const char *text)
{
    const char *script = formatted("s|%s|/home/me|g\n%s", folders.home, variable_parts);

    return finish(start(.argv = WORDS("sed", "-E", script), .input = text))->out;
}

void make_guide_project(void)
{
    keep_ptrace();
    write_file("~/.gitconfig", "[user]\nname = Me\nemail = me@example.test\n"
                               "[init]\ndefaultBranch = main\n[alias]\nst = status\n");
    write_file("~/.npmrc", "audit=false\nfund=false\nupdate-notifier=false\n");
    write_file("~/.bashrc", "alias l=ls\n");
    write_file("~/.profile", ". ~/.bashrc\n");
    write_file(".gitignore", ".env\nnode_modules\n");
    write_file(".env", "API_KEY=" SECRET "\n");
    write_file("package.json", "{\"name\": \"app\", \"scripts\": {\"test\": \"node test.js\"}}\n");
    write_file("sum.js", "module.exports = (a, b) => a - b;\n");
    write_file("test.js", "require('assert').equal(require('./sum')(2, 3), 5);\n");
    write_file("docs/design.md", "# Design\n");
    write_file("~/.netrc", "machine ftp.example.test login me password " SECRET "\n");
    prepare("git init -q && git add -A && git commit -qm 'Add sum'");
}

static const char *without_trailing_blanks(const char *text)
{
    const char *lines = "", *blank = "";

    for (const char *line; (line = next_line(&text));) {
        int length = (int)strlen(line);

        while (length && line[length - 1] == ' ')
            length--;
        if (length)
            lines = formatted("%s%s%.*s\n", lines, blank, length, line);
        blank = length ? "" : formatted("%s\n", blank);
    }
    return lines;
}

static const char *screen(void)
{
    return without_trailing_blanks(shell(TMUX " capture-pane -p -J -S -")->out);
}

static bool ends_with_line(const char *text, const char *end)
{
    const char *tail = formatted("%s\n", end);

    return strlen(text) >= strlen(tail) && text_equal(text + strlen(text) - strlen(tail), tail);
}

/* Types the keys, and waits until the screen has changed and it is the reader's turn again. */
static const char *press(const struct reader *reader, const char *keys)
{
    const char *before = screen(), *now;

    type_text(reader->terminal, keys);
    do {
        wait_for_more(reader->terminal);
        now = screen();
    } while (text_equal(now, before) ||
             !(ends_with_line(now, "\n$") || ends_with_line(now, CONFIRMATION) ||
               (ends_with_line(now, QUESTION_END) && !ends_with_line(before, QUESTION_END))));
    return now;
}

struct reader open_guide(const char *page)
{
    write_file("~/.tmux.conf", "set -g status off\nset -g assume-paste-time 0\n");

    struct process *terminal =
        start(.line = "stty rows 200 cols 100; TERM=xterm exec " TMUX " -f ~/.tmux.conf "
                      "new-session env -u TMUX PS1='$ ' bash --norc",
              .terminal = true, .seconds = 180);

    wait_for_output(terminal, "$ ");
    return (struct reader){.rest = manual_page(page), .terminal = terminal};
}

/* Writes the files that stand before it. */
static const char *next_transcript(struct reader *reader)
{
    for (struct block block; next_block(&reader->rest, &block);) {
        const char *name = text_after(block.text, "; ");

        if (text_equal(block.language, "console"))
            return block.text;
        if (text_equal(block.language, "ini") && name)
            write_file(next_line(&name), block.text);
    }
    return NULL;
}

static void expect_same(const char *printed, const char *shown)
{
    expect_text(normalised(printed), normalised(shown));
}

static void expect_on_screen(const struct reader *reader)
{
    const char *text = screen() + reader->start;
    int length = (int)(strlen(text) - (ends_with_line(text, "\n$") ? strlen("$\n") : 0));

    expect_same(formatted("%.*s", length, text), reader->shown);
}

void follow(struct reader *reader)
{
    const char *rest = reader->shown = next_transcript(reader);

    expect_true(rest);
    reader->start = strlen(screen()) - strlen("$\n");
    for (const char *line; (line = next_line(&rest));) {
        const char *reply = strstr(line, CONFIRMATION " ");

        if (text_after(line, "$ "))
            press(reader, formatted("%s\r", text_after(line, "$ ")));
        else if (reply)
            press(reader, formatted("%s\r", text_after(reply, CONFIRMATION " ")));
    }
    expect_on_screen(reader);
}

void answer_with(struct reader *reader, const char *key)
{
    const char *question = strstr(reader->shown, QUESTION_START), *after = next_transcript(reader);

    expect_true(question && after && ends_with_line(screen(), QUESTION_END));
    reader->shown = formatted("%.*s%s", (int)(question - reader->shown), reader->shown, after);
    press(reader, key);
    expect_on_screen(reader);
}

void follow_unattended(struct reader *reader)
{
    const char *shown = next_transcript(reader), *printed = "";

    expect_true(shown);
    for (const char *rest = shown, *line; (line = next_line(&rest));) {
        if (!text_after(line, "$ "))
            continue;

        struct process *job = shell("{ %s; } 2>&1", text_after(line, "$ "));
        printed = formatted("%s%s\n%s", printed, line, job->out);
    }
    expect_same(printed, shown);
}

void close_guide(struct reader *reader)
{
    expect_true(!next_transcript(reader));
    type_text(reader->terminal, "exit\r");
    finish(reader->terminal);
}
