/* Tells the run's saver of changes. */
#include "supervisor/calls/file/saving.h"

#include "base/memory.h"
#include "base/text.h"
#include "rules/masks.h"
#include "supervisor/gate/gate.h"
#include "supervisor/gate/steps.h"
#include "supervisor/masked/exposure.h"
#include "supervisor/resolve/name.h"
#include "supervisor/resolve/view.h"
#include "supervisor/secrets/vault_files.h"
#include "supervisor/snapshot/scope.h"
#include "supervisor/tracee/features.h"
#include "supervisor/tracee/identity.h"
#include "undo/store/progress.h"

struct saving {
    struct saver *saver; /* NULL if nothing is saved */
    struct saving_manner manner;
    atomic_bool ended;
    struct stat outputs[2];

    /* In a run that has steps: what counts as a step's work. */
    struct scope work;
    const struct agent_state *agent_state;
};

struct saving *saving_create(void)
{
    return must_allocate(1, sizeof(struct saving));
}

void saving_use(struct saving *saving, struct saver *saver, struct saving_manner manner)
{
    saving->saver = saver;
    saving->manner = manner;
    fstat(STDOUT_FILENO, &saving->outputs[0]);
    fstat(STDERR_FILENO, &saving->outputs[1]);
}

void saving_find_work(struct saving *saving, const struct ruleset *ruleset,
                      const struct caches *caches)
{
    scope_init(&saving->work, ruleset->workspace);
    saving->work.caches = caches;
    saving->agent_state = agent_state_compile(ruleset);
}

void saving_end(struct saving *saving)
{
    saving->ended = true;
}

bool saving_is_output(const struct saving *saving, const struct stat *status)
{
    return same_file(status, &saving->outputs[0]) || same_file(status, &saving->outputs[1]);
}

bool saving_has_last_name(const struct saving *saving, const struct stat *status)
{
    return saving->saver && saver_holds_by_link(saving->saver, status);
}

static struct saving *saving_of(const struct call *call)
{
    return call->inquiry.gate->saving;
}

static struct saver *saver_of(const struct call *call)
{
    return saving_of(call)->saver;
}

bool saving_rules_let_read(const struct gate *gate, const char *path, bool is_own)
{
    if (self_protection_check(gate->guard, KIND_READ, path, false))
        return false;

    struct ruling ruling =
        policy_judge_path(gate->policy, KIND_READ, &(struct path_subject){.path = path});
    if (ruling.verdict != VERDICT_ALLOW &&
        !(ruling.by_default && (gate->observing || view_holding(gate->files.views, path))))
        return false;
    /* A diff is of the file as it is then, and you may well have filled in a new env file. */
    if (ruling.cover.mask && mask_format_hides_all(mask_format(ruling.cover.mask, path)))
        return false;
    return !(ruling.cover.mask || (ruling.cover.keys && !is_own)) ||
           !exposure_is_limited_at(gate, path);
}

/* The saver asks this as the supervisor. An owner can always give itself the right. */
static bool may_read(const struct intent *intent, const char *path, const struct stat *status,
                     bool is_own)
{
    const struct call *call = intent->context;

    if (!saving_rules_let_read(call->inquiry.gate, path, is_own))
        return false;
    if (!status || !S_ISREG(status->st_mode) || status->st_uid == call->file_user)
        return true;
    identity_assume(&call->thread->identity);
    bool readable = faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) == 0;
    identity_assume(NULL);
    return readable;
}

static bool is_work(const struct call *call, const struct resolved_path *resolved)
{
    const char *path = resolved_text(resolved), *op = call->inquiry.record.op;
    const struct saving *saving = saving_of(call);

    if (op && text_equal(op, "mkdir") && *path && agent_state_lies_in(saving->agent_state, path))
        return false;
    /* Git touches an object that it would have written, even in a repository that it borrows from.
     */
    if (op && text_equal(op, "utimes") && strstr(path, "/.git/objects/"))
        return false;
    return *path && (resolved->standing >= STANDING_READABLE || scope_holds(&saving->work, path)) &&
           !agent_state_holds(saving->agent_state, path) &&
           !steps_is_snapshot(call->inquiry.gate->steps, path);
}

/* What the agent keeps for itself, or in temp folders, is in no step. */
static void claim_step(struct call *call)
{
    struct steps *steps = call->inquiry.gate->steps;
    uint32_t step = steps_of_job(steps, call->thread->job);

    if (steps && !step && (is_work(call, &call->resolved[0]) || is_work(call, &call->resolved[1])))
        step = steps_claim(steps, call->thread);
    call->intent.step = call->inquiry.record.step = step;
}

static struct intent *intent_of(struct call *call)
{
    call->intent.pid = call->thread->pid;
    call->intent.exe = call->thread->exe;
    call->intent.may_read = may_read;
    call->intent.context = call;
    call->file_user = identity_file_user();
    return &call->intent;
}

void saving_note(struct call *call)
{
    claim_step(call);
    if (saver_of(call))
        saver_change(saver_of(call), intent_of(call), &call->resolved[0], false);
}

/* Without killable waits any signal takes the call away, and it would be made again and again. */
static bool is_unwanted(void *call)
{
    const struct thread *thread = ((struct call *)call)->thread;

    return saving_of(call)->ended ||
           (features.killable && thread->tid && !thread_is_waiting(thread));
}

/* NOTE_TOUCH stands for a change of content. */
static int tell_saver(struct call *call, enum note_op op, bool insists)
{
    struct intent *intent = intent_of(call);
    AUTO_GAP_FILLING struct gap_filling withheld = {0};
    PACED(saving_of(call)->manner.shows_progress ? "saving a file for undo" : NULL, is_unwanted,
          .context = call);

    vault_list_held(call->inquiry.gate->vault, resolved_text(&call->resolved[op == NOTE_RENAME]),
                    &withheld.values, &withheld.sources);
    intent->withheld = &withheld;
    intent->insists = insists;
    intent->is_hurried = names_are_locked();

    int result = op == NOTE_TOUCH ? saver_change(saver_of(call), intent, &call->resolved[0], true)
                                  : saver_move(saver_of(call), intent, op, &call->resolved[0],
                                               op == NOTE_REMOVE ? NULL : &call->resolved[1]);
    intent->withheld = NULL;
    if (result != DETOUR_AGAIN)
        return result;
    names_unlock();
    return saver_catch_up(saver_of(call), intent);
}

static int save_or_ask(struct call *call, enum note_op op)
{
    int result = tell_saver(call, op, saving_of(call)->manner.insists);

    if (result != DETOUR_UNSAVED)
        return result;
    saver_conclude(saver_of(call), &call->intent, -EACCES);
    buffer_truncate(&call->name, 0);
    buffer_format(&call->name, "undo cannot save it: %s", call->intent.unsaved_reason);
    result = gate_unsaved(&call->inquiry, op == NOTE_REMOVE ? KIND_DELETE : KIND_WRITE,
                          call->intent.unsaved, buffer_text(&call->name));
    return result < 0 ? result : tell_saver(call, op, false);
}

static bool is_shut_to_writing(const struct resolved_path *resolved)
{
    if (resolved->status.st_uid == identity_file_user() && resolved->status.st_mode & S_IWUSR)
        return false;
    return (resolved->object >= 0
                ? faccessat(AT_FDCWD, handle_of(resolved->object).path, W_OK, AT_EACCESS)
                : faccessat(resolved->parent, resolved->name, W_OK, AT_EACCESS)) < 0 &&
           errno == EACCES;
}

/* Writing to /dev/stderr is output, which an undo must not take back, wherever it is sent. */
int saving_content(struct call *call)
{
    const struct resolved_path *resolved = &call->resolved[0];

    if (!resolved->missing &&
        (!resolved_is(resolved, S_IFREG) ||
         (resolved->held && saving_is_output(saving_of(call), &resolved->status))))
        return 0;
    /* The call ends here, or a chmod at the same moment could let it through unsaved. */
    if (saver_of(call) && !resolved->missing && is_shut_to_writing(resolved))
        return -EACCES;
    claim_step(call);
    if (!saver_of(call))
        return 0;
    call->writes_content = true;
    return save_or_ask(call, NOTE_TOUCH);
}

void saving_expect_move(const struct call *call)
{
    if (saver_of(call))
        saver_expect_move(saver_of(call), &call->resolved[0], &call->resolved[1]);
}

int saving_move(struct call *call, enum note_op op)
{
    claim_step(call);
    return saver_of(call) ? save_or_ask(call, op) : 0;
}

/* An open that was permitted can still fail after it has made or emptied its file. */
static bool has_left_a_mark(const struct resolved_path *resolved, long failure)
{
    struct stat now;

    if (failure == DETOUR_AGAIN || failure == -EACCES || failure == -EPERM || failure == -EROFS ||
        failure == -EEXIST ||
        (resolved->object >= 0
             ? fstat(resolved->object, &now)
             : fstatat(resolved->parent, resolved->name, &now, AT_SYMLINK_NOFOLLOW)) < 0)
        return false;
    return resolved->missing || now.st_size != resolved->status.st_size;
}

long saving_conclude(struct call *call, long result)
{
    if (!call->intent.claims.actor && !call->intent.claims.visits && !call->intent.claims.entered)
        return result;
    if (call->descriptor >= 0)
        call->intent.claims.opened = &call->descriptor;

    bool marked = result < 0 && call->writes_content &&
                  has_left_a_mark(&call->resolved[0], outcome_of(result).result);
    saver_conclude(saver_of(call), &call->intent, marked ? 0 : result);
    return result;
}
