/* sysgate steps, and log --step. */
#include <signal.h>

#include "base/embed.h"
#include "tests/e2e/steps.h"

EMBED(released_log, "tests/samples/audit-v1.jsonl");

#define GEMINI_START "shopt -u promptvars nullglob extglob nocaseglob dotglob; _bgpids_file="
#define GEMINI_OPENING "\n(\n  trap 'jobs -p > \"$_bgpids_file\"' EXIT\n"
#define GEMINI_CLOSING "\n)\n__code=$?\nexit $__code"

SUITE(steps_listing);

static const char *command_shown_for(const char *script)
{
    sysgate("run", "--", "bash", "-c", script);
    return json_member(parse_json(steps_json("")), "0.command");
}

Test(steps_listing, wrappers_are_taken_off)
{
    expect_text(
        command_shown_for("source /h/shell-snapshots/snapshot-bash-1.sh 2>/dev/null || true "
                          "&& shopt -u extglob 2>/dev/null || true && "
                          "eval 'echo '\"'\"'a b'\"'\"' $A' < /dev/null && pwd -P >| x-cwd"),
        "echo 'a b' $A");
    expect_text(command_shown_for("eval \"echo \\\"\\$A\\\"\" \\< /dev/null && pwd -P >| x-cwd"),
                "echo \"$A\"");
    /* Claude Code adds this check to a command that has a substitution. */
    expect_text(command_shown_for("{ case \"${BASH_VERSINFO-}\" in '3') \\builtin printf '%s\\n' "
                                  "\"${BASH_VERSION-}\" >&2;; esac; } && "
                                  "eval 'echo `pwd`' < /dev/null && pwd -P >| x-cwd"),
                "echo `pwd`");
    expect_text(command_shown_for("__CODEX_A=\"${NO_PROXY-}\"\n"
                                  "if . '/h/shell_snapshots/1.sh' >/dev/null 2>&1; then :; fi\n\n"
                                  "exec '/bin/bash' -c 'ls -l'"),
                "ls -l");
    expect_text(command_shown_for(GEMINI_START "jobs" GEMINI_OPENING "ls\nls -l" GEMINI_CLOSING),
                "ls\nls -l");
}

Test(steps_listing, code_that_only_looks_like_a_wrapper_stays_in_view)
{
    expect_text(command_shown_for("touch a && eval ls < /dev/null && pwd -P >| x-cwd"),
                "ls  # after: touch a && ");
    for (const char *const *script =
             WORDS("eval ls && touch a && pwd -P >| x-cwd", "eval ls && pwd -P >| x-cwd; touch a",
                   "eval \"$(touch a)\" && pwd -P >| x-cwd", "eval ls && pwd -P >| notes",
                   ": /shell_snapshots/\n\nexec bash -c 'ls'; touch a");
         *script; script++)
        expect_text(command_shown_for(*script), *script);
    expect_contains(command_shown_for(GEMINI_START "$(touch a)" GEMINI_OPENING "ls" GEMINI_CLOSING),
                    "touch a");
}

Test(steps_listing, the_text_fits_80_columns_and_stays_text)
{
    drive("", "sh('true \\x1b[2J \\u202e\\n   2  exit 0    forged')\n"
              "sh('touch ' + ' '.join('file-with-a-long-name-%d' % i for i in range(40)))\n"
              "sh('cat ~/.ssh/id_ed25519 ~/.ssh/id_ed25519; kill -9 $$')");

    const char *text = sysgate("steps")->out;
    expect_contains(text,
                    "true \\x1b[2J \\xe2\\x80\\xae\n              |    2  exit 0    forged\n");
    expect_contains(text, "more characters\n");
    expect_contains(text, "changed  +./file-with-a-long-name-0 and 39 more\n");
    expect_contains(text, "denied   read ~/.ssh/id_ed25519 (2 times)\n");
    expect_text(shell("sysgate steps | awk 'length > 80'")->out, "");
    expect_contains(sysgate("steps", "--all")->out, "+./file-with-a-long-name-39");
}

Test(steps_listing, a_secret_in_a_command_is_masked)
{
    setenv("API_TOKEN", SECRET, true);
    drive("", "sh('true --password=" SECRET "')");
    expect_contains(steps_commands(""), "true --password=");
    expect_lacks(steps_json(""), SECRET);
}

Test(steps_listing, counts_of_changes_are_those_of_diff)
{
    supervised("--steps", "mkdir -p a/b; touch a/b/c d; mv d e; rm -r a; ls");
    for (int step = 1; step <= 5; step++) {
        const json_t *diff = parse_json(shell("sysgate diff --json --step %d", step)->out);
        size_t count = json_array_size(json_object_get(diff, "changes"));

        expect_json(steps_json(""), formatted("%d.changed=%zu", step - 1, count));
    }
    expect_json(steps_json(""), "0.changed=2", "2.changed=1", "3.changed=3", "4.changed=0");
}

Test(steps_listing, a_live_run_is_listed_and_keeps_its_numbers)
{
    struct process *run =
        start(.line = "exec sysgate run --steps -- sh -c 'touch a; sh -c \"echo ready; cat\"; ls'");

    wait_for_output(run, "ready");
    expect_json(steps_json(""), "0.command=touch a", "0.state=finished", "0.changed=1",
                "1.state=running", "!2");
    finish(run);
    expect_text(steps_commands(""), "touch a\necho ready; cat\nls\n");
}

Test(steps_listing, a_step_that_was_cut_off_says_so)
{
    struct process *run =
        start(.line = "exec sysgate run --steps -- sh -c 'sh -c \"echo ready; cat\"'");

    wait_for_output(run, "ready");
    kill(run->pid, SIGKILL);
    finish(run);
    expect_json(steps_json(""), "0.state=crashed");
}

Test(steps_listing, each_run_of_a_session_is_a_step)
{
    struct process *first =
        start(.line = "exec sysgate run --session work -- sh -c 'echo ready; cat'");

    wait_for_output(first, "ready");
    supervised("--session work", "touch a; exit 2");
    finish(first);
    supervised("--session work", "cat ~/.ssh/id_ed25519");
    expect_json(steps_json("session:work"), "0.overlaps=2", "1.command=touch a; exit 2", "1.exit=2",
                "1.changed=1", "2.denied=1", "2.overlaps=");
    expect_text(steps_json(""), steps_json("session:work"));

    struct process *records = sysgate("log", "session:work", "--step", "3");
    expect_contains(records->out, "id_ed25519");
    expect_lacks(records->out, "touch");

    prepare("rm -r $(dirname %s)", log_path());
    expect_json(steps_json("session:work"), "2.step=3", "2.state=missing");
}

Test(steps_listing, log_shows_one_step)
{
    supervised("--steps", "touch first; touch second");

    struct process *records = sysgate("log", "--step", "2");
    expect_contains(records->out, "2 command: touch second");
    expect_contains(records->out, "./second");
    expect_lacks(records->out, "first");
    expect_status(sysgate("verify"), 0);
}

Test(steps_listing, what_is_unknown_is_an_error)
{
    expect_contains(sysgate("steps")->err, "there are no runs");
    supervised("--steps", "env true; env true");
    for (const char *const *number = WORDS("0", "3", "99999999999999999999"); *number; number++) {
        struct process *records = sysgate("log", "--step", *number);

        expect_status(records, 125);
        expect_contains(records->err, "has steps 1 to 2");
    }
    expect_contains(sysgate("log", "--step", "two")->err, "a step is a number");
    expect_status(sysgate("steps", "session:none"), 125);
    write_file("notes", "no log\n");
    expect_contains(sysgate("steps", "./notes")->err, "is not a sysgate log");
}

Test(steps_listing, a_released_log_is_one_step)
{
    write_file("old.jsonl", released_log);
    expect_json(steps_json("./old.jsonl"), "0.step=1", "0.state=finished", "!1");
    expect_text(sysgate("log", "./old.jsonl", "--step", "1")->out,
                sysgate("log", "./old.jsonl")->out);
}

Test(steps_listing, wide_characters_count_for_two_columns)
{
    drive("", "run('touch', '\\u6f22' * 70)");
    expect_contains(sysgate("steps")->out, "changed  +./\u6f22");
    expect_text(shell("sysgate steps | sed 's/\u6f22/../g' | awk 'length > 80'")->out, "");
}

Test(steps_listing, all_adds_what_is_outside_the_steps_to_the_json)
{
    supervised("--steps", "true <~/.ssh/id_ed25519; env true");
    expect_json(steps_json(""), "0.step=1", "!1");
    expect_json(steps_json("--all"), "0.step=1", "1.kind=outside", "1.denied=1");
}
