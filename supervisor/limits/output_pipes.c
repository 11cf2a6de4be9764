/* Carries standard output and standard error through the supervisor. */
#include "supervisor/limits/output_pipes.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "supervisor/limits/output.h"
#include "supervisor/limits/usage.h"
#include "supervisor/workers/task.h"

enum {
    CHUNK = 64 << 10
};

static struct conduit {
    struct stat file;
    int destination, source, command_end;
    struct stream stream;
} conduits[2];

static size_t conduit_count;
static int closing = -1; /* readable once the tree is dead, or the command has returned */
static atomic_int running, failure;
static atomic_bool released, drops;

/* Any other descriptor of the same file would be a way round, unless it is there to be read. */
static bool is_output(int fd, struct stat *file)
{
    int flags = fcntl(fd, F_GETFL), access = flags & O_ACCMODE;

    return flags >= 0 && access != O_RDONLY && fstat(fd, file) == 0 &&
           (access == O_WRONLY || fd == STDOUT_FILENO || fd == STDERR_FILENO ||
            (fd != STDIN_FILENO && isatty(fd)));
}

int pipes_stand_in(int fd)
{
    struct stat file;

    if (!conduit_count || !is_output(fd, &file))
        return -1;
    for (const struct conduit *each = conduits; each < conduits + conduit_count; each++)
        if (each->file.st_dev == file.st_dev && each->file.st_ino == file.st_ino)
            return each->command_end;
    return -1;
}

int pipes_divert(int fd)
{
    struct stat file;
    int ends[2];

    if (!is_output(fd, &file) || pipes_stand_in(fd) >= 0)
        return 0;

    AUTO_CLOSE int destination = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (destination < 0 || pipe2(ends, O_CLOEXEC) < 0)
        return negative_errno();
    conduits[conduit_count++] =
        (struct conduit){file, take_descriptor(&destination), ends[0], .command_end = ends[1]};
    return 0;
}

static bool deliver(const struct conduit *conduit, struct buffer *out)
{
    int result = file_write_all(conduit->destination, out->data, out->length);

    buffer_truncate(out, 0);
    if (result < 0 && result != -EPIPE && result != -ECONNRESET)
        failure = result;
    return result == 0;
}

/* Returns how many bytes it took: 0 at the end of the output, or if no more is wanted. */
static size_t carry(struct conduit *conduit, struct buffer *out)
{
    char bytes[CHUNK];
    ssize_t length = TEMP_FAILURE_RETRY(read(conduit->source, bytes, sizeof bytes));

    if (length <= 0)
        return 0;
    stream_pass(&conduit->stream, bytes, (size_t)length, out);
    return deliver(conduit, out) ? (size_t)length : 0;
}

/* Only what is there now, since the run may have handed the pipe to a process that outlives it. */
static void drain(struct conduit *conduit, struct buffer *out)
{
    int left = 0;

    ioctl(conduit->source, FIONREAD, &left);
    for (size_t taken; left > 0 && (taken = carry(conduit, out));)
        left -= (int)taken;
}

/* Returns whether to go on. A reader that has left shows as an error on the destination. */
static bool step(struct conduit *conduit, struct buffer *out)
{
    struct pollfd sources[] = {
        {conduit->destination, 0, 0}, {closing, POLLIN, 0}, {conduit->source, POLLIN, 0}};

    poll(sources, COUNT_OF(sources), stream_patience(&conduit->stream));
    if (sources[0].revents)
        return false;
    if (sources[1].revents) {
        drain(conduit, out);
        return false;
    }
    if (sources[2].revents)
        return carry(conduit, out);
    stream_rest(&conduit->stream, out);
    return deliver(conduit, out);
}

static bool has_writer(const struct conduit *conduit)
{
    struct pollfd source = {conduit->source, 0, 0};

    return poll(&source, 1, 0) == 0;
}

/* A server would die of SIGPIPE at its next line, if nobody read that. The limit counts on. */
static void discard(struct conduit *conduit, struct buffer *out)
{
    char bytes[CHUNK];

    for (ssize_t length;
         (length = TEMP_FAILURE_RETRY(read(conduit->source, bytes, sizeof bytes))) > 0;) {
        stream_pass(&conduit->stream, bytes, (size_t)length, out);
        buffer_truncate(out, 0);
    }
}

/* Closing each end tells the other side just what it would have learned with no relay between. */
static void relay(void *context)
{
    struct conduit *conduit = context;
    struct buffer out = {0};

    while (step(conduit, &out))
        continue;

    bool goes_on = released && has_writer(conduit);
    if (goes_on)
        drops = true;
    else
        close_descriptor(&conduit->source);
    stream_end(&conduit->stream, &out);
    deliver(conduit, &out);
    close_descriptor(&conduit->destination);
    running--;
    if (goes_on)
        discard(conduit, &out);
    buffer_free(&out);
}

int pipes_start(void)
{
    if (conduit_count && (closing = eventfd(0, EFD_CLOEXEC)) < 0)
        return negative_errno();
    for (size_t i = 0; i < conduit_count; i++) {
        close_descriptor(&conduits[i].command_end);

        int result = task_start(relay, &conduits[i]);
        if (result < 0)
            return result;
        running++;
    }
    return 0;
}

int pipes_finish(bool interrupted)
{
    int64_t now = clock_milliseconds(), soon = now + GRACE_MILLISECONDS;
    int64_t deadline = interrupted ? soon : MAX(usage_deadline(), soon);
    sigset_t endings;

    if (closing < 0)
        return 0;
    sigemptyset(&endings);
    sigaddset(&endings, SIGHUP);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    eventfd_write(closing, 1);
    for (; running > 0 && now < deadline; now = clock_milliseconds()) {
        long pause = now < soon ? 200000 : 20000000;

        if (sigtimedwait(&endings, NULL, &(struct timespec){.tv_nsec = pause}) > 0)
            deadline = MIN(deadline, now + GRACE_MILLISECONDS);
    }
    if (running > 0 && now >= usage_deadline())
        usage_hit(LIMIT_TIME);
    else if (running > 0 && !interrupted)
        return -EINTR;
    return failure;
}

int pipes_release(void)
{
    released = true;
    return pipes_finish(false) ?: drops;
}
