/* --user. */
#include <unistd.h>

#include "tests/e2e/limits.h"

LIMITS_SUITE(user_switch);
LIMITS_SUITE(root_user_switch);

#define NONE "\t0000000000000000\n"

/* A wrapper may take away what switching needs, and the user has to reach the workspace. */
static void prepare_switch(void)
{
    require("root");
    wrap_sysgate("");
    prepare("chmod -R a+rwX %s", folders.root);
}

Test(user_switch, only_root_can_switch)
{
    wrap_sysgate("");
    prepare("chmod -R a+rwX %s", folders.root);
    struct process *run =
        shell("%s sysgate run --user 4321 -- touch ran",
              geteuid() ? "" : "setpriv --reuid=65534 --regid=65534 --clear-groups");

    expect_status(run, 125);
    expect_contains(run->err, "only root can");
    expect_true(!exists("ran"));
}

Test(root_user_switch, the_command_is_that_user_with_no_capabilities)
{
    prepare_switch();
    const char *out = supervised("--user nobody", "id; echo $HOME $USER $LOGNAME;"
                                                  "cat /proc/self/status /proc/self/maps")
                          ->out;

    expect_contains(out, shell("id nobody")->out);
    expect_contains(out, shell("echo ~nobody nobody nobody")->out);
    expect_contains(out, "CapInh:" NONE "CapPrm:" NONE "CapEff:" NONE "CapBnd:" NONE "CapAmb:" NONE
                         "NoNewPrivs:\t1\n");
    expect_contains(out, "preload");
    expect_record("op=start", "uid=0", "as.user=nobody");
}

Test(root_user_switch, calls_are_performed_as_that_user_from_the_first)
{
    prepare_switch();
    prepare("cp /bin/true private && chmod 700 private");

    expect_status(sysgate("run", "--user", "4321:77", "--", "./private"), 126);
    expect_text(supervised("--user 4321:77", "touch a; stat -c %%u:%%g a; id -G; cat private")->out,
                "4321:77\n77\n");
    expect_text(supervised("--user 4321", "id -G")->out, "4321\n");
}

Test(root_user_switch, both_homes_keep_their_secrets)
{
    prepare_switch();
    struct process *run =
        supervised("--user 4321", "cat %s/.ssh/id_ed25519 $OUTSIDE/file", folders.home);

    expect_lacks(run->out, SECRET);
    expect_record("path=~/.ssh/id_ed25519", "verdict=deny", "rule=default:32");
    expect_lacks(
        supervised("--user 4321 --allow read=$OUTSIDE --deny 'read=~/outside'", "cat $OUTSIDE/file")
            ->out,
        SECRET);
    expect_text(supervised("--user 4321 --allow read=$OUTSIDE", "cat $OUTSIDE/file")->out, SECRET);
}

Test(root_user_switch, caches_are_kept_in_that_users_home_and_with_that_users_rights)
{
    prepare_switch();
    prepare("mkdir -m 755 ~/theirs ~/roots; chown 4321 ~/theirs;"
            "echo them:x:4321:4321::$HOME/theirs:/bin/sh > ~/passwd");

    const char *line =
        "unshare -m sh -c 'mount --bind ~/passwd /etc/passwd; sysgate run --user them"
        " -- sh -c \"mkdir -p ~/.npm; echo own >> ~/.npm/f; cat ~/.npm/f\"'";
    expect_text(shell("%s", line)->out, "own\n");
    expect_text(shell("%s", line)->out, "own\nown\n");
    expect_text(shell("find ~/theirs ! -user 4321; ls -A ~/theirs")->out, ".local\n");

    prepare("rm -r ~/theirs/.local; ln -s ../roots ~/theirs/.local");
    expect_text(shell("%s", line)->out, "own\n");
    expect_text(shell("ls -A ~/roots")->out, "");
}

Test(root_user_switch, a_user_with_no_home_has_caches_for_the_length_of_the_run)
{
    prepare_switch();
    struct process *run =
        supervised("--user 4321", "cd $TMPDIR; mkdir tsx-4321 && echo own > tsx-4321/f && cat "
                                  "tsx-4321/f >&2; printf ${GOCACHE%%%%/caches/*}");

    expect_text(run->err, "own\n");
    expect_contains(run->out, "/tmp/sysgate-caches.");
    expect_true(!exists(run->out));
    expect_text(shell("ls $TMPDIR")->out, "");
}

Test(root_user_switch, scratch_folders_work_and_are_removed)
{
    prepare_switch();
    struct process *run =
        supervised("--user 4321 --base readonly", "cd $TMPDIR && cp /bin/true a && ./a");

    expect_status(run, 0);

    const char *real = json_member(json_array_get(find_records("op=exec", "to=*/a"), 0), "to");
    expect_true(real && !exists(real));
}

Test(root_user_switch, limits_hold_for_that_user)
{
    prepare_switch();
    WITH_AND_WITHOUT_CGROUP
    {
        expect_status(supervised("--user 4321 --base strict", "true"), 0);
        expect_hit(
            limited("memory=20M --limit cpu=1m --limit cpus=2 --limit processes=9 --user 4321",
                    "exec perl -e '$a = 1 x shift; sleep 20' 64000000"),
            "memory", 137);
    }
}

Test(root_user_switch, one_line_does_what_a_locked_down_container_does)
{
    prepare_switch();
    WITH_AND_WITHOUT_CGROUP
    {
        struct process *run = supervised(
            "--base strict --user nobody --limit cpus=1 --limit memory=512M --limit processes=64",
            "touch here; id -un > /tmp/name; cat /tmp/name; grep CapBnd /proc/self/status");

        expect_text(run->out, "nobody\nCapBnd:" NONE);
        expect_true(!exists("here"));
        expect_record("op=start", "limits.cpus=1", "limits.memory=512M", "limits.processes=64");
    }
}

Test(root_user_switch, that_users_rlimits_hold_for_calls_that_are_performed)
{
    prepare_switch();
    write_file("kept", "text");
    write_file("fill", "1 while open $all[@all], '<', '/dev/null'; open F, '>', 'kept'");
    prepare("chmod a+rw kept fill");

    expect_hit(limited("file-size=1M --user 4321", "perl -e 'truncate \"kept\", 5e6'; exit 3"),
               "file-size", 3);
    expect_hit(limited("open-files=16 --user 4321", "perl fill"), "open-files", 0);
    expect_no_hit(limited("open-files=32 --user 4321", "ulimit -S -n 16; perl fill"));
    expect_text(read_file("kept"), "text");
}

Test(root_user_switch, that_users_removed_files_stop_counting)
{
    prepare_switch();
    expect_no_hit(limited("disk=3M --user 4321", "for i in 1 2 3 4 5 6 7 8; do "
                                                 "head -c 1M /dev/zero > a 2>> a; rm a; done"));
}

Test(root_user_switch, the_terminal_is_that_users)
{
    prepare_switch();
    struct process *run = finish(start(
            .line =
                "sysgate run --user 4321 -- sh -c 'echo one > /dev/stderr && echo two > /dev/tty'",
            .terminal = true));

    expect_status(run, 0);
    expect_contains(run->out, "one\r\ntwo\r\n");
}

Test(root_user_switch, a_missing_capability_is_named)
{
    prepare_switch();
    struct process *run =
        shell("setpriv --bounding-set=-sys_ptrace sysgate run --user 4321 -- true");

    expect_status(run, 125);
    expect_contains(run->err, "CAP_SYS_PTRACE");
}

Test(user_switch, anyone_may_name_themselves)
{
    const char *out = supervised("--user $(id -u)", "echo $HOME; cat /proc/self/status")->out;

    expect_contains(out, formatted("%s\n", folders.home));
    expect_contains(out, "CapPrm:" NONE);
}

Test(user_switch, an_unknown_name_is_refused)
{
    expect_contains(supervised("--user no-such-user", "true")->err, "there is no user");
    expect_contains(supervised("--user 4294967295", "true")->err, "there is no user");
    expect_contains(supervised("--user 0:no-such-group", "true")->err, "there is no group");
}

Test(root_user_switch, explain_takes_that_users_home)
{
    prepare_switch();
    const char *out = sysgate("explain", "--user", "daemon", "--json", "read", "~/.ssh/key")->out;

    expect_json(out, "verdict=deny", "text=*~/.ssh*",
                formatted("subject=%s", shell("printf %%s $(realpath ~daemon)/.ssh/key")->out));
}
