/* Puts what was really changed in the place of what the calls suggest. */
#include "base/json.h"
#include "tools/report/subjects.h"
#include "undo/store/show_change.h"

/* Names are held once, so the address of a program's stands for it. */
struct author_key {
    int64_t pid;
    const char *image;
};

/* Of two programs with one pid and one file, the later. */
static void index_programs(const struct report *report, struct map *programs)
{
    for (size_t i = 0; i < report->process_count; i++) {
        struct reported_process *process = report->processes[i];
        const struct author_key key = {process->pid, process->image};

        if (process->is_saved)
            *(struct reported_process **)map_add(programs, &key, sizeof key) = process;
    }
}

/* The log tells apart what the journal cannot, where it names the path. */
static struct reported_process *author_of(const struct report *report, const struct map *programs,
                                          const struct change *change)
{
    const struct reported_subject *file = subject_find(report, change_path(change));
    const struct actor *actor = change->actor;
    AUTO_BUFFER struct buffer exe = {0};

    if (!actor || change->shared)
        return NULL;
    if (file && file->changer && file->changer->pid == actor->pid)
        return file->changer;
    json_add_text(&exe, NULL, actor->exe);

    const struct reported_subject *image = subject_find(report, buffer_text(&exe));
    const struct author_key key = {actor->pid, image ? image->text : NULL};
    struct reported_process **found = map_find(programs, &key, sizeof key);
    return found ? *found : NULL;
}

static void add_change(struct report *report, const struct map *programs,
                       const struct change *change)
{
    struct reported_process *author = author_of(report, programs, change);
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
    json_end_object(out);
}

/* What diff folds comes last, so that a line with little room starts with the work itself. */
void report_add_changes(struct report *report, const struct changes *changes)
{
    CLEANUP(map_free) struct map programs = {.value_size = sizeof(struct reported_process *)};

    index_programs(report, &programs);
    for (size_t i = 0; i < report->process_count; i++)
        if (report->processes[i]->is_saved)
            subjects_forget_changes(report, report->processes[i]);
    for (int folded = 0; folded < 2; folded++)
        for (size_t i = 0; i < changes->count; i++)
            if (changes->all[i].listed && (changes->all[i].fold != FOLD_NONE) == folded)
                add_change(report, &programs, &changes->all[i]);
    report->run = NULL;
    if (changes->journal.ledger.stopped)
        report_notice(report, "saving stopped, so later changes are not listed");
    report->has_changes = true;
}
