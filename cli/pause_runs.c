/* Asks live runs to stand still for an undo. */
#include "cli/pause_runs.h"

#include <poll.h>
#include <sys/file.h>

#include "audit/session.h"
#include "base/array.h"
#include "base/path.h"
#include "base/text.h"
#include "supervisor/prompt/control.h"
#include "undo/store/history.h"
#include "undo/store/pausing.h"
#include "undo/undo.h"

enum {
    PATIENCE_MILLISECONDS = 10000,
    LONGEST_ANSWER = 1024,
};

static void hold(struct paused_runs *paused, int fd)
{
    paused->fds = array_grow(paused->fds, paused->count, sizeof fd);
    paused->fds[paused->count++] = fd;
}

int pause_refuse(size_t step, struct error *error)
{
    return error_set(error, EBUSY,
                     "nothing was changed, as step %zu is still going and has changed files; "
                     "wait for it to end, or give --force",
                     step);
}

int pause_run(struct paused_runs *paused, const struct run_id *id, size_t as_step,
              struct error *error)
{
    AUTO_FREE char *folder = store_folder(id);
    AUTO_FREE char *inner = folder ? path_join(folder, PAUSING_FOLDER) : NULL;
    AUTO_CLOSE int connection = control_connect(inner);
    char answer[LONGEST_ANSWER] = "";

    if (connection == -EACCES || connection == -EPERM)
        return error_system(error, connection, "cannot reach run %s", id->text);
    if (connection < 0)
        return 0;
    if (poll(&(struct pollfd){connection, POLLIN, 0}, 1, PATIENCE_MILLISECONDS) <= 0)
        return error_set(error, EBUSY,
                         "run %s does not answer: it is stopped, or is saving a large file",
                         id->text);
    if (read(connection, answer, sizeof answer - 1) <= 0)
        return 0;
    answer[strcspn(answer, "\n")] = '\0';

    const char *step = text_after(answer, PAUSING_PAUSED);
    size_t busy = step ? strtoul(step, NULL, 10) : 0;
    if (!step)
        return error_set(error, EBUSY, "nothing was changed, as run %s cannot be paused: %s",
                         id->text, text_after(answer, PAUSING_REFUSED) ?: answer);
    if (busy && !paused->forced) {
        paused->busy_step = as_step ?: busy;
        if (paused->busy_step >= paused->first_step)
            return pause_refuse(paused->busy_step, error);
    }
    hold(paused, take_descriptor(&connection));
    return 1;
}

int pause_session(struct paused_runs *paused, const char *name, struct run_list *runs,
                  struct error *error)
{
    int lock = pausing_lock_sessions(LOCK_EX);

    if (lock >= 0)
        hold(paused, lock);

    int result = session_runs(name, runs, error);
    for (size_t i = 0; result >= 0 && i < runs->count; i++)
        result = pause_run(paused, &runs->ids[i], i + 1, error);
    return result < 0 ? result : 0;
}

int pause_undone(struct paused_runs *paused, const struct run_id *undo, struct error *error)
{
    AUTO_RUN_LIST struct run_list runs = {0};
    AUTO_FREE char *session = NULL;
    struct run_id root = *undo;

    if (!undo_find_root(&root, &session))
        return 0;
    paused->first_step = undo_first_step(undo);

    int result =
        session ? pause_session(paused, session, &runs, error) : pause_run(paused, &root, 0, error);
    /* A session that has been removed has no runs to wait for. */
    return result < 0 && result != -ENOENT ? result : 0;
}

void resume_runs(struct paused_runs *paused)
{
    while (paused->count)
        close(paused->fds[--paused->count]);
    free(take_pointer(&paused->fds));
}
