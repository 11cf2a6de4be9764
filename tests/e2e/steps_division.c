/* What is a step under --steps, and what belongs to it. */
#include <sys/socket.h>

#include "tests/e2e/agents.h"
#include "tests/e2e/steps.h"

/* A script with this in it looks like the one by which Codex takes a snapshot of the shell. */
#define LIKE_HOUSEKEEPING " # '# Snapshot file' '# Functions'"

SUITE(steps_division);

Test(steps_division, each_program_of_a_shell_is_a_step_and_the_last_too)
{
    for (const char *const *name = WORDS("sh", "bash"); *name; name++) {
        shell("sysgate run --steps -- %s -c 'touch a; ls none; env sh -c \"exit 3\"'", *name);
        expect_text(steps_commands(""), "touch a\nls none\nenv sh -c 'exit 3'\n");
        expect_json(steps_json(""), "0.step=1", "0.kind=command", "2.step=3", "2.exit=3",
                    "0.overlaps=", "1.overlaps=", "2.overlaps=");
    }
    expect_record("op=start", "steps=true");
    expect_record("op=open", "path=./a", "step=1");
}

Test(steps_division, the_agents_own_changes_are_a_step_but_not_its_temp_files)
{
    drive("", "open(os.environ['TMPDIR'] + '/note', 'w').close()\n"
              "run('true')\n"
              "open('a', 'w').close(); os.mkdir('b')\n"
              "run('true')\n"
              "open('driver.py').read()\n"
              "run('true')\n"
              "os.remove('a')");
    expect_text(steps_commands(""), "true\n(driver.py itself)\ntrue\ntrue\n(driver.py itself)\n");
    expect_json(steps_json(""), "1.kind=own", "1.changed=2", "4.changed=1", "0.changed=0");
    expect_record("op=mkdir", "path=./b", "step=2");
    expect_record("op=open", "path=*/note", "!step");
}

Test(steps_division, the_state_that_a_profile_names_is_in_no_step)
{
    keep_ptrace();
    drive("--include claude-code", "os.makedirs(os.path.expanduser('~/.claude/projects/a'))\n"
                                   "open(os.path.expanduser('~/.claude/projects/a/1.jsonl'), 'w')\n"
                                   "run('true')");
    expect_true(exists("~/.claude/projects/a/1.jsonl"));
    expect_text(steps_commands(""), "true\n");
}

Test(steps_division, own_changes_are_a_step_with_no_undo_too)
{
    supervised("--steps --no-undo", "env true; echo x > a; env true");
    expect_text(steps_commands(""), "env true\n(sh itself)\nenv true\n");
    expect_contains(steps_json(""), "\"changed\":null");
}

Test(steps_division, an_orphan_stays_in_its_step_and_is_said_to_overlap)
{
    prepare("mkfifo go done");
    drive("", "sh('(setsid sh -c \"read x < go; touch late; echo > done\" &) &')\n"
              "sh('echo > go; read x < done')");
    expect_record("op=open", "path=./late", "step=1");
    expect_json(steps_json(""), "0.overlaps=2", "1.overlaps=1", "!2");
    expect_contains(sysgate("steps")->out, "overlaps step 2");
}

Test(steps_division, steps_that_follow_each_other_never_overlap)
{
    supervised("--steps", "for i in $(seq 200); do env true; done");
    expect_number(count_occurrences(steps_json(""), "\"overlaps\":[]"), 201);
}

Test(steps_division, a_process_cannot_leave_its_step)
{
    drive("", "sh('ulimit -x unlimited; ulimit -Sx 0; touch a')");
    expect_record("op=open", "path=./a", "step=1");
}

Test(steps_division, steps_and_sections_hold_together)
{
    keep_ptrace();
    write_file("rules.ini", "[deny under python3]\nread = notes\n[run]\nsteps = on\n");
    write_file("notes", "private");
    shell("sysgate run -r rules.ini -- python3 -c "
          "\"import os; open('notes'); os.system('true'); os.system('cat notes')\"");
    expect_json(steps_json(""), "1.command=cat notes", "1.denied=1", "0.denied=0");
    expect_record("path=./notes", "verdict=deny", "under=python3", "step=2");
}

Test(steps_division, a_program_that_may_not_start_is_a_step)
{
    supervised("--steps --deny command=id", "id -u; env true");
    expect_text(steps_commands(""), "id -u\nenv true\n");
    expect_json(steps_json(""), "0.denials.0.kind=command", "0.denials.0.subject=id -u");
}

Test(steps_division, launchers_are_no_steps)
{
    write_script("agent", "#!/usr/bin/env python3\nimport os\nos.system('exit 1')\n");
    write_script("wrapper", "#!/bin/sh\nexec ./agent\n");
    for (const char *const *line = WORDS("./agent", "./wrapper", "env A=1 timeout 60 ./wrapper");
         *line; line++) {
        shell("sysgate run --steps -- %s", *line);
        expect_text(steps_commands(""), "exit 1\n");
    }
}

Test(steps_division, a_profile_finds_its_agent_behind_a_shell_and_a_wrapper)
{
    keep_ptrace();
    write_script("bin/codex", "#!/bin/sh\nvendor/codex\n");
    write_script("vendor/codex",
                 "#!/bin/sh\n[ $1 ] || { bash -c 'exit 4'; vendor/codex again; }\n");
    setenv("PATH", formatted("%s/bin:%s", folders.workspace, getenv("PATH")), true);
    shell("sysgate run --include codex -- python3 -c \"import os; os.system('codex')\"");
    expect_text(steps_commands(""), "exit 4\nvendor/codex again\n");
}

Test(steps_division, housekeeping_is_listed_only_if_it_changes_reaches_or_is_denied)
{
    struct server *server = serve(SOCK_STREAM, "127.0.0.1");

    drive(formatted("--allow connect=%s", server->address),
          formatted("for script in 'ls', 'touch a', 'echo > /dev/tcp/127.0.0.1/%d', "
                    "'cat ~/.ssh/id_ed25519', 'ls':\n"
                    "    sh(script + \"" LIKE_HOUSEKEEPING "\")",
                    server->port));
    expect_json(steps_json(""), "0.command=touch a*", "0.kind=housekeeping", "0.changed=1",
                formatted("1.hosts=*:%d", server->port), "2.denied=1",
                "2.denials.0.subject=~/.ssh/id_ed25519", "!3");
}

/* Any binary of that name is taken for the real one, whose own programs are housekeeping. */
Test(steps_division, what_a_known_agent_runs_besides_its_commands_is_housekeeping)
{
    prepare("cp /bin/dash claude");
    write_file("work", "ls; sh -c 'a-hook'\n"
                       "bash -c \"eval 'echo 1' < /dev/null && pwd -P >| $TMPDIR/claude-1-cwd\"\n"
                       "touch a; ls\n");
    shell("sysgate run --steps -- ./claude work");
    expect_text(steps_commands(""), "echo 1\ntouch a\n");
    expect_json(steps_json(""), "0.kind=command", "1.kind=housekeeping", "1.changed=1");
}

Test(steps_division, housekeeping_joins_its_session_only_if_it_has_an_effect)
{
    install_shells();
    write_file("~/.bashrc", "true\n");
    prepare("mkdir -p ~/.claude/shell-snapshots");
    setenv("SYSGATE_SESSION", "work", true);
    shell(
        "sysgate-bash -c \". ~/.bashrc; echo > ~/.claude/shell-snapshots/snapshot-1.sh%s\"\n"
        "sysgate-bash -c ls; sysgate-bash -c \"touch a%s\"; sysgate-bash -c \"cat ~/.netrc%s\"; :",
        LIKE_HOUSEKEEPING, LIKE_HOUSEKEEPING, LIKE_HOUSEKEEPING);
    expect_json(steps_json("session:work"), "0.command=ls", "1.kind=housekeeping", "1.changed=1",
                "2.denied=1", "!3");
}

Test(steps_division, the_agents_own_hosts_and_denials_are_shown_beside_the_steps)
{
    supervised("--steps", "read x < ~/.ssh/id_ed25519; env true");
    expect_text(steps_commands(""), "env true\n");
    expect_contains(sysgate("steps")->out, "(the agent itself, outside the steps)\n"
                                           "                denied   read ~/.ssh/id_ed25519\n");
}

Test(steps_division, the_setting_is_read_shown_and_overridden)
{
    write_file("on.ini", "\xef\xbb\xbf[run]\r\nSteps = on \r\n");
    write_file("bad.ini", "[run]\nsteps = maybe\n");
    supervised("-r on.ini", "env true; env true");
    expect_text(steps_commands(""), "env true\nenv true\n");
    supervised("-r on.ini --steps=off", "env true; env true");
    expect_text(steps_commands(""), "env true; env true\n");
    expect_no_record("step=*");
    expect_contains(sysgate("check", "--print", "-r", "on.ini")->out, "[run]\nsteps = on");
    expect_contains(sysgate("check", "-r", "bad.ini")->err, "bad.ini:2");
    expect_status(supervised("--steps=maybe", "true"), 125);
}

Test(steps_division, a_kernel_that_forgets_statuses_loses_none)
{
    wrap_sysgate("outer old-ioctls");
    supervised("--steps", "for i in 1 2 3 4 5 6 7 8 9 10; do "
                          "sh -c 'exit 3'; bash -c 'exit 260'; ls none; env true; done");

    const char *json = steps_json("");
    for (const char *const *status = WORDS("3", "4", "2", "0"); *status; status++)
        expect_number(count_occurrences(json, formatted("\"exit\":%s,", *status)), 10);
}
