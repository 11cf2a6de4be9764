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

static struct output_pipe {
    struct stat file;
    int destination, source, command_end;
    struct stream stream;
} outputs[2];

static size_t output_count;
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

    if (!output_count || !is_output(fd, &file))
        return -1;
    for (const struct output_pipe *each = outputs; each < outputs + output_count; each++)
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
    outputs[output_count++] =
        (struct output_pipe){file, take_descriptor(&destination), ends[0], .command_end = ends[1]};
    return 0;
}

static bool deliver(const struct output_pipe *output, struct buffer *out)
{
    int result = file_write_all(output->destination, out->data, out->length);

    buffer_truncate(out, 0);
    if (result < 0 && result != -EPIPE && result != -ECONNRESET)
        failure = result;
    return result == 0;
}

/* Returns how many bytes it took: 0 at the end of the output, or if no more is wanted. */
static size_t carry(struct output_pipe *output, struct buffer *out)
{
    char bytes[CHUNK];
    ssize_t length = TEMP_FAILURE_RETRY(read(output->source, bytes, sizeof bytes));

    if (length <= 0)
        return 0;
    stream_pass(&output->stream, bytes, (size_t)length, out);
    return deliver(output, out) ? (size_t)length : 0;
}

/* Only what is there now, since the run may have handed the pipe to a process that outlives it. */
static void drain(struct output_pipe *output, struct buffer *out)
{
    int left = 0;

    ioctl(output->source, FIONREAD, &left);
    for (size_t taken; left > 0 && (taken = carry(output, out));)
        left -= (int)taken;
}

/* Returns whether to go on. A reader that has left shows as an error on the destination. */
static bool step(struct output_pipe *output, struct buffer *out)
{
    struct pollfd sources[] = {
        {output->destination, 0, 0}, {closing, POLLIN, 0}, {output->source, POLLIN, 0}};

    poll(sources, COUNT_OF(sources), stream_patience(&output->stream));
    if (sources[0].revents)
        return false;
    if (sources[1].revents) {
        drain(output, out);
        return false;
    }
    if (sources[2].revents)
        return carry(output, out);
    stream_rest(&output->stream, out);
    return deliver(output, out);
}

static bool has_writer(const struct output_pipe *output)
{
    struct pollfd source = {output->source, 0, 0};

    return poll(&source, 1, 0) == 0;
}

/* A server would die of SIGPIPE at its next line, if nobody read that. The limit counts on. */
static void discard(struct output_pipe *output, struct buffer *out)
{
    char bytes[CHUNK];

    for (ssize_t length;
         (length = TEMP_FAILURE_RETRY(read(output->source, bytes, sizeof bytes))) > 0;) {
        stream_pass(&output->stream, bytes, (size_t)length, out);
        buffer_truncate(out, 0);
    }
}

/* Closing each end tells the other side just what it would have learned with no relay between. */
static void relay(void *context)
{
    struct output_pipe *output = context;
    struct buffer out = {0};

    while (step(output, &out))
        continue;

    bool goes_on = released && has_writer(output);
    if (goes_on)
        drops = true;
    else
        close_descriptor(&output->source);
    stream_end(&output->stream, &out);
    deliver(output, &out);
    close_descriptor(&output->destination);
    running--;
    if (goes_on)
        discard(output, &out);
    buffer_free(&out);
}

int pipes_start(void)
{
    if (output_count && (closing = eventfd(0, EFD_CLOEXEC)) < 0)
        return negative_errno();
    for (size_t i = 0; i < output_count; i++) {
        close_descriptor(&outputs[i].command_end);

        int result = task_start(relay, &outputs[i]);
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
