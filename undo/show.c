/* The steps of an undo, as text. */
#include "undo/show.h"

#include "base/json.h"
#include "base/text.h"
#include "undo/units.h"

static const char *const remedy_names[] = {
    [CHANGE_CREATED] = "remove",
    [CHANGE_CHANGED] = "restore",
    [CHANGE_REMOVED] = "restore",
    [CHANGE_RENAMED] = "move",
};

static const char *const outlook_names[] = {
    [STEP_DONE] = "done",       [STEP_DUE] = "due",       [STEP_CONFLICT] = "conflict",
    [STEP_UNSAVED] = "unsaved", [STEP_FAILED] = "failed",
};

static bool is_held_back(const struct step *step)
{
    return step->outlook != STEP_DUE && step->outlook != STEP_DONE;
}

static void show_step(struct buffer *out, const struct changes *changes, const struct step *step)
{
    buffer_format(out, "%-9s",
                  is_held_back(step) ? outlook_names[step->outlook]
                                     : remedy_names[step->change->kind]);
    show_change_paths(out, changes, step->change, true);
    if (is_held_back(step))
        show_remark(out, ": ", step->reason);
    else if (step->change->loss)
        show_remark(out, ", but its content was not saved: ", step->change->loss);
    else if (step->forced)
        show_remark(out, ", though ", step->reason);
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
        show_remark(&line, unit->is_folder ? "/: " : ": ", unit->hindrance ?: unit->binding);
        buffer_add_byte(&line, '\n');
        print_line(&line, print, context);
    }
}

void show_step_json(struct buffer *out, const struct step *step)
{
    json_begin_object(out, NULL);
    show_change_members(out, step->change);
    json_add_text(out, "status", outlook_names[step->outlook]);
    if (is_held_back(step) || step->forced)
        json_add_text(out, "reason", step->reason);
    json_end_object(out);
}
