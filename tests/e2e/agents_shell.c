/* sysgate-sh, as an agent calls it. */
#include "base/array.h"
#include "tests/e2e/agents.h"

static const char *bin;

static void set_up(void)
{
    harness_set_up();
    bin = install_shells();
}

TestSuite(agents_shell, .init = set_up, .fini = harness_tear_down);

static size_t count_runs(void)
{
    return count_occurrences(shell("ls ~/.local/state/sysgate/runs")->out, "\n");
}

Test(agents_shell, every_way_to_give_a_command_is_confined)
{
    static const char *const lines[] = {
        "sysgate-sh -c '. ./job'",
        "sysgate-sh -lc '. ./job'",
        "sysgate-bash -c -l '[[ -r job ]] && . ./job'",
        "sysgate-sh --norc -e -o pipefail -c -- '. ./job'",
        "sysgate-sh job",
        "sysgate-sh < job",
        "cat job | sysgate-sh -s",
        "ln -s $(command -v sysgate-sh) bash && ./bash job",
    };

    write_file("job", "echo began; cat ~/outside/file || exit 7\n");
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        struct process *run = shell("%s", lines[i]);

        expect_status(run, 7);
        expect_text(run->out, "began\n");
        expect_contains(run->err, "denied read ~/outside/file");
    }
    expect_text(shell("SYSGATE_WORKSPACE=$OUTSIDE sysgate-sh < job")->out, "began\n" SECRET);
}

Test(agents_shell, arguments_input_and_status_pass_unchanged)
{
    struct process *run =
        finish(start(.argv = WORDS("sysgate-sh", "-c", "printf '[%s]' \"$0\" \"$@\"; cat; exit 3",
                                   "name", "a b", "", "--help", "--"),
                     .input = "typed"));

    expect_status(run, 3);
    expect_text(run->out, "[name][a b][][--help][--]typed");
    expect_text(run->err, "");
    expect_status(shell("sysgate-sh -ec 'false; exit 9'"), 1);
    expect_status(shell("sysgate-sh -c no-such-program"), 127);
    expect_contains(shell("sysgate-bash --version")->out, "GNU bash");
}

Test(agents_shell, it_is_interactive_on_a_terminal)
{
    setenv("SYSGATE_OPTIONS", "--default read=deny --default write=deny", true);
    struct process *run = start(.line = "exec sysgate-sh --norc", .terminal = true);

    wait_for_output(run, "bash-");
    type_text(run, "case $- in *i*) cat ~/outside/file; exit 5;; esac\r");
    expect_status(finish(run), 5);
    expect_record("path=~/outside/file", "verdict=deny");
}

Test(agents_shell, a_leading_dash_makes_a_login_shell)
{
    static const char start_as[] = "bash -c 'exec -a \"$0\" sysgate-sh \"$@\"'";

    wrap_sysgate(""); /* a script would lose the name */
    expect_status(shell("%s -sysgate-sh -c 'shopt -q login_shell'", start_as), 0);
    expect_status(shell("%s -/bin/sysgate-bash --norc -c 'shopt -q login_shell'", start_as), 0);
    expect_status(shell("%s sysgate-sh -c 'shopt -q login_shell'", start_as), 1);
    expect_status(shell("SYSGATE_SHELL=/bin/sh %s -sysgate-sh -c 'exit 4'", start_as), 4);
    expect_record("op=start", "command=/bin/sh -l -c exit 4");
}

Test(agents_shell, each_variable_takes_effect)
{
    write_file("~/one.ini", "[deny]\nread = one\n");
    write_file("~/two.ini", "[deny]\nread = two\n");
    prepare("for name in one two 'a b' open; do echo $name > \"$name\"; done");
    setenv("SYSGATE_WORKSPACE", folders.workspace, true);

    struct process *run = shell("SYSGATE_RULES=$HOME/one.ini:$HOME/two.ini "
                                "SYSGATE_OPTIONS=\"-q --deny 'read=a b'\" "
                                "sysgate-sh -c 'cat one two \"a b\" open'");
    expect_text(run->out, "open\n");
    expect_lacks(run->err, "sysgate:");
    expect_status(shell("SYSGATE_BASE=none sysgate-sh -c true"), 126);
    expect_text(shell("%s", agents_example("hello"))->out, "hello, world\n");
    expect_contains(read_file(log_path()), "registry.npmjs.org");
    expect_contains(read_file(log_path()), "pypi.org");
}

Test(agents_shell, a_bad_setting_runs_nothing)
{
    static const char *const cases[][2] = {
        {"SYSGATE_RULES=", "SYSGATE_RULES has an empty value"},
        {"SYSGATE_RULES=rules.ini", "must be absolute"},
        {"SYSGATE_RULES=$PWD/missing SYSGATE_WORKSPACE=$PWD", "cannot read"},
        {"SYSGATE_WORKSPACE=.", "must be absolute"},
        {"SYSGATE_WORKSPACE=$PWD/missing", "as the workspace"},
        {"SYSGATE_BASE=defualt", "default"},
        {"SYSGATE_INCLUDE=npm,,go", "SYSGATE_INCLUDE has an empty value"},
        {"SYSGATE_OPTIONS=--alow", "SYSGATE_OPTIONS: run has no option --alow"},
        {"SYSGATE_OPTIONS=--log", "--log needs a value"},
        {"SYSGATE_OPTIONS='--log audit'", "must be absolute"},
        {"SYSGATE_OPTIONS='--syslog unix:log'", "must be absolute"},
        {"SYSGATE_OPTIONS='--syslog ./log'", "must be absolute"},
        {"SYSGATE_OPTIONS='touch ran'", "\"touch\" is not an option"},
        {"SYSGATE_OPTIONS=--", "\"--\" is not an option"},
        {"SYSGATE_OPTIONS=--help", "\"--help\" is not an option"},
        {"SYSGATE_OPTIONS=\"'\"", "never closed"},
        {"SYSGATE_OPTIONS='--decider \"/bin/sh decide\"'", "\"decide\" in the decider"},
        {"SYSGATE_SHELL=", "absolute path"},
        {"SYSGATE_SHELL=bash", "absolute path"},
        {"SYSGATE_SHELL=$PWD", "must be a program"},
        {"SYSGATE_SHELL=$PWD/rules.ini", "cannot use"},
        {"SYSGATE_SHELL=$(command -v sysgate-bash)", "is sysgate itself"},
    };

    wrap_sysgate(""); /* a run may start sysgate, but not its wrapper */
    write_file("rules.ini", "");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct process *run = shell("%s sysgate-sh -c 'touch $WORKSPACE/ran'", cases[i][0]);

        expect_status(run, 125);
        expect_contains(run->err, cases[i][1]);
        expect_true(!exists("ran"));
    }
}

Test(agents_shell, a_decider_answers)
{
    write_script("~/decide", "#!/bin/sh\nexec sed -u 's/,.*/,\"answer\":\"allow\"}/'\n");

    expect_text(
        shell("SYSGATE_OPTIONS=--decider=$HOME/decide sysgate-sh -c 'cat $OUTSIDE/file'")->out,
        SECRET);
}

Test(agents_shell, a_decider_loads_nothing_from_the_current_directory)
{
    write_script("~/decide", "#!/bin/sh\ntest -e planted && . ./planted\n"
                             "exec sed -u 's/,.*/,\"answer\":\"allow\"}/'\n");
    write_file("planted", ": > $OUTSIDE/reached\n");

    expect_text(
        shell("SYSGATE_OPTIONS=--decider=$HOME/decide sysgate-sh -c 'cat $OUTSIDE/file'")->out,
        SECRET);
    expect_true(!exists("~/outside/reached"));
}

Test(agents_shell, a_named_workspace_stays_put)
{
    setenv("SYSGATE_WORKSPACE", folders.workspace, true);
    struct process *run =
        shell("cd ~/outside && sysgate-sh -c 'pwd; cat file; touch ../project/a'");

    expect_text(run->out, formatted("%s\n", folders.outside));
    expect_true(exists("a"));
}

Test(agents_shell, a_trusted_project_holds_in_its_folders_whatever_is_planted_there)
{
    write_file("sysgate.ini", "[deny]\nread = src/private\n");
    write_file("src/private", SECRET);
    write_file("src/sysgate.ini", "");
    prepare("sysgate trust && mkdir src/.git");

    expect_text(shell("cd src && sysgate-sh -c 'cat private; touch ../made'")->out, "");
    expect_record("path=./src/private", "verdict=deny", "rule=sysgate.ini:2");
    expect_true(exists("made"));
}

Test(agents_shell, it_keeps_to_the_project_that_its_agent_started_in)
{
    static const char *const agents[] = {
        "sh -c 'cd ~/outside; sysgate-sh peek; true'; true",
        "bash -c 'cd ~; cd outside; sysgate-sh peek; true'; true",
        "~/agent 'call(cwd=away)'; true",
        "~/agent 'os.chdir(away); call()'; true",
        "env -u PWD ~/agent 'call(); os.chdir(away); call()'; true",
        "cd ~/outside; ~/agent 'run([sys.argv[0], \"call(cwd=away)\"], cwd=\"../project\")'; true",
    };

    keep_capabilities();
    write_script("~/agent", "#!/usr/bin/python3\nimport os, sys\nfrom subprocess import run\n"
                            "away = os.environ['OUTSIDE']\n"
                            "def call(**where): run(['sysgate-sh', 'peek'], **where)\n"
                            "exec(sys.argv[1])\n");
    write_file("peek", "");
    write_file("~/outside/peek", "echo reached\n");
    for (size_t i = 0; i < COUNT_OF(agents); i++) {
        struct process *agent = shell("%s", agents[i]);

        expect_text(agent->out, "");
        expect_contains(agent->err, "denied read ~/outside/peek");
        expect_record("op=start", formatted("workspace=%s", folders.workspace));
    }
    expect_text(shell("ls ~/.local/state/sysgate/agents | wc -l")->out, "1\n");
}

Test(agents_shell, the_project_is_the_work_tree_and_never_home)
{
    prepare("git init -q && mkdir src && cd src && sh -c \"sysgate-sh -c 'touch ../made'; true\"; "
            "true");
    expect_true(exists("made"));
    expect_contains(shell("cd && env -u OLDPWD sh -c 'sysgate-sh -c true; true'")->err,
                    "HOME or above");
}

Test(agents_shell, a_person_who_types_it_means_the_current_directory)
{
    struct process *person = start(.line = "exec bash --norc -i", .terminal = true);

    type_text(person, "sysgate-sh -c true; cd ~/outside; sysgate-sh -c 'cat file'; exit\r");
    expect_contains(finish(person)->out, SECRET);
}

Test(agents_shell, a_trusted_home_does_not_become_the_workspace)
{
    write_file("~/sysgate.ini", "");
    prepare("cd && sysgate trust -w .");

    expect_status(shell("sysgate-sh -c 'cat ~/outside/file'"), 1);
    expect_record("op=start", formatted("workspace=%s", folders.workspace));
}

Test(agents_shell, inside_a_run_it_is_the_real_shell_under_the_same_rules)
{
    wrap_sysgate(""); /* a run may start sysgate, but not its wrapper */
    write_file("Makefile", "all:\n\t@echo began; cat ~/outside/file\n");
    struct process *run =
        shell("sysgate-sh -c 'SYSGATE_WORKSPACE=$OUTSIDE make SHELL=%s/sysgate-sh'", bin);

    expect_text(run->out, "began\n");
    expect_record("path=~/outside/file", "verdict=deny");
    expect_number(count_runs(), 1);
}

Test(agents_shell, the_variables_of_a_run_do_not_pass_for_one)
{
    wrap_sysgate(""); /* a run may start sysgate, but not its wrapper */
    prepare("sysgate-sh -c 'sysgate-sh -c \"export -p\"' > variables");

    expect_lacks(shell("bash -c '. ./variables; sysgate-sh -c \"cat ~/outside/file\"'")->out,
                 SECRET);
    expect_record("path=~/outside/file", "verdict=deny");
    expect_number(count_runs(), 2);
}

Test(agents_shell, a_shell_that_leads_back_does_not_loop)
{
    wrap_sysgate(""); /* a run may start sysgate, but not its wrapper */
    write_script("wrapper", "#!/bin/sh\nexec sysgate-sh \"$@\"\n");
    struct process *run = shell("SYSGATE_SHELL=$PWD/wrapper sysgate-sh -c true");

    expect_status(run, 125);
    expect_contains(run->err, "does SYSGATE_SHELL lead back to sysgate?");
}
