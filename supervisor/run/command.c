/*
 * The command's process, from fork to exec. A fork has yet to fault in each page of code that it
 * runs and to copy each that it writes, so this neither allocates nor formats unless it fails.
 */
#include "supervisor/run/command.h"

#include <limits.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "preload/protocol.h"
#include "supervisor/limits/cgroup.h"
#include "supervisor/limits/output_pipes.h"
#include "supervisor/limits/rlimits.h"
#include "supervisor/notify/filter.h"
#include "supervisor/run/job_control.h"
#include "supervisor/run/landlock.h"
#include "supervisor/run/wire.h"
#include "supervisor/tracee/features.h"
#include "supervisor/tracee/lend.h"

static int divert_output(const struct inheritance *inheritance)
{
    for (size_t i = 0; i < inheritance->count; i++) {
        int stand_in = pipes_stand_in(inheritance->fds[i]);

        if (stand_in >= 0 && dup2(stand_in, inheritance->fds[i]) < 0)
            return negative_errno();
    }
    return 0;
}

/* The cgroup comes first, since only the user who made it may enter it. */
static int take_place(const struct login *user, struct error *error)
{
    int result = cgroup_join();

    if (result < 0)
        return error_system(error, result,
                            "cannot enter the run's cgroup (SYSGATE_CGROUP=none does without)");
    result = user ? identity_become(user->is_other ? &user->identity : NULL) : 0;
    return result < 0 ? error_system(error, result, "cannot become %s", user->name) : 0;
}

static int confine(const struct launch *launch, struct error *error)
{
    /* Until exec this process holds root's secrets, which another user must not read. */
    bool dumpable = !launch->user || !launch->user->is_other;

    if (job_control_join(launch) < 0 || divert_output(launch->inheritance) < 0 ||
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || prctl(PR_SET_DUMPABLE, dumpable) < 0)
        return error_system(error, negative_errno(), "cannot prepare the command's process");

    int result = identity_confine();
    if (result < 0)
        return error_system(error, result, "cannot give up capabilities");
    if (launch->landlock >= 0 && (result = landlock_enter(launch->landlock)) < 0)
        return error_system(error, result, "cannot enter the Landlock domain");
    if (!features.getfd && (result = lend_install()) < 0)
        return error_system(error, result, "cannot reserve descriptor %d", lend_channel());

    /* Nobody listens until the dispatch is sent, so each call up to there needs the password. */
    int listener = filter_install(&launch->filter);
    if (listener == -EBUSY)
        return error_set(error, EBUSY,
                         "another program already intercepts system calls here with a seccomp "
                         "listener, and the kernel allows only one (WSL2's mirrored networking "
                         "and some container runtimes use one)");
    if (listener < 0)
        return error_system(error, listener, "cannot install the seccomp filter");
    if (!features.getfd && (result = lend_send(listener, filter_password())) < 0)
        return error_system(error, result, "cannot hand over the listener");
    /* Last, since the listener and the channel may lie above the limit on open files. */
    result = rlimits_apply(filter_password());
    return result < 0 ? error_system(error, result, "cannot set the limits") : listener;
}

/* In the first folder of `list`. False if that is too long to be a path. */
static bool spell_candidate(char out[PATH_MAX], const char *list, const char *name)
{
    size_t length = (size_t)(strchrnul(list, ':') - list);

    if (length + strlen(name) + sizeof "./" > PATH_MAX)
        return false;
    stpcpy(stpcpy(mempcpy(out, list, length), length ? "/" : "./"), name);
    return true;
}

static const char *after_first(const char *list)
{
    const char *colon = strchr(list, ':');

    return colon ? colon + 1 : NULL;
}

/* As a shell would, and by stat alone, so that the misses do not fill the log. */
static const char *find_program(const char *name, const char *own_path, char found[PATH_MAX])
{
    const char *list = getenv("PATH") ?: own_path ?: "/usr/local/bin:/usr/bin:/bin";
    const char *unrunnable = NULL;
    struct stat status;

    if (strchr(name, '/'))
        return name;
    for (; list; list = after_first(list)) {
        if (!spell_candidate(found, list, name) || stat(found, &status) < 0 ||
            S_ISDIR(status.st_mode))
            continue;
        if (access(found, X_OK) == 0)
            return found;
        unrunnable = unrunnable ?: list;
    }
    return unrunnable && spell_candidate(found, unrunnable, name) ? found : NULL;
}

static void tell_supervisor(const struct launch *launch, const struct dispatch *dispatch)
{
    syscall(SYS_write, launch->wire, dispatch, sizeof *dispatch, 0, 0, filter_password());
}

void command_start(const struct launch *launch)
{
    const char *own_path = getenv("PATH");
    struct dispatch dispatch = {.pid = getpid()};
    char found[PATH_MAX];
    int result = take_place(launch->user, &dispatch.error);

    environ = launch->environment;
    const char *program = find_program(launch->argv[0], own_path, found);

    dispatch.value = result < 0 ? result : confine(launch, &dispatch.error);
    dispatch.news = dispatch.value < 0 ? NEWS_FAILED : NEWS_CONFINED;
    tell_supervisor(launch, &dispatch);
    if (dispatch.value < 0)
        _exit(EXIT_OWN_FAILURE);

    /* A trapped call, so that the listener stays open here until the supervisor has its copy. */
    prctl(SYSGATE_PRCTL, SYSGATE_PRESENT, 0, 0, 0);
    sigaction(SIGCHLD, &launch->on_child, NULL);
    sigprocmask(SIG_SETMASK, &launch->mask, NULL);
    execvp(program ? program : "", launch->argv);

    int cause = errno;
    tell_supervisor(launch, &(struct dispatch){NEWS_EXEC_FAILED, .value = cause});
    say("cannot run %s: %s", launch->argv[0], program ? strerror(cause) : "command not found");
    _exit(cause == ENOENT || cause == ENOTDIR ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE);
}
