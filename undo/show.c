/* Changes and the steps that undo them, as text. */
#include "undo/show.h"

#include "base/array.h"
#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "undo/units.h"

static const struct {
    const char *done, *to_undo;
} kind_names[] = {
    [CHANGE_CREATED] = {"created", "remove"},
    [CHANGE_CHANGED] = {"changed", "restore"},
    [CHANGE_REMOVED] = {"removed", "restore"},
    [CHANGE_RENAMED] = {"renamed", "move"},
};

static const char *const outlook_names[] = {
    [STEP_DONE] = "done",       [STEP_DUE] = "due",       [STEP_CONFLICT] = "conflict",
    [STEP_UNSAVED] = "unsaved", [STEP_FAILED] = "failed",
};

/* In the order of their bits. */
static const char *const difference_names[] = {"type", "content", "mode", "owner", "xattrs"};

void show_path(struct buffer *out, const struct changes *changes, const char *path)
{
    const char *inside = path_beneath(path, changes->journal.ledger.workspace);

    buffer_add_text(out, !inside ? "" : *inside ? "./" : ".");
    text_escape(out, inside ? inside : path);
}

static void add_paths(struct buffer *out, const struct changes *changes,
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

static void add_remark(struct buffer *out, const char *start, const char *remark)
{
    if (remark) {
        buffer_add_text(out, start);
        text_escape(out, remark);
    }
}

void show_change(struct buffer *out, const struct changes *changes, const struct change *change)
{
    const struct actor *actor = change->actor;

    buffer_format(out, "%-9s", kind_names[change->kind].done);
    add_paths(out, changes, change, false);
    add_differences(out, change);
    if (change->shared) {
        add_remark(out, "  not the run's alone: ", change->shared);
    } else if (actor && actor->exe) {
        add_remark(out, "  by ", path_base_name(actor->exe));
        buffer_format(out, "[%d]", actor->pid);
    }
    add_remark(out, "  not saved: ", change->loss);
    buffer_add_byte(out, '\n');
}

static bool is_held_back(const struct step *step)
{
    return step->outlook != STEP_DUE && step->outlook != STEP_DONE;
}

static void show_step(struct buffer *out, const struct changes *changes, const struct step *step)
{
    buffer_format(out, "%-9s",
                  is_held_back(step) ? outlook_names[step->outlook]
                                     : kind_names[step->change->kind].to_undo);
    add_paths(out, changes, step->change, true);
    if (is_held_back(step))
        add_remark(out, ": ", step->reason);
    else if (step->change->loss)
        add_remark(out, ", but its content was not saved: ", step->change->loss);
    else if (step->forced)
        add_remark(out, ", though ", step->reason);
    buffer_add_byte(out, '\n');
}

static bool holds_back_others(const struct unit *unit)
{
    const struct step *step = unit->steps;

    while (step && !(step->follows && step_is_notable(step)))
        step = step->next_in_unit;
    return step;
}

static void print_line(struct buffer *line, void (*print)(const char *line, void *context),
                       void *context)
{
    print(buffer_text(line), context);
    buffer_truncate(line, 0);
}

void show_plan(const struct undo_plan *plan, enum shown shown,
               void (*print)(const char *line, void *context), void *context)
{
    AUTO_BUFFER struct buffer line = {0};

    for (const struct step *step = plan->steps; step < plan->steps + plan->changes->count; step++) {
        bool wanted = shown == SHOW_FAILURES    ? step->outlook == STEP_FAILED
                      : shown == SHOW_OBSTACLES ? is_held_back(step) || step->change->loss
                                                : true;

        if (wanted && step_is_notable(step) && !step->follows) {
            show_step(&line, plan->changes, step);
            print_line(&line, print, context);
        }
    }
    for (const struct unit *unit = plan->units; unit && shown != SHOW_FAILURES; unit = unit->next) {
        if (!holds_back_others(unit))
            continue;
        buffer_format(&line, "%-9s", outlook_names[STEP_CONFLICT]);
        show_path(&line, plan->changes, unit->path);
        add_remark(&line, unit->is_folder ? "/: " : ": ", unit->hindrance ?: unit->binding);
        buffer_add_byte(&line, '\n');
        print_line(&line, print, context);
    }
}

static const char *type_name(const struct state *state)
{
    return state_is(state, S_IFREG)   ? "file"
           : state_is(state, S_IFDIR) ? "directory"
           : state_is(state, S_IFLNK) ? "symlink"
                                      : "special";
}

static void add_path_json(struct buffer *out, const char *key, const char *path)
{
    if (json_add_text(out, key, path))
        return;
    buffer_format(out, ",\"%s_hex\":\"", key);
    for (; *path; path++)
        buffer_format(out, "%02x", (unsigned char)*path);
    buffer_add_byte(out, '"');
}

static void add_members(struct buffer *out, const struct change *change)
{
    json_add_text(out, "change", kind_names[change->kind].done);
    add_path_json(out, "path", change_path(change));
    if (change->from && change->to && !text_equal(change->old_path, change->path))
        add_path_json(out, "from", change->old_path);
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
    if (change->loss)
        json_add_text(out, "not_saved", change->loss);
}

void show_change_json(struct buffer *out, const struct change *change)
{
    json_begin_object(out, NULL);
    add_members(out, change);
    json_end_object(out);
}

void show_step_json(struct buffer *out, const struct step *step)
{
    json_begin_object(out, NULL);
    add_members(out, step->change);
    json_add_text(out, "status", outlook_names[step->outlook]);
    if (is_held_back(step) || step->forced)
        json_add_text(out, "reason", step->reason);
    json_end_object(out);
}
