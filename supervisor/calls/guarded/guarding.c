/* What the handlers of file calls do about guarded files. */
#include "supervisor/calls/guarded/guarding.h"

#include "base/json.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "supervisor/calls/guarded/arrivals.h"
#include "supervisor/calls/guarded/drafts.h"
#include "supervisor/decide/settle.h"
#include "supervisor/guarded/git_layout.h"
#include "supervisor/guarded/holding.h"
#include "supervisor/guarded/known.h"
#include "supervisor/guarded/reader.h"
#include "supervisor/guarded/tips.h"
#include "supervisor/path/name.h"
#include "supervisor/path/view.h"
#include "supervisor/undo/saver.h"

enum {
    SETTLE_MICROSECONDS = 500
};

/* Never freed: a worker that is stuck in the kernel may yet come to it. */
static struct survey *survey;

void guarding_begin(struct gate *gate)
{
    survey = survey_create(gate->ruleset, gate->policy);
    holding_begin(audit_folder(gate->audit));
}

void guarding_finish(struct held_list *out)
{
    drafts_close();
    while (!drafts_are_settled())
        usleep(SETTLE_MICROSECONDS);
    tips_finish();
    reader_dismiss();
    holding_finish(out);
}

bool guarding_covers(const char *path)
{
    AS_SUPERVISOR;
    struct guarded guarded;
    struct error ignored;

    return survey_find(survey, &(struct survey_query){.subject.path = path}, &guarded, &ignored) <
               0 ||
           guarded.kind;
}

/* No program outside sees what a run writes to a scratch folder or a package cache. */
static bool is_unseen(const struct place *place)
{
    return place->layer || view_scratch(place_path(place));
}

static int find_path(struct call *call, const char *path, mode_t type, struct guarded *out)
{
    const struct survey_query query = {{path, .directory = S_ISDIR(type)},
                                       .is_way = S_ISDIR(type) || S_ISLNK(type),
                                       .is_link = S_ISLNK(type)};
    struct error error;

    if (survey_find(survey, &query, out, &error) == 0)
        return 0;
    return settle_objection(&call->inquiry, path, RULE_GIT, must_copy(error.text), NULL);
}

/* An observed run writes the real file, so all that can be said is that a review would be due. */
static void note_observed(struct call *call, const struct place *place, struct guarded *guarded)
{
    if (guarded->kind == GUARDED_FILE || guarded->kind == GUARDED_HOOK)
        settle_path(&call->inquiry, KIND_WRITE, place_path(place),
                    &(struct ruling){VERDICT_ASK, KIND_WRITE, .rule = guarded->rule});
    guarded->kind = GUARDED_NOT;
}

/* How something of that type is guarded at the place, by any of the names that led there. */
static int find(struct call *call, const struct place *place, mode_t type, struct guarded *out)
{
    *out = (struct guarded){0};
    if (place->nameless || place->own_proc || is_unseen(place))
        return 0;

    AS_SUPERVISOR;
    AUTO_FREE char *git_folder = git_folder_of_ref(place_path(place));
    if (git_folder)
        tips_watch(git_folder);

    int result = find_path(call, place_path(place), type, out);
    for (size_t at = 0; result == 0 && !out->kind && at < place->aliases.length;
         at += strlen(place->aliases.data + at) + 1)
        result = find_path(call, place->aliases.data + at, type, out);
    return result;
}

/* The same for where a version is going. */
static int find_target(struct call *call, const struct place *place, mode_t type,
                       struct guarded *out)
{
    int result = find(call, place, type, out);

    if (result == 0 && call->inquiry.gate->observing)
        note_observed(call, place, out);
    return result;
}

static bool is_inert(const struct call *call)
{
    return !survey || call->inquiry.gate->observing;
}

/* A folder becomes git's with the last of a few names, and its settings and hooks come to life. */
static int check_completion(struct call *call, const struct place *place)
{
    const char *path = place_path(place);

    if (is_inert(call) || !place->missing || !git_is_sign(path) || is_unseen(place))
        return 0;
    /* Else a second name, or a writer of what is being judged, could slip in meanwhile. */
    if (!call->needs_lock_alone) {
        call->needs_lock_alone = true;
        names_unlock();
        return SAVER_AGAIN;
    }

    AUTO_ARRIVALS struct arrivals arrivals = arrivals_for(call, survey);
    AUTO_FREE char *folder = parent_of(path);
    int result = landing_claim(folder);
    if (result == 0) {
        AS_SUPERVISOR;

        if (!git_is_completed_by(path))
            return 0;
        tips_distrust(folder);
        survey_note_change(survey, NULL);
        result = arrivals_add_folder(&arrivals, &(struct relocation){folder, folder, path});
    }
    if (result == 0)
        result = arrivals_review(&arrivals, false);
    return result < 0 ? result : arrivals_secure(&arrivals);
}

/* Takes the version, and lands or holds it. */
static int propose(struct call *call, const char *path, const struct guarded *guarded,
                   struct version *version)
{
    AUTO_ARRIVALS struct arrivals arrivals = arrivals_for(call, survey);
    int result = arrivals_add(&arrivals, path, guarded, version, NULL);

    if (result == 0)
        result = arrivals_review(&arrivals, true);
    if (result == 0)
        result = landing_settle(&arrivals.author, &arrivals.items->proposal, arrivals.items->fate);
    if (result == 0)
        json_add_boolean(&call->inquiry.more, "draft", true);
    return result < 0 ? result : GUARDING_DONE;
}

int guarding_open(struct call *call, int flags, mode_t mode)
{
    const struct place *place = &call->places[0];
    struct guarded guarded = {0};

    if (!place->missing && !place_is(place, S_IFREG))
        return 0;

    int result = check_completion(call, place);
    if (result == 0)
        result = find_target(call, place, S_IFREG, &guarded);
    if (result < 0 || !guarded.kind)
        return result;

    call->lingering_matters = true;
    json_add_boolean(&call->inquiry.more, "draft", true);
    result =
        (int)call_give(call, draft_open(call, survey, &guarded, flags, mode), flags & O_CLOEXEC);
    return result < 0 ? result : GUARDING_DONE;
}

bool guarding_may_stand_in(const char *path)
{
    return !holding_is_empty() && text_equal(path_base_name(path), "git-rebase-todo");
}

int guarding_read(struct call *call, int flags)
{
    const char *path = place_path(&call->places[0]);
    AUTO_VERSION struct version held = {0};

    if (!guarding_may_stand_in(path) || !holding_get(path, &held) || !S_ISREG(held.mode))
        return 0;

    int result = (int)call_give(call, draft_open_copy(&held, flags), flags & O_CLOEXEC);
    return result < 0 ? result : GUARDING_DONE;
}

int guarding_make(struct call *call, mode_t type, const char *target)
{
    const struct place *place = &call->places[0];
    AUTO_VERSION struct version version = {type | S_IRUSR | S_IWUSR, (uid_t)-1, (gid_t)-1,
                                           .modified.tv_nsec = UTIME_NOW};
    struct guarded guarded = {0};
    int result = check_completion(call, place);

    if (result == 0)
        result = S_ISDIR(type) ? find(call, place, type, &guarded)
                               : find_target(call, place, type, &guarded);
    if (result == 0 && S_ISDIR(type)) {
        AS_SUPERVISOR;
        survey_note_making(survey, place_path(place), call->thread->pid);
    }
    /* Nothing can be loaded from an empty folder, or from a socket. */
    if (result < 0 || !guarded.kind || S_ISDIR(type) || S_ISSOCK(type))
        return result;
    buffer_add_text(&version.bytes, target ?: "");
    return propose(call, place_path(place), &guarded, &version);
}

/* Before the place loses what it has. */
static int note_departure(struct call *call, const struct place *place)
{
    struct guarded guarded;
    int result = place->missing ? 0 : find(call, place, place->status.st_mode, &guarded);

    if (result < 0 || place->missing || is_inert(call))
        return result;

    AS_SUPERVISOR;
    survey_note_removal(survey, place_path(place));
    if (guarded.kind) {
        known_note(place_path(place), &guarded);
        holding_drop(place_path(place));
    }
    return 0;
}

int guarding_remove(struct call *call)
{
    if (place_is(&call->places[0], S_IFREG))
        drafts_follow(place_path(&call->places[0]), NULL);
    return note_departure(call, &call->places[0]);
}

static int read_version(struct place *place, struct version *out)
{
    int pin = place_pin(place);
    AS_SUPERVISOR;

    return pin < 0 ? pin : version_read(pin, out);
}

/* For the calls that change a file in place, which otherwise share the lock. */
static int find_alone(struct call *call, struct guarded *out)
{
    int result =
        place_is(&call->places[0], S_IFREG) ? find_target(call, &call->places[0], S_IFREG, out) : 0;

    if (result < 0 || !out->kind || call->needs_lock_alone)
        return result;
    call->needs_lock_alone = true;
    names_unlock();
    return SAVER_AGAIN;
}

int guarding_truncate(struct call *call, off_t size)
{
    struct place *place = &call->places[0];
    AUTO_VERSION struct version version = {0};
    struct guarded guarded = {0};
    int result = find_alone(call, &guarded);

    if (result < 0 || !guarded.kind)
        return result;
    result = size > LARGEST_VERSION
                 ? -EFBIG
                 : or_errno(faccessat(AT_FDCWD, handle_of(place->object).path, W_OK, AT_EACCESS));
    if (result == 0)
        result = read_version(place, &version);
    if (result < 0)
        return result;
    while (version.bytes.length < (size_t)size)
        buffer_add_byte(&version.bytes, '\0');
    buffer_truncate(&version.bytes, (size_t)size);
    version.modified.tv_nsec = UTIME_NOW;
    return propose(call, place_path(place), &guarded, &version);
}

int guarding_chmod(struct call *call, mode_t mode)
{
    const mode_t runs = S_IXUSR | S_IXGRP | S_IXOTH;
    struct place *place = &call->places[0];
    AUTO_VERSION struct version version = {0};
    struct guarded guarded = {0};

    if (!holding_is_empty() && holding_set_mode(place_path(place), mode))
        return GUARDING_DONE;

    int result = mode & runs && !(place->status.st_mode & runs) ? find_alone(call, &guarded) : 0;
    if (result < 0 || guarded.kind != GUARDED_HOOK || (result = read_version(place, &version)) < 0)
        return result;
    if (review_was_approved(place_path(place), &version))
        return 0;
    version.mode = S_IFREG | (mode & ACCESSPERMS);
    return propose(call, place_path(place), &guarded, &version);
}

int guarding_set_acl(struct call *call)
{
    const struct place *place = &call->places[0];
    struct guarded guarded = {0};
    int result = place_is(place, S_IFREG) && !(place->status.st_mode & S_IXUSR) && !is_inert(call)
                     ? find(call, place, S_IFREG, &guarded)
                     : 0;

    return guarded.kind != GUARDED_HOOK
               ? result
               : gate_refuse(&call->inquiry, EOPNOTSUPP, guarded.rule,
                             "an ACL could make the hook executable; use chmod");
}

int guarding_link(struct call *call)
{
    struct place *from = &call->places[0], *to = &call->places[1];
    AUTO_VERSION struct version version = {0};
    struct guarded source = {0}, target = {0};

    if (place_is(from, S_IFDIR))
        return 0;

    int result = check_completion(call, to);
    if (result == 0)
        result = find(call, from, from->status.st_mode, &source);
    if (result == 0)
        result = find_target(call, to, from->status.st_mode, &target);
    if (result < 0 || is_inert(call))
        return result;
    if (target.kind)
        return read_version(from, &version) ?: propose(call, place_path(to), &target, &version);

    /* Refs say which commits vouch for guarded files. */
    AUTO_FREE char *keeps_ref = git_folder_of_ref(place_path(from));
    if ((source.kind || keeps_ref) && place_is(from, S_IFREG))
        return gate_refuse(&call->inquiry, EXDEV, source.rule ?: RULE_GIT,
                           "under a second name it could be changed with no review; copy it");
    return 0;
}

/* A tool that writes beside the file and then renames has been asked about these bytes already. */
static bool was_approved_beside(const char *from, const char *to, const struct version *version)
{
    size_t length = (size_t)(path_base_name(from) - from);

    return path_base_name(to) == to + length && strncmp(from, to, length) == 0 &&
           review_was_approved(from, version);
}

static int move_version(struct call *call, const struct guarded *target, struct version *version)
{
    const char *from = place_path(&call->places[0]), *to = place_path(&call->places[1]);
    const struct author author = {call->inquiry.gate, survey, call->thread};
    const struct proposal proposal = {to, *target, *version, call->thread->exe, false};

    if (!target->kind)
        return landing_put(&author, to, version);
    if (was_approved_beside(from, to, version))
        return landing_settle(&author, &proposal, FATE_LANDS);
    return propose(call, to, target, version);
}

static long rename_file(struct call *call, const struct guarded *target)
{
    struct place *from = &call->places[0], *to = &call->places[1];
    const struct author author = {call->inquiry.gate, survey, call->thread};
    AUTO_VERSION struct version version = {0};

    if (strchr(from->name, '/') || strchr(to->name, '/'))
        return -ENOTDIR;

    int result = or_errno(faccessat(AT_FDCWD, handle_of(from->parent).path, W_OK, AT_EACCESS));
    if (result == 0)
        result = read_version(from, &version);
    if (result == 0)
        result = move_version(call, target, &version);
    if (result >= 0)
        result = note_departure(call, from);
    return result < 0 ? result : landing_remove(&author, place_path(from));
}

static int gather_folder(struct call *call, const struct relocation *move, struct arrivals *out)
{
    AS_SUPERVISOR;
    struct guarded source;
    int result = find(call, &call->places[0], S_IFDIR, &source);
    bool is_git = git_is_folder(move->from, NULL) || git_is_folder(move->to, move);

    if (result == 0 && (source.kind || is_git || survey_move_matters(survey, move)))
        result = arrivals_add_folder(out, move);
    /* A repository that had lost its settings on the way would be worse than one that stays. */
    if (result == 0)
        result = arrivals_review(out, is_git);
    if (result == 0 && is_git)
        tips_distrust(move->from);
    return result;
}

/* What was held goes with its folder, and lands if it is not guarded there. */
static void carry_held(struct arrivals *arrivals, const struct relocation *move)
{
    AUTO_BUFFER struct buffer paths = {0};

    holding_follow(move, &paths);
    for (size_t at = 0; at < paths.length; at += strlen(paths.data + at) + 1) {
        const char *path = paths.data + at;
        AUTO_VERSION struct version version = {0};
        struct guarded guarded = {0};
        int result = holding_get(path, &version) ? 0 : -ENOENT;

        if (result == 0) {
            AS_SUPERVISOR;
            result = find_path(arrivals->call, path, version.mode, &guarded);
        }
        if (result == 0 && !guarded.kind && landing_permit(&arrivals->author, path) == 0)
            result = landing_put(&arrivals->author, path, &version) ?: holding_drop(path);
        if (result == SAVER_AGAIN)
            names_lock(HOLD_ALONE);
    }
}

static void note_move(const struct relocation *move)
{
    AS_SUPERVISOR;

    survey_note_removal(survey, move->from);
    survey_note_change(survey, move);
    if (text_equal(path_base_name(move->from), ".git") && strstr(move->to, "/.git/modules/"))
        known_note_git_move(move);
}

static long rename_folder(struct call *call, unsigned flags,
                          long (*perform)(struct call *, unsigned))
{
    const struct relocation move = {place_path(&call->places[0]), place_path(&call->places[1]),
                                    NULL};
    AUTO_ARRIVALS struct arrivals arrivals = arrivals_for(call, survey);

    if (path_beneath(move.to, move.from))
        return perform(call, flags);

    long result = gather_folder(call, &move, &arrivals);
    if (result == 0)
        result = arrivals_secure(&arrivals);
    if (result < 0)
        return result;
    result = perform(call, flags);
    if (result == 0)
        note_move(&move);
    if (result == 0 && !holding_is_empty())
        carry_held(&arrivals, &move);
    if (result == SAVER_AGAIN)
        names_lock(HOLD_ALONE);
    arrivals_conclude(&arrivals, result == 0);
    if (result == SAVER_AGAIN)
        names_unlock();
    return result;
}

/* Whether the exchange would bring anything under guard at `to`. */
static int matters(struct call *call, const struct place *from, const struct place *to)
{
    const struct relocation move = {place_path(from), place_path(to), NULL};
    struct guarded guarded;
    int result = find(call, to, from->status.st_mode, &guarded);
    AS_SUPERVISOR;

    if (result < 0 || guarded.kind)
        return result < 0 ? result : true;
    return place_is(from, S_IFDIR) &&
           (git_is_folder(move.from, NULL) || survey_move_matters(survey, &move));
}

/* As on a file system that cannot exchange names, for which programs have another way. */
static long exchange(struct call *call, long (*perform)(struct call *, unsigned))
{
    int result = matters(call, &call->places[0], &call->places[1])
                     ?: matters(call, &call->places[1], &call->places[0]);

    if (result > 0)
        return gate_refuse(&call->inquiry, EINVAL, RULE_REFUSED,
                           "a file that runs later can be replaced, and not exchanged");
    survey_note_change(survey, NULL);
    return result < 0 ? result : perform(call, RENAME_EXCHANGE);
}

static long rename_any(struct call *call, unsigned flags, long (*perform)(struct call *, unsigned))
{
    const struct place *from = &call->places[0], *to = &call->places[1];
    struct guarded target = {0};

    if (!to->missing &&
        (same_file(&from->status, &to->status) ||
         (!(flags & RENAME_EXCHANGE) && place_is(from, S_IFDIR) != place_is(to, S_IFDIR))))
        return perform(call, flags);
    if (flags & RENAME_EXCHANGE && !is_inert(call) && !to->layer)
        return exchange(call, perform);

    int result = check_completion(call, to);
    if (result == 0)
        result = find_target(call, to, from->status.st_mode, &target);
    if (result < 0 || is_inert(call) || is_unseen(to))
        return result < 0 ? result : perform(call, flags);
    if (place_is(from, S_IFDIR))
        return rename_folder(call, flags, perform);
    if (target.kind)
        return rename_file(call, &target);
    result = note_departure(call, from);
    return result < 0 ? result : perform(call, flags);
}

long guarding_rename(struct call *call, unsigned flags, long (*perform)(struct call *, unsigned))
{
    long result = rename_any(call, flags, perform);

    if (result == 0 && !(flags & RENAME_EXCHANGE))
        drafts_follow(place_path(&call->places[0]), place_path(&call->places[1]));
    return result;
}

/* With no version, it is an open draft that is renamed. */
static long rename_unseen(struct call *call, struct version *version)
{
    const struct place *to = &call->places[1];
    struct guarded target = {0};
    int result =
        to->parent < 0 || to->dots ? -ENOENT : gate_path(&call->inquiry, KIND_WRITE, to, ACT_NAMES);

    if (result == 0 && to->layer)
        return -EXDEV;
    if (result == 0 && !to->missing)
        result = gate_path(&call->inquiry, KIND_DELETE, to, ACT_NAMES);
    if (result == 0)
        result = check_completion(call, to);
    if (result == 0 && !version) {
        drafts_follow(place_path(&call->places[0]), place_path(to));
        return 0;
    }
    if (result == 0)
        result = find(call, to, version->mode, &target);
    if (result == 0)
        result = move_version(call, &target, version);
    if (result >= 0)
        holding_drop(place_path(&call->places[0]));
    return result < 0 ? result : 0;
}

long guarding_excuse_missing(struct call *call)
{
    const char *path = place_path(&call->places[0]);
    handler *handle = call->row->handle;
    AUTO_VERSION struct version version = {0};

    if (!call->places[0].missing || handle == handle_open)
        return -ENOENT;

    bool is_draft = drafts_include(path);
    if (!is_draft && (holding_is_empty() || !holding_get(path, &version)))
        return -ENOENT;
    if (handle == handle_rename && call_int(call, ROLE_FLAGS) == 0)
        return rename_unseen(call, is_draft ? NULL : &version);
    if (handle == handle_unlink && is_draft)
        drafts_follow(path, NULL);
    if (handle == handle_unlink)
        holding_drop(path);
    else if (handle == handle_chmod)
        holding_set_mode(path, (mode_t)call_word(call, ROLE_MODE));
    else if (!text_equal(call->row->op ?: "", "utimes") && handle != handle_chown)
        return -ENOENT;
    return 0;
}
