/* What notices, questions, the profiles and the other commands make of rules under a command. */
#include <sys/socket.h>

#include "tests/e2e/asking.h"

static void set_up(void)
{
    harness_set_up();
    keep_ptrace();
    for (const char *const *name = WORDS("boss", "claude", "codex"); *name; name++)
        write_script(formatted("~/bin/%s", *name), "#!/bin/sh\neval \"$1\"\n");
    write_script("~/bin/npm", "#!/bin/sh\neval \"$2\"\n");
    write_file("notes", "private\n");
    prepare("mkdir -p node_modules/a node_modules/b");
    setenv("PATH", formatted("%s/bin:%s", folders.home, getenv("PATH")), true);
}

TestSuite(under_tools, .init = set_up, .fini = harness_tear_down);

static const char *rules(const char *text)
{
    write_file("~/under.ini", text);
    return "-r ~/under.ini";
}

#define NO_NOTES rules("[deny under boss]\nread = notes\n")
#define GUARD "--include guard-installs"
#define NOTICE "sysgate: denied read ./notes"

static void expect_each_command_told(void)
{
    write_file(".env", "API_KEY=" SECRET "\n");
    write_file("pair.py", "import socket, subprocess\nours, its = socket.socketpair()\n"
                          "subprocess.run(['cat', '.env', 'notes'], stderr=its)\nits.close()\n"
                          "open('socket', 'w').write(ours.makefile().read())\n");

    struct process *run = supervised(NO_NOTES, "boss 'cat notes notes 2>&1 | cat > pipe; "
                                               "cat notes 2>> file; cat notes 2> /dev/null; "
                                               "cat notes 2> anew; python3 pair.py'");

    expect_contains(run->out, "API_KEY=");
    expect_contains(read_file("socket"), "sysgate: masked the values in ./.env");
    for (const char *const *name = WORDS("pipe", "file", "anew", "socket"); *name; name++) {
        expect_number(count_occurrences(read_file(*name), NOTICE), 1);
        expect_contains(read_file(*name), "\ncat: notes: Permission denied\n");
    }
    expect_lacks(run->err, NOTICE);
    expect_contains(run->err, "  denied read ./notes");
}

Test(under_tools, each_command_is_told_on_its_own_standard_error)
{
    expect_each_command_told();
}

Test(under_tools, and_so_where_descriptors_cannot_be_copied)
{
    wrap_sysgate("outer docker");
    expect_each_command_told();
}

Test(under_tools, a_notice_goes_only_where_the_command_could_write_and_never_waits)
{
    write_file("kept", "kept\n");
    write_file("full.py", "import os\nr, w = os.pipe()\nos.write(w, bytes(65536))\nos.dup2(w, 2)\n"
                          "print(os.access('notes', os.R_OK))\n");

    struct process *run = supervised(NO_NOTES, "boss 'cat notes 2< kept; python3 full.py'");
    expect_text(run->out, "False\n");
    expect_text(read_file("kept"), "kept\n");
    supervised(formatted("--quiet %s", NO_NOTES), "boss 'cat notes 2>> file'");
    expect_lacks(read_file("file"), "sysgate");
}

Test(under_tools, a_command_is_told_ten_times_at_most)
{
    prepare("mkdir many && cd many && touch $(seq 30)");
    supervised(rules("[deny under boss]\nread = many\n"),
               "boss 'cat $(seq -f many/%%g 30) 2>> file'");
    expect_number(count_occurrences(read_file("file"), "sysgate: denied"), 10);
}

Test(under_tools, a_restart_that_loses_its_rights_and_fails_is_explained)
{
    prepare("mkdir own && cp ~/bin/boss own");

    struct process *run = supervised(NO_NOTES, "boss 'exec own/boss \"read a < notes\"'");
    expect_contains(run->err, "the run can write its file");
}

static void expect_kept(const char *agent, const char *profile, const char *variable,
                        const char *secrets, const char *state)
{
    const char *options = formatted("--include %s", profile);
    const char *look =
        formatted("printenv %s; cat %s; for f in %s; do cp notes $f && echo $f; done", variable,
                  secrets, state);

    setenv(variable, "key", true);
    prepare("for f in %s %s; do mkdir -p ${f%%/*}; echo key > $f; done", secrets, state);
    prepare("mkdir -p $D/skills; echo skill > $D/skills/a");
    expect_text(supervised(options, "%s '%s; cat $D/skills/a'", agent, look)->out, "skill\n");
    expect_text(supervised(options, "%s", look)->out,
                shell("echo key; for f in %s; do echo key; done; ls -U %s", secrets, state)->out);
}

Test(under_tools, what_claude_code_starts_has_neither_its_key_nor_its_state)
{
    static const char secrets[] =
        "$D/.credentials.json $D/projects/a/b.jsonl $D/settings.json $D/shell-snapshots/a.sh";
    static const char state[] =
        "$D/plans/a.md $D/cache/a $D/sessions/a $PWD/node_modules/@anthropic-ai/claude-code/cli.js";

    setenv("D", absolute("~/.claude"), true);
    expect_kept("claude", "claude-code", "ANTHROPIC_API_KEY", secrets, state);
    setenv("D", absolute("~/elsewhere"), true);
    setenv("CLAUDE_CONFIG_DIR", getenv("D"), true);
    expect_kept("claude", "claude-code", "CLAUDE_CODE_OAUTH_TOKEN", secrets, state);
    expect_status(shell("sysgate explain --include claude-code --under claude connect claude.ai"),
                  1);
}

Test(under_tools, what_codex_starts_has_neither_its_key_nor_its_state)
{
    static const char secrets[] =
        "$D/auth.json $D/sessions/a $D/config.toml $D/shell_snapshots/a.sh";
    static const char state[] =
        "$D/memories/a.md $D/state_5.sqlite $PWD/node_modules/@openai/codex/bin/codex.js";

    setenv("D", absolute("~/.codex"), true);
    expect_kept("codex", "codex", "OPENAI_API_KEY", secrets, state);
    setenv("D", absolute("~/elsewhere"), true);
    setenv("CODEX_HOME", getenv("D"), true);
    expect_kept("codex", "codex", "CODEX_API_KEY", secrets, state);
    expect_status(shell("sysgate explain --include codex --under codex connect chatgpt.com"), 1);
}

Test(under_tools, a_script_writes_its_package_and_temp_folders_unasked_and_nothing_else)
{
    write_file("node_modules/a/script",
               "touch own $TMPDIR/t; mv $TMPDIR/t moved; mkdir d; ln -s .. up\n"
               "echo > /dev/null; touch up/b/x; mv own ../b/y; cd ../..; rm notes\n");
    supervised(with(answering("deny", "once"), GUARD),
               "npm install 'cd node_modules/a; sh script'");

    expect_true(exists("node_modules/a/own") && exists("node_modules/a/moved") && exists("notes"));
    expect_text(questions(), "write ./node_modules/b/x\nwrite ./node_modules/b/y\nwrite ./notes\n");
    expect_json(question(3), "folder=./node_modules/a", "under=*npm*");
    expect_contains(shell("sysgate check --replay last " GUARD)->out, "no change");
}

Test(under_tools, a_git_that_yarn_starts_is_not_spared)
{
    const char *options = with(answering("deny", "once"), GUARD);
    const char *line = "cd node_modules/a; git -c \"alias.x=!touch $WORKSPACE/made\" x";

    prepare("cp ~/bin/npm ~/bin/yarn");
    supervised(options, "yarn install '%s'", line);
    expect_true(!exists("made"));
    expect_text(questions(), "write ./made\n");
    supervised(options, "npm install '%s'", line);
    expect_true(exists("made"));
}

Test(under_tools, an_answer_serves_one_package)
{
    struct server *server = serve(SOCK_STREAM, "127.0.0.1");

    supervised(
        with(answering("allow", "run"), formatted(GUARD " --allow connect=%s", server->address)),
        "npm ci 'for p in a a b; do (cd node_modules/$p; curl -s %s); done'", server->address);
    expect_number(server_visits(server), 3);
    expect_number(count_occurrences(questions(), "\n"), 2);
    expect_json(question(1), "folder=./node_modules/a");
    expect_json(question(2), "folder=./node_modules/b");
}

Test(under_tools, the_terminal_names_the_package)
{
    struct process *run =
        start(.line = "exec sysgate run " GUARD " -- npm i 'cd node_modules/a; touch ../x'",
              .terminal = true);

    wait_for_output(run, "started in ./node_modules/a");
}

Test(under_tools, only_the_managers_own_git_is_spared)
{
    write_script("git", "#!/bin/sh\ntouch ../../fake\n");
    supervised(GUARD, "npm i 'cd node_modules/a; git config -f ../own a.b c; ../../git; "
                      "sh -c \"git config -f ../scripts a.b c\"'");
    expect_true(exists("node_modules/own") && !exists("fake") && !exists("node_modules/scripts"));

    write_file("sysgate.ini", "[deny under boss]\ncommand.own = cat\n");
    expect_text(supervised(NO_NOTES, "boss 'cat notes'")->out, "");
    prepare("sysgate trust");
    expect_text(supervised(NO_NOTES, "boss 'cat notes'")->out, "");
}

Test(under_tools, always_adds_an_exception_to_the_section_that_asked)
{
    const char *line = "npm i 'cd node_modules/a; touch ../x ../y'";

    supervised(with(answering("allow", "always"), GUARD), "%s", line);
    expect_number(count_occurrences(read_file("sysgate.ini"), "[ask under {npm,pnpm} "), 1);
    expect_contains(read_file("sysgate.ini"), "write = !node_modules/x\nwrite = !node_modules/y\n");
    expect_status(supervised(GUARD, "%s", line), 0);
    expect_lacks(shell("sysgate check " GUARD " 2>&1")->out, "warning");
}

Test(under_tools, one_flag_lets_install_scripts_do_one_thing_unasked)
{
    const char *line = "npm i 'cd node_modules/a; touch ../x ../y'";

    expect_contains(supervised(GUARD, "%s", line)->err,
                    "to permit it: --allow write.unasked=node_modules/x\n");
    write_file("sysgate.ini", "[allow]\nwrite.unasked = node_modules/y\n");
    supervised(GUARD " --allow write=node_modules/x", "%s", line);
    expect_true(!exists("node_modules/x") && !exists("node_modules/y"));
    supervised(GUARD " --allow write.unasked=node_modules/x", "%s", line);
    expect_true(exists("node_modules/x") && !exists("node_modules/y"));
}

Test(under_tools, unasked_lifts_no_deny_and_no_section_of_yours)
{
    expect_status(shell("sysgate explain --include claude-code --under claude "
                        "--allow connect.unasked=claude.ai connect claude.ai"),
                  1);
    expect_status(shell("sysgate explain --ask 'under boss: read=notes' --under boss "
                        "--allow read.unasked=notes read notes"),
                  2);
}

Test(under_tools, a_flag_can_stand_under_a_command)
{
    const char *options = "--deny 'under boss: read=notes'",
               *line = "boss 'read a < notes && cat notes'";
    struct process *run = supervised(options, "%s", line);

    expect_text(run->out, "");
    expect_contains(run->err, "to permit it: --deny 'under boss: read=!notes'");
    expect_status(supervised(with(options, "--deny 'under boss: read=!notes'"), "%s", line), 0);
    expect_status(supervised(with(options, "--deny read=other"), "cat notes"), 0);
    expect_contains(sysgate("check", "--allow", "under a: read=b")->err, "cannot take 'under'");
    expect_contains(sysgate("check", "--deny", "under a read=b")->err, "under COMMAND: KIND");
}

Test(under_tools, check_finds_the_faults_of_a_section)
{
    expect_contains(shell("sysgate check %s",
                          rules("[deny under boss]\nread = a\n[deny under bos]\nread = !a\n"))
                        ->err,
                    "meets no read rule under [deny under bos]");
    expect_contains(shell("sysgate check %s", rules("[ask]\nwrite.outside = /\n"))->err,
                    "under a command");
    expect_contains(shell("sysgate check %s", rules("[ask under a]\nread.own = b\n"))->err,
                    "belongs on 'command'");
}

Test(under_tools, learn_and_replay_judge_each_call_from_where_it_was_made)
{
    const char *options = NO_NOTES;

    prepare("sysgate observe %s -- boss 'read a < notes; cat notes'", options);

    const char *learned = shell("sysgate learn %s", options)->out;
    expect_contains(learned, "add \"read = !notes\" to [deny under boss]");
    expect_lacks(learned, "\nread = notes");
    expect_json(shell("sysgate learn --json %s", options)->out, "withheld.0.under=boss");
    expect_contains(shell("sysgate check --replay last %s", options)->out, "no change");
    expect_contains(shell("sysgate check --replay last")->out, "0 stricter, 1 looser");
    expect_contains(
        shell("sysgate check --replay last %s", rules("[ask under boss]\nread = notes\n"))->out,
        "for cat under boss)");
    expect_contains(shell("sysgate check --replay last " GUARD)->err,
                    "the run had no section under");
}

Test(under_tools, the_report_shows_where_a_section_begins)
{
    shell("sysgate run %s -- boss 'cat notes; :'", NO_NOTES);
    expect_contains(shell("sysgate report")->out, "cat notes, exit 1, under boss");
    expect_json(shell("sysgate report --json")->out,
                "processes.0.under=", "processes.1.under=boss");
}
