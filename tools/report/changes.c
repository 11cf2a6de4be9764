/* Puts what a run really changed in the place of what its calls suggest. */
#include "base/json.h"
#include "tools/report/processes.h"
#include "tools/report/subjects.h"
#include "undo/store/show_change.h"

/* The log tells apart what the journal cannot: two programs with one pid and one file. */
static struct process *author_of(const struct report *report, const struct change *change)
{
    const struct subject *file = subject_find(report, change_path(change));
    const struct actor *actor = change->actor;

    if (!actor || change->shared)
        return NULL;
    if (file && file->changer && file->changer->pid == actor->pid)
        return file->changer;
    return process_find(report, actor->pid, actor->exe);
}

static void add_change(struct report *report, const struct change *change)
{
    struct process *author = author_of(report, change);
    struct buffer *out = &report->changes;

    if (author)
        subjects_credit_change(report, author, change->old_path, change->path);
    if (++report->change_count > MOST_CHANGES || out->length > MOST_CHANGE_BYTES) {
        report->changes_capped = true;
        return;
    }
    json_begin_object(out, NULL);
    show_change_members(out, change);
    if (author)
        json_add_integer(out, "process", (int64_t)author->number);
    json_add_text(out, "run", report->run);
    json_end_object(out);
}

void report_add_changes(struct report *report, const struct changes *changes)
{
    for (size_t i = report->run_start; i < report->process_count; i++)
        subjects_forget_changes(report, report->processes[i]);
    for (size_t i = 0; i < changes->count; i++)
        if (changes->all[i].listed)
            add_change(report, &changes->all[i]);
    if (changes->journal.ledger.stopped)
        report_notice(report, "saving stopped, so later changes are not listed");
    report->runs_with_changes++;
}
