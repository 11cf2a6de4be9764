/* The run's end of the socket to the program that started it. */
#include "supervisor/run/parent_socket.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/socket.h>

#include "base/file.h"
#include "base/json.h"
#include "base/memory.h"
#include "supervisor/prompt/control_protocol.h"
#include "supervisor/prompt/decider_dialogue.h"
#include "supervisor/tracee/tree.h"
#include "supervisor/workers/task.h"

static struct {
    int socket;
    int bell; /* from the prompt queue, or -1 if the questions go elsewhere */
    char order;
    atomic_bool released;
    sem_t quiet; /* posted once the thread will write no more */
} parent;

static const struct answering_process other = {ANSWERER_DECIDER, "decider", control_add_question,
                                               control_add_withdrawal, control_add_complaint};

static int socket_numbered(const char *number)
{
    char *rest;
    long fd = strtol(number, &rest, 10);
    int type = 0;

    if (*rest || fd <= STDERR_FILENO || fd > INT_MAX ||
        getsockopt((int)fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) < 0)
        return -EBADF;
    return type == SOCK_STREAM ? (int)fd : -EBADF;
}

int parent_socket_refuse(const char *tether, enum refusal refusal, const struct error *error)
{
    AUTO_BUFFER struct buffer line = {0};
    int fd = tether ? socket_numbered(tether) : -EBADF;

    if (fd >= 0) {
        json_begin_object(&line, NULL);
        json_add_text(&line, "refused", refusal == REFUSAL_RULES ? "rules" : "start");
        json_add_text(&line, "message", error->text);
        json_end_object(&line);
        buffer_add_byte(&line, '\n');
        send(fd, line.data, line.length, MSG_NOSIGNAL);
    }
    return error_report(error);
}

int parent_socket_claim(const struct run_options *options, struct error *error)
{
    const char *number = options->tether;

    if (!number)
        return 0;
    if (options->result)
        return error_set(error, EINVAL, "--tether carries the result, so it takes no --result");

    int fd = socket_numbered(number);
    if (fd < 0 || fcntl(fd, F_SETFD, FD_CLOEXEC) < 0)
        return error_set(error, EBADF,
                         "--tether takes the descriptor of a stream socket, from 3 up, not \"%s\"",
                         number);
    parent.socket = fd;
    return 0;
}

int parent_socket_await_start(const struct run *run, struct error *error)
{
    if (!run->options->tether)
        return 0;

    AUTO_FREE char *line = must_format("{\"run\":\"%s\",\"rules\":\"%s\"}\n",
                                       audit_id(run->gate.audit), run->options->rules_digest.hex);
    if (file_write_all(parent.socket, line, strlen(line)) < 0 ||
        TEMP_FAILURE_RETRY(read(parent.socket, &parent.order, 1)) != 1 ||
        (parent.order != PARENT_SOCKET_START && parent.order != PARENT_SOCKET_START_ASKING))
        return error_set(error, ECANCELED, "the run was called off before it started");
    return 0;
}

static void hold(void *context)
{
    (void)context;
    if (parent.bell >= 0)
        dialogue_hold(&other, parent.bell, parent.socket, parent.socket);
    else
        while (poll(&(struct pollfd){parent.socket, POLLRDHUP, 0}, 1, -1) != 1)
            continue;
    if (!parent.released)
        tree_kill_all();
    sem_post(&parent.quiet);
}

int parent_socket_hold(const struct run *run)
{
    static const char started[] = "{\"started\":true}\n";

    if (!run->options->tether)
        return 0;
    /* If the other end has gone, the thread finds that out. */
    file_write_all(parent.socket, started, strlen(started));
    parent.bell = -1;
    if (parent.order == PARENT_SOCKET_START_ASKING &&
        (parent.bell = prompt_queue_attend(other.answerer)) < 0)
        return parent.bell;
    if (fcntl(parent.socket, F_SETFL, O_NONBLOCK) < 0 || sem_init(&parent.quiet, 0, 0) < 0)
        return negative_errno();
    return task_start(hold, NULL);
}

void parent_socket_release(struct run *run)
{
    if (!run->options->tether)
        return;
    parent.released = true;
    shutdown(parent.socket, SHUT_RD);
    TEMP_FAILURE_RETRY(sem_wait(&parent.quiet));
    /* A question may have been cut off in the middle of its line. */
    file_write_all(parent.socket, "\n", 1);
    run->result_file = parent.socket;
}
