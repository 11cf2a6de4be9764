/* Calls that read, change, move or remove a masked file or a private key. */
#include "supervisor/calls/masked/masking.h"

#include <fnmatch.h>

#include "base/memory.h"
#include "base/mutex.h"
#include "base/path.h"
#include "base/string_list.h"
#include "base/text.h"
#include "rules/masks.h"
#include "supervisor/calls/guarded/drafts.h"
#include "supervisor/calls/guarded/memory_file.h"
#include "supervisor/calls/guarded/steps.h"
#include "supervisor/gate/settle.h"
#include "supervisor/guarded/known.h"
#include "supervisor/masked/copies.h"
#include "supervisor/masked/exposure.h"
#include "supervisor/masked/keys.h"
#include "supervisor/resolve/name.h"
#include "supervisor/secrets/vault_files.h"

#define COMMIT_REASON "git would store placeholders in place of its real values"

static int deny(struct inquiry *inquiry, enum kind kind, const char *path,
                const struct statement *statement, const char *rule, const char *cause)
{
    /* No statement is given, for only naming the file outright lifts a mask, whoever wrote it.
     * Nothing lifts that of a bound secret. */
    int result =
        settle_path(inquiry, kind, path, &(struct ruling){VERDICT_DENY, KIND_READ, .rule = rule});

    if (statement && statement->marks & MARK_BOUND)
        free(take_pointer(&inquiry->remedy));
    free(inquiry->reason);
    inquiry->record.reason = inquiry->reason = cause ? must_copy(cause) : NULL;
    inquiry->record.by_content = true;
    inquiry->why = statement ? statement->reason : NULL;
    return result;
}

static int deny_exposed(struct call *call, enum kind kind, const struct resolved_path *resolved,
                        const struct exposure *exposure, const char *cause)
{
    return deny(&call->inquiry, kind, resolved_text(resolved), exposure->statement, exposure->rule,
                exposure->sight.cause ?: (exposure->format ? cause : NULL));
}

static int deny_at(struct inquiry *inquiry, enum kind kind, const char *path, const char *cause)
{
    const struct policy *policy = inquiry->gate->policy;
    struct cover cover =
        policy_judge_path(policy, KIND_WRITE, &(struct path_subject){.path = path}).cover;
    const struct statement *statement = cover.mask ?: cover.keys;

    return deny(inquiry, kind, path, statement,
                statement ? policy_rule_of(policy, statement) : RULE_REFUSED,
                cover.keys && !cover.mask ? NULL : cause);
}

/* These compare the descriptor's inode with the name's, and skip a file that "was replaced". */
void masking_agree_with_stat(struct call *call, int copy)
{
    struct masks *masks = call->inquiry.gate->masks;
    struct stat status;

    if (fnmatch("@(cp|mv|install|coreutils|wget)", path_base_name(call->thread->exe),
                FNM_EXTMATCH) ||
        fstat(copy, &status) < 0)
        return;
    drafts_take_descriptor(call);

    HOLD(&masks->lock);
    masks->copied[masks->copied_count++ % MOST_BEING_COPIED] =
        (struct copied){status, call->resolved[0].status};
}

bool masking_stat(const struct gate *gate, int fd, struct stat *out)
{
    struct masks *masks = gate->masks;
    struct stat status;
    HOLD(&masks->lock);

    for (size_t i = 0; i < MOST_BEING_COPIED && i < masks->copied_count; i++) {
        if (fstat(fd, &status) == 0 && same_file(&status, &masks->copied[i].copy)) {
            *out = masks->copied[i].real;
            return true;
        }
    }
    return false;
}

static int give_copy(struct call *call, const struct exposure *exposure, int flags, int *copy)
{
    struct version shown = exposure->real;
    AUTO_CLOSE int own = -1;

    if (faccessat(AT_FDCWD, handle_of(call->resolved[0].object).path, R_OK, AT_EACCESS) < 0)
        return negative_errno();
    if (exposure->sight.extent == SIGHT_MASKED)
        shown.bytes = exposure->sight.copy;
    shown.mode |= S_IRUSR;
    *copy = memory_file_make(&shown, flags, &own);
    if (*copy < 0)
        return *copy;
    futimens(own, (struct timespec[]){call->resolved[0].status.st_atim, shown.modified});
    masking_agree_with_stat(call, *copy);
    return GUARDING_DONE;
}

int masking_read(struct call *call, int flags, int *copy)
{
    struct inquiry *inquiry = &call->inquiry;
    struct resolved_path *resolved = &call->resolved[0];
    AUTO_EXPOSURE struct exposure exposure = exposure_of(inquiry, KIND_READ, resolved);

    if (exposure.sight.extent == SIGHT_NONE)
        return deny_exposed(call, KIND_READ, resolved, &exposure, NULL);
    /* A descriptor for the real env file would show the values that you add to it later. */
    if (exposure.sight.extent == SIGHT_WHOLE)
        return exposure.format && mask_format_hides_all(exposure.format) &&
                       !inquiry->gate->observing
                   ? give_copy(call, &exposure, flags, copy)
                   : 0;
    if (!text_equal(exposure.format, MASK_FORMAT_GIT) && copies_would_be_committed(call->thread))
        return deny_exposed(call, KIND_READ, resolved, &exposure, COMMIT_REASON);

    /* To another file system, it copies the file and then removes it. */
    if (text_equal(path_base_name(call->thread->exe), "mv"))
        return deny_exposed(call, KIND_READ, resolved, &exposure,
                            "only its masked copy would arrive");

    if (inquiry->gate->observing) {
        inquiry->record.would_mask = !inquiry->record.would;
        inquiry->record.rule = inquiry->record.would ? inquiry->record.rule : exposure.rule;
        return 0;
    }

    int result = give_copy(call, &exposure, flags, copy);
    if (result < 0)
        return result;
    inquiry->record.masked = true;
    inquiry->rewritten_by = exposure.rule;
    copies_note(inquiry, resolved_text(resolved), exposure.format, exposure.rule, &exposure.sight);
    return result;
}

int masking_access(struct call *call, enum kind kind)
{
    AUTO_EXPOSURE struct exposure exposure = exposure_of(&call->inquiry, kind, &call->resolved[0]);

    return exposure.sight.extent == SIGHT_NONE
               ? deny_exposed(call, kind, &call->resolved[0], &exposure, NULL)
               : 0;
}

static int check_not_stored(struct call *call, const struct resolved_path *resolved)
{
    const char *source = copies_stored_at(call->inquiry.gate->masks, resolved_text(resolved));

    return source ? deny_at(&call->inquiry, KIND_READ, source, COMMIT_REASON) : 0;
}

/* Whether a change to the file takes the way on which its secrets are put back. */
static int check_restorable(struct call *call, struct resolved_path *resolved,
                            const struct exposure *exposure)
{
    if (exposure->sight.extent == SIGHT_WHOLE ||
        exposure_can_be_written(&call->inquiry, resolved, exposure))
        return 0;
    return deny_exposed(call, KIND_WRITE, resolved, exposure, "its real values could be lost");
}

int masking_write(struct call *call)
{
    struct resolved_path *resolved = &call->resolved[0];
    int result = check_not_stored(call, resolved);

    if (result < 0 || resolved->missing)
        return result;

    AUTO_EXPOSURE struct exposure exposure = exposure_of(&call->inquiry, KIND_WRITE, resolved);
    return check_restorable(call, resolved, &exposure);
}

void masking_note_made(struct call *call, int fd)
{
    const struct resolved_path *resolved = &call->resolved[0];

    if (!resolved->layer && (resolved->missing || resolved_is(resolved, S_IFREG)))
        keys_note_made(call->inquiry.gate->masks, resolved_text(resolved), fd);
}

/* A later run binds whatever is at that path, and an undo fetches the values from there. */
static int check_not_bound(struct call *call, const struct resolved_path *resolved)
{
    const struct vault *vault = call->inquiry.gate->vault;
    const char *path = resolved_text(resolved);

    return !resolved->missing && vault_relies_on(vault, path)
               ? gate_refuse(&call->inquiry, EACCES, RULE_PROTECTED,
                             "a file that holds a bound secret")
               : 0;
}

/* A tool's settings may go with their repository. An env file is often the only copy. */
static int check_removal(struct call *call, struct resolved_path *resolved)
{
    const char *format = mask_format_at(call->inquiry.gate->policy, resolved_text(resolved));

    if (!format || !(mask_format_bars_removal(format) || call->inquiry.gate->vault))
        return 0;

    /* This is also what shows the vault that the file has one of its values. */
    AUTO_EXPOSURE struct exposure exposure = exposure_of(&call->inquiry, KIND_WRITE, resolved);
    return exposure.sight.extent == SIGHT_WHOLE || !mask_format_bars_removal(format)
               ? check_not_bound(call, resolved)
               : deny_exposed(call, KIND_WRITE, resolved, &exposure,
                              "its real values would be lost");
}

int masking_remove(struct call *call)
{
    return resolved_is(&call->resolved[0], S_IFREG) ? check_removal(call, &call->resolved[0]) : 0;
}

static int check_departure(struct call *call, struct resolved_path *from)
{
    static const char cause[] = "under another name it would not be masked";
    struct inquiry *inquiry = &call->inquiry;
    AUTO_EXPOSURE struct exposure exposure = exposure_of(inquiry, KIND_WRITE, from);
    int result = 0;

    if (exposure.sight.extent != SIGHT_WHOLE)
        return deny_exposed(call, KIND_WRITE, from, &exposure, cause);
    if (inquiry->uncovered.overflowed && !inquiry->gate->observing)
        return gate_refuse(inquiry, EXDEV, RULE_REFUSED, "it holds too much to search for secrets");
    FOR_EACH_STRING(path, &inquiry->uncovered)
        if (result == 0 && exposure_is_limited_at(inquiry->gate, path))
            result = deny_at(inquiry, KIND_WRITE, path, cause);
    return result;
}

int masking_move(struct call *call, struct resolved_path *from, struct resolved_path *to)
{
    int result = check_not_stored(call, to) ?: check_departure(call, from) ?: check_not_bound(call, from);

    if (result < 0 || !resolved_is(to, S_IFREG))
        return result;
    if (!resolved_is(from, S_IFREG))
        return check_removal(call, to);

    AUTO_EXPOSURE struct exposure target = exposure_of(&call->inquiry, KIND_WRITE, to);
    return check_restorable(call, to, &target);
}

void masking_note_moved(struct call *call)
{
    const struct resolved_path *to = &call->resolved[1];

    if (!to->layer && keys_could_be(&call->resolved[0].status))
        keys_note_moved(call->inquiry.gate->masks, resolved_text(to),
                        call->resolved[0].status.st_mode);
}

bool masking_hides(const struct gate *gate, const char *path, const struct version *version)
{
    const char *format = mask_format_at(gate->policy, path);

    if (!format)
        return false;

    AUTO_SIGHT struct sight sight = masks_examine(gate->masks, path, format, version);
    return sight.extent != SIGHT_WHOLE;
}

int masking_start_draft(struct call *call, struct version *start)
{
    struct inquiry *inquiry = &call->inquiry;
    const char *path = resolved_text(&call->resolved[0]);
    const char *format = mask_format_at(inquiry->gate->policy, path);

    if (!format)
        return 0;

    AUTO_SIGHT struct sight sight = masks_examine(inquiry->gate->masks, path, format, start);
    if (sight.extent == SIGHT_NONE)
        return deny_at(inquiry, KIND_WRITE, path, sight.cause);
    if (sight.extent == SIGHT_MASKED) {
        inquiry->record.masked = true;
        buffer_truncate(&start->bytes, 0);
        buffer_add(&start->bytes, sight.copy.data, sight.copy.length);
    }
    return 0;
}

int masking_restore(struct inquiry *inquiry, const char *path, struct version *version)
{
    struct masks *masks = inquiry->gate->masks;
    AUTO_VERSION struct version old = {0};
    AS_SUPERVISOR;

    if (!mask_format_at(masks->policy, path))
        return 0;

    int result = version_read_path(path, &old);
    bool was_removed = !old.bytes.length; /* and perhaps made anew, empty so far */
    if (result < 0)
        return result;
    if (was_removed) {
        version_free(&old);
        known_last(inquiry->gate->known, path, &old);
    }

    AUTO_FREE char *problem = masks_restore(masks, path, &old, was_removed, version);
    return problem ? deny_at(inquiry, KIND_WRITE, path, problem) : 0;
}
