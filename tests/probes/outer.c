/*
 * Runs a command in surroundings that lack something, by way of a seccomp filter of its own.
 *
 *     outer fast SYSGATE run ARGUMENT...     adds --fast, and --base fast if no base is named
 *     outer no-ioctl NUMBER ERRNO COMMAND... refuses that request of a seccomp listener
 *     outer docker|no-landlock|no-killable|no-ptrace|no-inotify|no-ppoll|old-ioctls|old-pidfds|
 *           listener COMMAND...
 */
#include <err.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <linux/capability.h>
#include <sched.h>
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/kernel.h"
#include "base/text.h"

enum {
    EXIT_TROUBLE = 2
};

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

static void must(int result, const char *action)
{
    if (result < 0)
        errx(EXIT_TROUBLE, "cannot %s: %s", action, strerror(-result));
}

static void refuse(scmp_filter_ctx filter, unsigned error, const char *const *names)
{
    for (; *names; names++) {
        int number = seccomp_syscall_resolve_name(*names);

        must(seccomp_rule_add(filter, SCMP_ACT_ERRNO(error), number, 0), *names);
    }
}

static void refuse_flag(scmp_filter_ctx filter, unsigned error, int number, unsigned argument,
                        scmp_datum_t flag)
{
    must(seccomp_rule_add(filter, SCMP_ACT_ERRNO(error), number, 1,
                          SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, flag, flag)),
         "refuse a flag");
}

static void load(scmp_filter_ctx filter)
{
    must(seccomp_load(filter), "load the filter");
}

static void drop_capabilities(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {{0}};

    /* Root would get them back at exec. An ordinary user cannot drop these, and need not. */
    for (int capability = 0; prctl(PR_CAPBSET_DROP, capability) == 0; capability++)
        continue;
    if (syscall(SYS_capset, &header, none) < 0)
        err(EXIT_TROUBLE, "cannot drop capabilities");
}

/* What "docker run --cap-drop ALL" leaves out of its list of allowed calls. */
static void like_docker(scmp_filter_ctx filter)
{
    static const scmp_datum_t namespaces[] = {CLONE_NEWNS,  CLONE_NEWCGROUP, CLONE_NEWUTS,
                                              CLONE_NEWIPC, CLONE_NEWUSER,   CLONE_NEWPID,
                                              CLONE_NEWNET};

    refuse(filter, EPERM,
           NAMES("acct", "add_key", "bpf", "chroot", "clock_settime", "delete_module",
                 "fanotify_init", "finit_module", "fsconfig", "fsmount", "fsopen", "fspick",
                 "get_mempolicy", "init_module", "io_uring_enter", "io_uring_register",
                 "io_uring_setup", "ioperm", "iopl", "kcmp", "kexec_file_load", "kexec_load",
                 "keyctl", "lookup_dcookie", "mbind", "migrate_pages", "mount", "mount_setattr",
                 "move_mount", "move_pages", "open_by_handle_at", "open_tree", "perf_event_open",
                 "pidfd_getfd", "pivot_root", "process_madvise", "quotactl", "quotactl_fd",
                 "reboot", "request_key", "set_mempolicy", "setdomainname", "sethostname", "setns",
                 "settimeofday", "swapoff", "swapon", "sysfs", "syslog", "umount2", "unshare",
                 "uselib", "userfaultfd", "ustat", "vhangup"));
    refuse(filter, ENOSYS, NAMES("clone3"));
    for (size_t i = 0; i < COUNT_OF(namespaces); i++)
        refuse_flag(filter, EPERM, SYS_clone, 0, namespaces[i]);
    must(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SYS_socket, 1,
                          SCMP_A0(SCMP_CMP_EQ, AF_VSOCK, 0)),
         "refuse vsock");
    load(filter);
    drop_capabilities();
}

static void without_landlock(scmp_filter_ctx filter)
{
    refuse(filter, ENOSYS,
           NAMES("landlock_create_ruleset", "landlock_add_rule", "landlock_restrict_self"));
    load(filter);
}

static void without_killable_waits(scmp_filter_ctx filter)
{
    refuse_flag(filter, EINVAL, SYS_seccomp, 1, SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV);
    load(filter);
}

static void without_ptrace(scmp_filter_ctx filter)
{
    refuse(filter, EPERM, NAMES("ptrace", "process_vm_readv", "process_vm_writev"));
    load(filter);
}

/* As when the user's other programs have taken every instance. */
static void without_inotify(scmp_filter_ctx filter)
{
    refuse(filter, EMFILE, NAMES("inotify_init1"));
    load(filter);
}

/* A helper ends as soon as it waits for a job. */
static void without_ppoll(scmp_filter_ctx filter)
{
    refuse(filter, ENOSYS, NAMES("ppoll"));
    load(filter);
}

/* PIDFD_GET_INFO and PROCMAP_QUERY, by their type and number. */
static void without_new_ioctls(scmp_filter_ctx filter)
{
    static const scmp_datum_t requests[] = {0xff << 8 | 11, 'f' << 8 | 17};

    for (size_t i = 0; i < COUNT_OF(requests); i++)
        must(seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOTTY), SYS_ioctl, 1,
                              SCMP_A1(SCMP_CMP_MASKED_EQ, 0xffff, requests[i])),
             "refuse an ioctl");
    load(filter);
}

/* Before Linux 6.9, only a process has one. */
static void without_thread_pidfds(scmp_filter_ctx filter)
{
    refuse_flag(filter, EINVAL, SYS_pidfd_open, 1, PIDFD_THREAD);
    load(filter);
}

/* Returns in a child, while the parent keeps the listener open as another supervisor would. */
static void under_a_listener(scmp_filter_ctx filter)
{
    int status;

    must(seccomp_rule_add(filter, SCMP_ACT_NOTIFY, SYS_vhangup, 0), "add a rule that notifies");
    load(filter);

    pid_t child = fork();
    if (child == 0)
        return;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        err(EXIT_TROUBLE, "cannot run a child");
    _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

static const struct {
    const char *name;
    void (*enter)(scmp_filter_ctx filter);
} surroundings[] = {
    {"docker", like_docker},
    {"no-landlock", without_landlock},
    {"no-killable", without_killable_waits},
    {"no-ptrace", without_ptrace},
    {"no-inotify", without_inotify},
    {"no-ppoll", without_ppoll},
    {"old-ioctls", without_new_ioctls},
    {"old-pidfds", without_thread_pidfds},
    {"listener", under_a_listener},
};

static void run_fast(int count, char **words)
{
    char *longer[count + 4], **next = longer;
    char own[PATH_MAX], probes[PATH_MAX + sizeof "--allow=exec="];
    bool has_base = false;

    for (int i = 0; i < count; i++)
        has_base |= text_after(words[i], "--base") != NULL;
    for (int i = 0; i <= count; i++) {
        *next++ = words[i];
        if (i != 1 || i == count || !text_equal(words[i], "run"))
            continue;
        *next++ = "--fast";
        if (!has_base && realpath("/proc/self/exe", own)) {
            snprintf(probes, sizeof probes, "--allow=exec=%s", dirname(own));
            *next++ = "--base=fast";
            *next++ = probes;
        }
    }
    execvp(longer[0], longer);
    err(EXIT_TROUBLE, "cannot run %s", longer[0]);
}

static void run_without_ioctl(char **words)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    scmp_datum_t request = SECCOMP_IOC_MAGIC << 8 | strtoul(words[0], NULL, 10);

    must(seccomp_rule_add(filter, SCMP_ACT_ERRNO((unsigned)strtoul(words[1], NULL, 10)), SYS_ioctl,
                          1, SCMP_A1(SCMP_CMP_MASKED_EQ, 0xffff, request)),
         "refuse an ioctl");
    load(filter);
    execvp(words[2], words + 2);
    err(EXIT_TROUBLE, "cannot run %s", words[2]);
}

int main(int argc, char **argv)
{
    if (argc > 2 && text_equal(argv[1], "fast"))
        run_fast(argc - 2, argv + 2);
    if (argc > 4 && text_equal(argv[1], "no-ioctl"))
        run_without_ioctl(argv + 2);
    for (size_t i = 0; argc > 2 && i < COUNT_OF(surroundings); i++) {
        if (!text_equal(argv[1], surroundings[i].name))
            continue;

        scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
        /* Foreign calls are left to the filter under test. */
        must(seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW), "make a filter");
        surroundings[i].enter(filter);
        execvp(argv[2], argv + 2);
        err(EXIT_TROUBLE, "cannot run %s", argv[2]);
    }
    errx(EXIT_TROUBLE,
         "usage: outer docker|no-landlock|no-killable|no-ptrace|no-inotify|no-ppoll|old-ioctls|"
         "old-pidfds|listener COMMAND...");
}
