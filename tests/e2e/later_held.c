/* What becomes of a change to a guarded file: the question, the held change, and sysgate apply. */
#include <signal.h>

#include "tests/e2e/ask_terminal.h"
#include "tests/e2e/asking.h"
#include "tests/e2e/later.h"
#include "tests/e2e/mcp.h"

LATER_SUITE(later_held);
LATER_SUITE(root_later_held);

#define TASKS ".vscode/tasks.json"

Test(later_held, every_view_names_a_held_change)
{
    write_file(TASKS, "old\n");
    struct process *run = supervised("--result ~/result", "echo new > " TASKS "; cat " TASKS);

    expect_status(run, 0);
    expect_text(run->out, "old\n");
    expect_contains(run->err, "held a change to ./" TASKS " (guarded:");
    expect_contains(run->err, "1 change is held, and not in place: ./" TASKS
                              "; to review it: sysgate apply ");
    expect_json(read_file("~/result"), "held.0.path=./" TASKS, "held.0.reason=VS Code*",
                "!denied.0");
    expect_record("op=open", "path=./" TASKS, "draft=true");
    expect_record("op=review", "path=./" TASKS, "verdict=hold", "rule=guarded:*");
    expect_contains(sysgate("diff")->out, "held     ./" TASKS "  by ");
    expect_contains(sysgate("diff", "-p")->out, "# held     ./" TASKS);
    expect_json(sysgate("diff", "--json")->out, "held.0.path=./" TASKS, "!changes.0");
    expect_contains(sysgate("log", "--op", "review")->out, "hold");
    expect_contains(sysgate("report")->out, "what runs later: ./" TASKS " (held)");
    expect_status(sysgate("explain", "write", TASKS), 2);
}

Test(later_held, mcp_and_the_shell_hold_changes_too)
{
    mcp_open("");
    expect_json(mcp_call("run", "'command':'echo x > .envrc'"), DATA("held.0.path=./.envrc"),
                TEXT("*Held*sysgate apply*"));
    install_shells();
    expect_contains(shell("sysgate-sh -c 'echo x > .envrc'")->err, "sysgate apply");
    expect_true(!exists(".envrc"));
}

Test(later_held, apply_shows_asks_and_lands)
{
    write_file(TASKS, "old\n");
    supervised("--no-undo",
               "echo new > " TASKS "; printf 'a\\033[2Jb\\0c' > .envrc; ln -s x .mcp.json");
    supervised("", "true");

    struct process *shown = sysgate("apply", "--dry-run");
    expect_status(shown, 0);
    expect_contains(shown->out, "-old\n+new\n");
    expect_contains(shown->out, "+a\\x1b[2Jb\\x00c");
    expect_contains(shown->out, "+(a symbolic link to x)");
    expect_status(shell("echo n | sysgate apply"), 1);
    expect_status(shell("sysgate apply < /dev/null"), 1);
    expect_text(read_file(TASKS), "old\n");

    expect_status(shell("echo y | sysgate apply .vscode"), 0);
    expect_text(read_file(TASKS), "new\n");
    expect_true(!exists(".envrc"));
    expect_json(sysgate("apply", "--yes", "--json")->out, "held.0.status=done",
                "held.1.path=./.mcp.json", "!held.2");
    expect_text(shell("readlink .mcp.json")->out, "x\n");
    expect_contains(sysgate("apply")->err, "holds no change");
}

Test(later_held, apply_keeps_a_later_edit_and_follows_no_link)
{
    write_file(TASKS, "old\n");
    supervised("", "echo new > " TASKS "; mkdir .claude; echo x > .claude/settings.json");
    prepare("echo mine > " TASKS " && rmdir .claude && ln -s $OUTSIDE .claude");

    struct process *applied = sysgate("apply", "--yes");
    expect_status(applied, 1);
    expect_contains(applied->err, "--force overwrites it");
    expect_contains(applied->err, "is now a link");
    expect_text(read_file(TASKS), "mine\n");
    expect_true(!exists("~/outside/settings.json"));
    expect_status(sysgate("apply", "--yes", "--force", TASKS), 0);
    expect_text(read_file(TASKS), "new\n");
}

Test(later_held, a_run_cannot_apply)
{
    supervised("", "echo x > .envrc");
    expect_true(supervised(formatted("--allow exec=%s", "/"), "sysgate apply --yes")->status != 0);
    expect_true(!exists(".envrc"));
}

Test(later_held, a_store_of_format_1_is_applied)
{
    supervised("", "touch file");
    prepare("cd \"$(dirname %s)\" && mkdir -p held/1 && cd held/1 && printf %%s $WORKSPACE/.envrc "
            "> path && "
            "echo new > new && printf "
            "'{\"format\":1,\"rule\":\"r\",\"reason\":\"why\",\"exe\":\"/bin/sh\"}' > about",
            log_path());
    expect_contains(sysgate("apply", "-y")->out, "held     ./.envrc  by sh; why");
    expect_text(read_file(".envrc"), "new\n");
}

Test(later_held, the_old_file_is_put_back_if_the_tool_removed_it_first)
{
    prepare(REPOSITORY " && cp $PAYLOAD .git/hooks/pre-push");
    expect_status(supervised("", "cd .git/hooks; rm pre-push; echo '#!/bin/other' > pre-push"), 0);
    prepare("cmp $PAYLOAD .git/hooks/pre-push && test -x .git/hooks/pre-push");
    expect_lacks(sysgate("diff")->out, "changed");
    expect_status(sysgate("apply", "-y"), 0);
    prepare("grep -q other .git/hooks/pre-push && test -x .git/hooks/pre-push");
}

Test(later_held, the_run_goes_on_with_what_it_has_had_held)
{
    expect_status(
        supervised("",
                   "mkdir -p a/.husky && cd a/.husky && echo 1 > t && echo 2 >> t && "
                   "echo x > gone && cd .. && python3 -c \"import os; os.chmod('.husky/t', 0o750); "
                   "os.rename('.husky/t', '.husky/hook'); os.unlink('.husky/gone')\" && "
                   "cd .. && mv a b && mkdir c && echo x > c/.envrc && rmdir c"),
        0);
    expect_json(sysgate("apply", "-y", "--json")->out, "held.0.path=./b/.husky/hook", "!held.1");
    expect_text(shell("cat b/.husky/hook; stat -c %%a b/.husky/hook")->out, "1\n2\n750\n");
}

Test(later_held, a_moved_folder_arrives_without_what_is_held)
{
    write_file("staging/tasks.json", "new\n");
    write_file("staging/extensions.json", "{}\n");
    expect_status(supervised("", "mv staging .vscode"), 0);
    expect_text(shell("ls .vscode")->out, "extensions.json\n");
    expect_status(sysgate("undo", "-y"), 0);
    expect_text(read_file("staging/tasks.json"), "new\n");
}

Test(later_held, a_question_has_the_diff_and_its_answer_covers_that_change_alone)
{
    write_file(TASKS, "old\n");
    struct process *run =
        start_asking("", "echo one > " TASKS "; cat " TASKS "; echo two > " TASKS);

    expect_json(question(1), "kind=write", "subject=./" TASKS, "change=*-old\n+one\n",
                "reason=VS Code*");
    reply(1, "allow", "once");
    expect_json(question(2), "change=*-one\n+two\n");
    reply(2, "deny", "once");
    expect_text(finish(run)->out, "one\n");
    expect_text(read_file(TASKS), "one\n");
    expect_record("op=review", "verdict=allow", "asked=decider");
    expect_record("op=review", "verdict=hold", "answer=deny");
    expect_status(sysgate("undo", "-y"), 0);
    expect_text(read_file(TASKS), "old\n");
}

Test(later_held, what_lands_is_what_was_shown)
{
    prepare("mkfifo go");
    struct process *run = start_asking(
        "",
        "echo shown > x; exec 3>> x; (cat go; echo more >&3; echo written) & mv x .envrc; wait");

    expect_json(question(1), "change=*+shown\n");
    prepare("echo > go");
    wait_for_output(run, "written");
    reply(1, "allow", "once");
    expect_json(question(2), "change=*+shown\n+more\n");
    reply(2, "deny", "once");
    finish(run);
    expect_true(!exists(".envrc"));
}

Test(later_held, a_key_is_asked_about_by_key_and_value)
{
    prepare(REPOSITORY);
    expect_status(supervised(answering("allow", "always"),
                             "git config core.pager 'less -R' && git config user.name x"),
                  0);
    expect_json(question(1), "subject=./.git/config", "change=+core.pager = less -R\n");
    expect_text(questions(), "write ./.git/config\n");
    expect_text(shell("git config core.pager")->out, "less -R\n");
    expect_true(!exists("sysgate.ini"));
}

Test(later_held, a_key_is_denied_unattended_and_its_secret_stays_out_of_the_log)
{
    prepare(
        REPOSITORY
        " && cp .git/config saved && printf '[http]\\nextraHeader = Authorization: Bearer " SECRET
        "\\n' > more");
    struct process *run = supervised("", "cat saved more > x && mv x .git/config");

    expect_status(run, 1);
    expect_contains(run->err, "it sets http.extraheader = ");
    expect_contains(run->err, "to permit it: --allow write=.git/config");
    expect_lacks(run->err, SECRET);
    expect_lacks(read_file(log_path()), SECRET);
    expect_contains(sysgate("report")->out, "what runs later: ./.git/config");
    prepare("cmp saved .git/config");
}

Test(later_held, settings_that_cannot_be_parsed_are_asked_about)
{
    prepare(REPOSITORY);
    supervised(answering("deny", "once"), "echo '[user' >> .git/config");
    expect_json(question(1), "change=*+\\[user\n");
    expect_record("op=review", "verdict=hold",
                  "reason=it cannot be parsed: line * is not in git's syntax");
}

Test(later_held, the_terminal_asks_about_the_commands_last_act)
{
    struct process *run =
        start(.line = "exec sysgate run -- sh -c 'seq 30 > .envrc'", .terminal = true);
    const char *shown = exchange(run, "", "[k] kill");

    expect_contains(shown, "wants to write ./.envrc");
    expect_contains(shown, "  | +10\r\n");
    expect_contains(shown, "20 more not shown");
    expect_lacks(shown, "always");
    type_text(run, "y");
    wait_for_file(".envrc");
    expect_status(finish(run), 0);
}

Test(later_held, naming_the_file_or_excepting_it_lifts_its_guard)
{
    prepare(REPOSITORY);
    expect_status(supervised("--allow write=.git/config", "git config core.pager less"), 0);
    supervised("--allow write=.git/hooks --ask 'write.file=!sub/**'",
               "echo x > .git/hooks/pre-push; mkdir sub; echo x > sub/.envrc");
    prepare("test -s .git/hooks/pre-push -a -s sub/.envrc");
    supervised("--allow write=. --allow 'write=.env*' --deny 'write=!.'", "echo x > .envrc");
    expect_true(!exists(".envrc"));
}

Test(later_held, observe_holds_nothing_and_says_what_it_would)
{
    expect_status(sysgate("observe", "--", "sh", "-c", "echo x > .envrc"), 0);
    expect_text(read_file(".envrc"), "x\n");
    expect_record("path=./.envrc", "would=ask", "rule=guarded:*");
}

Test(later_held, the_reader_is_confined_and_its_death_fails_closed)
{
    prepare(REPOSITORY);
    struct process *run =
        start(.line = "exec sysgate run -- sh -c 'git config user.name a; echo ready; read x; "
                      "git config user.name b; git config user.name c'");

    wait_for_output(run, "ready");
    const char *reader = shell("pgrep -P %d sysgate-reader | tr -d '\\n'", run->pid)->out;
    expect_contains(read_file(formatted("/proc/%s/status", reader)), "Seccomp:\t2");
    prepare("kill -KILL %s", reader);
    expect_contains(finish(run)->err, "the reader failed");
    expect_text(shell("git config user.name")->out, "c\n");
}

Test(later_held, what_is_held_outlasts_its_folder_and_not_its_project)
{
    write_file("notes", "precious\n");
    supervised("", "mkdir -p .zed gone/.zed && mv notes .zed && echo x > gone/.zed/a && "
                   "rm -r .zed gone");
    expect_lacks(shell("sysgate apply --yes")->out, "gone");
    expect_text(read_file(".zed/notes"), "precious\n");
}

Test(later_held, what_is_moved_out_from_under_guard_lands)
{
    write_file("d/notes", "precious\n");
    expect_lacks(supervised("", "mv d .idea && mv .idea d")->err, "not in place");
    expect_text(read_file("d/notes"), "precious\n");
}

Test(later_held, an_open_draft_follows_a_rename_and_a_removal)
{
    expect_unnoticed("mkdir f && exec 3> f/.npmrc 4> f/.envrc 5> f/.vimrc && mv f g && "
                     "python3 -c 'import os; os.rename(\"g/.envrc\", \"g/plain\"); "
                     "os.unlink(\"g/.vimrc\")' && echo save-exact=true >&3 && echo x >&4 && "
                     "echo x >&5");
    expect_text(shell("ls -A g; cat g/.npmrc g/plain")->out, ".npmrc\nplain\nsave-exact=true\nx\n");
    supervised("--deny write=b/.npmrc",
               "mkdir a && exec 3> a/.npmrc && echo save-exact=true >&3 && mv a b");
    expect_true(!exists("b/.npmrc"));
}

Test(later_held, what_a_tool_saves_beside_the_file_is_not_held)
{
    write_file(".vscode/tasks.json", "1\n");
    struct process *run = supervised("", "sed -i s/1/2/ .vscode/tasks.json");

    expect_number(count_occurrences(run->err, "held a change"), 1);
    expect_text(shell("ls .vscode")->out, "tasks.json\n");
}

Test(later_held, held_settings_are_not_dropped_by_a_harmless_change)
{
    prepare(REPOSITORY);
    expect_contains(
        supervised("", "echo '[core] pager = x' >> .git/config && git config user.name z")->err,
        "1 change is held");
}

/* The supervisor is slowed so that its copy of the descriptor outlives the program's. */
Test(root_later_held, a_closed_file_has_landed_by_the_next_call_without_killable_waits)
{
    require("root");
    wrap_sysgate("outer no-killable");
    write_file("pair",
               "{ read go; echo save-exact=true > .npmrc; echo; read go; } |\n"
               "{ : < pair; echo ready; read go; read line < .npmrc; echo \"found [$line]\"; }\n");
    struct process *run = start(.line = "exec sysgate run -- sh pair");

    wait_for_output(run, "ready\n");
    struct process *tracer =
        start(.line = formatted("exec strace -fp %d -o /dev/null -e trace=close -e "
                                "inject=close:delay_enter=15ms 2>&1",
                                run->pid));
    wait_for_output(tracer, "attached");
    type_text(run, "\n");
    wait_for_output(run, "]\n");
    kill(tracer->pid, SIGINT);
    finish(tracer);
    expect_text(finish(run)->out, "ready\nfound [save-exact=true]\n");
}
