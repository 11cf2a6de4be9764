/*
 * The gate for rename and link. Rules go by path, so a new name may never lessen what protects
 * anything beneath it, nor bring something in where writing is guarded.
 */
#include <fcntl.h>
#include <linux/openat2.h>

#include "base/array.h"
#include "base/string_list.h"
#include "base/text.h"
#include "rules/masks.h"
#include "supervisor/gate/facts.h"
#include "supervisor/gate/grants.h"
#include "supervisor/gate/settle.h"
#include "supervisor/resolve/name.h"
#include "supervisor/resolve/view.h"

enum {
    DEEPEST = 512
};

struct move {
    struct inquiry *inquiry;
    const struct policy *policy; /* the main one, or that of a section which the caller is under */
    bool leaves;
    struct buffer from, to; /* of the entry being looked at */
    int depth;
};

static void move_clear(struct move *move)
{
    buffer_free(&move->from);
    buffer_free(&move->to);
}

static bool keeps_cover(const struct move *move, struct cover before, struct cover after)
{
    if (!before.mask)
        return !before.keys || (after.keys && !after.mask);
    return after.mask && text_equal(mask_format(before.mask, move->from.data),
                                    mask_format(after.mask, move->to.data));
}

static struct ruling judge_end(const struct move *move, enum kind kind, const char *path,
                               mode_t type)
{
    const struct inquiry *inquiry = move->inquiry;
    uint64_t bit = kind == KIND_WRITE ? policy_under_bit(move->policy) : 0;
    const struct path_subject subject = {
        .path = path,
        .directory = S_ISDIR(type),
        .inside = bit && facts_inside(inquiry->gate, inquiry->thread->label, path) & bit,
    };

    return policy_judge_path(move->policy, kind, &subject);
}

static int judge_kind(struct move *move, enum kind kind, mode_t type)
{
    struct ruling before = judge_end(move, kind, move->from.data, type);
    struct ruling after = judge_end(move, kind, move->to.data, type);

    if (kind == KIND_READ && move->depth && S_ISREG(type) &&
        !keeps_cover(move, before.cover, after.cover))
        string_list_add(&move->inquiry->uncovered, move->from.data);
    /* What may be written may be copied, so only a rule that names it keeps it from running. */
    if (before.verdict > after.verdict &&
        !(kind == KIND_EXEC && (before.by_default || before.kind != kind)))
        return settle_path(move->inquiry, kind, move->from.data, &before);
    /* What stays under the rule that guarded it was not written by this run. */
    if (kind == KIND_WRITE && !text_equal(before.rule, after.rule))
        return settle_path(move->inquiry, kind, move->to.data, &after);
    return 0;
}

/* An outsider's socket would be open to the run under a name that a connect rule allows. */
static int judge_socket(struct move *move, int parent, const char *name)
{
    struct endpoint socket = {.type = ENDPOINT_UNIX, .name = move->from.data};
    struct endpoint after = {.type = ENDPOINT_UNIX, .name = move->to.data};
    const struct policy *policy = move->policy;
    struct ruling before = policy_judge_endpoint(policy, KIND_CONNECT, &socket, false);
    struct stat status;

    if (before.verdict <= policy_judge_endpoint(policy, KIND_CONNECT, &after, false).verdict ||
        (before.by_default && fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
         grants_own_file(move->inquiry->gate->grants, &status,
                         label_rank(move->inquiry->thread->label))))
        return 0;
    return settle_endpoint(move->inquiry, KIND_CONNECT, &socket, &before);
}

static int judge_entry(struct move *move, mode_t type)
{
    static const enum kind kinds[] = {KIND_READ, KIND_WRITE, KIND_EXEC, KIND_DELETE};
    int result = 0;

    /* A second name takes nothing away, so what protects against removal is not lessened. */
    for (size_t i = 0; result == 0 && i < COUNT_OF(kinds); i++)
        if (kinds[i] != KIND_DELETE || move->leaves)
            result = judge_kind(move, kinds[i], type);
    if (result < 0 || !S_ISLNK(type))
        return result;

    struct ruling ruling = policy_judge_symlink(move->policy, move->to.data);
    return settle_path(move->inquiry, KIND_WRITE, move->to.data, &ruling);
}

static int cannot_tell(struct move *move)
{
    if (move->inquiry->gate->observing)
        return 0;
    return gate_refuse(
        move->inquiry, EACCES, RULE_REFUSED,
        "the rules differ at its new place, and part of it cannot be looked through");
}

static mode_t type_of(DIR *listing, const struct dirent *entry)
{
    struct stat status;

    if (entry->d_type != DT_UNKNOWN)
        return (mode_t)DTTOIF(entry->d_type);
    return fstatat(dirfd(listing), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0
               ? 0
               : status.st_mode;
}

/* Looks only into folders beneath which the rules differ, which in most moves is none. */
// NOLINTNEXTLINE(misc-no-recursion): the depth is capped
static int judge_tree(struct move *move, int parent, const char *name, mode_t type)
{
    if (move->from.overflowed || move->to.overflowed || move->depth > DEEPEST)
        return cannot_tell(move);

    int result = judge_entry(move, type);
    if (result == 0 && S_ISSOCK(type))
        return judge_socket(move, parent, name ? name : "");
    if (result < 0 || !S_ISDIR(type) ||
        policy_same_beneath(move->policy, move->from.data, move->to.data))
        return result;

    int fd = open_resolving(parent, name, O_RDONLY | O_DIRECTORY, 0, RESOLVE_NO_SYMLINKS);
    AUTO_CLOSEDIR DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (!listing)
        return cannot_tell(move);

    move->depth++;
    for (struct dirent *entry; result == 0 && (errno = 0, entry = readdir(listing));) {
        size_t from_length = move->from.length, to_length = move->to.length;

        if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, ".."))
            continue;
        name_push(&move->from, entry->d_name, strlen(entry->d_name));
        name_push(&move->to, entry->d_name, strlen(entry->d_name));
        type = type_of(listing, entry);
        result = type ? judge_tree(move, fd, entry->d_name, type) : cannot_tell(move);
        buffer_truncate(&move->from, from_length);
        buffer_truncate(&move->to, to_length);
    }
    move->depth--;
    return result == 0 && errno ? cannot_tell(move) : result;
}

static int judge_ends(struct inquiry *inquiry, const struct resolved_path *from,
                      const struct resolved_path *to, bool leaves)
{
    unsigned folder = resolved_is(from, S_IFDIR) ? ACT_FOLDER : 0;
    int result = gate_path(inquiry, KIND_WRITE, from, ACT_NAMES);

    if (result == 0 && leaves)
        result = gate_path(inquiry, KIND_DELETE, from, ACT_NAMES);
    if (result == 0)
        result = gate_path(inquiry, KIND_WRITE, to, ACT_NAMES | folder);
    if (result == 0 && !to->missing)
        result = gate_path(inquiry, KIND_DELETE, to, ACT_NAMES);
    return result;
}

int gate_move(struct inquiry *inquiry, const struct resolved_path *from,
              const struct resolved_path *to, bool leaves)
{
    CLEANUP(move_clear)
    struct move move = {inquiry, inquiry->gate->policy, leaves, .from.limit = LONGEST_PATH,
                        .to.limit = LONGEST_PATH};
    const struct view *scratch = view_scratch(inquiry->gate->files.views, resolved_text(from));

    /* To the program a scratch folder is a file system of its own, so what leaves it is copied. */
    if (scratch != view_scratch(inquiry->gate->files.views, resolved_text(to)))
        return -EXDEV;

    int result = judge_ends(inquiry, from, to, leaves);
    if (result == 0 && !scratch)
        result = settle_temp_contents(inquiry, from);
    if (result < 0 || scratch)
        return result;

    AS_SUPERVISOR;
    buffer_add_text(&move.from, resolved_text(from));
    buffer_add_text(&move.to, resolved_text(to));
    result = judge_tree(&move, from->parent, from->name, from->status.st_mode);
    FOR_EACH_UNDER(sections, inquiry->gate->policy, inquiry_under(inquiry)) {
        move.policy = sections;
        result = result ?: judge_tree(&move, from->parent, from->name, from->status.st_mode);
    }
    return result;
}
