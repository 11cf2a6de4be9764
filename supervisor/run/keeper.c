/* The keeper. */
#include "supervisor/run/keeper.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/array.h"
#include "supervisor/limits/cgroup.h"
#include "supervisor/limits/meter.h"
#include "supervisor/limits/throttle.h"
#include "supervisor/limits/usage.h"
#include "supervisor/prompt/terminal_outer.h"
#include "supervisor/run/job_control.h"
#include "supervisor/run/wire.h"
#include "supervisor/tracee/tree.h"
#include "undo/store/crash.h"

enum {
    MOST_REAPED_AT_ONCE = 256
};

struct keeper {
    int wire;
    pid_t supervisor;
    int terminal; /* the command's own pty, or -1 */
    pid_t command;
    /* Until then the command waits, and a hit or a stop would pass for a failure to confine it. */
    bool adopted;
    int status;
    bool ended;
    bool lingers;    /* over what the command has left in the background */
    int untold_stop; /* the signal that has stopped the command, or 0 */
    bool stop_told;
};

/* Holding the command's pipes open would keep their readers waiting, and the log would seem live.
 */
static void keep_only(const int *kept, size_t count)
{
    int highest = 0;

    for (size_t i = 0; i < count; i++)
        highest = MAX(highest, kept[i]);
    for (int fd = 0; fd < highest; fd++) {
        bool wanted = false;

        for (size_t i = 0; i < count; i++)
            wanted |= kept[i] == fd;
        if (!wanted)
            close(fd);
    }
    closefrom(highest + 1);
}

static void report_stop(const struct keeper *keeper, int signal_number)
{
    bool barred = (signal_number == SIGTTIN || signal_number == SIGTTOU) &&
                  job_control_has_barred(keeper->terminal);

    wire_offer(keeper->wire, &(struct dispatch){barred ? NEWS_BARRED : NEWS_STOPPED,
                                                keeper->command, .value = signal_number});
}

static void obey(struct keeper *keeper, const struct dispatch *dispatch)
{
    if (dispatch->news == NEWS_ADOPTED) {
        keeper->adopted = true;
        return;
    }
    if (dispatch->news != NEWS_MOVED && dispatch->value == SIGCONT)
        keeper->stop_told = false;
    if (dispatch->news == NEWS_MOVED)
        job_control_move(keeper->terminal, keeper->command, dispatch->value);
    else if (dispatch->news == NEWS_SIGNAL || kill(-keeper->command, dispatch->value) < 0)
        kill(keeper->command, dispatch->value);
}

/* It may have stopped along with the command. */
static void wake_supervisor(const struct keeper *keeper)
{
    if (getppid() == keeper->supervisor)
        kill(keeper->supervisor, SIGCONT);
}

/* A stop of the throttle's is nobody else's business, unless it outlasts the throttle's hold. */
static void follow_stop(struct keeper *keeper)
{
    struct lineage lineage;

    if (!keeper->untold_stop || (keeper->untold_stop == SIGSTOP && throttle_holds(keeper->command)))
        return;
    /* A second report would wait for the stopped supervisor, and stop it again when it goes on. */
    if (!keeper->stop_told && status_lineage(keeper->command, &lineage) == 0 &&
        lineage.state == 'T') {
        report_stop(keeper, keeper->untold_stop);
        keeper->stop_told = true;
    }
    keeper->untold_stop = 0;
}

static void note_change(struct keeper *keeper, int status)
{
    keeper->untold_stop = WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
    if (WIFSTOPPED(status))
        return;
    if (keeper->stop_told)
        wake_supervisor(keeper);
    keeper->stop_told = false;
    if (!WIFCONTINUED(status)) {
        keeper->status = status;
        keeper->ended = true;
    }
}

/* Returns whether the run is over. In the grace, the command's end does not cut the others short.
 */
static bool reap(struct keeper *keeper)
{
    int status;
    pid_t pid = 0;

    for (int i = 0; i < MOST_REAPED_AT_ONCE; i++) {
        pid = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED | __WALL);
        if (pid <= 0)
            break;
        /* A child can ask to be traced by its parent, which has no wish to. */
        if (WIFSTOPPED(status) && ptrace(PTRACE_DETACH, pid, NULL,
                                         WSTOPSIG(status) == SIGTRAP ? 0L : WSTOPSIG(status)) == 0)
            continue;
        if (pid == keeper->command && !keeper->ended)
            note_change(keeper, status);
    }
    if (pid > 0)
        raise(SIGCHLD); /* to come back for the rest, once the limits have been looked at */
    return keeper->ended && (pid < 0 || !(keeper->lingers || meter_is_in_grace()));
}

/* Returns false if the supervisor has gone, or has given up on the run. */
static bool watch(struct keeper *keeper)
{
    sigset_t heeded;

    sigemptyset(&heeded);
    sigaddset(&heeded, SIGCHLD);
    /* From tree_kill_all(), now that there is no command whose death would end the run. */
    if (keeper->lingers)
        sigaddset(&heeded, SIGTERM);

    AUTO_CLOSE int signals = signalfd(-1, &heeded, SFD_NONBLOCK);
    struct pollfd sources[] = {
        {keeper->wire, POLLIN, 0}, {signals, POLLIN, 0}, {usage_bell(), POLLIN, 0}};

    while (sources[1].fd >= 0 && !reap(keeper)) {
        int patience = keeper->adopted ? meter_tend() : -1;
        struct signalfd_siginfo drained = {0};
        struct dispatch dispatch;
        eventfd_t hits;

        if (meter_is_spent())
            break;
        if (keeper->adopted)
            follow_stop(keeper);
        if (poll(sources, COUNT_OF(sources), patience) < 0 ||
            (sources[1].revents && read(sources[1].fd, &drained, sizeof drained) < 0))
            continue;
        if (drained.ssi_signo == SIGTERM)
            break;
        if (sources[2].revents && eventfd_read(usage_bell(), &hits) == 0)
            wire_offer(keeper->wire, &(struct dispatch){.news = NEWS_LIMIT});
        if (sources[0].revents && !wire_receive(keeper->wire, &dispatch))
            return false;
        if (sources[0].revents && !keeper->ended)
            obey(keeper, &dispatch);
    }
    return true;
}

/* Returns as watch() does, once the run is over. */
static bool see_to_leftovers(struct keeper *keeper, const struct launch *launch,
                             struct leftovers *leftovers)
{
    /* Whoever stopped the command, by a signal or a limit, meant all of it to stop. */
    if (!keeper->ended || !WIFEXITED(keeper->status) || limit_exit_status(usage_outcome()))
        return true;
    leftovers_find(leftovers);
    if (!leftovers->count || !launch->keeps_background || (launch->reverts && keeper->status))
        return true;
    *leftovers = (struct leftovers){0};
    keeper->lingers = true;
    if (keeper->terminal >= 0)
        outer_let_go();

    struct dispatch news = {NEWS_RETURNED, .value = keeper->status};
    getrusage(RUSAGE_CHILDREN, &news.usage);
    meter_tally(&news.usage);
    wake_supervisor(keeper);
    wire_send(keeper->wire, &news);
    return watch(keeper);
}

/* The command may have ended only because the supervisor is dying. A live one tidies up first. */
static void rescue_terminal(int wire)
{
    struct dispatch ignored;

    while (wire_receive(wire, &ignored))
        continue;
    outer_rescue();
}

void keeper_run(const struct launch *launch)
{
    struct keeper keeper = {launch->wire, getppid(), launch->terminal, .status = SIGKILL};
    struct dispatch last = {.news = NEWS_ENDED};
    const int kept[] = {keeper.wire,
                        keeper.terminal,
                        outer_descriptor(),
                        usage_bell(),
                        meter_start(keeper.supervisor),
                        launch->crash_guard};

    tree_set_keeper(getpid());
    /* In a group of its own, it outlives a kill of the whole job, and can finish off daemons. */
    if (prctl(PR_SET_DUMPABLE, 0) < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 ||
        (keeper.terminal < 0 ? setpgid(0, 0) : job_control_open(launch)) < 0 ||
        (keeper.command = fork()) < 0) {
        last.news = NEWS_FAILED;
        error_system(&last.error, negative_errno(), "cannot start the command");
        wire_send(keeper.wire, &last);
        _exit(EXIT_OWN_FAILURE);
    }
    if (keeper.command == 0)
        command_start(launch);

    meter_note_command(keeper.command);
    prctl(PR_SET_NAME, "sysgate-keeper");
    keep_only(kept, COUNT_OF(kept));

    bool supervised = watch(&keeper) && see_to_leftovers(&keeper, launch, &last.leftovers);
    if (!supervised && keeper.terminal >= 0)
        outer_rescue();
    meter_kill_run();
    tree_end_descendants();
    /* The supervisor may be killed yet, before it has taken down how the run left its files. */
    crash_mark(launch->crash_guard);
    close(launch->crash_guard);

    last.value = keeper.status;
    getrusage(RUSAGE_CHILDREN, &last.usage);
    meter_finish(&last.usage, keeper.status);
    cgroup_remove();
    wake_supervisor(&keeper); /* or a full wire would never drain */
    wire_send(keeper.wire, &last);
    wake_supervisor(&keeper);
    if (keeper.terminal >= 0)
        rescue_terminal(keeper.wire);
    _exit(0);
}
