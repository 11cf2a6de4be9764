/* Which processes belong to the run. */
#include "supervisor/tracee/tree.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>

enum {
    MOST_STEPS = 1 << 16
};

static pid_t keeper;
static _Atomic pid_t command;
static atomic_bool killed;

void tree_set_keeper(pid_t pid)
{
    keeper = pid;
}

void tree_set_command(pid_t pid)
{
    command = pid;
}

bool tree_is_keeper(pid_t pid)
{
    return pid == keeper;
}

/*
 * A process that started before the keeper cannot descend from it, and none can backdate its start.
 * 0 if unknown, which rules out nothing.
 */
static uint64_t keepers_start(void)
{
    static _Atomic uint64_t started;
    struct lineage lineage;

    if (!started && keeper > 0 && status_lineage(keeper, &lineage) == 0)
        started = lineage.started;
    return started;
}

int tree_contains(pid_t pid)
{
    pid_t next = pid;

    for (int steps = 0; steps < MOST_STEPS; steps++) {
        struct lineage lineage;
        int result = status_lineage(next, &lineage);

        if (result < 0 && next == pid)
            return result == -ESRCH ? result : 0;
        if (result == -ESRCH)
            next = pid; /* an ancestor has just died, so the line of descent has changed */
        else if (result == 0 && lineage.ppid == keeper)
            return keeper > 0;
        else if (result < 0 || lineage.ppid <= 1 || lineage.started < keepers_start())
            return 0;
        else
            next = lineage.ppid;
    }
    return 0;
}

bool tree_survey(void (*visit)(pid_t pid, const struct lineage *lineage, void *context),
                 void *context)
{
    AUTO_CLOSEDIR DIR *proc = opendir("/proc");
    bool complete = proc;

    for (struct dirent *entry; proc && (entry = readdir(proc));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        struct lineage lineage;

        int result = pid > 0 ? status_lineage(pid, &lineage) : -ESRCH;

        if (result == 0)
            visit(pid, &lineage, context);
        complete &= result == 0 || result == -ESRCH;
    }
    return complete;
}

/*
 * Only children are signalled: until they are reaped here, their ids cannot pass to a stranger.
 * The same goes for a group in a session that the run made, which no stranger can join. Killing
 * that at a stroke catches a process that keeps forking and exiting to stay ahead of the survey.
 */
static void kill_if_child(pid_t pid, const struct lineage *lineage, void *context)
{
    (void)context;
    if (lineage->ppid != getpid())
        return;
    if (lineage->session != getsid(0) && lineage->group > 1)
        kill(-lineage->group, SIGKILL);
    kill(pid, SIGKILL);
}

void tree_end_descendants(void)
{
    for (bool first = true;; first = false) {
        if (!first)
            tree_survey(kill_if_child, NULL);

        pid_t reaped = waitpid(-1, NULL, WNOHANG | __WALL | __WNOTHREAD);
        if (reaped == 0 && !first)
            usleep(500);
        while (reaped > 0)
            reaped = waitpid(-1, NULL, WNOHANG | __WALL | __WNOTHREAD);
        if (reaped < 0 && errno == ECHILD)
            return;
    }
}

void tree_end_with_keeper(void)
{
    int status;

    if (keeper > 0 && TEMP_FAILURE_RETRY(waitpid(keeper, &status, 0)) == keeper &&
        WIFSIGNALED(status))
        tree_end_descendants();
}

static void kill_if_inside(pid_t pid, const struct lineage *lineage, void *context)
{
    (void)context;
    if (pid == keeper && lineage->ppid == getpid())
        kill(pid, SIGTERM);
    else if (lineage->ppid == keeper || tree_contains(pid) == 1)
        kill(pid, SIGKILL);
}

bool tree_is_killed(void)
{
    return killed;
}

/*
 * The survey goes by id, so a parent may outlive its child for a moment. It must not act on that,
 * and the command must not end by itself with a status that hides the kill.
 */
void tree_kill_all(void)
{
    struct lineage lineage;

    killed = true;
    if (command > 0 && status_lineage(command, &lineage) == 0 && lineage.ppid == keeper)
        kill(command, SIGKILL);
    tree_survey(kill_if_inside, NULL);
}
