/* Calls that open, make, remove or change a guarded file. */
#include "supervisor/calls/guarded/guarding.h"

#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "supervisor/calls/guarded/drafts.h"
#include "supervisor/calls/guarded/memory_file.h"
#include "supervisor/calls/guarded/steps.h"
#include "supervisor/calls/masked/masking.h"
#include "supervisor/guarded/git_layout.h"
#include "supervisor/guarded/holding.h"
#include "supervisor/resolve/name.h"
#include "supervisor/snapshot/saver.h"
#include <fnmatch.h>

bool guarding_covers(const struct gate *gate, const char *path)
{
    AS_SUPERVISOR;
    struct guarded guarded;
    struct error ignored;

    return survey_find(gate->survey, &(struct survey_query){.subject.path = path}, &guarded,
                       &ignored) < 0 ||
           guarded.kind;
}

int guarding_open(struct call *call, int flags, mode_t mode, int *draft)
{
    const struct resolved_path *resolved = &call->resolved[0];
    struct guarded guarded = {0};

    if (!resolved->missing && !resolved_is(resolved, S_IFREG))
        return 0;

    int result = guarded_check_completion(call, resolved);
    if (result == 0)
        result = guarded_find_target(call, resolved, S_IFREG, &guarded);
    if (result < 0 || !guarded.kind)
        return result;

    if (guarded.kind == GUARDED_MASKED && resolved->missing && !call->needs_lock_alone) {
        call->needs_lock_alone = true;
        return names_let_go();
    }

    call->lingering_matters = true;
    call->inquiry.record.draft = true;
    *draft = draft_open(call, &guarded, flags, mode);
    return *draft < 0 ? *draft : GUARDING_DONE;
}

bool guarding_may_stand_in(const struct gate *gate, const char *path)
{
    return !holding_is_empty(gate->holding) && text_equal(path_base_name(path), "git-rebase-todo");
}

int guarding_read(struct call *call, int flags, int *copy)
{
    const char *path = resolved_text(&call->resolved[0]);
    AUTO_VERSION struct version held = {0};

    if (!guarding_may_stand_in(call->inquiry.gate, path) ||
        !holding_get(call->inquiry.gate->holding, path, &held) || !S_ISREG(held.mode))
        return 0;

    AUTO_CLOSE int own = -1;
    *copy = memory_file_make(&held, flags, &own);
    return *copy < 0 ? *copy : GUARDING_DONE;
}

int guarding_make(struct call *call, mode_t type, const char *target)
{
    const struct resolved_path *resolved = &call->resolved[0];
    AUTO_VERSION struct version version = {type | S_IRUSR | S_IWUSR, (uid_t)-1, (gid_t)-1,
                                           .modified.tv_nsec = UTIME_NOW};
    struct guarded guarded = {0};
    int result = guarded_check_completion(call, resolved);

    if (result == 0)
        result = S_ISDIR(type) ? guarded_find(call, resolved, type, &guarded)
                               : guarded_find_target(call, resolved, type, &guarded);
    if (result == 0 && S_ISDIR(type)) {
        AS_SUPERVISOR;
        survey_note_making(call->inquiry.gate->survey, resolved_text(resolved), call->thread->pid);
    }
    /* Nothing can be loaded from an empty folder, or from a socket. */
    if (result < 0 || !guarded.kind || S_ISDIR(type) || S_ISSOCK(type))
        return result;
    buffer_add_text(&version.bytes, target ?: "");
    return guarded_propose(call, resolved_text(resolved), &guarded, &version);
}

int guarding_remove(struct call *call)
{
    if (resolved_is(&call->resolved[0], S_IFREG))
        drafts_follow(call->inquiry.gate->drafts, resolved_text(&call->resolved[0]), NULL);
    return guarded_note_departure(call, &call->resolved[0]);
}

/* For the calls that change a file in place, which otherwise share the lock. */
static int find_alone(struct call *call, struct guarded *out)
{
    int result = resolved_is(&call->resolved[0], S_IFREG)
                     ? guarded_find_target(call, &call->resolved[0], S_IFREG, out)
                     : 0;

    if (result < 0 || !out->kind || call->needs_lock_alone)
        return result;
    call->needs_lock_alone = true;
    return names_let_go();
}

int guarding_truncate(struct call *call, off_t size)
{
    struct resolved_path *resolved = &call->resolved[0];
    AUTO_VERSION struct version version = {0};
    struct guarded guarded = {0};
    int result = find_alone(call, &guarded);

    if (result < 0 || !guarded.kind)
        return result;
    result =
        size > LARGEST_VERSION
            ? -EFBIG
            : or_errno(faccessat(AT_FDCWD, handle_of(resolved->object).path, W_OK, AT_EACCESS));
    if (result == 0)
        result = guarded_read(resolved, &version) ?: masking_start_draft(call, &version);
    if (result < 0)
        return result;
    while (version.bytes.length < (size_t)size)
        buffer_add_byte(&version.bytes, '\0');
    buffer_truncate(&version.bytes, (size_t)size);
    version.modified.tv_nsec = UTIME_NOW;
    return guarded_propose(call, resolved_text(resolved), &guarded, &version);
}

int guarding_chmod(struct call *call, mode_t mode)
{
    const mode_t runs = S_IXUSR | S_IXGRP | S_IXOTH;
    struct holding *holding = call->inquiry.gate->holding;
    struct resolved_path *resolved = &call->resolved[0];
    AUTO_VERSION struct version version = {0};
    struct guarded guarded = {0};

    if (!holding_is_empty(holding) && holding_set_mode(holding, resolved_text(resolved), mode))
        return GUARDING_DONE;

    int result = mode & runs && !(resolved->status.st_mode & runs) ? find_alone(call, &guarded) : 0;
    if (result < 0 || guarded.kind != GUARDED_HOOK ||
        (result = guarded_read(resolved, &version)) < 0)
        return result;
    if (review_was_approved(call->inquiry.gate->reviews, resolved_text(resolved), &version))
        return 0;
    version.mode = S_IFREG | (mode & ACCESSPERMS);
    return guarded_propose(call, resolved_text(resolved), &guarded, &version);
}

int guarding_set_acl(struct call *call)
{
    const struct resolved_path *resolved = &call->resolved[0];
    struct guarded guarded = {0};
    int result = resolved_is(resolved, S_IFREG) && !(resolved->status.st_mode & S_IXUSR) &&
                         !guarded_is_inert(call)
                     ? guarded_find(call, resolved, S_IFREG, &guarded)
                     : 0;

    return guarded.kind != GUARDED_HOOK
               ? result
               : gate_refuse(&call->inquiry, EOPNOTSUPP, guarded.rule,
                             "an ACL could make the hook executable; use chmod");
}

int guarding_link(struct call *call)
{
    struct resolved_path *from = &call->resolved[0], *to = &call->resolved[1];
    AUTO_VERSION struct version version = {0};
    struct guarded source = {0}, target = {0};

    if (resolved_is(from, S_IFDIR))
        return 0;

    int result = guarded_check_completion(call, to);
    if (result == 0)
        result = guarded_find(call, from, from->status.st_mode, &source);
    if (result == 0)
        result = guarded_find_target(call, to, from->status.st_mode, &target);
    if (result < 0 || guarded_is_inert(call))
        return result;
    if (target.kind)
        return guarded_read(from, &version)
                   ?: guarded_propose(call, resolved_text(to), &target, &version);

    /* Refs say which commits vouch for guarded files. */
    AUTO_FREE char *keeps_ref = guarded_is_unseen(call->inquiry.gate->files.views, from)
                                    ? NULL
                                    : git_folder_of_ref(resolved_text(from));
    /* libgit2 tries a link before it renames a lock file, and needs no notice to go on. */
    if (keeps_ref && fnmatch("*.lock", resolved_text(from), 0) == 0)
        return -EXDEV;
    if ((source.kind || keeps_ref) && resolved_is(from, S_IFREG))
        return gate_refuse(&call->inquiry, EXDEV, source.rule ?: RULE_GIT,
                           "under a second name it could be changed with no review; copy it");
    return 0;
}
