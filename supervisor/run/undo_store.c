/* A run's undo store, from its launch to its end. */
#include "supervisor/run/undo_store.h"

#include <signal.h>
#include <sys/wait.h>

#include "base/array.h"
#include "base/clock.h"
#include "supervisor/calls/file/saving.h"
#include "supervisor/gate/settle.h"
#include "supervisor/gate/steps.h"
#include "supervisor/limits/usage.h"
#include "supervisor/run/pause.h"
#include "supervisor/run/revert.h"
#include "supervisor/run/unsaved.h"
#include "supervisor/secrets/vault_files.h"
#include "supervisor/snapshot/division.h"
#include "supervisor/snapshot/prune.h"
#include "undo/store/progress.h"

enum {
    /* For comparing files when the run is to end at once. Most runs need far less. */
    HASTY_MILLISECONDS = 500,
};

/* Never freed: a worker that is stuck in the kernel may yet come to it. */
static struct saver *saver;
static struct changes changes;
static const char *failure;

struct inherited {
    const struct run *run;
    int access;
};

/* Another user's rights cannot be tried yet, so under --user only the descriptor counts. */
static bool may_read(const struct intent *intent, const char *path, const struct stat *status,
                     bool is_own)
{
    const struct inherited *file = intent->context;

    (void)status;
    return file->access == O_RDWR ||
           (!file->run->options->user && saving_rules_let_read(&file->run->gate, path, is_own));
}

/* Writing through a descriptor is no trapped call, so such a file can only be saved beforehand. */
static void save_inherited(const struct run *run, int fd)
{
    const struct inherited file = {run, fcntl(fd, F_GETFL) & O_ACCMODE};
    struct intent intent = {getpid(), run->options->command[0], may_read, .context = &file,
                            .inherited = true};
    AUTO_RESOLVED_PATH struct resolved_path resolved = RESOLVED_PATH_EMPTY;
    struct stat status;
    PACED(.doing = run->options->quiet ? NULL : "saving a file for undo");

    if (file.access != O_RDONLY && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
        !saving_is_output(run->gate.saving, &status) &&
        resolved_adopt(run->gate.files.caches, &resolved, fcntl(fd, F_DUPFD_CLOEXEC, 0)) == 0)
        saver_change(saver, &intent, &resolved, true);
    intent.claims.opened = &fd;
    saver_conclude(saver, &intent, 0);
}

static void begin_step(uint32_t step, bool is_command)
{
    division_begin_step(saver, step, is_command);
}

static void end_step(uint32_t step)
{
    division_end_step(saver, step);
}

/* A session's run that has no steps of its own is one. */
static void divide(const struct run *run)
{
    bool has_steps = steps_divide(run->gate.steps);

    if (!has_steps && !run->options->session)
        return;
    pause_listen(audit_folder(run->gate.audit), run->options->session);
    division_start(saver, !has_steps);
    if (has_steps)
        steps_observe(run->gate.steps, (struct step_observer){begin_step, end_step});
    else
        begin_step(1, true);
}

static void withhold_secrets(const struct gate *gate)
{
    AUTO_GAP_FILLING struct gap_filling bound = {0};
    struct buffer marks = {0};

    vault_list_values(gate->vault, &bound.values, &bound.sources);
    gaps_mark(&bound, gate->ruleset->workspace, &marks);
    saver_withhold(saver, marks);
}

void undo_store_begin(const struct run *run, const struct inheritance *inheritance)
{
    const struct undo_options *options = &run->options->undo;

    if (options->off)
        return;
    saver =
        saver_create(audit_folder(run->gate.audit), run->gate.ruleset->workspace, options->caps);
    saver_skip_caches(saver, run->gate.files.caches);
    saver_track_outsiders(saver);
    saver_mark_agent_state(saver, agent_state_compile(run->gate.ruleset));
    withhold_secrets(&run->gate);
    divide(run);
    saving_use(run->gate.saving, saver,
               (struct saving_manner){!options->may_lose && !run->options->observing,
                                      !run->options->quiet});
    for (size_t i = 0; i < inheritance->count; i++)
        save_inherited(run, inheritance->fds[i]);
}

void undo_store_serve(void)
{
    pause_serve(saver);
}

void undo_store_note_return(const struct run *run)
{
    if (saver && run->options->session && !steps_divide(run->gate.steps))
        end_step(1);
    if (saver && division_has_lost(saver))
        changes_load(audit_folder(run->gate.audit), false, &changes, &(struct error){0});
}

void undo_store_abandon(void)
{
    pause_close();
}

struct ending {
    int64_t began;
    int status; /* the command's */
};

/* Signals stay blocked. One that ended the command has been passed on, and is no longer pending. */
static bool must_end_now(void *context)
{
    static const int stopping[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    const struct ending *ending = context;
    int64_t now = clock_milliseconds();
    sigset_t pending;

    if (now - ending->began < HASTY_MILLISECONDS || sigpending(&pending) < 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(stopping); i++)
        if (sigismember(&pending, stopping[i]) ||
            (WIFSIGNALED(ending->status) && WTERMSIG(ending->status) == stopping[i]))
            return true;
    return now >= usage_deadline();
}

/* Only the closing summary and a revert need all the parts together. */
static void merge_parts(const struct run *run)
{
    struct error ignored;

    changes_free(&changes);
    if (division_has_lost(saver) || failure || run->options->undo.reverts)
        changes_load(audit_folder(run->gate.audit), false, &changes, &ignored);
}

/* A file that there was no time to compare counts as changed, and keeps its copy. */
void undo_store_seal(const struct run *run)
{
    struct ending ending = {clock_milliseconds(), run->status};
    PACED(run->options->quiet ? NULL : "looking at what the run changed", must_end_now,
          .context = &ending);

    if (!saver)
        return;
    saving_end(run->gate.saving);
    if (run->has_returned && changes.count) /* as undo_store_note_return() saw them */
        changes_free(&changes);
    failure = saver_finish(saver, &changes.journal);

    bool has_parts = changes.journal.ledger.part || !changes.journal.ledger.workspace;
    if (changes.journal.ledger.workspace) {
        changes_list(&changes);

        int result = prune_and_seal(&changes, &(int64_t){0});
        if (result < 0 && !failure)
            failure = strerror(-result);
    }
    if (has_parts && changes.journal.fd >= 0)
        merge_parts(run);
    pause_close();
    if (run->options->undo.reverts)
        journal_unlock(&changes.journal);
}

void undo_store_add_unsaved(struct buffer *out, const struct run *run, size_t room)
{
    unsaved_add_json(out, &run->gate, &changes, failure, room);
}

void undo_store_say_unsaved(const struct run *run)
{
    unsaved_say(&run->gate, &changes, failure);
}

static bool calls_for_revert(const struct run *run, bool failed)
{
    return failed && run->options->undo.reverts && changes.count && !changes.journal.ledger.stopped;
}

bool undo_store_reverts(const struct run *run, bool failed)
{
    return calls_for_revert(run, failed) && revert_is_possible(run);
}

void undo_store_end(const struct run *run, bool failed)
{
    bool reverts = failed && run->options->undo.reverts;

    if (!run->options->quiet || (reverts && failure))
        undo_store_say_unsaved(run);
    if (reverts && changes.journal.ledger.stopped)
        say("nothing was reverted, as that could destroy what was not saved; to see what would be: "
            "sysgate undo --dry-run %s",
            audit_id(run->gate.audit));
    if (calls_for_revert(run, failed))
        revert_perform(run);
}
