/* The supervisor's own changes to guarded files. */
#include "supervisor/calls/guarded/landing.h"

#include "base/memory.h"
#include "base/path.h"
#include "base/reach.h"
#include "supervisor/calls/file/saving.h"
#include "supervisor/guarded/git_layout.h"
#include "supervisor/guarded/holding.h"
#include "supervisor/guarded/known.h"
#include "supervisor/guarded/trusted_commits.h"
#include "supervisor/resolve/cache.h"
#include "supervisor/resolve/claims.h"
#include "supervisor/resolve/temp.h"
#include "supervisor/secrets/vault_files.h"

enum {
    CLAIM_MICROSECONDS = 500
};

/* The saver hears of changes from calls, so each step here is made to look like one. */
static struct call step_by(const struct author *author)
{
    return (struct call){.thread = author->thread,
                         .inquiry = {author->gate, author->thread, .never_asks = true},
                         .resolved = {RESOLVED_PATH_EMPTY, RESOLVED_PATH_EMPTY},
                         .descriptor = -1};
}

static int find(struct call *step, int which, const char *path)
{
    struct resolved_path *resolved = &step->resolved[which];

    buffer_add_text(&resolved->path, path);
    resolved->name = must_copy(path_base_name(path));
    resolved->parent = cache_of(step->inquiry.gate->files.caches, path)
                           ? -EACCES
                           : open_parent(path); /* that would be the real one */
    if (resolved->parent < 0)
        return resolved->parent;
    resolved->missing =
        or_errno(fstatat(resolved->parent, resolved->name, &resolved->status, AT_SYMLINK_NOFOLLOW));
    temp_examine(step->inquiry.gate->files.temp, resolved, false);
    return 0;
}

static int make(const struct author *author, const char *path, const struct version *version)
{
    CLEANUP(call_end) struct call step = step_by(author);
    int result = find(&step, 0, path);

    if (result < 0)
        return result;
    saving_note(&step);
    result = version_write(step.resolved[0].parent, step.resolved[0].name, version);
    if (result == 0)
        temp_note_made(author->gate->files.temp, &step.resolved[0], -1);
    return (int)saving_conclude(&step, result);
}

static int replace(const struct author *author, const char *from, const char *to)
{
    CLEANUP(call_end) struct call step = step_by(author);
    const struct resolved_path *resolved = step.resolved;
    int result = find(&step, 0, from);

    if (result == 0)
        result = find(&step, 1, to);
    if (result == 0)
        result = saving_move(&step, NOTE_RENAME);
    if (result == 0)
        result = or_errno(
            renameat(resolved[0].parent, resolved[0].name, resolved[1].parent, resolved[1].name));
    return (int)saving_conclude(&step, result);
}

int landing_claim(const char *path)
{
    enum claim_outcome outcome = claims_take(path, CLAIM_MOVE);

    if (outcome != CLAIM_BUSY)
        return outcome == CLAIM_TAKEN ? 0 : -EBUSY;
    names_unlock();
    usleep(CLAIM_MICROSECONDS);
    return DETOUR_AGAIN;
}

int landing_permit(const struct author *author, const char *path)
{
    CLEANUP(call_end) struct call step = step_by(author);

    return find(&step, 0, path)
               ?: gate_path(&step.inquiry, KIND_WRITE, &step.resolved[0], ACT_NAMES);
}

int landing_remove(const struct author *author, const char *path)
{
    CLEANUP(call_end) struct call step = step_by(author);
    int result = find(&step, 0, path);

    if (result == 0)
        result = step.resolved[0].missing ?: saving_move(&step, NOTE_REMOVE);
    if (result == 0)
        result = or_errno(unlinkat(step.resolved[0].parent, step.resolved[0].name, 0));
    return (int)saving_conclude(&step, result);
}

static char *spare_beside(const char *path)
{
    AUTO_FREE char *folder = parent_of(path);
    AUTO_FREE char *name = version_spare_name();

    return path_join(folder, name);
}

static int install(const struct author *author, const char *copy, const char *path)
{
    int result = replace(author, copy, path);

    if (result == DETOUR_AGAIN)
        names_lock(HOLD_ALONE);
    if (result < 0)
        landing_remove(author, copy);
    if (result == DETOUR_AGAIN)
        names_unlock();
    return result;
}

int landing_put(const struct author *author, const char *path, const struct version *version)
{
    if (vault_renews(author->gate->vault, path))
        return S_ISREG(version->mode) ? vault_put(author->gate->vault, path, &version->bytes)
                                      : -EACCES;

    AUTO_FREE char *copy = spare_beside(path);
    return make(author, copy, version) ?: install(author, copy, path);
}

/* The saver has not heard of the file, so to it the first rename is the making of a name. */
int landing_adopt(const struct author *author, int folder, const char *name, const char *path)
{
    CLEANUP(call_end) struct call step = step_by(author);
    AUTO_FREE char *copy = spare_beside(path);
    int result = find(&step, 0, copy);

    if (result < 0)
        return result;
    saving_note(&step);
    result = or_errno(renameat(folder, name, step.resolved[0].parent, step.resolved[0].name));
    return (int)saving_conclude(&step, result) ?: install(author, copy, path);
}

static void note_before(const struct author *author, const struct proposal *proposal)
{
    AS_SUPERVISOR;

    known_note(author->gate->known, proposal->path, &proposal->guarded);
    if (proposal->guarded.kind == GUARDED_POINTER)
        survey_note_making(author->gate->survey, proposal->path, author->thread->pid);
}

static void note_after(const struct author *author, const struct proposal *proposal)
{
    AS_SUPERVISOR;
    bool has_remote = proposal->guarded.kind == GUARDED_SETTINGS &&
                      strstr(buffer_text(&proposal->version.bytes), "[remote \"");
    AUTO_FREE char *clone =
        has_remote ? survey_note_remote(author->gate->survey, author->thread->pid) : NULL;
    AUTO_FREE char *git_folder = clone ? git_folder_of(clone) : NULL;
    AUTO_FREE char *folder = parent_of(proposal->path);

    if (git_folder && strcmp(git_folder, folder) == 0)
        trusted_commits_note_clone(author->gate->commits, git_folder);
    if (S_ISLNK(proposal->version.mode))
        survey_note_link(author->gate->survey, proposal->path);
    if (guarded_by_git(&proposal->guarded) && proposal->guarded.kind != GUARDED_INDEX)
        survey_note_change(author->gate->survey, NULL);
    /* Git makes new settings from those in place, so they do not supersede any that are held. */
    if (proposal->guarded.kind != GUARDED_SETTINGS)
        holding_drop(author->gate->holding, proposal->path);
}

static int land(const struct author *author, const struct proposal *proposal)
{
    note_before(author, proposal);

    int result = landing_put(author, proposal->path, &proposal->version);
    if (result == 0)
        note_after(author, proposal);
    return result;
}

/* Returns whether it is still there. */
static bool find_old(struct known *known, const struct proposal *proposal, struct version *old)
{
    AS_SUPERVISOR;
    AUTO_FREE char *folder = parent_of(proposal->path);

    proposal_find_old(known, proposal, old);
    return folder_has(folder, path_base_name(proposal->path), NULL);
}

/* Git outside stops at this line and prints it. The run goes on with the steps that are held. */
static int hold_steps(const struct author *author, const struct proposal *proposal)
{
    AUTO_VERSION struct version barrier = version_copy(&proposal->version);

    buffer_truncate(&barrier.bytes, 0);
    buffer_add_text(&barrier.bytes,
                    "held by sysgate, as a step runs a command; see: sysgate apply\n");
    return holding_put(author->gate->holding, author->gate->policy, proposal, &barrier)
               ?: landing_put(author, proposal->path, &barrier);
}

int landing_settle(const struct author *author, const struct proposal *proposal, enum fate fate)
{
    AUTO_VERSION struct version old = {0};

    if (fate == FATE_LANDS)
        return land(author, proposal);
    if (vault_is_in(author->gate->vault, proposal->path))
        return -EACCES; /* what is held has the real values */
    if (proposal->guarded.kind == GUARDED_STEPS && S_ISREG(proposal->version.mode))
        return hold_steps(author, proposal);

    bool is_there = find_old(author->gate->known, proposal, &old);
    int result = holding_put(author->gate->holding, author->gate->policy, proposal, &old);
    if (result == 0 && old.mode && !is_there)
        result = landing_put(author, proposal->path, &old);
    return result == -ENOENT && old.mode ? 0 : result;
}
