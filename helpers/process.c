/* Starts and stops a helper's process. */
#include "helpers/process.h"

#include <pthread.h>
#include <signal.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/file.h"
#include "base/memfd.h"
#include "base/subprocess.h"

struct helper_launch {
    const char *program, *name;
    int socket, extra;
    pid_t pid; /* or a negative errno */
};

/* A group of its own keeps the terminal's signals away. A session would also be scheduled apart. */
static void *spawn(void *context)
{
    struct helper_launch *launch = context;
    const struct subprocess how = {
        .descriptors = {[HELPER_SOCKET] = launch->socket, [HELPER_EXTRA] = launch->extra},
        .descriptor_count = HELPER_EXTRA + (launch->extra >= 0),
        .separation = OWN_GROUP,
    };

    launch->pid = subprocess_start(&how, launch->program, (char *[]){(char *)launch->name, NULL},
                                   (char *[]){NULL});
    return NULL;
}

static int start(struct helper *helper, const char *program, const char *name, int type, int extra)
{
    pthread_t parent;
    int ends[2];

    if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends) < 0)
        return negative_errno();

    AUTO_CLOSE int near = ends[0];
    AUTO_CLOSE int far = ends[1];
    struct helper_launch launch = {program, name, far, extra, 0};

    /* A worker must have no children (see trace.c). An ended thread's go to the main thread. */
    int failure = pthread_create(&parent, NULL, spawn, &launch);
    if (failure)
        return -failure;
    pthread_join(parent, NULL);
    if (launch.pid < 0)
        return launch.pid;
    *helper = (struct helper){.pid = launch.pid, .socket = take_descriptor(&near)};
    return 0;
}

int helper_start(struct helper *helper, const char *name, int type, int extra)
{
    return start(helper, FILE_OWN_PROGRAM, name, type, extra);
}

int helper_start_program(struct helper *helper, const char *name, int type, struct span program)
{
    AUTO_CLOSE int file = memfd_holding_program(name, program.start, program.length);

    _Static_assert(HELPER_EXTRA == 1, "the path names it");
    return file < 0 ? file : start(helper, "/proc/self/fd/1", name, type, file);
}

int helper_stop(struct helper *helper)
{
    int status = subprocess_stop(helper->pid, SIGKILL);

    close_descriptor(&helper->socket);
    helper->pid = 0;
    return status;
}
