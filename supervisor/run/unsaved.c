/* What a run destroyed without its having been saved. */
#include "supervisor/run/unsaved.h"

#include "base/json.h"
#include "supervisor/gate/settle.h"
#include "supervisor/limits/output.h"
#include "undo/store/show_change.h"

enum {
    MOST_NAMED = 8,
    LONGEST_TEXT = 500,
};

/* Masked first, as escaping would hide a value from the mask. */
static void name_loss(const struct gate *gate, const struct changes *changes,
                      const struct change *change)
{
    AUTO_FREE char *old_path = gate_masked(gate, change->old_path);
    AUTO_FREE char *path = gate_masked(gate, change->path);
    AUTO_FREE char *exe = gate_masked(gate, change->actor ? change->actor->exe : NULL);
    const struct actor actor = {.pid = change->actor ? change->actor->pid : 0, .exe = exe};
    AUTO_BUFFER struct buffer line = {0};
    struct change shown = *change;

    shown.old_path = old_path;
    shown.path = path;
    shown.actor = &actor;
    show_change(&line, changes, &shown);

    AUTO_FREE char *text = output_filtered(line.data);
    say("  %.*s", (int)strlen(text) - 1, text);
}

void unsaved_say(const struct gate *gate, const struct changes *changes, const char *failure)
{
    AUTO_FREE char *reason = gate_masked(gate, failure);
    size_t count = 0;

    if (reason)
        say("changes were not all saved, and cannot all be undone: %s", reason);
    for (size_t i = 0; i < changes->count; i++) {
        if (!changes->all[i].loss || ++count > MOST_NAMED)
            continue;
        if (count == 1)
            say("undo cannot bring these back:");
        name_loss(gate, changes, &changes->all[i]);
    }
    if (count > MOST_NAMED)
        say("  and %zu more; to see them: sysgate diff %s", count - MOST_NAMED,
            audit_id(gate->audit));
}

/* A text that is too long loses its start, since the end of a path says the most. */
static void add_text(struct buffer *out, const struct gate *gate, const char *key, const char *text)
{
    AUTO_FREE char *masked = gate_masked(gate, text);
    AUTO_FREE char *shown = output_filtered(masked);
    size_t length = strlen(shown), start = length > LONGEST_TEXT ? length - LONGEST_TEXT : 0;

    if (start)
        memset(shown + start, '.', strlen("..."));
    json_add_text(out, key, shown + start);
}

void unsaved_add_json(struct buffer *out, const struct gate *gate, const struct changes *changes,
                      const char *failure, size_t room)
{
    size_t end = out->length + room, count = 0;

    if (failure)
        add_text(out, gate, "saving_stopped", failure);
    for (const struct change *change = changes->all; change < changes->all + changes->count;
         change++) {
        if (!change->loss)
            continue;
        if (count++ == 0)
            json_begin_array(out, "not_saved");
        if (out->length >= end)
            continue;
        json_begin_object(out, NULL);
        add_text(out, gate, "path", change->old_path);
        add_text(out, gate, "reason", change->loss);
        json_end_object(out);
    }
    if (count) {
        json_end_array(out);
        json_add_integer(out, "not_saved_count", (int64_t)count);
    }
}
