/* A change, as JSON. */
#include "base/json.h"
#include "base/json_exact.h"
#include "base/text.h"
#include "undo/store/show_change.h"

static const char *type_name(const struct state *state)
{
    return state_is(state, S_IFREG)   ? "file"
           : state_is(state, S_IFDIR) ? "directory"
           : state_is(state, S_IFLNK) ? "symlink"
                                      : "special";
}

void show_change_members(struct buffer *out, const struct change *change)
{
    json_add_text(out, "change", change_kind_names[change->kind]);
    json_add_exact(out, "path", change_path(change));
    if (change->from && change->to && !text_equal(change->old_path, change->path))
        json_add_exact(out, "from", change->old_path);
    json_add_text(out, "type", type_name(change_state(change)));
    json_begin_array(out, "differs");
    for (size_t i = 0; i < DIFFERENCES; i++)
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
