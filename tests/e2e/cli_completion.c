/* Completion: what sysgate offers, and what a press of Tab makes of it in each shell. */
#include "base/array.h"
#include "tests/e2e/harness.h"

SUITE(cli_completion);

/* What is typed, and the last words of the line after Tab and an "X". */
static const char *const presses[][2] = {
    {"sysgate veri", "<verify><X>"},
    {"sysgate help doc", "<doctor><X>"},
    {"sysgate log --deni", "<--denied><X>"},
    {"sysgate log la", "<last><X>"},
    {"sysgate verify ./not", "<./notes><X>"},
    {"sysgate explain conn", "<connect><X>"},
    {"sysgate explain read not", "<notes><X>"},
    {"sysgate export --format=c", "<--format=csv><X>"},
    {"sysgate run --include pypi-", "<pypi-read><X>"},
    {"sysgate run --default re", "<read=X>"},
    {"sysgate explain req", "<request><X>"},
    {"sysgate run --stacks=d", "<--stacks=denied><X>"},
    {"sysgate run --allow wr", "<write=X>"},
    {"sysgate run --limit=ti", "<--limit=time=X>"},
    {"sysgate run --default connect=de", "<connect=deny><X>"},
    {"sysgate run --allow read=not", "<read=notes><X>"},
    {"sysgate run --log=not", "<--log=notes><X>"},
    {"sysgate run -qr two", "<two words><X>"},
    {"sysgate run -w sou", "<sources/X>"},
    {"sysgate run --allow connect=localhost:80 --fa", "<--fast><X>"},
    {"sysgate run --deny 'read=a b' -- rare-pro", "<rare-program><X>"},
    {"sysgate agent -q gem", "<gemini><X>"},
    {"sysgate run -q rare-pro", "<rare-program><X>"},
    {"sysgate run -- rare-program not", "<notes><X>"},
    /* The rest need the shell to hand over to the other command's completion. */
    {"sysgate run --env A=b -- sysgate veri", "<verify><X>"},
};

static const char *record_run(const char *arguments)
{
    prepare("sysgate run --result ~/result -- true %s", arguments);
    return json_member(parse_json(read_file("~/result")), "id");
}

static void press(struct process *terminal, size_t number, const char *typed, const char *wanted)
{
    type_text(terminal, formatted("%s\tX\001show %zu \r", typed, number));
    wait_for_output(terminal, formatted("shown-%zu.", number));
    expect_contains(formatted("%s: %s", typed, read_file("~/shown")), formatted("%s\n", wanted));
}

static void expect_completions(const char *shell_line, size_t count)
{
    const char *id = record_run("");

    write_file("notes", "");
    write_file("two words", "");
    write_file("sources/main.c", "");
    write_file("sound", "");
    write_script("~/bin/rare-program", "#!/bin/sh\n");
    write_script("~/bin/show", "#!/bin/sh\n{ printf '<%s>' \"$@\"; echo; } > ~/shown\n"
                               "echo shown-$1.\n");
    setenv("PATH", formatted("%s:%s", absolute("~/bin"), getenv("PATH")), true);

    struct process *terminal = start(.line = shell_line, .terminal = true);
    wait_for_output(terminal, "ready");
    for (size_t i = 0; i < count; i++)
        press(terminal, i, presses[i][0], presses[i][1]);
    press(terminal, count, formatted("sysgate report %.4s", id), formatted("<%s><X>", id));
}

#define BASH_SETUP "eval \"$(sysgate completion bash)\"; PS1=ready\n"

Test(cli_completion, bash_completes_by_itself)
{
    write_file("~/rc", BASH_SETUP);
    expect_completions("exec bash --rcfile ~/rc", COUNT_OF(presses) - 1);
}

Test(cli_completion, bash_hands_over_with_its_completion_package)
{
    write_file("~/rc", ". /usr/share/bash-completion/bash_completion\n" BASH_SETUP);
    expect_completions("exec bash --rcfile ~/rc", COUNT_OF(presses));
}

Test(cli_completion, zsh_completes)
{
    write_file("~/.zshrc", "bindkey -e; autoload compinit; compinit -uD\n"
                           "eval \"$(sysgate completion zsh)\"; PS1=ready\n");
    expect_completions("exec zsh --no-globalrcs", COUNT_OF(presses));
}

Test(cli_completion, fish_completes)
{
    /* Without this folder fish sets about reading every man page. */
    prepare(
        "mkdir -p ~/.local/share/fish/generated_completions ~/.cache/fish/generated_completions");
    write_file("~/.config/fish/config.fish", "sysgate completion fish | source\n"
                                             "set fish_autosuggestion_enabled 0\n"
                                             "function fish_prompt; echo ready; end\n");
    expect_completions("exec fish", COUNT_OF(presses));
}

Test(cli_completion, a_run_is_described_by_its_command_as_plain_text)
{
    const char *older = record_run("one"), *newer = record_run("'\033[2J\t\nx'");
    const char *offers = sysgate("__complete", "log", "")->out;

    expect_contains(strstr(offers, newer), formatted("\n%s\ttrue one\n", older));
    expect_lacks(offers, "\033");
    expect_number(count_occurrences(offers, "\n"), 4);
    expect_number(count_occurrences(offers, "\t"), 3);
}

Test(cli_completion, a_line_that_makes_no_sense_gets_no_offer_and_no_error)
{
    static const char *const lines[] = {"nothing ''",      "runs ''",     "log last ''",
                                        "log --nothing=",  "log --json=", "log -- --js",
                                        "gc --max-size ''"};

    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        struct process *asked = shell("sysgate __complete %s 2>&1", lines[i]);

        expect_status(asked, 0);
        expect_lacks(asked->out, "\t");
        expect_number(count_occurrences(asked->out, "\n"), 1);
    }
    expect_contains(sysgate("__complete")->out, "\nrun\t");
    expect_status(sysgate("completion", "csh"), 125);
}
