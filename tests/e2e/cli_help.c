/* What is said about the commands: the examples in their help, and their reference. */
#include "base/embed.h"
#include "base/text.h"
#include "tests/e2e/harness.h"

EMBED(commands_page, "docs/commands.md");

SUITE(cli_help);

static const char *command_names(void)
{
    return shell("sysgate __complete '' | sed 1d | cut -f1")->out;
}

Test(cli_help, the_reference_is_up_to_date)
{
    const char *reference = sysgate("__reference")->out;

    expect_contains(reference, "| `--stacks[=denied\\|all]` |");
    EXPECT(strstr(commands_page, formatted("-->\n\n%s\n<!--", reference))
               ? NULL
               : "docs/commands.md is stale; run \"make reference\"");
}

/* The examples name programs and files of a project. These stand for them. */
static void make_project(void)
{
    write_script("bin/npm", "#!/bin/sh\n");
    write_script("bin/claude", "#!/bin/sh\n");
    wrap_sysgate(""); /* an agent's profile needs ptrace */
    setenv("PATH", formatted("%s:%s", absolute("bin"), getenv("PATH")), true);
    write_file("Makefile", "test:\n\techo tested >> src/result\n");
    write_file("src/result", "");
    write_file("team.ini", "[deny]\nread = notes\n");
    prepare("sysgate run --log audit.jsonl --result result.json -- make test");
}

Test(cli_help, every_example_runs)
{
    char *names = strdupa(command_names());

    make_project();
    for (const char *name; *(name = strsep(&names, "\n"));) {
        const char *example = strstr(sysgate(name, "--help")->out, "\nExample:\n");
        expect_true(example);

        example = formatted("set -o pipefail\n%s", example + strlen("\nExample:\n"));
        struct process *run = finish(start(.argv = WORDS("bash", "-ec", example)));
        if (text_equal(name, "attach"))
            expect_contains(run->err, "no run");
        else
            expect_status(run, text_equal(name, "explain") ? 1 : 0);
        if (text_equal(name, "observe"))
            prepare("sysgate run -- make test");
    }
}

Test(cli_help, help_fits_the_screen)
{
    struct process *wide = shell("sysgate --help; for name in $(echo '%s'); do "
                                 "sysgate help $name; done | awk 'length > 80'",
                                 command_names());

    expect_text(wide->out, sysgate("help", "--help")->out);
}

Test(cli_help, a_slip_in_any_command_gets_a_suggestion)
{
    char *names = strdupa(command_names());

    for (const char *name; *(name = strsep(&names, "\n"));) {
        const char *doubled = formatted("%c%s", name[0], name);

        expect_contains(sysgate(doubled)->err, formatted("did you mean \"%s\"?", name));
        expect_contains(sysgate(name, "--hlep")->err, "did you mean --help?");
    }
    expect_contains(sysgate("hlep")->err, "did you mean \"help\"?");
}
