/* The steps that every call on a guarded file shares. */
#include "supervisor/calls/guarded/steps.h"

#include "base/memory.h"
#include "base/string_list.h"
#include "supervisor/calls/guarded/arrivals.h"
#include "supervisor/calls/guarded/drafts.h"
#include "supervisor/calls/masked/masking.h"
#include "supervisor/gate/settle.h"
#include "supervisor/guarded/git_layout.h"
#include "supervisor/guarded/holding.h"
#include "supervisor/guarded/known.h"
#include "supervisor/guarded/reader.h"
#include "supervisor/guarded/trusted_commits.h"
#include "supervisor/resolve/name.h"
#include "supervisor/resolve/view.h"
#include "supervisor/snapshot/saver.h"

enum {
    SETTLE_MICROSECONDS = 500
};

/* These are never freed: a worker that is stuck in the kernel may yet come to them. */
void guarding_begin(struct gate *gate)
{
    gate->survey = survey_create(gate->ruleset, gate->policy);
    gate->known = known_create();
    gate->holding = holding_create(audit_folder(gate->audit));
    gate->reviews = reviews_create();
    gate->commits = trusted_commits_create();
    gate->drafts = drafts_create();
}

void guarding_finish(struct gate *gate, struct held_list *out)
{
    drafts_close(gate->drafts);
    while (!drafts_are_settled(gate->drafts))
        usleep(SETTLE_MICROSECONDS);
    trusted_commits_finish(gate->commits);
    reader_dismiss();
    holding_finish(gate->holding, out);
}

int guarded_find_path(struct call *call, const char *path, mode_t type, struct guarded *out)
{
    const struct survey_query query = {{path, .directory = S_ISDIR(type)},
                                       .is_way = S_ISDIR(type) || S_ISLNK(type),
                                       .is_link = S_ISLNK(type)};
    struct error error;

    if (survey_find(call->inquiry.gate->survey, &query, out, &error) == 0)
        return 0;
    return settle_objection(&call->inquiry, path, RULE_GIT, must_copy(error.text), NULL);
}

/* An observed run writes the real file, so all that can be said is that a review would be due. */
static void note_observed(struct call *call, const struct resolved_path *resolved,
                          struct guarded *guarded)
{
    if (guarded->kind == GUARDED_FILE || guarded->kind == GUARDED_HOOK)
        settle_path(&call->inquiry, KIND_WRITE, resolved_text(resolved),
                    &(struct ruling){VERDICT_ASK, KIND_WRITE, .rule = guarded->rule});
    guarded->kind = GUARDED_NOT;
}

static void find_mask(const struct policy *policy, const char *path, struct guarded *out)
{
    const struct statement *mask =
        policy_judge_path(policy, KIND_WRITE, &(struct path_subject){.path = path}).cover.mask;

    if (mask)
        *out = (struct guarded){GUARDED_MASKED, policy_rule_of(policy, mask),
                                .reason = "it may hold secrets"};
}

int guarded_find(struct call *call, const struct resolved_path *resolved, mode_t type,
                 struct guarded *out)
{
    *out = (struct guarded){0};
    if (resolved->nameless || resolved->own_proc ||
        guarded_is_unseen(call->inquiry.gate->files.views, resolved))
        return 0;

    AS_SUPERVISOR;
    AUTO_FREE char *git_folder = git_folder_of_ref(resolved_text(resolved));
    if (git_folder)
        trusted_commits_watch(call->inquiry.gate->commits, git_folder);

    int result = guarded_find_path(call, resolved_text(resolved), type, out);
    FOR_EACH_STRING(alias, &resolved->aliases)
        if (result == 0 && !out->kind)
            result = guarded_find_path(call, alias, type, out);
    if (result == 0 && !out->kind && S_ISREG(type))
        find_mask(call->inquiry.gate->policy, resolved_text(resolved), out);
    return result;
}

int guarded_find_target(struct call *call, const struct resolved_path *resolved, mode_t type,
                        struct guarded *out)
{
    int result = guarded_find(call, resolved, type, out);

    if (result == 0 && call->inquiry.gate->observing)
        note_observed(call, resolved, out);
    return result;
}

bool guarded_is_unseen(const struct views *views, const struct resolved_path *resolved)
{
    return resolved->layer || view_scratch(views, resolved_text(resolved));
}

bool guarded_is_inert(const struct call *call)
{
    return !call->inquiry.gate->survey || call->inquiry.gate->observing;
}

int guarded_check_completion(struct call *call, const struct resolved_path *resolved)
{
    const char *path = resolved_text(resolved);

    if (guarded_is_inert(call) || !resolved->missing || !git_is_sign(path) ||
        guarded_is_unseen(call->inquiry.gate->files.views, resolved))
        return 0;
    /* Else a second name, or a writer of what is being judged, could slip in meanwhile. */
    if (!call->needs_lock_alone) {
        call->needs_lock_alone = true;
        return names_let_go();
    }

    AUTO_ARRIVALS struct arrivals arrivals = arrivals_for(call);
    AUTO_FREE char *folder = parent_of(path);
    int result = landing_claim(folder);
    if (result == 0) {
        AS_SUPERVISOR;

        if (!git_is_completed_by(path))
            return 0;
        trusted_commits_distrust(call->inquiry.gate->commits, folder);
        survey_note_change(call->inquiry.gate->survey, NULL);
        result = arrivals_add_folder(&arrivals, &(struct relocation){folder, folder, path});
    }
    if (result == 0)
        result = arrivals_review(&arrivals, false);
    return result < 0 ? result : arrivals_secure(&arrivals);
}

int guarded_propose(struct call *call, const char *path, const struct guarded *guarded,
                    struct version *version)
{
    AUTO_ARRIVALS struct arrivals arrivals = arrivals_for(call);
    int result = masking_restore(&call->inquiry, path, version)
                     ?: arrivals_add(&arrivals, path, guarded, version, NULL);

    if (result == 0)
        result = arrivals_review(&arrivals, true);
    if (result == 0)
        result = landing_settle(&arrivals.author, &arrivals.items->proposal, arrivals.items->fate);
    if (result == 0)
        call->inquiry.record.draft = true;
    return result < 0 ? result : GUARDING_DONE;
}

int guarded_note_departure(struct call *call, const struct resolved_path *resolved)
{
    struct guarded guarded;
    int result =
        resolved->missing ? 0 : guarded_find(call, resolved, resolved->status.st_mode, &guarded);

    if (result < 0 || resolved->missing || guarded_is_inert(call))
        return result;

    AS_SUPERVISOR;
    survey_note_removal(call->inquiry.gate->survey, resolved_text(resolved));
    if (guarded.kind) {
        known_note(call->inquiry.gate->known, resolved_text(resolved), &guarded);
        holding_drop(call->inquiry.gate->holding, resolved_text(resolved));
    }
    return 0;
}

int guarded_read(struct resolved_path *resolved, struct version *out)
{
    int pin = resolved_pin(resolved);
    AS_SUPERVISOR;

    return pin < 0 ? pin : version_read(pin, out);
}
