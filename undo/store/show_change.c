/* A change, as text. */
#include "undo/store/show_change.h"

#include "base/array.h"
#include "base/json.h"
#include "base/json_exact.h"
#include "base/path.h"
#include "base/text.h"

static const char *const kind_names[] = {
    [CHANGE_CREATED] = "created",
    [CHANGE_CHANGED] = "changed",
    [CHANGE_REMOVED] = "removed",
    [CHANGE_RENAMED] = "renamed",
};

/* In the order of their bits. */
static const char *const difference_names[] = {"type", "content", "mode", "owner", "xattrs"};

void show_path(struct buffer *out, const struct changes *changes, const char *path)
{
    const char *inside = path_beneath(path, changes->journal.ledger.workspace);

    buffer_add_text(out, !inside ? "" : *inside ? "./" : ".");
    text_escape(out, inside ? inside : path);
}

void show_change_paths(struct buffer *out, const struct changes *changes,
                       const struct change *change, bool backwards)
{
    const char *slash = change_is_folder(change) ? "/" : "";

    if (change->kind == CHANGE_RENAMED) {
        show_path(out, changes, backwards ? change->path : change->old_path);
        buffer_format(out, "%s -> ", slash);
    }
    show_path(out, changes, backwards && change->old_path ? change->old_path : change_path(change));
    buffer_add_text(out, slash);
}

static void add_differences(struct buffer *out, const struct change *change)
{
    const char *separator = " (";

    if (change->kind == CHANGE_CHANGED && change->differences == DIFFERS_CONTENT)
        return;
    for (size_t i = 0; i < COUNT_OF(difference_names); i++) {
        if (!(change->differences >> i & 1))
            continue;
        buffer_format(out, "%s%s", separator, difference_names[i]);
        if (1U << i == DIFFERS_MODE)
            buffer_format(out, " %o -> %o", (unsigned)change->item->before.mode & ALLPERMS,
                          (unsigned)change->to->after.mode & ALLPERMS);
        separator = ", ";
    }
    buffer_add_text(out, change->differences ? ")" : "");
}

void show_remark(struct buffer *out, const char *start, const char *remark)
{
    if (remark) {
        buffer_add_text(out, start);
        text_escape(out, remark);
    }
}

void show_change(struct buffer *out, const struct changes *changes, const struct change *change)
{
    const struct actor *actor = change->actor;

    buffer_format(out, "%-9s", kind_names[change->kind]);
    show_change_paths(out, changes, change, false);
    add_differences(out, change);
    if (change->shared) {
        show_remark(out, "  not the run's alone: ", change->shared);
    } else if (actor && actor->exe) {
        show_remark(out, "  by ", path_base_name(actor->exe));
        buffer_format(out, "[%d]", actor->pid);
    }
    show_remark(out, "  not saved: ", change->loss);
    buffer_add_byte(out, '\n');
}

struct folded {
    const struct change *first;
    size_t counts[COUNT_OF(kind_names)];
};

static void show_fold(struct buffer *out, const struct changes *changes,
                      const struct folded *folded)
{
    AUTO_FREE char *folder =
        must_copy_bytes(change_path(folded->first), folded->first->fold_length);
    const char *separator = "  ";

    buffer_add_text(out, "folded   ");
    if (*folder)
        show_path(out, changes, folder);
    buffer_add_text(out, *folder ? "/" : "the agent's own state");
    for (size_t kind = 0; kind < COUNT_OF(kind_names); kind++) {
        if (!folded->counts[kind])
            continue;
        buffer_format(out, "%s%zu %s", separator, folded->counts[kind], kind_names[kind]);
        separator = ", ";
    }
    buffer_add_byte(out, '\n');
}

void show_folds(struct buffer *out, const struct changes *changes, char *const *paths,
                const char *start)
{
    struct map by_folder = {.value_size = sizeof(struct folded)};

    for (int showing = 0; showing < 2; showing++) {
        for (size_t i = 0; i < changes->count; i++) {
            const struct change *change = &changes->all[i];

            if (!change->listed || !change_is_within(change, paths) ||
                !change_is_folded(change, paths))
                continue;

            struct folded *folded = map_add(&by_folder, change_path(change), change->fold_length);
            folded->first = folded->first ?: change;
            folded->counts[change->kind] += !showing;
            if (showing && folded->first == change) {
                buffer_add_text(out, start);
                show_fold(out, changes, folded);
            }
        }
    }
    map_free(&by_folder);
}

static const char *type_name(const struct state *state)
{
    return state_is(state, S_IFREG)   ? "file"
           : state_is(state, S_IFDIR) ? "directory"
           : state_is(state, S_IFLNK) ? "symlink"
                                      : "special";
}

void show_change_members(struct buffer *out, const struct change *change)
{
    json_add_text(out, "change", kind_names[change->kind]);
    json_add_exact(out, "path", change_path(change));
    if (change->from && change->to && !text_equal(change->old_path, change->path))
        json_add_exact(out, "from", change->old_path);
    json_add_text(out, "type", type_name(change_state(change)));
    json_begin_array(out, "differs");
    for (size_t i = 0; i < COUNT_OF(difference_names); i++)
        if (change->differences >> i & 1)
            json_add_text(out, NULL, difference_names[i]);
    json_end_array(out);
    if (change->shared) {
        json_add_text(out, "shared", change->shared);
    } else if (change->actor) {
        json_add_integer(out, "pid", change->actor->pid);
        json_add_text(out, "exe", change->actor->exe);
    }
    if (change->actor && change->actor->step)
        json_add_integer(out, "step", change->actor->step);
    if (change->loss)
        json_add_text(out, "not_saved", change->loss);
    if (change->fold)
        json_add_text(out, "fold", change_fold_name(change->fold));
}

void show_change_json(struct buffer *out, const struct change *change)
{
    json_begin_object(out, NULL);
    show_change_members(out, change);
    json_end_object(out);
}
