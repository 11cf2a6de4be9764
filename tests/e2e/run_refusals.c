/* System calls that cannot be judged. Their arguments are such that a native call does no harm. */
#include "base/array.h"
#include "base/text.h"
#include <errno.h>

#include "tests/e2e/harness.h"

SUITE(run_refusals);

static const char *const refused[][2] = {
    {"io_uring_setup", "0 0"},
    {"io_uring_enter", "-1 0 0 0 0 0"},
    {"io_uring_register", "-1 0 0 0"},
    {"mount", "0 0 0 0 0"},
    {"umount2", "0 0"},
    {"pivot_root", "0 0"},
    {"chroot", "0"},
    {"fsopen", "0 0"},
    {"fsmount", "-1 0 0"},
    {"open_tree", "-1 0 0"},
    {"move_mount", "-1 0 -1 0 0"},
    {"unshare", "CLONE_NEWUSER"},
    {"unshare", "CLONE_NEWNET"},
    {"clone", "CLONE_NEWUSER+CLONE_FS 0 0 0 0"},
    {"setns", "-1 0"},
    {"init_module", "0 0 0"},
    {"finit_module", "-1 0 0"},
    {"delete_module", "0 0"},
    {"bpf", "-1 0 0"},
    {"open_by_handle_at", "-1 0 0"},
};

static void expect_refused(const char *sysgate_command)
{
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        const char *out =
            shell("sysgate %s -- call %s %s", sysgate_command, refused[i][0], refused[i][1])->out;

        expect_true(text_equal(out, "EPERM\n") || text_equal(out, "ENOSYS\n"));
        /* What a filter around sysgate refuses never reaches it. */
        if (!*native_wrapper())
            expect_record("op=syscall", formatted("name=%s", refused[i][0]), "verdict=deny");
    }
}

Test(run_refusals, calls_that_go_round_the_rules_are_refused_and_recorded)
{
    expect_refused("run");
}

Test(run_refusals, they_are_refused_under_observe_too)
{
    expect_refused("observe");
}

Test(run_refusals, calls_with_a_fallback_seem_not_to_exist)
{
    wrap_sysgate(""); /* an outer filter would give its own answer */
    expect_text(supervised("", "call clone3 0 0; call io_uring_setup 0 0")->out,
                "ENOSYS\nENOSYS\n");
}

Test(run_refusals, an_unknown_number_does_not_exist)
{
    expect_text(supervised("", "call 1000")->out, "ENOSYS\n");
}

Test(run_refusals, unsharing_that_makes_no_namespace_is_allowed)
{
    wrap_sysgate(""); /* an outer filter would give its own answer */
    expect_text(supervised("", "call unshare CLONE_FILES+CLONE_FS")->out, "0\n");
}

#ifdef __x86_64__
Test(run_refusals, the_32_bit_entry_is_closed)
{
    write_file("main.c", "int main(void) {\n"
                         "    int result = 20; /* getpid */\n"
                         "    __asm__ volatile(\"int $0x80\" : \"+a\"(result));\n"
                         "    return result > 0 ? 0 : 1;\n"
                         "}\n");
    prepare("gcc main.c");
    struct process *run = sysgate("run", "--", "./a.out");

    expect_record("op=exec", "path=./a.out", "verdict=allow");
    expect_true(run->status == 1 || run->status > 128);
}
#endif

Test(run_refusals, a_refused_request_of_the_listener_is_named_and_nothing_runs)
{
    static const char *const names[] = {"RECV", "SEND", "ID_VALID", "ADDFD"};
    static const int errors[] = {EPERM, ENOENT, EINTR, EFAULT, 0};

    for (size_t request = 0; request < sizeof names / sizeof *names; request++) {
        const char *cause = formatted("SECCOMP_IOCTL_NOTIF_%s is refused", names[request]);

        for (size_t i = 0; i < sizeof errors / sizeof *errors; i++) {
            wrap_sysgate(formatted("outer no-ioctl %zu %d", request, errors[i]));
            struct process *run = supervised("", ": > ran");

            expect_status(run, 125);
            expect_contains(run->err, cause);
        }

        struct process *doctor = sysgate("doctor");
        expect_status(doctor, 125);
        expect_contains(formatted("%s%s", doctor->out, doctor->err), cause);
    }
    expect_true(!exists("ran"));
    expect_number(count_survivors(), 0);
}
