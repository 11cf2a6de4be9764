/* Versions that come to guarded paths ready-made. */
#include "supervisor/calls/guarded/arrivals.h"

#include "base/array.h"
#include "base/caseless.h"
#include "base/path.h"
#include "base/reach.h"
#include "base/text.h"
#include "supervisor/guarded/git_layout.h"
#include "supervisor/guarded/holding.h"
#include "supervisor/guarded/known.h"
#include "supervisor/snapshot/saver.h"
#include "supervisor/workers/pool.h"
#include <fnmatch.h>

struct arrivals arrivals_for(struct call *call)
{
    return (struct arrivals){call, {call->inquiry.gate, call->thread}, NULL, 0, 0};
}

void arrivals_free(struct arrivals *arrivals)
{
    for (size_t i = 0; i < arrivals->count; i++) {
        free((char *)arrivals->items[i].proposal.path);
        version_free(&arrivals->items[i].proposal.version);
        free(arrivals->items[i].source);
    }
    free(arrivals->items);
}

int arrivals_add(struct arrivals *arrivals, const char *path, const struct guarded *guarded,
                 struct version *version, const char *source)
{
    arrivals->bytes += version->bytes.length;
    if (arrivals->count >= MOST_HELD || arrivals->bytes > MOST_HELD_BYTES)
        return gate_refuse(&arrivals->call->inquiry, EACCES, guarded->rule,
                           "it brings in more files that run later than can be reviewed");
    if (!S_ISREG(version->mode) && !S_ISLNK(version->mode))
        return gate_refuse(&arrivals->call->inquiry, EACCES, guarded->rule,
                           "a tool loads it, and a special file's content cannot be reviewed");
    arrivals->items = array_grow(arrivals->items, arrivals->count, sizeof *arrivals->items);
    arrivals->items[arrivals->count++] =
        (struct arrival){{must_copy(path), *guarded, *version, arrivals->call->thread->exe,
                          source && text_equal(source, path)},
                         source ? must_copy(source) : NULL,
                         FATE_UNKNOWN};
    *version = (struct version){0};
    return 0;
}

struct gathering {
    struct arrivals *arrivals;
    const struct relocation *move;
    bool stays;
};

static bool is_activation_script(const char *path)
{
    return fnmatch("*/bin/[aA]ctivate*([!/])", path, FNM_EXTMATCH) == 0;
}

/* A repository or a virtualenv means what it did before, if all that it leans on moves with it. */
static bool travels_whole(const struct relocation *move, const char *path, mode_t type,
                          const struct guarded *before, const struct guarded *after)
{
    uint32_t levels = path_depth(path) - path_depth(move->to);
    const char *git = strcasestr(path, "/.git/");
    size_t folder_length = 0, length = strlen(move->to);

    /* One that the run has just made is not guarded, and a run may make one anywhere. */
    if (after->kind == GUARDED_FILE && is_activation_script(path))
        return levels == 2 && after->depth == path_depth(path) &&
               folder_has(move->from, "pyvenv.cfg", NULL);
    if (before->kind != after->kind || (after->kind == GUARDED_COMMONDIR && levels < 3))
        return false;
    if (after->kind == GUARDED_VIRTUALENV)
        return levels >= 2 || caseless_is_named(path, "pyvenv.cfg");
    return git_role(path, S_ISLNK(type), move, &folder_length).kind &&
           (git ? (size_t)(git - path) : folder_length) >= length;
}

static int find(const struct gathering *gathering, const char *path, mode_t type, bool after,
                struct guarded *out)
{
    const struct survey_query query = {{path, .directory = S_ISDIR(type)},
                                       .is_way = S_ISLNK(type),
                                       .move = after ? gathering->move : NULL,
                                       .is_link = S_ISLNK(type)};
    struct error ignored;

    return survey_find(gathering->arrivals->author.gate->survey, &query, out, &ignored);
}

static int gather(const struct sighting *sighting, void *context)
{
    const struct gathering *gathering = context;
    const struct relocation *move = gathering->move;
    const char *name = path_base_name(sighting->path);
    AUTO_FREE char *path = path_join(move->to, path_beneath(sighting->path, move->from));
    AUTO_VERSION struct version version = {0};
    struct guarded before = {0}, after = {0};
    struct stat status;

    if (fstatat(sighting->folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return negative_errno();
    if (S_ISDIR(status.st_mode))
        return 1;

    int result = find(gathering, sighting->path, status.st_mode, false, &before);
    if (result == 0)
        result = find(gathering, path, status.st_mode, true, &after);
    if (result < 0)
        return result;
    if (before.kind && !gathering->stays)
        known_note(gathering->arrivals->author.gate->known, sighting->path, &before);
    if (!after.kind ||
        (gathering->stays ? before.kind == after.kind
                          : travels_whole(move, path, status.st_mode, &before, &after)))
        return 0;
    result = version_read_at(sighting->folder, name, &version);
    return result < 0 ? result
                      : arrivals_add(gathering->arrivals, path, &after, &version, sighting->path);
}

int arrivals_add_folder(struct arrivals *arrivals, const struct relocation *move)
{
    struct gathering gathering = {arrivals, move, text_equal(move->from, move->to)};
    AS_SUPERVISOR;
    int result = reach_walk(move->from, gather, &gathering);

    if (result >= 0 || arrivals->call->inquiry.record.verdict)
        return result < 0 ? result : 0;
    return gate_refuse(&arrivals->call->inquiry, EACCES, RULE_REFUSED,
                       "it may bring in files that run later, and cannot be looked through");
}

int arrivals_review(struct arrivals *arrivals, bool can_refuse)
{
    struct inquiry *inquiry = &arrivals->call->inquiry;
    const struct reviewer reviewer = {inquiry->gate, inquiry->thread, .can_refuse = can_refuse};
    struct arrival *const end = arrivals->items + arrivals->count;
    bool complete = true;

    for (struct arrival *each = arrivals->items; each < end; each++) {
        each->fate = each->fate
                         ?: review_recall(inquiry->gate->reviews, &each->proposal,
                                          can_refuse ? inquiry : NULL);
        if (each->fate == FATE_REFUSED)
            return -EACCES;
        complete &= each->fate != FATE_UNKNOWN;
    }
    if (complete)
        return 0;

    names_unlock();
    int result = pool_step_aside();
    for (const struct arrival *each = arrivals->items; result >= 0 && each < end; each++)
        result = each->fate ? 0 : review(&reviewer, &each->proposal);
    return result < 0 ? result : DETOUR_AGAIN;
}

int arrivals_secure(struct arrivals *arrivals)
{
    int result = 0;

    for (size_t i = 0; result == 0 && i < arrivals->count; i++) {
        const struct arrival *each = &arrivals->items[i];

        if (each->fate == FATE_LANDS)
            result = landing_put(&arrivals->author, each->source, &each->proposal.version);
        else if ((result =
                      holding_put(arrivals->author.gate->holding, arrivals->author.gate->policy,
                                  &each->proposal, &(struct version){0})) == 0)
            result = landing_remove(&arrivals->author, each->source);
    }
    return result;
}

void arrivals_conclude(struct arrivals *arrivals, bool moved)
{
    for (size_t i = 0; i < arrivals->count; i++) {
        const struct arrival *each = &arrivals->items[i];

        if (each->fate != FATE_HELD)
            continue;
        if (moved)
            landing_settle(&arrivals->author, &each->proposal, FATE_HELD);
        else if (landing_put(&arrivals->author, each->source, &each->proposal.version) == 0)
            holding_drop(arrivals->author.gate->holding, each->proposal.path);
    }
}
