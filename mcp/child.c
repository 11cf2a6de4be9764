/* This same program as a child of the server, with pipes of its own in place of the server's. */
#include "mcp/child.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/file.h"
#include "base/memory.h"

static int open_pipe(int *ours, int *theirs, bool we_write)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return negative_errno();
    *ours = ends[we_write];
    *theirs = ends[!we_write];
    return or_errno(fcntl(*ours, F_SETFL, O_NONBLOCK));
}

/* Nothing of the server's goes along: no descriptor, no terminal, and no way with signals. */
static _Noreturn void become(char **argv, const int *descriptors, int count, pid_t server)
{
    sigset_t none;

    for (int fd = 0; fd < count; fd++)
        if (dup2(descriptors[fd], fd) < 0 || fcntl(fd, F_SETFD, 0) < 0)
            _exit(EXIT_OWN_FAILURE);
    closefrom(count);
    if (setsid() < 0 || (count <= CHILD_PARENT_SOCKET && prctl(PR_SET_PDEATHSIG, SIGKILL) < 0) ||
        getppid() != server)
        _exit(EXIT_OWN_FAILURE);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execv(FILE_OWN_PROGRAM, argv);
    say("cannot start sysgate again: %s", strerror(errno));
    _exit(EXIT_OWN_FAILURE);
}

int child_start(struct child *child, const struct words *words, int tether, size_t output_limit)
{
    AUTO_WORDS struct words argv = {0};
    AUTO_CLOSE int input = -1, out = -1, err = -1;
    pid_t server = getpid();

    words_take(&argv, file_own_name() ?: must_copy("sysgate"));
    words_add_all(&argv, words);
    child->unwritten.limit = CHILD_INPUT_LIMIT;
    child->out.limit = child->err.limit = output_limit;
    if (open_pipe(&child->input, &input, true) < 0 || open_pipe(&child->out.fd, &out, false) < 0 ||
        open_pipe(&child->err.fd, &err, false) < 0)
        return negative_errno();

    pid_t pid = or_errno(fork());
    if (pid < 0)
        return pid;
    if (pid == 0)
        become(argv.items, (int[]){input, out, err, tether}, CHILD_PARENT_SOCKET + (tether >= 0),
               server);
    child->pid = pid;
    return 0;
}

static void write_input(struct child *child)
{
    struct buffer *unwritten = &child->unwritten;
    long length = child->input >= 0 && unwritten->length
                      ? or_errno_long(write(child->input, unwritten->data, unwritten->length))
                      : 0;

    if (length > 0) {
        memmove(unwritten->data, unwritten->data + length, unwritten->length - (size_t)length);
        buffer_truncate(unwritten, unwritten->length - (size_t)length);
    }
    if ((length < 0 && length != -EAGAIN) || (child->input_ends && !unwritten->length))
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
    child->status = WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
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
