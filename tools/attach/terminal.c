/*
 * `sysgate attach` for a person. Activity scrolls by as plain lines, and below it stands a footer,
 * which is erased and drawn again: the oldest question, if any, and a line that names the run.
 */
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>

#include "audit/session.h"
#include "base/array.h"
#include "base/file.h"
#include "base/text.h"
#include "supervisor/prompt/screen.h"
#include "tools/attach/activity.h"
#include "tools/attach/attach.h"
#include "tools/attach/queue.h"
#include "tools/attach/steps.h"

#define REVERSE "\033[7m"
#define PLAIN "\033[0m"
#define ERASE_BELOW "\r\033[J"
/* Erasing counts lines, so one that is wider than it was reckoned must not wrap. */
#define WRAP_OFF "\033[?7l"
#define WRAP_ON "\033[?7h"

enum {
    TICK_MS = 100,
    USUAL_COLUMNS = 80,
    FEWEST_COLUMNS = 20,
};

struct console {
    struct attached_run *run;
    struct activity activity;
    struct followed_steps steps; /* of a session */
    struct question_queue queue;
    bool colour;
    struct buffer lines;  /* for above the footer, not yet written */
    struct buffer footer; /* as it is on the screen */
    size_t footer_height; /* in lines above the cursor's */
    uint64_t drawn;       /* the question in the footer, or 0 */
};

static void console_free(struct console *console)
{
    activity_free(&console->activity);
    followed_steps_free(&console->steps);
    queue_forget(&console->queue);
    buffer_free(&console->lines);
    buffer_free(&console->footer);
}

static size_t count_columns(void)
{
    struct winsize size;

    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0 || size.ws_col == 0)
        return USUAL_COLUMNS;
    return size.ws_col < FEWEST_COLUMNS ? FEWEST_COLUMNS : size.ws_col;
}

static void add_field(struct buffer *out, const char *label, const struct buffer *value)
{
    buffer_add_text(out, label);
    view_add_within(out, buffer_text(value), count_columns() - strlen(label));
    buffer_add_text(out, "\r\n");
}

static void add_session_header(struct buffer *out, const char *session)
{
    AUTO_RUN_LIST struct run_list runs = {0};

    session_runs(session, &runs, &(struct error){0});
    buffer_format(out, "session    %s, ", session);
    if (runs.count)
        buffer_format(out, "%zu step%s so far\r\n", runs.count, runs.count == 1 ? "" : "s");
    else
        buffer_add_text(out, "which has no run yet: waiting for its first\r\n");
}

static void add_run_header(struct buffer *out, const struct attached_run *run)
{
    AUTO_BUFFER struct buffer command = {0}, workspace = {0};

    entry_command(&run->start, &command);
    entry_bytes(&run->start, "workspace", &workspace);
    buffer_format(out, "run        %s, started ", run->id.text);
    attach_add_age(out, &run->start);
    buffer_add_text(out, " ago\r\n");
    add_field(out, "command    ", &command);
    add_field(out, "workspace  ", &workspace);
}

static void add_header(struct buffer *out, const struct attached_run *run)
{
    if (run->session)
        add_session_header(out, run->session);
    else
        add_run_header(out, run);
    if (run->why_not)
        buffer_format(out, "Watching only: it %s\r\n", run->why_not);
    else if (entry_is(&run->start, "mode", "observe"))
        buffer_add_text(out, "It is only observed, so it asks nothing.\r\n");
    else
        buffer_add_text(out, "Its questions come here until you detach.\r\n");
    buffer_add_text(out, "\r\n");
}

static void add_status(struct buffer *out, const struct console *console)
{
    AUTO_BUFFER struct buffer status = {0};
    size_t unseen = console->queue.count - (console->drawn ? 1 : 0);

    buffer_format(&status, "%s | ", console->run->session ?: console->run->id.text);
    if (unseen)
        buffer_format(&status, "%zu more to answer | ", unseen);
    buffer_format(&status, "%" PRIu64 " folded | Ctrl-C detaches%s", console->activity.folded,
                  console->run->session ? "" : " | ");
    entry_command(&console->run->start, &status);
    buffer_add_text(out, console->colour ? REVERSE : "");
    view_add_within(out, buffer_text(&status), count_columns() - 1);
    buffer_add_text(out, console->colour ? PLAIN : "");
}

/* Writes the new lines, and `footer` below them in place of the old one. */
static int paint(struct console *console, const char *footer, size_t height)
{
    AUTO_BUFFER struct buffer out = {0};

    if (!console->lines.length && text_equal(footer, buffer_text(&console->footer)))
        return 0;
    if (console->footer_height)
        buffer_format(&out, "\033[%zuA", console->footer_height);
    buffer_format(&out, ERASE_BELOW "%s" WRAP_OFF "%s" WRAP_ON, buffer_text(&console->lines),
                  footer);
    buffer_truncate(&console->lines, 0);
    buffer_truncate(&console->footer, 0);
    buffer_add_text(&console->footer, footer);
    console->footer_height = height;
    return file_write_all(STDOUT_FILENO, out.data, out.length);
}

static bool has_input(void)
{
    return poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) > 0;
}

static int draw(struct console *console)
{
    AUTO_BUFFER struct buffer footer = {0};
    const struct question *question = queue_current(&console->queue);
    size_t height = 0;

    /* What was typed before a question shows is no answer to it, so that is read first. */
    if (question && question->id != console->drawn && has_input())
        question = NULL;
    console->drawn = question ? question->id : 0;
    if (question)
        height = screen_draw(&footer, question, console->queue.pressed.answer.width,
                             count_columns(), console->colour);
    add_status(&footer, console);
    return paint(console, buffer_text(&footer), height);
}

/* False if the user leaves, or the terminal has gone. */
static bool take_keys(struct console *console)
{
    char keys[4096];
    ssize_t length = read(STDIN_FILENO, keys, sizeof keys);

    if (length <= 0)
        return length < 0 && errno == EAGAIN;
    if (keys[0] == CEOF)
        return false;
    queue_hear(&console->queue, (struct span){keys, (size_t)length}, console->drawn);
    return true;
}

/* Returns 1 if the run has ended, and 0 if the user has left. */
static int follow(struct console *console, int signals)
{
    struct attached_run *run = console->run;

    for (;;) {
        enum progress progress =
            run->session
                ? followed_steps_advance(&console->steps, &console->activity, count_columns(),
                                         &console->lines)
                : activity_follow(&console->activity, &run->log, count_columns(), &console->lines);
        if (progress == PROGRESS_ENDED)
            return 1;
        queue_receive(&console->queue, &run->control, &console->lines);

        int result = draw(console);
        if (result < 0)
            return result;

        struct pollfd sources[] = {
            {signals, POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}, {run->control.fd, POLLIN, 0}};
        poll(sources, COUNT_OF(sources), progress == PROGRESS_BEHIND ? 0 : TICK_MS);
        if (sources[0].revents || (sources[1].revents && !take_keys(console)))
            return 0;
        queue_reply(&console->queue, &run->control);
    }
}

/* Ctrl-Z detaches too, since a stopped attacher would leave questions to run out of time. */
static int open_signals(void)
{
    static const int spared[] = {SIGWINCH, SIGCONT, SIGCHLD, SIGURG, SIGTTIN, SIGTTOU};
    sigset_t set;

    sigfillset(&set);
    for (size_t i = 0; i < COUNT_OF(spared); i++)
        sigdelset(&set, spared[i]);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return or_errno(signalfd(-1, &set, SFD_CLOEXEC));
}

static int take_terminal(struct termios *saved)
{
    if (tcgetattr(STDIN_FILENO, saved) < 0)
        return negative_errno();

    struct termios keywise = *saved;
    keywise.c_lflag = (keywise.c_lflag | ISIG) & ~(tcflag_t)(ICANON | ECHO);
    keywise.c_cc[VMIN] = 1;
    keywise.c_cc[VTIME] = 0;
    return or_errno(tcsetattr(STDIN_FILENO, TCSAFLUSH, &keywise));
}

int attach_terminal(struct attached_run *run, struct error *error)
{
    const char *no_colour = getenv("NO_COLOR");
    CLEANUP(console_free) struct console console = {run, .colour = !no_colour || !*no_colour};
    AUTO_CLOSE int signals = open_signals();
    struct termios saved;

    int result = signals < 0 ? signals : take_terminal(&saved);
    if (result < 0)
        return error_system(error, result, "cannot set up the terminal");
    console.activity.view.colour = console.colour;
    view_start(&console.activity.view, &run->start);
    add_header(&console.lines, run);
    console.steps.session = run->session;
    if (!run->session)
        activity_recall(&console.activity, &run->log, count_columns(), &console.lines);

    result = follow(&console, signals);
    reader_close(&run->control);
    if (run->session)
        buffer_format(&console.lines,
                      result > 0 ? "Session %s has ended.\r\n"
                                 : "Detached from session %s, which goes on.\r\n",
                      run->session);
    else
        buffer_format(&console.lines,
                      result > 0 ? "Run %s has ended.\r\n"
                                 : "Detached from run %s, which goes on.\r\n",
                      run->id.text);
    paint(&console, "", 0);
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &saved);
    return result < 0 ? error_system(error, result, "cannot write to the terminal") : 0;
}
