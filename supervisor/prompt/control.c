/* The control socket: who may use it, and the answerer that it makes of them. */
#include "supervisor/prompt/control.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/memory.h"
#include "supervisor/prompt/control_protocol.h"
#include "supervisor/prompt/decider_dialogue.h"
#include "supervisor/tracee/tree.h"
#include "supervisor/workers/task.h"

enum {
    BACKLOG = 64,
    CONNECT_PATIENCE_SECONDS = 2, /* with the backlog of a stopped process full */
    RETRY_PAUSE_MS = 100,
};

struct attached_client {
    int connection;
    int bell;
};

static int listener = -1;
static int run_folder = -1;
static bool is_served;

static const struct answering_process other = {ANSWERER_ATTACHED, "attach", control_add_question,
                                               control_add_withdrawal, control_add_complaint};

static void send_seat(int connection, const char *seat)
{
    AUTO_FREE char *line = must_format("{\"seat\":\"%s\"}\n", seat);

    send(connection, line, strlen(line), MSG_NOSIGNAL);
}

/* The seat is free before the connection ends, so whoever sees that end can attach again. */
static void attend(void *context)
{
    AUTO_FREE struct attached_client *attachment = context;
    AUTO_CLOSE int connection = attachment->connection;

    send_seat(connection, SEAT_YOURS);
    dialogue_hold(&other, attachment->bell, connection, connection);
    prompt_queue_leave(ANSWERER_ATTACHED);
}

/* A second wall behind the gate. A connection made for the run would carry our own id. */
bool control_is_owner_outside(int connection)
{
    struct ucred peer;

    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
           peer.uid == geteuid() && peer.pid != getpid() && tree_contains(peer.pid) != 1;
}

/* Returns NULL if the connection now belongs to a thread of its own, or else why not. */
static const char *seat(int connection)
{
    if (!control_is_owner_outside(connection))
        return SEAT_REFUSED;
    if (prompt_queue_is_attended_by(ANSWERER_DECIDER))
        return SEAT_DECIDER;

    int bell = prompt_queue_attend(ANSWERER_ATTACHED);
    if (bell < 0)
        return bell == -EBUSY ? SEAT_TAKEN : SEAT_REFUSED;

    struct attached_client *attachment = must_allocate(1, sizeof *attachment);
    *attachment = (struct attached_client){connection, bell};
    if (task_start(attend, attachment) == 0)
        return NULL;
    free(attachment);
    prompt_queue_leave(ANSWERER_ATTACHED);
    return SEAT_REFUSED;
}

static void accept_attachers(void *context)
{
    (void)context;
    for (;;) {
        int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

        if (connection < 0) {
            poll(NULL, 0, RETRY_PAUSE_MS);
            continue;
        }

        const char *refusal = seat(connection);
        if (refusal) {
            send_seat(connection, refusal);
            close(connection);
        }
    }
}

/* By way of a descriptor, because the folder's path may be too long for a socket's address. */
static struct sockaddr_un address_in(int folder)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" CONTROL_SOCKET_NAME,
             folder);
    return address;
}

static int open_folder(const char *path)
{
    return path ? or_errno(open(path, O_PATH | O_DIRECTORY | O_CLOEXEC)) : -ENOENT;
}

int control_listen(const char *path)
{
    AUTO_CLOSE int folder = open_folder(path);
    if (folder < 0)
        return folder;

    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_un address = address_in(folder);
    if (fd < 0 || fchmod(fd, 0600) < 0 ||
        bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || listen(fd, BACKLOG) < 0)
        return negative_errno();
    return take_descriptor(&fd);
}

static void give_up(void)
{
    control_close();
    close_descriptor(&listener);
}

void control_open(const struct audit_writer *audit)
{
    run_folder = open_folder(audit_folder(audit));
    listener = control_listen(audit_folder(audit));
    if (listener < 0)
        give_up();
}

int control_bell(void)
{
    return is_served ? -1 : listener;
}

void control_serve(void)
{
    if (control_bell() < 0)
        return;
    is_served = true;
    if (task_start(accept_attachers, NULL) < 0)
        give_up();
}

void control_close(void)
{
    if (run_folder >= 0)
        unlinkat(run_folder, CONTROL_SOCKET_NAME, 0);
    close_descriptor(&run_folder);
}

int control_connect(const char *path)
{
    AUTO_CLOSE int folder = open_folder(path);
    if (folder < 0)
        return folder;

    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_un address = address_in(folder);
    const struct timeval patience = {.tv_sec = CONNECT_PATIENCE_SECONDS};
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) < 0 ||
        connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        return negative_errno();
    return take_descriptor(&fd);
}
