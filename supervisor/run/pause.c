/* Holds the run still for as long as an undo stays connected. */
#include "supervisor/run/pause.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/socket.h>

#include "base/memory.h"
#include "base/path.h"
#include "supervisor/prompt/control.h"
#include "supervisor/resolve/lock.h"
#include "supervisor/snapshot/division.h"
#include "supervisor/tracee/process.h"
#include "supervisor/workers/task.h"
#include "undo/store/pausing.h"

enum {
    RETRY_PAUSE_MS = 100
};

static int listener = -1, sessions_lock = -1;
static char *folder;

void pause_listen(const char *run_folder, bool in_session)
{
    if (!run_folder)
        return;

    sessions_lock = in_session ? pausing_lock_sessions(LOCK_SH) : -1;
    folder = path_join(run_folder, PAUSING_FOLDER);
    if (mkdir(folder, 0700) == 0 && chmod(folder, 0700) == 0)
        listener = control_listen(folder);
}

/* With the names lock, even a call that only reads waits, and so never sees half an undo. */
static void hold_still(struct saver *saver, int connection)
{
    processes_catch_up(); /* a step may have ended a moment ago */
    HOLD_NAMES(HOLD_ALONE);
    uint32_t busy;
    const char *refusal = division_pause(saver, &busy);
    AUTO_FREE char *line = refusal ? must_format(PAUSING_REFUSED "%s\n", refusal)
                                   : must_format(PAUSING_PAUSED "%u\n", busy);

    send(connection, line, strlen(line), MSG_NOSIGNAL);
    while (!refusal && poll(&(struct pollfd){connection, POLLIN, 0}, 1, -1) < 0)
        continue;
    division_resume(saver);
}

static void accept_undos(void *saver)
{
    for (;;) {
        AUTO_CLOSE int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

        if (connection < 0)
            poll(NULL, 0, RETRY_PAUSE_MS);
        else if (control_is_owner_outside(connection))
            hold_still(saver, connection);
    }
}

/* The keeper was forked with the lock's descriptor, so a close alone might not end the lock. */
void pause_serve(struct saver *saver)
{
    if (sessions_lock >= 0)
        flock(sessions_lock, LOCK_UN);
    close_descriptor(&sessions_lock);
    if (listener >= 0 && task_start(accept_undos, saver) < 0)
        close_descriptor(&listener);
}

void pause_close(void)
{
    AUTO_FREE char *socket = folder ? path_join(folder, CONTROL_SOCKET_NAME) : NULL;

    if (socket) {
        unlink(socket);
        rmdir(folder);
    }
}
