/* The supervisor's main thread while the command runs. */
#include "supervisor/run/watch.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "base/array.h"
#include "supervisor/calls/guarded/drafts.h"
#include "supervisor/limits/cgroup.h"
#include "supervisor/limits/log_room.h"
#include "supervisor/limits/output_pipes.h"
#include "supervisor/limits/usage.h"
#include "supervisor/notify/courier.h"
#include "supervisor/prompt/control.h"
#include "supervisor/prompt/queue.h"
#include "supervisor/prompt/terminal.h"
#include "supervisor/resolve/lock.h"
#include "supervisor/run/background.h"
#include "supervisor/run/limit_notices.h"
#include "supervisor/run/redacting.h"
#include "supervisor/run/wire.h"
#include "supervisor/tracee/thread.h"
#include "supervisor/tracee/tree.h"
#include "supervisor/workers/pool.h"

enum {
    REVIEW_MILLISECONDS = 2,
    COURIER_MILLISECONDS = 5,
};

static int open_signals(void)
{
    static const int relayed[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,  SIGUSR1, SIGUSR2, SIGALRM,
                                  SIGABRT, SIGTSTP, SIGCONT, SIGWINCH, SIGPWR,  SIGURG};
    sigset_t set;

    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(relayed); i++)
        sigaddset(&set, relayed[i]);
    return or_errno(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
}

static void send_signal(int wire, enum news news, int signal_number)
{
    wire_send(wire, &(struct dispatch){news, .value = signal_number});
}

static void tell_keeper(bool foreground, void *wire)
{
    wire_send(*(int *)wire, &(struct dispatch){NEWS_MOVED, .value = foreground});
}

/* On a pty of its own, the command has had none of what was sent to sysgate's job. */
static void relay_across(const struct signalfd_siginfo *info, int wire)
{
    int number = (int)info->ssi_signo;
    bool for_job = number == SIGHUP || number == SIGTSTP || number == SIGCONT;
    bool from_terminal =
        number == SIGINT || number == SIGQUIT || number == SIGTSTP || number == SIGWINCH;

    if (number == SIGCONT)
        terminal_resume();
    if (from_terminal && info->ssi_code == SI_KERNEL)
        terminal_signal(number);
    else
        send_signal(wire, for_job ? NEWS_JOB_SIGNAL : NEWS_SIGNAL, number);
}

/* Without a pty, what the terminal sends to the whole job has reached the command already. */
static void relay_signal(int signals, int wire)
{
    struct signalfd_siginfo info;

    if (read(signals, &info, sizeof info) != sizeof info || tree_is_keeper((pid_t)info.ssi_pid))
        return;

    bool hung_up = info.ssi_signo == SIGHUP && getsid(0) == getpid();
    if (terminal_is_relayed())
        relay_across(&info, wire);
    else if (info.ssi_code != SI_KERNEL || hung_up)
        send_signal(wire, NEWS_SIGNAL, (int)info.ssi_signo);
}

/* The command has returned, so there is nobody to pass a signal on to. */
static void end_on_signal(int signals)
{
    struct signalfd_siginfo info;

    if (read(signals, &info, sizeof info) == sizeof info &&
        (info.ssi_signo == SIGTERM || info.ssi_signo == SIGINT))
        tree_kill_all();
}

/*
 * Stops with the command and only after it, so that the shell takes the terminal back once the
 * command has tidied it. With no terminal there is no job control, and the rest of the run goes on.
 */
static void stop_too(int signal_number, bool whole_job)
{
    struct lineage own;
    sigset_t set;

    if (status_lineage(getpid(), &own) < 0 || !own.terminal)
        return;
    sigemptyset(&set);
    sigaddset(&set, signal_number);
    /* Other runs would have to wait for any call that was stopped half way. */
    names_try_lock_alone();
    kill(whole_job ? 0 : getpid(), signal_number);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    names_unlock();
}

static bool is_stopped(pid_t pid)
{
    struct lineage lineage;

    return status_lineage(pid, &lineage) == 0 && lineage.state == 'T';
}

/* What stopped the command's job on its pty would have stopped sysgate's, a calling script
 * included. */
static void stop_across(const struct dispatch *stop, int wire)
{
    bool barred = stop->news == NEWS_BARRED;
    sigset_t pending;

    if (!barred || !terminal_is_foreground()) {
        terminal_pause();
        stop_too(stop->value, stop->value != SIGSTOP);
    }
    terminal_resume();
    if (sigpending(&pending) == 0 && sigismember(&pending, SIGCONT))
        return;
    /* The kernel does not stop a job that no shell could continue, nor give it the terminal. */
    if (barred && !terminal_is_foreground())
        terminal_hang_up();
    send_signal(wire, NEWS_JOB_SIGNAL, SIGCONT);
}

static void follow_stop(const struct dispatch *stop, int wire)
{
    if (!is_stopped(stop->pid))
        return;
    if (terminal_is_relayed())
        stop_across(stop, wire);
    else
        stop_too(stop->value, false);
}

static bool was_interrupted(int status)
{
    int number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;

    return number == SIGHUP || number == SIGINT || number == SIGTERM;
}

/* A command's last act may be to write a guarded file, and the question is still worth putting. */
static void await_last_reviews(const struct run *run, int signals)
{
    struct signalfd_siginfo info = {0};

    drafts_close(run->gate.drafts);
    if (was_interrupted(run->status) || run->has_returned || usage_outcome() < LIMIT_COUNT)
        return;
    while (!drafts_are_settled(run->gate.drafts) && prompt_queue_is_attended()) {
        control_serve();
        if (poll(&(struct pollfd){signals, POLLIN, 0}, 1, REVIEW_MILLISECONDS) <= 0 ||
            read(signals, &info, sizeof info) != sizeof info || tree_is_keeper((pid_t)info.ssi_pid))
            continue;
        if (info.ssi_signo != SIGWINCH)
            return;
        terminal_signal(SIGWINCH);
    }
}

static int watch(struct run *run, int wire, struct error *error)
{
    AUTO_CLOSE int signals = open_signals();
    struct pollfd sources[] = {
        {wire, POLLIN, 0}, {signals, POLLIN, 0}, {pool_bell(), POLLIN, 0}, {-1, POLLIN, 0}};

    if (signals < 0)
        return error_system(error, signals, "cannot watch for signals");
    while (!run->gate.failure) {
        int patience = pool_tend(), rest = thread_tend();
        struct dispatch dispatch;

        if (courier_tend() && patience < 0)
            patience = COURIER_MILLISECONDS;
        if (patience < 0)
            patience = rest;
        if (redacting_has_failed())
            break;
        sources[3].fd = control_bell();
        if (poll(sources, COUNT_OF(sources), patience) <= 0)
            continue;
        if (sources[3].revents)
            control_serve();
        if (sources[1].revents && run->has_returned)
            end_on_signal(signals);
        else if (sources[1].revents)
            relay_signal(signals, wire);
        if (!sources[0].revents)
            continue;
        if (!wire_receive(wire, &dispatch))
            return error_set(error, ECHILD,
                             "the keeper process was killed, so the run was stopped");
        if (dispatch.news == NEWS_STOPPED || dispatch.news == NEWS_BARRED)
            follow_stop(&dispatch, wire);
        if (dispatch.news == NEWS_LIMIT) {
            limit_notices_record(run);
            limit_notices_announce(run, false);
        }
        if (dispatch.news == NEWS_EXEC_FAILED)
            run->exec_error = dispatch.value;
        if (dispatch.news == NEWS_RETURNED) {
            run->status = dispatch.value;
            run->usage = dispatch.usage;
            if (!background_begin(run))
                break;
        }
        if (dispatch.news == NEWS_ENDED) {
            run->has_ended = true;
            run->status = dispatch.value;
            run->usage = dispatch.usage;
            run->leftovers = dispatch.leftovers;
            await_last_reviews(run, signals);
            break;
        }
    }
    return 0;
}

int watch_run(struct run *run, int wire, struct error *error)
{
    terminal_report_moves(tell_keeper, &wire);

    int result = watch(run, wire, error);
    if (run->gate.failure == -AUDIT_CAPPED)
        usage_hit(LIMIT_LOG);
    if (run->gate.failure == LOG_FILLS_DISK)
        result = error_set(error, ENOSPC, "the run was stopped, as its log would fill the disk: %s",
                           audit_path(run->gate.audit));
    terminal_report_moves(NULL, NULL);
    if (terminal_is_relayed())
        terminal_pause();
    return result;
}

int watch_settle(const struct run *run, int result, struct error *error)
{
    cgroup_remove();

    int passed = pipes_finish(result < 0 || was_interrupted(run->status));
    if (passed < 0 && result == 0)
        return error_system(error, passed, "cannot pass on all of the command's output");
    return result < 0 ? result : redacting_outcome(error);
}
