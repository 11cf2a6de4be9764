/* The command's pty, from sysgate's end. */
#include "supervisor/prompt/terminal_inner.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/file.h"
#include "supervisor/limits/output.h"
#include "supervisor/prompt/terminal_follower.h"
#include "supervisor/prompt/terminal_outer.h"

enum {
    CHUNK = 4096,
    MOST_INPUT = 1 << 20,
};

static int master = -1, slave = -1, modes_bell = -1;
static struct termios given;
static struct buffer backlog = {.limit = MOST_INPUT};
/* What the pty will echo of input that the real terminal has echoed before it. */
static struct buffer second_echo = {.limit = MOST_INPUT};
static struct stream stream;
static struct buffer output;

static void give_modes(void)
{
    struct termios modes = outer_modes();

    tcsetattr(slave, TCSANOW, &modes);
    given = inner_modes();
}

int inner_open(void)
{
    const int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
    /* Setting the modes wakes those who wait on a terminal, and an edge trigger reports that. */
    struct epoll_event wakes = {.events = EPOLLOUT | EPOLLET};

    if ((master = posix_openpt(flags | O_NONBLOCK)) < 0 || unlockpt(master) < 0 ||
        (slave = ioctl(master, TIOCGPTPEER, flags | O_NONBLOCK)) < 0 ||
        (modes_bell = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
        epoll_ctl(modes_bell, EPOLL_CTL_ADD, slave, &wakes) < 0)
        return negative_errno();
    give_modes();
    inner_copy_size(0);
    return or_errno(ioctl(master, TIOCGPTPEER, flags));
}

int inner_master(void)
{
    return master;
}

int inner_modes_bell(void)
{
    return modes_bell;
}

void inner_modes_seen(void)
{
    epoll_wait(modes_bell, &(struct epoll_event){0}, 1, 0);
}

/* The number stays taken, since some callers use it without the lock. */
void inner_hang_up(void)
{
    dup3(modes_bell, master, O_CLOEXEC);
}

struct termios inner_modes(void)
{
    struct termios modes = {0};

    tcgetattr(slave, &modes);
    return modes;
}

bool inner_has_own_modes(void)
{
    struct termios modes = inner_modes();

    return !modes_read_alike(&modes, &given);
}

void inner_copy_modes(void)
{
    if (!inner_has_own_modes() && inner_modes().c_oflag == given.c_oflag)
        give_modes();
}

void inner_copy_size(unsigned short rows_short)
{
    struct winsize size = outer_size();

    size.ws_row =
        (unsigned short)(size.ws_row > rows_short ? size.ws_row - rows_short : rows_short);
    ioctl(master, TIOCSWINSZ, &size);
}

void inner_signal(int signal_number)
{
    ioctl(master, TIOCSIG, signal_number);
}

/* Readers of a terminal take turns, so a read of nothing fails only while another is under way. */
bool inner_has_reader(void)
{
    char nothing;

    return read(slave, &nothing, 0) < 0 && errno == EAGAIN;
}

bool inner_has_unread_input(void)
{
    return poll(&(struct pollfd){slave, POLLIN, 0}, 1, 0) > 0;
}

static void expect_echo(const char *bytes, size_t length)
{
    struct termios modes = inner_modes();

    for (size_t i = 0; i < length && modes.c_lflag & ECHO; i++) {
        unsigned char byte = (unsigned char)bytes[i];

        if (byte == '\n' && modes.c_oflag & OPOST && modes.c_oflag & ONLCR)
            buffer_add_text(&second_echo, "\r\n");
        else if (byte < ' ' && byte != '\t' && byte != '\n' && modes.c_lflag & ECHOCTL)
            buffer_format(&second_echo, "^%c", byte + '@');
        else
            buffer_add_byte(&second_echo, (char)byte);
    }
}

void inner_type(const char *bytes, size_t length, bool echoed)
{
    if (echoed)
        expect_echo(bytes, length);
    buffer_add(&backlog, bytes, length);
    inner_is_congested();
}

bool inner_is_congested(void)
{
    file_write_some(master, &backlog);
    return backlog.length > 0;
}

void inner_take_back(struct buffer *out)
{
    struct termios modes = inner_modes();

    inner_has_unread_input(); /* lets input that is on its way arrive in the old modes */
    modes.c_lflag &= ~(tcflag_t)ICANON;
    modes.c_cc[VMIN] = 1;
    tcsetattr(slave, TCSANOW, &modes);
    file_read_all(slave, out);
    buffer_add(out, buffer_text(&backlog), backlog.length);
}

/* If other output gets in before the echo, the echo is shown twice and nothing is lost. */
static size_t skip_second_echo(const char *bytes, size_t length)
{
    size_t same = 0;

    while (same < length && same < second_echo.length && bytes[same] == second_echo.data[same])
        same++;
    if (same < length && same < second_echo.length) {
        buffer_truncate(&second_echo, 0);
        return 0;
    }
    buffer_drop_front(&second_echo, same);
    return same;
}

bool inner_fetch(void)
{
    char bytes[CHUNK];
    ssize_t length = read(master, bytes, sizeof bytes);

    if (length <= 0) {
        stream_rest(&stream, &output);
        return output.length > 0;
    }

    size_t kept = 0;
    for (size_t i = skip_second_echo(bytes, (size_t)length); i < (size_t)length; i++)
        if (bytes[i] != ENQUIRY)
            bytes[kept++] = bytes[i];
    stream_pass(&stream, bytes, kept, &output);
    return true;
}

void inner_show(void)
{
    if (!output.length)
        return;
    outer_write(output.data, output.length);
    follower_note_output(output.data, output.length);
    buffer_truncate(&output, 0);
}

bool inner_awaits_rest(void)
{
    return stream_patience(&stream) >= 0;
}

void inner_end_output(void)
{
    stream_end(&stream, &output);
    inner_show();
}
