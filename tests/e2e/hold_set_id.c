/* A run that root started leaves no privileged program. An ordinary user's modes are their own. */
#include <unistd.h>

#include "base/array.h"
#include "tests/e2e/harness.h"

SUITE(hold_set_id);

#define PRIVILEGED "find . -type f -perm /6000"
/* Revision 2, effective, CAP_SETUID. */
#define GIVE_CAPABILITY "call setxattr old security.capability longs:0x8002000001,0,0 20 0"
#define HAS_CAPABILITY "call getxattr old security.capability buffer 64"
#define MAP_AND_WRITE \
    "python3 -Sc \"import mmap; f = open('old', 'r+b'); mmap.mmap(f.fileno(), 0)[0] = 1\""

static void expect_noticed(const struct process *run)
{
    expect_status(run, 0);
    expect_contains(run->err, "so the file is left without them");
    expect_record("op=chmod", "verdict=deny", "rule=sysgate:refused");
}

Test(hold_set_id, no_call_gives_a_file_the_bits)
{
    static const char *const ways[] = {
        "touch new; chmod u+s new",
        "touch new; chmod 2755 new",
        "call openat AT_FDCWD new O_WRONLY+O_CREAT 0755 , fchmod %1 06755",
        "call openat AT_FDCWD new O_WRONLY+O_CREAT 04755",
        "call openat AT_FDCWD new O_RDONLY+O_CREAT 02755",
        "call openat2 AT_FDCWD new longs:O_WRONLY+O_CREAT,04755,0 24",
        ("call openat AT_FDCWD . O_WRONLY+O_TMPFILE 04755 , "
         "linkat AT_FDCWD /proc/self/fd/3 AT_FDCWD new AT_SYMLINK_FOLLOW"),
        "call mknodat AT_FDCWD new 0104755 0",
        "call mknodat AT_FDCWD new 04755 0",
        "install -m 4755 /bin/true new",
    };

    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        expect_text(shell("{ %s; } > /dev/null; " PRIVILEGED "; rm new", ways[i])->out, "./new\n");
        struct process *run = supervised("", "%s", ways[i]);

        if (geteuid() == 0)
            expect_noticed(run);
        expect_text(shell(PRIVILEGED "; ls; rm new")->out, geteuid() ? "./new\nnew\n" : "new\n");
    }
}

Test(hold_set_id, a_program_that_is_changed_or_opened_up_loses_them)
{
    static const char *const ways[] = {
        "cat /bin/false > old",
        "echo more >> old",
        MAP_AND_WRITE,
        "call truncate old 100",
        "chmod o+x old",
        /* An ACL for owner, group and others, each with rwx. */
        ("call setxattr old system.posix_acl_access "
         "longs:0x0007000100000002,0x00070004ffffffff,0x00070020ffffffff,0xffffffff 28 0"),
    };

    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        prepare("rm -f old; cp /bin/true old; chmod 6750 old");
        const char *native = shell("{ %s; } > /dev/null; " PRIVILEGED, ways[i])->out;

        prepare("rm old; cp /bin/true old; chmod 6750 old");
        struct process *run = supervised("", "%s", ways[i]);
        if (geteuid() == 0) {
            expect_text(native, "./old\n");
            expect_noticed(run);
        }
        expect_text(shell(PRIVILEGED)->out, geteuid() ? native : "");
    }
}

Test(hold_set_id, one_that_is_left_alone_keeps_them_and_so_does_a_folder)
{
    prepare("cp /bin/true old; chmod 4755 old");
    struct process *run = supervised("", "./old && cat old > /dev/null && chmod 4755 old && "
                                         "touch -c old && mkdir shared && chmod 2775 shared");

    expect_status(run, 0);
    expect_no_record("op=chmod", "verdict=deny");
    expect_text(shell("stat -c %%a old shared")->out, "4755\n2775\n");
}

Test(hold_set_id, it_gets_no_second_name)
{
    prepare("cp /bin/true old; chmod 4755 old");
    expect_text(supervised("", "call linkat AT_FDCWD old AT_FDCWD new 0")->out,
                geteuid() ? "0\n" : "EPERM\n");
}

Test(hold_set_id, capabilities_are_neither_given_nor_kept_through_a_change)
{
    wrap_sysgate(""); /* a wrapper may take away the right to take them off */
    prepare("cp /bin/true old");
    expect_text(supervised("", GIVE_CAPABILITY)->out, "EPERM\n");
    expect_text(shell(GIVE_CAPABILITY)->out, geteuid() ? "EPERM\n" : "0\n");
    expect_text(supervised("", "call linkat AT_FDCWD old AT_FDCWD new 0")->out,
                geteuid() ? "0\n" : "EPERM\n");
    expect_status(supervised("", MAP_AND_WRITE), 0);
    expect_text(shell(HAS_CAPABILITY)->out, "ENODATA\n");
}
