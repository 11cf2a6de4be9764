/* Starting processes, collecting their output, and ending them. */
#include "tests/e2e/harness_internal.h"

#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

struct stream {
    int fd; /* -1 once it has ended */
    struct buffer text;
};

struct process_state {
    struct stream out;
    struct stream err;
    int pidfd; /* -1 once the process has been reaped */
    bool terminal;
    int64_t deadline;
};

static const struct process *last_process;

const char *describe_last_process(void)
{
    const struct process *process = last_process;

    if (!process)
        return "";
    return formatted("\n$ %s\n%s\nstdout: %.3000s\nstderr: %.3000s", process->command,
                     process->state->pidfd < 0 ? formatted("status: %d", process->status)
                                               : "still running",
                     process->out, process->err);
}

static void open_pipes(struct process *process, int theirs[3])
{
    int *ours[3] = {&process->input, &process->state->out.fd, &process->state->err.fd};

    for (int fd = 0; fd < 3; fd++) {
        int ends[2];

        must_succeed(pipe2(ends, O_CLOEXEC), "make a pipe");
        theirs[fd] = ends[fd != STDIN_FILENO];
        *ours[fd] = ends[fd == STDIN_FILENO];
    }
}

static void open_terminal(struct process *process, int theirs[3])
{
    struct winsize size = {.ws_row = 24, .ws_col = 100};

    must_succeed(openpty(&process->input, &theirs[0], NULL, NULL, &size), "open a pty");
    theirs[1] = dup(theirs[0]);
    theirs[2] = dup(theirs[0]);
    process->state->out.fd = dup(process->input);
    process->state->err.fd = -1;
}

/* A session of its own keeps the command away from the terminal that the tests run on. */
__attribute__((noreturn)) static void become(const char *const *argv, const int streams[3],
                                             bool terminal)
{
    sigset_t none;

    setsid();
    for (int fd = 0; fd < 3; fd++)
        dup2(streams[fd], fd);
    if (terminal)
        ioctl(STDIN_FILENO, TIOCSCTTY, 0);
    closefrom(3);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execvp(argv[0], (char *const *)argv);
    _exit(127);
}

static const char *join_words(const char *const *words)
{
    struct buffer line = {0};

    for (size_t i = 0; words[i]; i++) {
        buffer_add_text(&line, i ? " " : "");
        text_quote(&line, words[i]);
    }
    return buffer_take(&line);
}

struct process *start_process(struct launch launch)
{
    const char *const *argv = launch.argv ?: WORDS("sh", "-c", launch.line);
    struct process *process = must_allocate(1, sizeof(*process));
    struct process_state *state = must_allocate(1, sizeof(*state));
    int streams[3];

    *process = (struct process){
        .command = launch.line ?: join_words(argv), .out = "", .err = "", .state = state};
    state->terminal = launch.terminal;
    state->deadline = deadline_in(launch.seconds ?: DEFAULT_SECONDS);
    (launch.terminal ? open_terminal : open_pipes)(process, streams);

    process->pid = must_succeed(fork(), "fork");
    if (process->pid == 0)
        become(argv, streams, launch.terminal);
    for (int fd = 0; fd < 3; fd++)
        close(streams[fd]);
    state->pidfd = must_succeed((int)syscall(SYS_pidfd_open, process->pid, 0), "open a pidfd");
    fcntl(process->input, F_SETFL, O_NONBLOCK);
    last_process = process;

    if (launch.input)
        type_text(process, launch.input);
    if (launch.input && !launch.terminal)
        close_descriptor(&process->input);
    return process;
}

static void read_stream(struct stream *stream)
{
    char bytes[1 << 16];
    ssize_t length = read(stream->fd, bytes, sizeof(bytes));

    if (length > 0)
        buffer_add(&stream->text, bytes, (size_t)length);
    else if (length == 0 || errno != EAGAIN)
        close_descriptor(&stream->fd);
}

static void reap(struct process *process)
{
    int status;

    must_succeed(waitpid(process->pid, &status, 0), "wait");
    close_descriptor(&process->state->pidfd);
    process->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    process->status = process->signal ? 128 + process->signal : WEXITSTATUS(status);
}

/*
 * Waits for output, the process's end, or room in the descriptor `writable` (which may be -1).
 * Returns false once the process has ended and what it wrote has been read. The end of a stream
 * is not awaited, since an orphan may hold it open.
 */
static bool advance(struct process *process, int writable)
{
    struct process_state *state = process->state;
    struct pollfd events[] = {{.fd = state->out.fd, .events = POLLIN},
                              {.fd = state->err.fd, .events = POLLIN},
                              {.fd = state->pidfd, .events = POLLIN},
                              {.fd = writable, .events = POLLOUT}};
    int64_t left = state->deadline - milliseconds_now();
    bool running = state->pidfd >= 0;

    last_process = process;
    if (left <= 0)
        give_up("the command ran out of time");
    if (poll(events, 4, running ? (int)left : 0) < 0)
        return true;
    if (events[0].revents)
        read_stream(&state->out);
    if (events[1].revents)
        read_stream(&state->err);
    if (events[2].revents)
        reap(process);
    process->out = buffer_text(&state->out.text);
    process->err = buffer_text(&state->err.text);
    return running || events[0].revents || events[1].revents;
}

void type_text(struct process *process, const char *text)
{
    while (*text) {
        ssize_t written = write(process->input, text, strlen(text));

        if (written >= 0)
            text += written;
        else if (errno != EAGAIN || !advance(process, process->input))
            return;
    }
}

void wait_for_output(struct process *process, const char *text)
{
    while (!strstr(process->out, text) && !strstr(process->err, text)) {
        if (!advance(process, -1))
            give_up("the command ended without printing \"%s\"", text);
    }
}

void wait_for_more(struct process *process)
{
    if (!advance(process, -1))
        give_up("the command ended too soon");
}

/* GCC's UBSan ignores log_path when ASan is linked too, and writes to standard error. */
static void check_sanitizer_reports(const struct process *process)
{
    glob_t reports;

    if (glob(formatted("%s/sanitizer.*", folders.root), 0, NULL, &reports) == 0)
        give_up("a sanitizer reported:\n%.6000s", read_file(reports.gl_pathv[0]));
    if (strstr(process->state->terminal ? process->out : process->err, ": runtime error: "))
        give_up("a sanitizer reported undefined behaviour");
}

struct process *finish(struct process *process)
{
    if (!process->state->terminal)
        close_descriptor(&process->input);
    while (advance(process, -1))
        continue;
    close_descriptor(&process->input);
    close_descriptor(&process->state->out.fd);
    close_descriptor(&process->state->err.fd);
    if (*sanitizer())
        check_sanitizer_reports(process);
    return process;
}

__attribute__((format(printf, 1, 0))) static const char *format_line(const char *format,
                                                                     va_list arguments)
{
    char *line;

    must_succeed(vasprintf(&line, format, arguments), "format a command");
    return line;
}

struct process *shell(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const char *line = format_line(format, arguments);
    va_end(arguments);
    return finish(start(.line = line));
}

struct process *supervised(const char *options, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const char *line = format_line(format, arguments);
    va_end(arguments);
    return shell("exec sysgate run %s -- %s", options, join_words(WORDS("sh", "-c", line)));
}

static bool is_living_child(int proc, const char *pid)
{
    AUTO_FREE char *path = must_format("%s/stat", pid);
    AUTO_BUFFER struct buffer status = {0};

    if (file_read(proc, path, &status) < 0)
        return false;
    /* After the name come the state and the parent: ") S 123". */
    const char *fields = strrchr(buffer_text(&status), ')');
    return fields && fields[2] != 'Z' && strtol(fields + 3, NULL, 10) == getpid();
}

/* Sends the signal (0 for none) to each living child, and counts them. */
static size_t signal_children(int number)
{
    AUTO_CLOSEDIR DIR *proc = opendir("/proc");
    size_t count = 0;

    for (struct dirent *entry; proc && (entry = readdir(proc));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

        if (pid > 0 && is_living_child(dirfd(proc), entry->d_name)) {
            kill(pid, number);
            count++;
        }
    }
    return count;
}

size_t count_survivors(void)
{
    return signal_children(0);
}

/* Twice in a row, since a count can miss an orphan that is changing parents. */
void wait_for_no_survivors(void)
{
    for (int left = 4000; left > 0 && count_survivors() + count_survivors() > 0; left--)
        usleep(5000);
    expect_number(count_survivors(), 0);
}

/* The children of those that die become ours, so this repeats until there are none. */
void kill_survivors(void)
{
    while (waitpid(-1, NULL, WNOHANG) >= 0) {
        if (signal_children(SIGKILL))
            usleep(1000);
    }
}
