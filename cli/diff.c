/* sysgate diff: what a run changed. */
#include "base/json.h"
#include "base/json_exact.h"
#include "base/text.h"
#include "cli/changed_run.h"
#include "tools/ruleset/view.h"
#include "undo/patch.h"
#include "undo/show.h"

static void add_list(struct buffer *out, const struct changed_run *run, bool json)
{
    for (size_t i = 0; i < run->changes.count; i++) {
        const struct change *change = &run->changes.all[i];

        if (!change->listed || !change_is_within(change, run->paths))
            continue;
        if (json)
            show_change_json(out, change);
        else if (!change_is_folded(change, run->paths))
            show_change(out, &run->changes, change);
    }
    if (!json)
        show_folds(out, &run->changes, run->paths, "");
}

static void add_json(struct buffer *out, const struct changed_run *run, const char *patch)
{
    changed_run_begin_json(out, run);
    json_begin_array(out, "changes");
    add_list(out, run, true);
    json_end_array(out);
    json_begin_array(out, "held");
    for (size_t i = 0; i < run->held.count; i++) {
        if (!changed_run_asks_for(run, run->held.items[i].path))
            continue;
        json_begin_object(out, NULL);
        held_add_members(out, &run->held.items[i]);
        json_end_object(out);
    }
    json_end_array(out);
    if (patch)
        json_add_exact(out, "patch", patch);
    json_end_object(out);
    buffer_add_byte(out, '\n');
}

static void add_held(struct buffer *out, const struct changed_run *run, const char *start)
{
    for (size_t i = 0; i < run->held.count; i++) {
        if (!changed_run_asks_for(run, run->held.items[i].path))
            continue;
        buffer_add_text(out, start);
        changed_run_show_held(out, run, &run->held.items[i]);
    }
}

static int diff(const struct invocation *invocation)
{
    AUTO_CHANGED_RUN struct changed_run run = CHANGED_RUN_EMPTY;
    AUTO_BUFFER struct buffer patch = {.limit = LARGEST_LISTING};
    AUTO_BUFFER struct buffer out = {.limit = LARGEST_LISTING};
    bool wants_patch = option_given(invocation, "patch");
    struct error error;

    if (changed_run_open(invocation, false, &run, &error) < 0)
        return error_report(&error);
    for (size_t i = 0; option_given(invocation, "all") && i < run.changes.count; i++)
        run.changes.all[i].fold = FOLD_NONE;
    if (isatty(STDOUT_FILENO) && !option_given(invocation, "json"))
        changed_run_introduce(&run);
    if (wants_patch) {
        add_held(&patch, &run, "# ");
        patch_add(&patch, &run.changes, run.paths);
    }

    /* A patch must be exact in a file or a pipe, and harmless on a screen. */
    if (option_given(invocation, "json"))
        add_json(&out, &run, wants_patch ? buffer_text(&patch) : NULL);
    else if (!wants_patch)
        add_list(&out, &run, false);
    else if (isatty(STDOUT_FILENO))
        text_escape_lines(&out, buffer_text(&patch));
    else
        return view_print(&patch, 0);
    if (!wants_patch && !option_given(invocation, "json"))
        add_held(&out, &run, "");
    if (!out.length && isatty(STDOUT_FILENO))
        say("%s changed nothing%s", run.title, *run.paths ? " there" : "");
    out.overflowed |= patch.overflowed;
    return view_print(&out, 0);
}

static const struct option_row options[] = {
    {"patch", 'p', NULL, "print a unified diff that \"git apply\" takes"},
    {"step", 0, "N", "only what that step changed"},
    {"all", 'a', NULL, "do not fold .git, caches and the agent's own state"},
    {"json", 0, NULL, "print the changes as an object"},
    {0},
};

const struct command command_diff = {
    .name = "diff",
    .operands = "[RUN] [PATH...]",
    .summary = "list the files that a run created, changed, removed or renamed",
    .example = "sysgate diff --patch last src",
    .options = options,
    .most_operands = SIZE_MAX,
    .run = diff,
};
