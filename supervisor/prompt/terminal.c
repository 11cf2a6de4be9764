/* The thread that relays between the real terminal and the command's. */
#include "supervisor/prompt/terminal.h"

#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/mutex.h"
#include "helpers/exchange.h"
#include "supervisor/prompt/queue.h"
#include "supervisor/prompt/terminal_dialog.h"
#include "supervisor/prompt/terminal_follower.h"
#include "supervisor/prompt/terminal_inner.h"
#include "supervisor/prompt/terminal_input.h"
#include "supervisor/prompt/terminal_outer.h"

enum {
    /* For what gives no event: a shell's "fg" of a running job, a reader arriving, a countdown. */
    TICK_MILLISECONDS = 25,
    BACKGROUND_TICK_MILLISECONDS = 100,
    /* More than a pty holds, so that a drain ends even if the program writes on. */
    MOST_CHUNKS = 32,
};

enum relay_source {
    SOURCE_OUTER,
    SOURCE_MASTER,
    SOURCE_MODES,
    SOURCE_QUEUE,
    SOURCE_BELL,
    SOURCE_COUNT,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    bool asks, created, started, paused, ended;
    bool foreground;
    bool declined; /* input was left in the real terminal, so polling for it would spin */
    atomic_bool resized;
    int queue, bell;
    pthread_t thread;
    void (*report)(bool foreground, void *context);
    void *context;
} relay;

static bool is_piped(int fd)
{
    struct stat status;

    return fstat(fd, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

int terminal_create(bool asks)
{
    int outer = outer_open();
    int command_end = outer < 0 ? outer : inner_open();

    dialog_prepare(is_piped(STDOUT_FILENO) || is_piped(STDERR_FILENO));
    relay.asks = asks;
    if (asks)
        follower_begin();
    relay.created = command_end >= 0;
    return command_end;
}

bool terminal_is_relayed(void)
{
    return relay.created;
}

static void adjust_input(void)
{
    if (relay.foreground)
        input_adjust(dialog_stage() != STAGE_IDLE);
    else
        outer_release();
}

/* The modes go first: by the time that a password prompt shows, echo is off. */
static void show_output(int most_chunks)
{
    for (int i = 0; i < most_chunks && inner_fetch(); i++) {
        adjust_input();
        inner_show();
    }
}

/* A job that started in the background saw the modes of the shell's line editor. */
static void follow_job(void)
{
    if (!relay.report || relay.foreground == terminal_is_foreground())
        return;
    relay.foreground = !relay.foreground;
    if (relay.foreground) {
        inner_copy_modes();
        inner_copy_size(0);
    }
    relay.report(relay.foreground, relay.context);
}

static void give_back(void)
{
    dialog_dismiss();
    show_output(MOST_CHUNKS);
    outer_release();
}

static void end(void)
{
    if (relay.ended)
        return;
    relay.ended = true;
    give_back();
    inner_end_output();
    if (relay.foreground && terminal_is_foreground())
        input_finish();
    inner_hang_up();
    prompt_queue_leave(ANSWERER_TERMINAL);
    follower_end();
}

/* Without the helper, a reply that the program provoked could not be told from a key. */
static void stop_asking(void)
{
    relay.asks = false;
    dialog_dismiss();
    adjust_input();
    say("the helper that follows the terminal failed (%s), so this run asks nothing more here; "
        "to answer its questions: sysgate attach",
        helper_failure(follower_failure()));
    prompt_queue_leave(ANSWERER_TERMINAL);
    dialog_refresh();
}

static void serve_sources(const struct pollfd *sources)
{
    eventfd_t count;

    follow_job();
    if (sources[SOURCE_MODES].revents)
        inner_modes_seen();
    if (atomic_exchange(&relay.resized, false))
        dialog_resize();
    if (sources[SOURCE_QUEUE].revents && eventfd_read(relay.queue, &count) == 0)
        dialog_refresh();
    if (dialog_stage() == STAGE_IDLE)
        show_output(sources[SOURCE_QUEUE].revents ? MOST_CHUNKS : 1);
    adjust_input();

    relay.declined = false;
    if (!relay.foreground)
        return;
    if (dialog_stage() == STAGE_SHOWING)
        relay.declined = !dialog_read() && sources[SOURCE_OUTER].revents;
    else if (sources[SOURCE_OUTER].revents)
        relay.declined = !input_offer(dialog_stage() != STAGE_IDLE);
}

/* Says what to wait for, and returns for how long. */
static int plan(struct pollfd *sources)
{
    sources[SOURCE_BELL] = (struct pollfd){relay.bell, POLLIN, 0};
    if (relay.paused) {
        for (int i = 0; i < SOURCE_BELL; i++)
            sources[i] = (struct pollfd){.fd = -1};
        return -1;
    }

    bool busy = dialog_advance(relay.foreground);
    if (relay.asks && follower_failure())
        stop_asking();

    bool congested = inner_is_congested();
    bool listens = relay.foreground && !relay.declined;
    short keys = listens && (!congested || dialog_stage() == STAGE_SHOWING) ? POLLIN : 0;
    short output = dialog_stage() == STAGE_IDLE ? POLLIN : 0;

    sources[SOURCE_OUTER] = (struct pollfd){outer_descriptor(), keys, 0};
    sources[SOURCE_MASTER] = (struct pollfd){inner_master(), output, 0};
    sources[SOURCE_MODES] = (struct pollfd){inner_modes_bell(), POLLIN, 0};
    sources[SOURCE_QUEUE] = (struct pollfd){relay.queue, POLLIN, 0};
    if (congested)
        sources[SOURCE_MASTER].events |= POLLOUT;
    if (!relay.foreground)
        return BACKGROUND_TICK_MILLISECONDS;
    return busy || relay.declined || inner_awaits_rest() ? TICK_MILLISECONDS : -1;
}

static void *run_relay(void *unused)
{
    HOLD(&lock);

    while (!relay.ended) {
        struct pollfd sources[SOURCE_COUNT];
        int timeout = plan(sources);
        eventfd_t count;

        pthread_mutex_unlock(&lock);
        poll(sources, SOURCE_COUNT, timeout);
        pthread_mutex_lock(&lock);
        if (sources[SOURCE_BELL].revents)
            eventfd_read(relay.bell, &count);
        if (sources[SOURCE_OUTER].revents & (POLLHUP | POLLERR))
            end();
        else if (!relay.paused && !relay.ended)
            serve_sources(sources);
    }
    return unused;
}

void terminal_report_moves(void (*report)(bool foreground, void *context), void *context)
{
    HOLD(&lock);

    relay.report = report;
    relay.context = context;
}

int terminal_start(bool foreground)
{
    relay.foreground = foreground;
    if ((relay.bell = or_errno(eventfd(1, EFD_CLOEXEC | EFD_NONBLOCK))) < 0)
        return relay.bell;
    relay.queue = -1;
    if (relay.asks && (relay.queue = prompt_queue_attend(ANSWERER_TERMINAL)) < 0)
        return relay.queue;

    int result = -pthread_create(&relay.thread, NULL, run_relay, NULL);
    relay.started = result == 0;
    return result;
}

/* Without the lock, which the relay holds while a stopped terminal keeps it waiting. */
void terminal_signal(int signal_number)
{
    if (signal_number != SIGWINCH) {
        inner_signal(signal_number);
        return;
    }
    relay.resized = true;
    eventfd_write(relay.bell, 1);
}

void terminal_pause(void)
{
    HOLD(&lock);

    relay.paused = true;
    if (!relay.ended)
        give_back();
}

void terminal_resume(void)
{
    HOLD(&lock);

    relay.paused = false;
    if (relay.ended)
        return;
    /* After a SIGSTOP, which gave no chance to pause, the shell has set modes of its own. */
    dialog_dismiss();
    outer_release();
    follow_job();
    inner_copy_size(0);
    eventfd_write(relay.bell, 1);
}

void terminal_hang_up(void)
{
    HOLD(&lock);

    end();
    eventfd_write(relay.bell, 1);
}

void terminal_leave_job(void)
{
    HOLD(&lock);

    if (relay.started && !relay.ended) {
        give_back();
        if (relay.foreground && terminal_is_foreground())
            input_finish();
        relay.asks = relay.foreground = false;
        prompt_queue_leave(ANSWERER_TERMINAL);
        /* The terminal was made for this one call, and its reader waits for it to close. */
        if (getsid(0) == getppid())
            outer_let_go();
        eventfd_write(relay.bell, 1);
    }
    setpgid(0, 0);
}

void terminal_close(void)
{
    if (!relay.started)
        return;
    terminal_hang_up();
    pthread_join(relay.thread, NULL);
    relay.started = false;
}
