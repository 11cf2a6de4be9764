/* Carries input from the real terminal to the program. */
#include "supervisor/prompt/terminal_input.h"

#include <ctype.h>
#include <signal.h>
#include <sys/file.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "supervisor/prompt/terminal_follower.h"
#include "supervisor/prompt/terminal_inner.h"
#include "supervisor/prompt/terminal_outer.h"

enum {
    LONGEST_LINE = 4096,
    /* How long input stays in the real terminal for others, if the program is not seen to want it.
     */
    GRACE_MILLISECONDS = 300,
};

static struct keys keys;
static int64_t offered_since; /* or 0 */
static bool has_typed;
static bool mid_line;   /* the pty holds part of a line, so it must do the rest of the editing */
static int last_signal; /* that the pty made of the latest key, or 0 */

struct keys *input_keys(void)
{
    return &keys;
}

/* The signal for `key`, by the characters in `layout`, unless `modes` has it turned off. */
static int signal_of(const struct termios *layout, const struct termios *modes, char key)
{
    static const int table[][2] = {{VINTR, SIGINT}, {VQUIT, SIGQUIT}, {VSUSP, SIGTSTP}};

    for (size_t i = 0; i < COUNT_OF(table) && key && modes->c_lflag & ISIG; i++)
        if (layout->c_cc[table[i][0]] == (cc_t)key && modes->c_cc[table[i][0]] != _POSIX_VDISABLE)
            return table[i][1];
    return 0;
}

/* The program sets the pty's characters, and could have an answer's key sent to it as a signal. */
void input_signal(char key)
{
    struct termios outer = outer_modes(), inner = inner_modes();

    last_signal = iscntrl((unsigned char)key) ? signal_of(&outer, &inner, key) : 0;
    if (last_signal)
        inner_signal(last_signal);
}

size_t input_intercept(char *bytes, size_t size)
{
    ssize_t length = read(outer_descriptor(), bytes, size);

    return length > 0 ? (size_t)length : 0;
}

/* Returns whether there was any input. `echoed` if it was typed before the terminal went raw. */
static bool forward(bool echoed)
{
    struct termios outer = outer_modes(), inner = inner_modes();
    char bytes[LONGEST_LINE];
    ssize_t length = read(outer_descriptor(), bytes, sizeof bytes);

    if (length < 0 || (length == 0 && !(outer.c_lflag & ICANON)))
        return false;
    if (length > 0) {
        follower_note_input(bytes, (size_t)length);
        keys_hear(&keys, clock_milliseconds());
    }
    inner_type(bytes, (size_t)length, echoed || outer.c_lflag & ECHO);

    char last = length ? bytes[length - 1] : (char)inner.c_cc[VEOF];
    bool unended = inner.c_lflag & ICANON && last != '\n' && last != '\r';
    if (unended && outer.c_lflag & ICANON)
        inner_type((char *)&inner.c_cc[VEOF], 1, false);
    last_signal = signal_of(&inner, &inner, last);
    mid_line = unended && outer_is_taken() && !last_signal && last != (char)inner.c_cc[VEOF];
    has_typed = true;
    offered_since = 0;
    return true;
}

void input_adjust(bool asking)
{
    bool wanted = asking || mid_line || inner_has_own_modes();

    if (wanted == outer_is_taken() || (!asking && !outer_lock(LOCK_SH)))
        return;
    if (wanted) {
        bool echoed = outer_modes().c_lflag & ECHO;

        /* Whole lines first, since a change of modes would lose an end of file among them. */
        while (!inner_is_congested() && outer_modes().c_lflag & ICANON && forward(echoed))
            continue;
        outer_take();
        forward(echoed);
    } else {
        forward(false);
        if (!mid_line)
            outer_release();
    }
    if (!asking)
        outer_lock(LOCK_UN);
}

/*
 * A program that waits in poll() cannot be told from one that will never read, so input that nobody
 * else has claimed goes to it in the end; and at once, if it has read all that it was sent before.
 */
static bool is_wanted(void)
{
    if (outer_is_taken() || inner_has_reader())
        return true;

    struct termios outer = outer_modes(), inner = inner_modes();
    int64_t now = clock_milliseconds();
    if (!modes_read_alike(&outer, &inner))
        return false; /* someone else has set the terminal up for themselves */
    if (!offered_since)
        offered_since = now;
    return now - offered_since >= GRACE_MILLISECONDS || (has_typed && !inner_has_unread_input());
}

bool input_offer(bool asking)
{
    /* The lock fails while another run on this terminal waits for an answer. */
    if (!is_wanted() || (!asking && !outer_lock(LOCK_SH)))
        return false;

    bool forwarded = forward(false);
    if (!asking)
        outer_lock(LOCK_UN);
    return forwarded;
}

static void return_unread(void)
{
    AUTO_BUFFER struct buffer unread = {0};

    inner_take_back(&unread);
    if (!unread.length)
        return;
    outer_take();
    file_read_all(outer_descriptor(), &unread);
    outer_release();
    if (!outer_unread(unread.data, unread.length))
        say("what was typed ahead is lost: the command did not read it, and this kernel does not "
            "let it be put back");
}

void input_finish(void)
{
    if (has_typed)
        return_unread();
    /* The key that ended the command would have reached the script or make that runs it too. */
    if (last_signal && last_signal != SIGTSTP)
        kill(0, last_signal);
}
