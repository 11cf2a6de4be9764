/* Asks the prompt queue's questions on the real terminal, one at a time. */
#include "supervisor/prompt/terminal_dialog.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "supervisor/prompt/queue.h"
#include "supervisor/prompt/terminal.h"
#include "supervisor/prompt/terminal_follower.h"
#include "supervisor/prompt/terminal_inner.h"
#include "supervisor/prompt/terminal_input.h"
#include "supervisor/prompt/terminal_outer.h"
#include "supervisor/prompt/terminal_panel.h"

enum {
    /* In milliseconds. */
    LEAST_SETTLING = 50, /* for the terminal's replies to the program's last output */
    MOST_SETTLING = 3000,
    /* Time to stop a finger that was on its way to the program, or to a question now withdrawn. */
    WARNING_TIME = 600,
    REDRAW_STEP = 100,
};

static struct {
    enum stage stage;
    int64_t since;
    struct question *question; /* the oldest that waits, or NULL */
    struct pressed pressed;
    bool warning; /* the question is not on the panel yet, and no key counts */
    struct display_state display;
    struct panel panel;
    int64_t seconds_shown;
    bool exposed, announced;
    int standard_error; /* while notices are held, or -1 */
    int redraw_steps;
} dialog = {.standard_error = -1};

void dialog_prepare(bool exposed)
{
    dialog.exposed = exposed;
}

enum stage dialog_stage(void)
{
    return dialog.stage;
}

static void enter(enum stage stage)
{
    dialog.stage = stage;
    dialog.since = clock_milliseconds();
}

static void hold_notices(void)
{
    if (!terminal_is_outer(STDERR_FILENO))
        return;

    AUTO_CLOSE int store = memfd_create("notices", MFD_CLOEXEC);
    if (store >= 0 && fcntl(store, F_SETFL, O_APPEND) == 0 &&
        (dialog.standard_error = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)) >= 0)
        dup2(store, STDERR_FILENO);
}

static void release_notices(void)
{
    if (dialog.standard_error < 0)
        return;

    AUTO_BUFFER struct buffer notices = {0};
    AUTO_CLOSE int store = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    dup2(dialog.standard_error, STDERR_FILENO);
    close_descriptor(&dialog.standard_error);
    if (lseek(store, 0, SEEK_SET) == 0 && file_read_all(store, &notices) == 0)
        file_write_all(STDERR_FILENO, notices.data, notices.length);
}

void dialog_dismiss(void)
{
    if (dialog.stage == STAGE_IDLE)
        return;
    if (dialog.stage == STAGE_SHOWING) {
        panel_close(&dialog.panel);
        release_notices();
        inner_copy_size(0);
        dialog.redraw_steps = dialog.panel.placement == PLACED_BELOW ? 0 : 2;
    }
    outer_lock(LOCK_UN);
    enter(STAGE_IDLE);
}

void dialog_refresh(void)
{
    struct question *oldest = prompt_queue_next(ANSWERER_TERMINAL, 0);

    if (!oldest || !dialog.question || oldest->id != dialog.question->id)
        dialog_dismiss();
    if (dialog.question)
        question_free(dialog.question);
    dialog.question = oldest;
}

static int64_t seconds_left(void)
{
    return (dialog.question->deadline - clock_milliseconds() + 999) / 1000;
}

static void paint(bool whole)
{
    dialog.seconds_shown = seconds_left();
    if (dialog.warning)
        panel_warn(&dialog.panel);
    else
        panel_paint(&dialog.panel, dialog.question, dialog.pressed.answer.width, whole);
}

/* Behind a pipe there may be a pager, whose screen must not be switched. */
static void warn(void)
{
    if (!follower_state(&dialog.display))
        return;
    dialog.pressed = (struct pressed){.answer.by = "terminal"};
    dialog.warning = true;
    hold_notices();
    panel_open(&dialog.panel, &dialog.display, dialog.exposed || inner_modes().c_lflag & ICANON);
    paint(true);
    enter(STAGE_SHOWING);
}

static void show(void)
{
    dialog_read(); /* a flush could take the start of a sequence, and leave its last letter */
    dialog.warning = false;
    paint(true);
}

/* The program hears of it afterwards, since a signal would interrupt the call that waits. */
void dialog_resize(void)
{
    if (dialog.stage == STAGE_SHOWING)
        paint(true);
    else
        inner_copy_size(0);
}

/* The clock is read again after the helper has spoken, so that its delay cannot pass for silence.
 */
static void take_key(char key)
{
    size_t width = dialog.pressed.answer.width;
    bool may_count = !dialog.warning && keys_are_silent(input_keys(), clock_milliseconds());
    bool counts = may_count && follower_is_key(key);

    if (!may_count)
        follower_note_input(&key, 1);
    keys_press(input_keys(), key, counts, clock_milliseconds(), dialog.question, &dialog.pressed);
    if (dialog.pressed.answer.width != width)
        paint(true);
}

bool dialog_read(void)
{
    char bytes[256];
    size_t length = input_intercept(bytes, sizeof bytes);

    for (size_t i = 0; i < length; i++) {
        take_key(bytes[i]);
        input_signal(bytes[i]);
    }
    return length > 0;
}

/* Programs redraw when the size changes, so it is a row short for a moment. */
static void step_redraw(int64_t now)
{
    if (now - dialog.since < REDRAW_STEP)
        return;
    dialog.redraw_steps--;
    inner_copy_size((unsigned short)dialog.redraw_steps);
    dialog.since = now;
}

static void begin(bool foreground)
{
    if (!foreground && !dialog.announced)
        say("a question is waiting: bring this job to the foreground, or use sysgate attach");
    dialog.announced = !foreground;
    if (!foreground || !outer_lock(LOCK_EX))
        return;
    enter(STAGE_SETTLING);
    input_adjust(true);
}

bool dialog_advance(bool foreground)
{
    int64_t now = clock_milliseconds(), silence = now - input_keys()->heard;
    int64_t elapsed = now - dialog.since;

    if (!foreground)
        dialog_dismiss();
    if (dialog.stage == STAGE_IDLE) {
        if (dialog.question && dialog.redraw_steps != 1)
            begin(foreground);
        else if (dialog.redraw_steps)
            step_redraw(now);
    } else if (dialog.stage == STAGE_SETTLING) {
        if (elapsed >= (silence >= SILENCE_BEFORE ? LEAST_SETTLING : MOST_SETTLING))
            warn();
    } else if (dialog.warning) {
        if (elapsed >= (silence >= SILENCE_BEFORE ? WARNING_TIME : MOST_SETTLING))
            show();
    } else if (keys_have_answered(input_keys(), &dialog.pressed, now)) {
        dialog_dismiss();
        input_adjust(false);
        prompt_queue_answer(ANSWERER_TERMINAL, dialog.question->id, &dialog.pressed.answer);
        dialog_refresh();
    } else if (seconds_left() != dialog.seconds_shown) {
        paint(dialog.exposed);
    }
    return dialog.question || dialog.redraw_steps;
}
