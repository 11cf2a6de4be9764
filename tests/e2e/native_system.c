/* Programs that hide, detach, change user or trace others. */
#include <unistd.h>

#include "tests/e2e/native.h"

SUITE(native_system);

Test(native_system, ssh_agent_holds_a_key_and_signs)
{
    expect_works("ssh-keygen -q -t ed25519 -N '' -f key\n"
                 "eval \"$(ssh-agent -s)\" > /dev/null\n"
                 "ssh-add -q key; rm key; ssh-add -T key.pub; ssh-add -l | wc -l\n"
                 "ssh-agent -k > /dev/null",
                 "1\n");
}

Test(native_system, gpg_signs_through_its_agent)
{
    expect_works("export GNUPGHOME=$PWD/keys; mkdir -m 700 keys; echo signed > text\n"
                 "gpg -q --batch --passphrase '' --quick-gen-key test@example.invalid ed25519\n"
                 "gpg -q --batch --sign text; gpg -q --batch --decrypt text.gpg\n"
                 "gpgconf --kill gpg-agent",
                 "signed\n");
}

Test(native_system, a_daemon_works_on_after_its_parents_have_gone)
{
    expect_native("mkfifo request reply\n"
                  "setsid -f sh -c 'cd /; read word < $0/request; mkdir $0/$word\n"
                  "                 ls -d $0/made > $0/reply' \"$PWD\" <&- >&- 2>&-\n"
                  "echo made > request; basename \"$(cat reply)\"",
                  "made\n");
}

/* An ordinary user cannot change identity, natively or otherwise. */
Test(native_system, an_ordinary_user_cannot_become_another)
{
    wrap_sysgate("");
    expect_native(formatted("%s setpriv --reuid=4242 --regid=4243 --groups=4244 true 2> /dev/null"
                            " || echo refused",
                            geteuid() ? "" : "setpriv --reuid=65534 --regid=65534 --clear-groups"),
                  "refused\n");
}

SUITE(root_native_system);

Test(root_native_system, a_command_that_changes_user_has_only_that_users_rights)
{
    const char *as_other = "setpriv --reuid=4242 --regid=4243 --groups=4244";

    require("root");
    wrap_sysgate(""); /* a wrapper may take away the right to change user */
    prepare("chmod 755 %s", folders.root);
    expect_native(
        formatted("chmod 755 .; mkdir -m 1777 shared; touch shared/roots\n"
                  "echo a > private; chmod 600 private\n"
                  "echo b > team; chmod 640 team; chgrp 4244 team\n"
                  "%s sh -c 'cat private team; touch new shared/new; rm -f shared/roots\n"
                  "chown 0 shared/new; stat -c %%u:%%g shared/new' 2>&1 | sed 's/.*: //'\n"
                  "cat private",
                  as_other),
        "Permission denied\nb\nPermission denied\nOperation not permitted\n"
        "Operation not permitted\n4242:4243\na\n");
}

Test(native_system, gdb_stops_at_a_breakpoint_and_reads_a_variable)
{
    keep_ptrace();
    write_file("program.c", "int twice(int n) { return 2 * n; }\n"
                            "int main(void) { return twice(21) - 42; }\n");
    prepare("gcc -g -o program program.c");

    expect_works("gdb -q -batch -ex 'break twice' -ex run -ex 'print n' -ex continue ./program |\n"
                 "grep -o -e '^$1 = .*' -e 'exited normally'",
                 "$1 = 21\nexited normally\n");
}

Test(native_system, what_debuggers_may_write_leaves_out_sysgate_and_other_outsiders)
{
    struct process *run = shell("exec sysgate run -- sh -c 'for pid in $$ $PPID $0 $1; do "
                                "call openat AT_FDCWD /proc/$pid/mem O_RDWR; done' $$ %d",
                                getpid());

    expect_text(run->out, "3\nEACCES\nEACCES\nEACCES\n");
}

Test(native_system, strace_follows_children_and_rules_still_hold)
{
    keep_ptrace();
    expect_native("echo text > file; strace -f -o trace sh -c 'cat file; true'\n"
                  "grep -c 'openat(AT_FDCWD, \"file\", O_RDONLY.*) *= 3' trace",
                  "text\n1\n");

    struct process *run = supervised("", "strace -o /dev/null cat ~/.ssh/id_ed25519");
    expect_status(run, 1);
    expect_record("op=open", "path=~/.ssh/id_ed25519", "verdict=deny");
}

Test(root_native_system, creating_over_a_strangers_link_in_a_sticky_folder_is_refused)
{
    require("root");
    wrap_sysgate(""); /* a wrapper may take away the right to change owners */
    expect_native(python("import errno, os, shutil\n"
                         "os.mkdir('shared'); os.symlink('nowhere', 'shared/link')\n"
                         "os.lchown('shared/link', 4321, -1)\n"
                         "for mode in 0o777, 0o1777:\n"
                         "    os.chmod('shared', mode)\n"
                         "    try: os.open('shared/link', os.O_CREAT | os.O_NOFOLLOW)\n"
                         "    except OSError as error: print(errno.errorcode[error.errno])\n"
                         "shutil.rmtree('shared')\n"),
                  "ELOOP\nEACCES\n");
}
