/* Writes steps and changes as the JSON that page/data.js describes. */
#include "tools/report/page_work.h"

#include <sys/stat.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/string_list.h"
#include "supervisor/guarded/held.h"
#include "tools/steps/list.h"
#include "tools/steps/table.h"
#include "undo/patch.h"
#include "undo/store/history.h"
#include "undo/store/show_change.h"

/* The steps together have this much room, and so has the whole. */
enum {
    MOST_LISTED = 50000,
    MOST_FOLDED = 50000,
    MOST_PATCH_BYTES = 16 << 20,
};

struct room {
    size_t listed, folded, patch_bytes;
};

static const struct room full_room = {MOST_LISTED, MOST_FOLDED, MOST_PATCH_BYTES};

struct work {
    struct report *report;
    const struct patch_filter *filter;
    const struct report_style *style;
    struct buffer *out;
    struct step_list steps;
    struct history history;
    bool has_history;
    struct error unknown; /* why not */
    struct room room;
    size_t left_out;
};

/* A change's members about its patch, which are found in another order than the changes have. */
struct patches {
    struct work *work;
    const struct changes *changes;
    char **members;
};

static void take_patch(const struct change *change, const char *patch, const char *why_not,
                       void *context)
{
    struct patches *patches = context;
    struct work *work = patches->work;
    struct buffer members = {0};

    if (patch_filter_hides(work->filter, work->report, change->path) ||
        patch_filter_hides(work->filter, work->report, change->old_path))
        why_not = "it may hold secrets";
    if (why_not)
        json_add_text(&members, "no_patch", why_not);
    else if (patch)
        patch_filter_add(work->filter, patch, &work->room.patch_bytes, &members);
    free(patches->members[change - patches->changes->all]);
    patches->members[change - patches->changes->all] = buffer_take(&members);
}

static void add_change(struct buffer *out, const struct change *change, const char *patch_members)
{
    json_begin_object(out, NULL);
    show_change_members(out, change);
    if (change->fold) {
        AUTO_FREE char *folder = must_copy_bytes(change_path(change), change->fold_length);

        json_add_text(out, "folder", folder);
    }
    if (change->differences & DIFFERS_MODE) {
        AUTO_FREE char *modes =
            must_format("%o \u2192 %o", (unsigned)change->item->before.mode & ALLPERMS,
                        (unsigned)change->to->after.mode & ALLPERMS);

        json_add_text(out, "modes", modes);
    }
    if (patch_members && *patch_members)
        buffer_format(out, ",%s", patch_members);
    json_end_object(out);
}

/* Returns how many there was no room for. */
static size_t add_changes(struct work *work, const struct changes *changes)
{
    AUTO_FREE char **members = must_allocate(changes->count + 1, sizeof *members);
    size_t left_out = 0;

    if (work->room.listed)
        patch_each(changes, take_patch, &(struct patches){work, changes, members});
    for (size_t i = 0; i < changes->count; i++) {
        AUTO_FREE char *patch_members = members[i];
        const struct change *change = &changes->all[i];
        size_t *room = change->fold ? &work->room.folded : &work->room.listed;

        if (!change->listed)
            continue;
        if (!*room) {
            left_out++;
            continue;
        }
        --*room;
        add_change(work->out, change, patch_members);
        report_spill(work->style, work->out);
    }
    return left_out;
}

static void add_held(struct work *work, const struct run_id *run)
{
    AUTO_FREE char *folder = store_folder(run);
    AUTO_HELD_LIST struct held_list held = {0};
    struct error error;

    if (folder && held_read_list(folder, &held, &error) < 0)
        report_notice(work->report, "%s", error.text);
    for (size_t i = 0; i < held.count; i++) {
        json_begin_object(work->out, NULL);
        json_add_text(work->out, "change", "held");
        held_add_members(work->out, &held.items[i]);
        json_end_object(work->out);
    }
}

/* Adds the members of a listing. Without a step, it is of them all. */
static void add_listing(struct work *work, const struct listed_step *step)
{
    AUTO_CHANGES struct changes changes = CHANGES_EMPTY;
    size_t number = !step ? 0 : work->steps.is_session ? step->number : step->in_run;
    size_t left_out = 0;
    struct error error;

    json_begin_array(work->out, "changes");
    if (work->has_history) {
        if (history_load(&work->history, number, &changes, &error) < 0)
            report_notice(work->report, "changes are missing: %s", error.text);
        else
            left_out = add_changes(work, &changes);
        if (step && !step->in_run && step->held)
            add_held(work, &step->run);
        for (size_t i = 0; !step && i < work->history.run_count; i++)
            add_held(work, &work->history.runs[i]);
    }
    json_end_array(work->out);
    json_add_integer(work->out, "left_out", (int64_t)left_out);
    work->left_out += left_out;
}

static void add_denials(struct buffer *out, const struct listed_step *step)
{
    json_add_integer(out, "denied", (int64_t)step->denied);
    json_add_integer(out, "would_stop", (int64_t)step->would_stop);
    json_begin_array(out, "denials");
    for (size_t i = 0; i < step->denial_count; i++) {
        json_begin_object(out, NULL);
        json_add_text(out, "kind", step->denials[i].kind);
        json_add_text(out, "subject", step->denials[i].subject);
        json_add_integer(out, "count", (int64_t)step->denials[i].count);
        json_end_object(out);
    }
    json_end_array(out);
}

static void add_step(struct work *work, const struct listed_step *step)
{
    struct buffer *out = work->out;

    json_begin_object(out, NULL);
    json_add_integer(out, "step", (int64_t)step->number);
    json_add_text(out, "run", step->run.text);
    json_add_text(out, "kind", step_kind_name(step->kind));
    json_add_text(out, "state", step_state_name(step->state));
    json_add_text(out, "command", step->command ?: "");
    table_add_stated(out, "exit", step->exit);
    table_add_stated(out, "signal", step->signal);
    json_add_boolean(out, "saved", work->has_history && step->is_saved);
    json_add_integer(out, "held", (int64_t)step->held);
    json_begin_array(out, "hosts");
    FOR_EACH_STRING(host, &step->hosts)
        json_add_text(out, NULL, host);
    json_end_array(out);
    json_add_boolean(out, "more_hosts", step->has_more_hosts);
    json_begin_array(out, "overlaps");
    for (size_t i = 0; i < step->overlap_count; i++)
        json_add_integer(out, NULL, (int64_t)step->overlaps[i]);
    json_end_array(out);
    json_add_boolean(out, "more_overlaps", step->has_more_overlaps);
    add_denials(out, step);
    add_listing(work, step);
    json_end_object(out);
    report_spill(work->style, out);
}

/* The log is read a second time, which a pipe does not allow. */
static int read_steps(struct work *work, const char *run)
{
    const struct report *report = work->report;
    struct stat status;

    if (report->options.step || report->options.session)
        return step_list_read(run, &work->steps, &work->unknown);
    if (stat(report->path, &status) < 0 || !S_ISREG(status.st_mode))
        return error_set(&work->unknown, ESPIPE, "the log was not read from a file");
    return step_list_read(report->path, &work->steps, &work->unknown);
}

/* The report has seen to it that a log which only claims a run's id gets none of its changes. */
static int open_history(struct work *work)
{
    const struct report *report = work->report;
    const struct step_list *list = &work->steps;
    size_t count = list->is_session ? list->count : 1;
    AUTO_FREE struct run_id *runs = must_allocate(count + 1, sizeof *runs);

    if (!report->has_changes)
        return error_set(&work->unknown, ENOENT, "%s",
                         span_equal(entry_get(&report->start, "undo"), "false")
                             ? "the run was given --no-undo"
                             : "there is no undo store for this log");
    for (size_t i = 0; i < count; i++)
        snprintf(runs[i].text, sizeof runs[i].text, "%s",
                 list->is_session ? list->steps[i].run.text : buffer_text(&report->runs));
    return history_open(&work->history, runs, count, list->is_session, &work->unknown);
}

void page_work_json(struct report *report, const struct patch_filter *filter, const char *run,
                    const struct report_style *style, struct buffer *out)
{
    struct work work = {report, filter, style, out, .room = full_room};
    const struct step_list *list = &work.steps;
    const struct listed_step *only = report->options.step;

    work.has_history = read_steps(&work, run) == 0 && open_history(&work) == 0;
    json_begin_object(out, NULL);
    json_add_boolean(out, "session", list->is_session);
    json_begin_array(out, "steps");
    for (size_t i = 0; i < list->count; i++)
        if ((list->is_session || list->steps[i].in_run) && (!only || only->number == i + 1))
            add_step(&work, &list->steps[i]);
    json_end_array(out);

    work.room = full_room;
    if (work.has_history) {
        json_begin_object(out, "whole");
        add_listing(&work, only);
        json_end_object(out);
    } else {
        json_add_text(out, "unknown", work.unknown.text);
    }
    json_end_object(out);
    if (work.left_out)
        report_notice(report, "the page has no room for every change; \"sysgate diff\" has all");
    history_free(&work.history);
    step_list_free(&work.steps);
}
