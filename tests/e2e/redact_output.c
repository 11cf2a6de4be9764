/* --redact keeps secrets out of what the command prints, and holds nothing else back. */
#include "tests/e2e/harness.h"

SUITE(redact);

#define VALUE "dummy-value-91c2e7"

static void set_secret(const char *value)
{
    setenv("DEPLOY_TOKEN", value, true);
    write_file("copy", value);
}

Test(redact, a_withheld_value_is_masked_on_both_streams)
{
    set_secret(VALUE);
    const char *line = "cat copy; echo; cat copy > /dev/stderr; exit 3";
    struct process *run = supervised("-q --redact", "%s", line);

    expect_status(run, 3);
    expect_text(run->out, "[masked]\n");
    expect_text(run->err, "[masked]");
    expect_text(supervised("-q", "%s", line)->out, VALUE "\n");
}

Test(redact, a_token_is_masked_by_its_shape)
{
    expect_text(supervised("--redact", "printf 'key AKIA%%s.' IOSFODNN7EXAMPLE")->out,
                "key [masked].");
}

Test(redact, a_credential_that_the_rules_set_is_masked)
{
    expect_text(supervised("--redact --env MY_TOKEN=" VALUE " --env MODE=production",
                           "echo $MY_TOKEN $MODE")
                    ->out,
                "[masked] production\n");
}

Test(redact, notices_and_the_result_are_masked_too)
{
    const char *line = "for i in $(seq 12); do touch ~/$i.AKIA$(echo IOSFODNN7EXAMPLE); done";
    struct process *run = supervised("--redact --result ~/result", "%s", line);

    expect_contains(run->err, "denied write ~/1.[masked]");
    expect_contains(run->err, "  denied write ~/12.[masked]");
    expect_lacks(run->err, "AKIA");
    expect_lacks(read_file("~/result"), "AKIA");
}

Test(redact, a_value_is_masked_across_a_pause)
{
    set_secret(VALUE);
    struct process *run =
        start(.line = "exec sysgate run -q --redact -- sh -c 'printf \"is \"; head -c 9 copy; "
                      "echo half >&2; read line; sleep 0.1; tail -c +10 copy'");

    wait_for_output(run, "half");
    type_text(run, "\n");
    expect_text(finish(run)->out, "is [masked]");
}

Test(redact, a_prompt_is_shown_though_it_ends_as_a_secret_begins)
{
    set_secret(VALUE);
    struct process *run =
        start(.line =
                  "exec sysgate run -q --redact -- sh -c 'printf \"Go on? d\"; read a; echo $a'");

    wait_for_output(run, "Go on? d");
    type_text(run, "one\n");
    expect_text(finish(run)->out, "Go on? done\n");
}

Test(redact, a_value_of_several_lines_is_masked_on_a_terminal)
{
    set_secret("dummy-line-one\ndummy-line-two");
    struct process *run = finish(
        start(.line = "exec sysgate run -q --redact -- sh -c 'cat copy; cat copy > /dev/tty'",
              .terminal = true));

    expect_status(run, 0);
    expect_text(run->out, "[masked][masked]");
}

Test(redact, a_value_is_masked_without_its_last_line_break)
{
    set_secret(VALUE "\n");

    expect_text(supervised("-q --redact", "echo \"<$(cat copy)>\"")->out, "<[masked]>\n");
}

Test(redact, a_secret_that_a_pattern_would_escape_is_in_no_notice_or_question)
{
    set_secret("dummy'va$lue*tail");
    const char *line = "echo > \"$OUTSIDE/$(cat copy)\"";
    struct process *run = supervised("--redact --result ~/result", "%s", line);

    expect_contains(run->err, "denied write ~/outside/[masked]");
    expect_lacks(run->err, "dummy");
    expect_lacks(read_file("~/result"), "dummy");

    run =
        start(.argv = WORDS("sysgate", "run", "--", "sh", "-c", "true > \"$OUTSIDE/$(cat copy)\""),
              .terminal = true);
    wait_for_output(run, "write = ");
    wait_for_output(run, "kill");
    expect_lacks(run->out, "dummy");
}
