/* This same program as a child of the server, with pipes of its own in place of the server's. */
#include "mcp/child.h"

#include <signal.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/subprocess.h"

int child_start(struct child *child, const struct words *words, int socket, size_t output_limit)
{
    AUTO_WORDS struct words argv = {0};
    AUTO_CLOSE int input = -1, out = -1, err = -1;

    words_take(&argv, file_own_name() ?: must_copy("sysgate"));
    words_add_all(&argv, words);
    child->unwritten.limit = CHILD_INPUT_LIMIT;
    child->out.limit = child->err.limit = output_limit;
    if (subprocess_pipe(&child->input, &input, true) < 0 ||
        subprocess_pipe(&child->out.fd, &out, false) < 0 ||
        subprocess_pipe(&child->err.fd, &err, false) < 0)
        return negative_errno();

    const struct subprocess how = {
        .descriptors = {input, out, err, [CHILD_PARENT_SOCKET] = socket},
        .descriptor_count = CHILD_PARENT_SOCKET + (socket >= 0),
        .separation = OWN_SESSION,
        .orphan_signal = socket < 0 ? SIGKILL : 0,
    };
    pid_t pid = subprocess_start(&how, FILE_OWN_PROGRAM, argv.items, environ);
    if (pid < 0)
        return pid;
    child->pid = pid;
    return 0;
}

static void write_input(struct child *child)
{
    if (child->input >= 0 && (file_write_some(child->input, &child->unwritten) < 0 ||
                              (child->input_ends && !child->unwritten.length)))
        close_descriptor(&child->input);
}

int child_feed(struct child *child, struct span bytes, bool last)
{
    if (child->input < 0 || child->input_ends)
        return -EPIPE;
    if (bytes.length > CHILD_INPUT_LIMIT - child->unwritten.length)
        return -ENOBUFS;
    buffer_add(&child->unwritten, bytes.start, bytes.length);
    child->input_ends = last;
    write_input(child);
    return child->input < 0 && child->unwritten.length ? -EPIPE : 0;
}

/* Until it is reaped, its id cannot be a stranger's. */
void child_signal(const struct child *child, int signal_number)
{
    if (child->pid)
        kill(child->pid, signal_number);
}

void child_watch(const struct child *child, struct watch *watch)
{
    watch_descriptor(watch, child->unwritten.length ? child->input : -1, POLLOUT);
    watch_descriptor(watch, child->out.fd, POLLIN);
    watch_descriptor(watch, child->err.fd, POLLIN);
}

/* The end comes before the reading, so that the reading gets the last of what it wrote. */
void child_tend(struct child *child)
{
    int status;
    bool ended = child->pid && waitpid(child->pid, &status, WNOHANG) == child->pid;

    write_input(child);
    capture_read(&child->out);
    capture_read(&child->err);
    if (!ended)
        return;
    child->pid = 0;
    child->status = subprocess_exit_code(status);
    close_descriptor(&child->input);
    close_descriptor(&child->out.fd);
    close_descriptor(&child->err.fd);
}

void child_free(struct child *child)
{
    close_descriptor(&child->input);
    buffer_free(&child->unwritten);
    capture_free(&child->out);
    capture_free(&child->err);
}
