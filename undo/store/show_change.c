/* A change, as text. */
#include "undo/store/show_change.h"

#include "base/path.h"
#include "base/text.h"

const char *const change_kind_names[] = {
    [CHANGE_CREATED] = "created",
    [CHANGE_CHANGED] = "changed",
    [CHANGE_REMOVED] = "removed",
    [CHANGE_RENAMED] = "renamed",
};

const char *const difference_names[] = {"type", "content", "mode", "owner", "xattrs"};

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
    for (size_t i = 0; i < DIFFERENCES; i++) {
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

    buffer_format(out, "%-9s", change_kind_names[change->kind]);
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
