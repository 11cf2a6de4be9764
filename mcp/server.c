/* The MCP server's one thread, from its trial run until the client has gone. */
#include "mcp/server.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>

#include "audit/session_life.h"
#include "base/clock.h"
#include "mcp/calls.h"
#include "mcp/channel.h"
#include "mcp/outcome.h"
#include "mcp/protocol.h"
#include "mcp/settings.h"

enum {
    FAREWELL_MS = 5000
};

struct mcp_settings mcp_settings;

static int signals = -1;
static int ending_signal;

/* Or a child's pipe could take the number of a standard stream. */
static int check_streams(struct error *error)
{
    if (fcntl(STDIN_FILENO, F_GETFD) < 0 || fcntl(STDOUT_FILENO, F_GETFD) < 0)
        return error_set(error, EBADF, "mcp talks on standard input and output, and one is closed");
    if (fcntl(STDERR_FILENO, F_GETFD) < 0 && open("/dev/null", O_WRONLY | O_CLOEXEC) < 0)
        return error_system(error, negative_errno(), "cannot open /dev/null");
    return 0;
}

static int prepare(struct error *error)
{
    static const int heeded[] = {SIGCHLD, SIGHUP, SIGINT, SIGTERM};
    sigset_t set;

    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(heeded); i++)
        sigaddset(&set, heeded[i]);
    signal(SIGCHLD, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
    value_prepare(environ);
    /* It answers questions, so like a supervisor it may not be traced or read by its own user. */
    if (prctl(PR_SET_DUMPABLE, 0) < 0 || sigprocmask(SIG_BLOCK, &set, NULL) < 0 ||
        (signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK)) < 0)
        return error_system(error, negative_errno(), "cannot start the server");
    return 0;
}

/* Takes over the watch's sources. */
static void wait_for(struct watch *watch)
{
    struct signalfd_siginfo info;

    jobs_watch(watch);
    watch_descriptor(watch, signals, POLLIN);

    int64_t left = MAX(0, watch->until - clock_milliseconds());
    poll(watch->sources, watch->count, (int)MIN(left, INT_MAX));
    free(watch->sources);
    while (read(signals, &info, sizeof info) == sizeof info)
        if (info.ssi_signo != SIGCHLD)
            ending_signal = (int)info.ssi_signo;
}

/* Whatever would fail every run, a key or a kernel, is told now to a person, not later to a model.
 */
static int try_a_run(struct error *error)
{
    struct mcp_job *trial = job_start_run(&(struct run_plan){JOB_TRIAL, .script = ":"}, error);

    if (!trial)
        return -ECHILD;
    while (!job_is_over(trial) && !ending_signal) {
        wait_for(&(struct watch){.until = NEVER});
        jobs_tend();
    }
    trial->holders--;
    if (trial->other_rules)
        return error_set(error, EINVAL,
                         "the rules were different when read again; every run reads them, so they "
                         "cannot come from a pipe");
    if (*trial->id.text || ending_signal)
        return 0;

    AUTO_FREE char *failure = outcome_failure(trial);
    return error_set(error, ECHILD, "%s", failure);
}

/* Returns false once the client has gone, or a signal says to end. */
static bool take_turn(int64_t until)
{
    struct watch watch = {.until = until};

    channel_watch(&watch);
    calls_watch(&watch);
    wait_for(&watch);

    bool present = channel_receive(protocol_take_line);
    jobs_tend();
    calls_tend();
    jobs_sweep();
    channel_flush();
    return present && !ending_signal && !channel_is_broken();
}

/* A run that takes longer to tidy up has had its socket closed, and ends without the server. */
static void say_farewell(void)
{
    int64_t until = clock_milliseconds() + FAREWELL_MS;

    channel_close();
    jobs_kill();
    while (!(jobs_are_over() && channel_is_flushed()) && clock_milliseconds() < until)
        take_turn(until);
}

int server_run(void)
{
    struct error error;

    if (check_streams(&error) < 0 || prepare(&error) < 0 || try_a_run(&error) < 0 ||
        (mcp_settings.process &&
         session_tie(mcp_settings.session, mcp_settings.process, &error) < 0))
        return error_report(&error);
    if (isatty(STDIN_FILENO))
        say("serving the Model Context Protocol on standard input; a client should start this");
    while (!ending_signal && take_turn(NEVER))
        continue;
    say_farewell();
    return ending_signal ? EXIT_SIGNAL_BASE + ending_signal : 0;
}
