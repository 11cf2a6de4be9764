/* Starts the keeper and the command, and turns this process into their supervisor. */
#include "supervisor/run/spawn.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/array.h"
#include "preload/protocol.h"
#include "preload/ring.h"
#include "supervisor/calls/table.h"
#include "supervisor/gate/grants.h"
#include "supervisor/limits/cgroup.h"
#include "supervisor/limits/core_dumps.h"
#include "supervisor/limits/growth.h"
#include "supervisor/limits/log_room.h"
#include "supervisor/limits/output.h"
#include "supervisor/limits/output_pipes.h"
#include "supervisor/limits/usage.h"
#include "supervisor/notify/filter.h"
#include "supervisor/prompt/terminal.h"
#include "supervisor/run/bound.h"
#include "supervisor/run/keeper.h"
#include "supervisor/run/landlock.h"
#include "supervisor/run/session.h"
#include "supervisor/run/wire.h"
#include "supervisor/tracee/features.h"
#include "supervisor/tracee/lend.h"
#include "supervisor/tracee/listener.h"
#include "supervisor/tracee/tree.h"
#include "undo/store/crash.h"

void spawn_take_stock(struct inheritance *inheritance)
{
    /* Or the log could become descriptor 2, and notices be written into it. */
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR | O_CLOEXEC);

    AUTO_CLOSEDIR DIR *listing = opendir("/proc/self/fd");
    for (struct dirent *entry; listing && (entry = readdir(listing));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);

        if (entry->d_name[0] == '.' || fcntl(fd, F_GETFD) != 0)
            continue;
        inheritance->fds = array_grow(inheritance->fds, inheritance->count, sizeof fd);
        inheritance->fds[inheritance->count++] = fd;
    }
}

/* When the command closes a pipe, the other end must see that. Standard error is for notices. */
static void let_go(const struct inheritance *inheritance)
{
    AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);

    for (size_t i = 0; i < inheritance->count; i++) {
        if (inheritance->fds[i] > STDERR_FILENO)
            close(inheritance->fds[i]);
        else if (inheritance->fds[i] < STDERR_FILENO)
            dup2(null, inheritance->fds[i]);
    }
}

static void launch_clear(struct launch *launch)
{
    free(launch->filter.filter);
    close_descriptor(&launch->landlock);
    close_descriptor(&launch->wire);
    close_descriptor(&launch->terminal);
    close_descriptor(&launch->crash_guard);
}

bool spawn_has_pty(const struct run *run)
{
    return (run->may_ask || output_is_relayed()) && terminal_outer_path();
}

static void add_to_list(struct environment *environment, const char *name, char separator,
                        const char *item)
{
    const char *others = environment_get(environment, name);
    AUTO_FREE char *list =
        others && *others ? must_format("%s%c%s", others, separator, item) : NULL;

    environment_set(environment, name, list ?: item);
}

static void add_own_variables(struct run *run)
{
    struct environment *environment = &run->environment;

    add_to_list(environment, "LD_PRELOAD", ':', PRELOAD_PATH);
    /* The library says this too, but a program's own defaults would take the place of its. */
    add_to_list(environment, "ASAN_OPTIONS", ':', "verify_asan_link_order=0");
    if (run->gate.fast)
        environment_set(environment, FAST_VARIABLE, "1");
    /* The resolver's longest wait, so that a look-up outlasts the question about it. */
    if (run->options->decider || run->options->tether || session_is_followed(run) ||
        (run->may_ask && spawn_has_pty(run)))
        add_to_list(environment, "RES_OPTIONS", ' ', "timeout:30");
}

static int prepare_terminal(const struct run *run, struct launch *launch)
{
    if (!spawn_has_pty(run))
        return 0;
    launch->terminal = terminal_create(run->may_ask);
    if (launch->terminal < 0)
        return launch->terminal;
    if (launch->user && launch->user->is_other &&
        fchown(launch->terminal, launch->user->identity.uid, (gid_t)-1) < 0)
        return negative_errno();
    launch->foreground = terminal_is_foreground();
    grants_inherit(run->gate.grants, launch->terminal);
    return 0;
}

/* Its reader waits for every writer to close it, and a background process might never. */
static bool could_hold_up_caller(const struct run *run, int fd)
{
    struct stat file;

    return run->options->agent && fstat(fd, &file) == 0 &&
           (S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode));
}

/* What a pty or a pipe stands in for is no grant, or opening it again would be a way round. */
static int hand_down(const struct run *run, const struct launch *launch, int fd)
{
    if (launch->terminal >= 0 && terminal_is_outer(fd))
        return 0;

    bool diverted = (fd == STDOUT_FILENO || fd == STDERR_FILENO) &&
                    (output_is_relayed() || could_hold_up_caller(run, fd));
    int result = diverted ? pipes_divert(fd) : 0;
    if (result < 0)
        return result;

    int stand_in = pipes_stand_in(fd);
    grants_inherit(run->gate.grants, stand_in < 0 ? fd : stand_in);
    return growth_inherit(fd);
}

int spawn_prepare_limits(const struct run *run, struct error *error)
{
    int result = usage_open(run->gate.ruleset);

    return result < 0 ? error_system(error, result, "cannot keep account of the limits")
                      : cgroup_create(error);
}

static int prepare(const struct run *run, struct launch *launch, struct error *error)
{
    int result = features.getfd ? 0 : lend_open();

    if (result < 0)
        return error_system(error, result, "cannot make a channel for descriptors");
    result = prepare_terminal(run, launch);
    if (result < 0)
        return error_system(
            error, result,
            "cannot make a terminal for the command, which questions and relayed output need");
    for (size_t i = 0; i < launch->inheritance->count; i++)
        if ((result = hand_down(run, launch, launch->inheritance->fds[i])) < 0)
            return error_system(error, result, "cannot hand descriptor %d to the command",
                                launch->inheritance->fds[i]);
    log_room_reserve(run->gate.audit);
    if (features.landlock) {
        launch->landlock = landlock_build(&run->gate, &run->fast_trees);
        if (launch->landlock < 0)
            return error_system(error, launch->landlock, "cannot build the Landlock ruleset");
    }
    return filter_build(&launch->filter, &run->gate, error);
}

static int fork_keeper(struct launch *launch, const struct vault *vault)
{
    sigset_t all;
    int ends[2];

    /* Before the fork, since a dump of sysgate's own would hold withheld variables. */
    int result = core_dumps_prevent();
    if (result < 0)
        return result;
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return negative_errno();

    AUTO_CLOSE int wire = ends[0];
    launch->wire = ends[1];
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &launch->mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &launch->on_child);

    pid_t keeper = fork();
    if (keeper < 0)
        return negative_errno();
    if (keeper == 0) {
        close(wire);
        bound_forget(vault);
        keeper_run(launch);
    }
    close_descriptor(&launch->wire);
    tree_set_keeper(keeper);
    /* As the keeper does, so that no process of the same user can trace either or read its memory.
     */
    return prctl(PR_SET_DUMPABLE, 0) < 0 ? negative_errno() : take_descriptor(&wire);
}

/* The command has its own copies of all this by now. */
static int become_supervisor(const struct inheritance *inheritance)
{
    struct rlimit files;

    let_go(inheritance);
    if (getrlimit(RLIMIT_NOFILE, &files) < 0 || chdir("/") < 0)
        return negative_errno();
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    return identity_settle();
}

/* Yama lets a process read its own memory, so probing the features could not find this out. */
static bool memory_is_shut(pid_t pid)
{
    char byte;

    return features.vm_access &&
           process_vm_readv(pid, &(struct iovec){&byte, 1}, 1, &(struct iovec){&features, 1}, 1,
                            0) < 0 &&
           errno == EPERM;
}

static int fetch_listener(const struct dispatch *dispatch)
{
    if (!features.getfd)
        return memory_is_shut(dispatch->pid) ? -EPERM : lend_receive();

    AUTO_CLOSE int pidfd = or_errno((int)syscall(SYS_pidfd_open, dispatch->pid, 0));
    return pidfd < 0 ? pidfd : or_errno((int)syscall(SYS_pidfd_getfd, pidfd, dispatch->value, 0));
}

static int take_listener(int wire, struct error *error)
{
    struct dispatch dispatch;

    if (!wire_receive(wire, &dispatch) || dispatch.news > NEWS_FAILED)
        return error_set(error, ECHILD, "the command's process ended before it was confined");
    if (dispatch.news == NEWS_FAILED) {
        *error = dispatch.error;
        return -ECHILD;
    }

    tree_set_command(dispatch.pid);

    int listener = fetch_listener(&dispatch);
    if (listener < 0)
        return error_system(
            error, listener,
            "cannot look into the command's process (is kernel.yama.ptrace_scope above 1?)");
    int result = listener_adopt(listener, error);
    if (result < 0)
        return result;
    wire_send(wire, &(struct dispatch){.news = NEWS_ADOPTED});
    return 0;
}

int spawn(struct run *run, const struct inheritance *inheritance, struct error *error)
{
    CLEANUP(launch_clear)
    struct launch launch = {run->options->command,      .landlock = -1, .wire = -1,
                            .inheritance = inheritance, .terminal = -1, .group = getpgrp()};

    run->gate.needs = row_needs(run->gate.files.views);
    add_own_variables(run);
    launch.environment = run->environment.variables;
    launch.user = run->options->user;
    launch.keeps_background = run->options->agent;
    launch.reverts = run->options->undo.reverts;
    launch.crash_guard = crash_guard(audit_folder(run->gate.audit));

    int result = prepare(run, &launch, error);
    if (result < 0)
        return result;

    AUTO_CLOSE int wire = fork_keeper(&launch, run->gate.vault);
    if (wire < 0)
        return error_system(error, wire, "cannot start the keeper");
    result = become_supervisor(inheritance);
    if (result < 0)
        return error_system(error, result, "cannot become the supervisor");
    run->on_pty = launch.terminal >= 0;
    run->foreground = launch.foreground;
    return take_descriptor(&wire);
}

int spawn_await(const struct run *run, int wire, struct error *error)
{
    int result = take_listener(wire, error);

    if (result < 0)
        return result;
    result = run->on_pty ? terminal_start(run->foreground) : 0;
    if (result < 0)
        return error_system(error, result, "cannot relay the terminal");
    if ((result = pipes_start()) < 0 || (result = growth_start()) < 0)
        return error_system(error, result, "cannot start a thread to hold the limits");
    return 0;
}
