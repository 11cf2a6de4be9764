/* The processes that are still running when the command has ended. */
#include "supervisor/run/leftovers.h"

#include <fcntl.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "supervisor/tracee/tree.h"

enum {
    GRACE_MILLISECONDS = 50,
    PAUSE_MICROSECONDS = 500,
};

static void add_name(struct leftovers *leftovers, pid_t pid)
{
    AUTO_FREE char *path = must_format("/proc/%d/comm", pid);
    AUTO_BUFFER struct buffer name = {0};

    if (file_read(AT_FDCWD, path, &name) < 0 || !name.length)
        return;
    buffer_truncate(&name, name.length - 1);
    for (size_t i = 0; i < MOST_LEFTOVERS_NAMED && !text_equal(leftovers->names[i], name.data);
         i++) {
        if (!*leftovers->names[i]) {
            snprintf(leftovers->names[i], PROCESS_NAME_SIZE, "%s", name.data);
            return;
        }
    }
}

/* The keeper has adopted each orphan, and those stand for all that they started. */
static void note_if_child(pid_t pid, const struct lineage *lineage, void *context)
{
    struct leftovers *leftovers = context;

    if (lineage->ppid != getpid() || lineage->state == 'Z')
        return;
    leftovers->count++;
    if (!*leftovers->names[MOST_LEFTOVERS_NAMED - 1])
        add_name(leftovers, pid);
}

void leftovers_find(struct leftovers *leftovers)
{
    int64_t deadline = clock_milliseconds() + GRACE_MILLISECONDS;

    do {
        pid_t reaped = waitpid(-1, NULL, WNOHANG | __WALL);

        if (reaped < 0)
            return;
        if (reaped == 0)
            usleep(PAUSE_MICROSECONDS);
    } while (clock_milliseconds() < deadline);
    tree_survey(note_if_child, leftovers);
}

void leftovers_describe(const struct leftovers *leftovers, struct buffer *out)
{
    buffer_format(out, "%u background process%s", leftovers->count,
                  leftovers->count == 1 ? "" : "es");
    for (size_t i = 0; i < MOST_LEFTOVERS_NAMED && *leftovers->names[i]; i++)
        buffer_format(out, "%s%s", i ? ", " : " (", leftovers->names[i]);
    buffer_add_text(out, *leftovers->names[0] ? ")" : "");
}
