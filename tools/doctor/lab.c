/* Runs doctor's trials under sysgate itself. */
#include "tools/doctor/lab.h"

#include <ftw.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/array.h"
#include "base/subprocess.h"
#include "base/text.h"

enum {
    SILENCE_SECONDS = 30,
    LONGEST_REMARKS = 4096,
    OPEN_FOLDERS = 8,
};

/* How one run ended. */
struct ending {
    int status;
    char remarks[LONGEST_REMARKS]; /* the start of its standard error */
};

/* Returns false if the run fell silent without ending. */
static bool read_remarks(int fd, struct ending *ending)
{
    struct pollfd source = {fd, POLLIN, 0};
    size_t length = 0;

    while (poll(&source, 1, SILENCE_SECONDS * 1000) > 0) {
        ssize_t count = read(fd, ending->remarks + length, sizeof ending->remarks - 1 - length);

        if (count <= 0)
            return true;
        length += (size_t)count;
    }
    return false;
}

static const char *first_remark(struct ending *ending)
{
    const char *own = text_after(ending->remarks, "sysgate: ");

    *strchrnul(ending->remarks, '\n') = '\0';
    if (!*ending->remarks)
        snprintf(ending->remarks, sizeof ending->remarks, "exit status %d", ending->status);
    return own ? own : ending->remarks;
}

static int run_to_end(const char *const *argv, struct ending *ending, struct error *error)
{
    AUTO_CLOSE int remarks = -1, theirs = -1;
    sigset_t held;
    int status;

    *ending = (struct ending){0};
    if (subprocess_pipe(&remarks, &theirs, false) < 0)
        return error_system(error, negative_errno(), "cannot make a pipe");
    sigprocmask(SIG_BLOCK, NULL, &held);

    const struct subprocess how = {
        {STDIN_FILENO, STDOUT_FILENO, theirs}, 3, .inherited_mask = &held};
    pid_t pid = subprocess_start(&how, argv[0], (char *const *)argv, environ);
    if (pid < 0)
        return error_system(error, pid, "a run cannot start: cannot run %s", argv[0]);
    close_descriptor(&theirs);

    bool ended = read_remarks(remarks, ending);
    close_descriptor(&remarks);
    if (!ended)
        kill(pid, SIGKILL);
    if (waitpid(pid, &status, 0) < 0 || !ended)
        return error_set(error, ETIMEDOUT, "a run did not end in %d seconds", SILENCE_SECONDS);
    ending->status = subprocess_exit_code(status);
    if (ending->status == EXIT_OWN_FAILURE)
        return error_set(error, ECHILD, "a run cannot start: %s", first_remark(ending));
    return 0;
}

/* The two runs of a trial differ in one word, so nothing else can explain their outcomes. */
static int run_trial(const char *program, const struct trial *trial, const char *subject,
                     bool allowed, struct ending *ending, struct error *error)
{
    AUTO_FREE char *rule =
        trial->kind ? must_format("--%s=%s=%s", allowed ? "allow" : "deny", trial->kind, subject)
                    : must_copy("--");
    AUTO_FREE char *attempt =
        must_format("--attempt=%s=%s", trial->name, allowed && !trial->kind ? "" : subject);
    /* clang-format off */
    const char *const argv[] = {
        program, "run", "--workspace=.", "--base=none", "--default=read=allow",
        "--default=exec=allow", rule, program, "doctor", attempt, NULL,
    };
    /* clang-format on */

    return run_to_end(argv, ending, error);
}

static int examine(const char *program, const struct trial *trial, struct trial_result *outcome,
                   struct error *error)
{
    AUTO_TARGET struct trial_target target = TARGET_EMPTY;
    struct error *problem = &outcome->problem;
    struct ending denied, allowed;

    outcome->result = trial->prepare(&target);
    if (outcome->result < 0) {
        error_system(problem, outcome->result, "cannot set the trial up");
        return 0;
    }

    int result = run_trial(program, trial, target.subject, false, &denied, error);
    if (result == 0)
        result = run_trial(program, trial, target.subject, true, &allowed, error);
    if (result != 0)
        return result;

    if (denied.status == 0)
        outcome->result = error_set(problem, EPROTO, "the call worked where it is denied");
    else if (allowed.status != 0)
        outcome->result = error_set(problem, EPROTO, "where allowed: %s", first_remark(&allowed));
    else if (denied.status != EXIT_ATTEMPT_DENIED)
        outcome->result = error_set(problem, EPROTO, "where denied: %s", first_remark(&denied));
    return 0;
}

static int examine_all(const char *folder, struct trial_result *outcomes, struct error *error)
{
    AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
    AUTO_FREE char *state = must_format("%s/state", folder);
    int result = 0;

    if (!program)
        return error_system(error, negative_errno(), "cannot find sysgate's program in /proc");
    if (chdir(folder) < 0 || setenv("XDG_STATE_HOME", state, true) < 0 ||
        setenv("XDG_CONFIG_HOME", state, true) < 0 || unsetenv("SYSGATE_RULES") < 0)
        return error_system(error, negative_errno(), "cannot work in %s", folder);
    for (size_t i = 0; result == 0 && i < TRIAL_COUNT; i++)
        result = examine(program, &trials[i], &outcomes[i], error);
    return result;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *position)
{
    (void)status, (void)type, (void)position;
    return remove(path);
}

static int work_in_temp_folder(struct trial_result *outcomes, struct error *error)
{
    const char *given = getenv("TMPDIR"), *parent = given && given[0] == '/' ? given : "/tmp";
    AUTO_FREE char *folder = must_format("%s/sysgate-doctor-XXXXXX", parent);

    if (!mkdtemp(folder))
        return error_system(error, negative_errno(), "cannot make a folder in %s", parent);

    int result = examine_all(folder, outcomes, error);
    if (nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) < 0 && result == 0)
        return error_system(error, negative_errno(), "cannot remove %s", folder);
    return result;
}

int lab_run(struct trial_result outcomes[TRIAL_COUNT], struct error *error)
{
    static const int interruptions[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    sigset_t held, before;

    /* An interruption takes effect once the folder is gone. */
    sigemptyset(&held);
    for (size_t i = 0; i < COUNT_OF(interruptions); i++)
        sigaddset(&held, interruptions[i]);
    sigprocmask(SIG_BLOCK, &held, &before);
    signal(SIGCHLD, SIG_DFL);

    int result = work_in_temp_folder(outcomes, error);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return result;
}
