/* The real terminal: its modes, and who has it. */
#include "supervisor/prompt/terminal_outer.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/major.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "supervisor/prompt/terminal.h"
#include "supervisor/tracee/status.h"

static int outer = -1;
/* The device by its own name, since every terminal shares the inode of /dev/tty. */
static int lock_file = -1;

/* In memory that is shared with the keeper, and that the command loses at its exec. */
static struct mode_changes {
    bool taken, covered, unprocessed;
    struct termios before, after;
} * changes;

static dev_t controlling_device(void)
{
    static struct lineage own;

    if (!own.state && status_lineage(getpid(), &own) < 0)
        return 0;
    return own.terminal;
}

static bool name_device(dev_t device, char *path, size_t size)
{
    char link[64], target[PATH_MAX] = "";
    struct stat status;

    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fstat(fd, &status) == 0 && status.st_rdev == device && ttyname_r(fd, path, size) == 0)
            return true;
    if (major(device) == UNIX98_PTY_SLAVE_MAJOR)
        return snprintf(path, size, "/dev/pts/%u", minor(device)) > 0;
    snprintf(link, sizeof link, "/sys/dev/char/%u:%u", major(device), minor(device));
    return readlink(link, target, sizeof target - 1) > 0 &&
           snprintf(path, size, "/dev/%s", path_base_name(target)) < (int)size;
}

const char *terminal_outer_path(void)
{
    static char path[PATH_MAX];
    dev_t device = controlling_device();

    return device && (*path || name_device(device, path, sizeof path)) ? path : NULL;
}

bool terminal_is_outer(int fd)
{
    unsigned device;

    return isatty(fd) && ioctl(fd, TIOCGDEV, &device) == 0 && device == controlling_device();
}

bool terminal_is_foreground(void)
{
    return tcgetpgrp(outer) == getpgrp();
}

int outer_open(void)
{
    const int flags = O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC;

    changes =
        mmap(NULL, sizeof *changes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (changes == MAP_FAILED)
        return negative_errno();
    lock_file = open(terminal_outer_path(), flags);
    outer = or_errno(open("/dev/tty", flags));
    return outer;
}

int outer_descriptor(void)
{
    return outer;
}

struct termios outer_modes(void)
{
    struct termios modes = {0};

    tcgetattr(outer, &modes);
    return modes;
}

struct winsize outer_size(void)
{
    struct winsize size = {0};

    ioctl(outer, TIOCGWINSZ, &size);
    return size;
}

bool modes_read_alike(const struct termios *a, const struct termios *b)
{
    return a->c_iflag == b->c_iflag && a->c_lflag == b->c_lflag &&
           memcmp(a->c_cc, b->c_cc, sizeof a->c_cc) == 0;
}

void outer_take(void)
{
    if (changes->taken)
        return;

    struct termios modes = changes->before = outer_modes();
    modes.c_iflag &= ~(tcflag_t)(BRKINT | PARMRK | ISTRIP | INLCR | IGNCR | ICRNL | IUCLC | IXON);
    modes.c_lflag &= ~(tcflag_t)(ECHO | ECHONL | ICANON | ISIG | IEXTEN);
    modes.c_cc[VMIN] = 1;
    modes.c_cc[VTIME] = 0;
    changes->after = modes;
    changes->taken = true;
    tcsetattr(outer, TCSANOW, &modes);
}

bool outer_is_taken(void)
{
    return changes->taken;
}

void outer_release(void)
{
    if (!changes->taken)
        return;

    struct termios modes = outer_modes();
    if (modes_read_alike(&modes, &changes->after))
        tcsetattr(outer, TCSANOW, &changes->before);
    changes->taken = false;
}

bool outer_lock(int operation)
{
    return flock(lock_file, operation | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

void outer_note_covered(bool covered)
{
    changes->covered = covered;
}

static void process_output(bool on)
{
    struct termios modes = outer_modes();

    modes.c_oflag = on ? modes.c_oflag | OPOST : modes.c_oflag & ~(tcflag_t)OPOST;
    changes->unprocessed = true;
    tcsetattr(outer, TCSANOW, &modes);
    changes->unprocessed = !on;
}

void outer_rescue(void)
{
    if (changes->unprocessed)
        process_output(true);
    outer_release();
    if (changes->covered &&
        write(outer, LEAVE_ALTERNATE_SCREEN, strlen(LEAVE_ALTERNATE_SCREEN)) > 0)
        changes->covered = false;
}

void outer_let_go(void)
{
    AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);

    dup3(null, outer, O_CLOEXEC);
    if (terminal_is_outer(lock_file))
        dup3(null, lock_file, O_CLOEXEC);
}

/* Drops the "\r" of each "\r\n". False if there is a "\n" that has none. */
static bool drop_returns(struct buffer *out, const char *bytes, size_t length)
{
    const char *end = bytes + length;

    for (const char *feed; (feed = memchr(bytes, '\n', (size_t)(end - bytes))); bytes = feed + 1) {
        if (feed == bytes || feed[-1] != '\r')
            return false;
        buffer_add(out, bytes, (size_t)(feed - 1 - bytes));
        buffer_add_byte(out, '\n');
    }
    buffer_add(out, bytes, (size_t)(end - bytes));
    return true;
}

/*
 * Notices and the rest of a pipeline count on the terminal to add "\r", so that stays on, but for
 * the moment of a write in which a bare "\n" means "one line down".
 */
void outer_write(const char *bytes, size_t length)
{
    AUTO_BUFFER struct buffer lines = {0};
    struct termios modes = outer_modes();
    bool adds_returns = modes.c_oflag & OPOST && modes.c_oflag & ONLCR;

    if (adds_returns && drop_returns(&lines, bytes, length)) {
        file_write_all(outer, lines.data, lines.length);
    } else if (adds_returns && terminal_is_foreground()) {
        process_output(false);
        file_write_all(outer, bytes, length);
        process_output(true);
    } else {
        file_write_all(outer, bytes, length);
    }
}

bool outer_unread(const char *bytes, size_t length)
{
    struct termios modes = outer_modes(), silent = modes;
    size_t done = 0;

    silent.c_lflag &= ~(tcflag_t)(ECHO | ECHONL | ISIG);
    tcsetattr(outer, TCSANOW, &silent);
    while (done < length && ioctl(outer, TIOCSTI, bytes + done) == 0)
        done++;
    tcsetattr(outer, TCSANOW, &modes);
    return done == length;
}
