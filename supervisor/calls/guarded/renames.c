/* Renames that bear on guarded files, and calls on files that are held and so seem missing. */
#include "base/path.h"
#include "base/string_list.h"
#include "base/text.h"
#include "supervisor/calls/guarded/arrivals.h"
#include "supervisor/calls/guarded/drafts.h"
#include "supervisor/calls/guarded/steps.h"
#include "supervisor/calls/masked/masking.h"
#include "supervisor/guarded/git_layout.h"
#include "supervisor/guarded/holding.h"
#include "supervisor/guarded/known.h"
#include "supervisor/guarded/trusted_commits.h"
#include "supervisor/resolve/name.h"
#include "supervisor/snapshot/saver.h"

/* A tool that writes beside the file and then renames has been asked about these bytes already. */
static bool was_approved_beside(struct reviews *reviews, const char *from, const char *to,
                                const struct version *version)
{
    size_t length = (size_t)(path_base_name(from) - from);

    return path_base_name(to) == to + length && strncmp(from, to, length) == 0 &&
           review_was_approved(reviews, from, version);
}

static int move_version(struct call *call, const struct guarded *target, struct version *version)
{
    const char *from = resolved_text(&call->resolved[0]), *to = resolved_text(&call->resolved[1]);
    const struct author author = {call->inquiry.gate, call->thread};

    if (!target->kind)
        return landing_put(&author, to, version);
    if (!was_approved_beside(call->inquiry.gate->reviews, from, to, version))
        return guarded_propose(call, to, target, version);

    int result = masking_restore(&call->inquiry, to, version);
    const struct proposal proposal = {to, *target, *version, call->thread->exe, false};
    return result < 0 ? result : landing_settle(&author, &proposal, FATE_LANDS);
}

static long rename_file(struct call *call, const struct guarded *target)
{
    struct resolved_path *from = &call->resolved[0], *to = &call->resolved[1];
    const struct author author = {call->inquiry.gate, call->thread};
    AUTO_VERSION struct version version = {0};

    if (strchr(from->name, '/') || strchr(to->name, '/'))
        return -ENOTDIR;

    int result = or_errno(faccessat(AT_FDCWD, handle_of(from->parent).path, W_OK, AT_EACCESS));
    if (result == 0)
        result = guarded_read(from, &version);
    if (result == 0)
        result = move_version(call, target, &version);
    if (result >= 0)
        result = guarded_note_departure(call, from);
    return result < 0 ? result : landing_remove(&author, resolved_text(from));
}

static int gather_folder(struct call *call, const struct relocation *move, struct arrivals *out)
{
    AS_SUPERVISOR;
    struct guarded source;
    int result = guarded_find(call, &call->resolved[0], S_IFDIR, &source);
    bool is_git = git_is_folder(move->from, NULL) || git_is_folder(move->to, move);

    if (result == 0 &&
        (source.kind || is_git || survey_move_matters(call->inquiry.gate->survey, move)))
        result = arrivals_add_folder(out, move);
    /* A repository that had lost its settings on the way would be worse than one that stays. */
    if (result == 0)
        result = arrivals_review(out, is_git);
    if (result == 0 && is_git)
        trusted_commits_distrust(call->inquiry.gate->commits, move->from);
    return result;
}

/* What was held goes with its folder, and lands if it is not guarded there. */
static void carry_held(struct arrivals *arrivals, const struct relocation *move)
{
    struct holding *holding = arrivals->author.gate->holding;
    AUTO_BUFFER struct buffer paths = {0};

    holding_follow(holding, move, &paths);
    FOR_EACH_STRING(path, &paths) {
        AUTO_VERSION struct version version = {0};
        struct guarded guarded = {0};
        int result = holding_get(holding, path, &version) ? 0 : -ENOENT;

        if (result == 0) {
            AS_SUPERVISOR;
            result = guarded_find_path(arrivals->call, path, version.mode, &guarded);
        }
        AUTO_FREE char *before = path_join(move->from, path_beneath(path, move->to) ?: "");
        if (result == 0 && masking_hides(arrivals->author.gate, before, &version))
            holding_drop(holding, path);
        else if (result == 0 && !guarded.kind && landing_permit(&arrivals->author, path) == 0)
            result = landing_put(&arrivals->author, path, &version) ?: holding_drop(holding, path);
        if (result == DETOUR_AGAIN)
            names_lock(HOLD_ALONE);
    }
}

static void note_move(const struct gate *gate, const struct relocation *move)
{
    AS_SUPERVISOR;

    survey_note_removal(gate->survey, move->from);
    survey_note_change(gate->survey, move);
    if (text_equal(path_base_name(move->from), ".git") && strstr(move->to, "/.git/modules/"))
        known_note_git_move(gate->known, move);
}

static long rename_folder(struct call *call, unsigned flags,
                          long (*perform)(struct call *, unsigned))
{
    const struct relocation move = {resolved_text(&call->resolved[0]),
                                    resolved_text(&call->resolved[1]), NULL};
    AUTO_ARRIVALS struct arrivals arrivals = arrivals_for(call);

    if (path_beneath(move.to, move.from))
        return perform(call, flags);

    long result = gather_folder(call, &move, &arrivals);
    if (result == 0)
        result = arrivals_secure(&arrivals);
    if (result < 0)
        return result;
    result = perform(call, flags);
    if (result == 0)
        note_move(call->inquiry.gate, &move);
    if (result == 0 && !holding_is_empty(call->inquiry.gate->holding))
        carry_held(&arrivals, &move);
    if (result == DETOUR_AGAIN)
        names_lock(HOLD_ALONE);
    arrivals_conclude(&arrivals, result == 0);
    if (result == DETOUR_AGAIN)
        names_unlock();
    return result;
}

/* Whether the exchange would bring anything under guard at `to`. */
static int matters(struct call *call, const struct resolved_path *from,
                   const struct resolved_path *to)
{
    const struct relocation move = {resolved_text(from), resolved_text(to), NULL};
    struct guarded guarded;
    int result = guarded_find(call, to, from->status.st_mode, &guarded);
    AS_SUPERVISOR;

    if (result < 0 || guarded.kind)
        return result < 0 ? result : true;
    return resolved_is(from, S_IFDIR) && (git_is_folder(move.from, NULL) ||
                                          survey_move_matters(call->inquiry.gate->survey, &move));
}

/* As on a file system that cannot exchange names, for which programs have another way. */
static long exchange(struct call *call, long (*perform)(struct call *, unsigned))
{
    int result = matters(call, &call->resolved[0], &call->resolved[1])
                     ?: matters(call, &call->resolved[1], &call->resolved[0]);

    if (result > 0)
        return gate_refuse(&call->inquiry, EINVAL, RULE_REFUSED,
                           "a file that runs later can be replaced, and not exchanged");
    survey_note_change(call->inquiry.gate->survey, NULL);
    return result < 0 ? result : perform(call, RENAME_EXCHANGE);
}

static long rename_any(struct call *call, unsigned flags, long (*perform)(struct call *, unsigned))
{
    const struct resolved_path *from = &call->resolved[0], *to = &call->resolved[1];
    struct guarded target = {0};

    if (!to->missing &&
        (same_file(&from->status, &to->status) ||
         (!(flags & RENAME_EXCHANGE) && resolved_is(from, S_IFDIR) != resolved_is(to, S_IFDIR))))
        return perform(call, flags);
    if (flags & RENAME_EXCHANGE && !guarded_is_inert(call) && !to->layer)
        return exchange(call, perform);

    int result = guarded_check_completion(call, to);
    if (result == 0)
        result = guarded_find_target(call, to, from->status.st_mode, &target);
    if (result < 0 || guarded_is_inert(call) ||
        guarded_is_unseen(call->inquiry.gate->files.views, to))
        return result < 0 ? result : perform(call, flags);
    if (resolved_is(from, S_IFDIR))
        return rename_folder(call, flags, perform);
    if (target.kind)
        return rename_file(call, &target);
    result = guarded_note_departure(call, from);
    return result < 0 ? result : perform(call, flags);
}

long guarding_rename(struct call *call, unsigned flags, long (*perform)(struct call *, unsigned))
{
    long result = rename_any(call, flags, perform);

    if (result == 0 && !(flags & RENAME_EXCHANGE))
        drafts_follow(call->inquiry.gate->drafts, resolved_text(&call->resolved[0]),
                      resolved_text(&call->resolved[1]));
    return result;
}

/* With no version, it is an open draft that is renamed. */
static long rename_unseen(struct call *call, struct version *version)
{
    const struct resolved_path *to = &call->resolved[1];
    struct guarded target = {0};
    int result =
        to->parent < 0 || to->dots ? -ENOENT : gate_path(&call->inquiry, KIND_WRITE, to, ACT_NAMES);

    if (result == 0 && to->layer)
        return -EXDEV;
    if (result == 0 && !to->missing)
        result = gate_path(&call->inquiry, KIND_DELETE, to, ACT_NAMES);
    if (result == 0)
        result = guarded_check_completion(call, to);
    if (result == 0 && !version) {
        drafts_follow(call->inquiry.gate->drafts, resolved_text(&call->resolved[0]),
                      resolved_text(to));
        return 0;
    }
    if (result == 0)
        result = guarded_find(call, to, version->mode, &target);
    if (result == 0)
        result = move_version(call, &target, version);
    if (result >= 0)
        holding_drop(call->inquiry.gate->holding, resolved_text(&call->resolved[0]));
    return result < 0 ? result : 0;
}

long guarding_excuse_missing(struct call *call)
{
    const char *path = resolved_text(&call->resolved[0]);
    struct holding *holding = call->inquiry.gate->holding;
    handler *handle = call->row->handle;
    AUTO_VERSION struct version version = {0};

    if (!call->resolved[0].missing || handle == handle_open)
        return -ENOENT;

    bool is_draft = drafts_include(call->inquiry.gate->drafts, path);
    if (!is_draft && (holding_is_empty(holding) || !holding_get(holding, path, &version)))
        return -ENOENT;
    if (handle == handle_rename && masking_hides(call->inquiry.gate, path, &version))
        return -ENOENT;
    if (handle == handle_rename && call_int(call, ROLE_FLAGS) == 0)
        return rename_unseen(call, is_draft ? NULL : &version);
    if (handle == handle_unlink && is_draft)
        drafts_follow(call->inquiry.gate->drafts, path, NULL);
    if (handle == handle_unlink)
        holding_drop(holding, path);
    else if (handle == handle_chmod)
        holding_set_mode(holding, path, (mode_t)call_word(call, ROLE_MODE));
    else if (!text_equal(call->row->op ?: "", "utimes") && handle != handle_chown)
        return -ENOENT;
    return 0;
}
