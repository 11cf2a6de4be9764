/* Finds the parts of journals, and chooses those to be merged. */
#include "undo/store/history.h"

#include <fcntl.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/path.h"
#include "base/text.h"
#include "helpers/reader/client.h"
#include "undo/store/merge.h"

enum {
    MOST_STEPS = 1 << 24
};

static struct history_step *step_numbered(struct history *history, int64_t number)
{
    if (number < 1 || number > MOST_STEPS)
        return NULL;
    while (history->step_count < (size_t)number) {
        history->steps = array_grow(history->steps, history->step_count, sizeof *history->steps);
        history->steps[history->step_count++] = (struct history_step){0};
    }
    return &history->steps[number - 1];
}

/* Gives the latest part to the step, which may be NULL. */
static void add_to_step(const struct history *history, struct history_step *step)
{
    if (!step || (step->part_count && step->parts[step->part_count - 1] == history->part_count - 1))
        return;
    step->parts = array_grow(step->parts, step->part_count, sizeof *step->parts);
    step->parts[step->part_count++] = history->part_count - 1;
}

/* One journal, as it is being indexed. */
struct indexing {
    struct history *history;
    struct journal_part next;
    uint32_t sole_step; /* that all of it belongs to, or 0 if its lines say */
    bool is_open, has_parts;
    struct buffer actors;  /* the steps at work in the open part, as int64_t */
    struct buffer tallies; /* of that part, as a step and a count */
};

static void close_part(struct indexing *indexing, int64_t ended_us)
{
    struct history *history = indexing->history;
    bool is_tallied = ended_us && indexing->has_parts && indexing->tallies.length;
    const struct buffer *list = is_tallied ? &indexing->tallies : &indexing->actors;
    const int64_t *numbers = (const void *)buffer_text(list);

    history->parts[history->part_count - 1].ended_us = ended_us;
    for (size_t i = 0; i < list->length / sizeof *numbers; i += is_tallied ? 2 : 1) {
        struct history_step *step = step_numbered(history, indexing->sole_step ?: numbers[i]);

        if (!step || (is_tallied && !numbers[i + 1]))
            continue;
        add_to_step(history, step);
        step->changes += is_tallied ? (size_t)numbers[i + 1] : 0;
        step->is_untallied |= !is_tallied;
    }
    buffer_truncate(&indexing->actors, 0);
    buffer_truncate(&indexing->tallies, 0);
    indexing->is_open = false;
}

static void open_part(struct indexing *indexing, const struct note *note)
{
    struct history *history = indexing->history;

    indexing->is_open = true;
    indexing->has_parts = note->part;
    if (!note->part && !indexing->sole_step)
        indexing->sole_step = 1;
    history->has_steps |= !indexing->sole_step;
    indexing->next.step = indexing->sole_step ?: (uint32_t)note->step;
    history->parts = array_grow(history->parts, history->part_count, sizeof *history->parts);
    history->parts[history->part_count++] = indexing->next;
    if (indexing->sole_step)
        buffer_add(&indexing->actors, &note->step, sizeof note->step);
}

static void index_note(struct indexing *indexing, const struct note *note)
{
    if (note->op == NOTE_BY && !indexing->sole_step) {
        buffer_add(&indexing->actors, &note->step, sizeof note->step);
    } else if (note->op == NOTE_TALLY) {
        buffer_add(&indexing->tallies, (int64_t[]){note->step, note->count}, 2 * sizeof(int64_t));
    } else if (note->op == NOTE_END && indexing->is_open) {
        close_part(indexing, note->time_us);
    } else if (note->op == NOTE_STEP && !indexing->sole_step) {
        struct history_step *step = step_numbered(indexing->history, note->step);

        *(step ? &step->began_us : &indexing->history->ended_us) = note->time_us;
        if (step)
            step->splits_part = indexing->is_open;
    }
}

/* Most lines are of no interest here, and are passed over by their first bytes. */
static void index_line(struct indexing *indexing, struct span line)
{
    static const char *const ops[] = {"by\"", "tally\"", "end\"", "step\"", "begin\""};
    const char *op = text_after(line.start, "{\"op\":\"") ?: "";
    CLEANUP(note_free) struct note note = {0};
    size_t i = 0;

    while (i < COUNT_OF(ops) && !text_after(op, ops[i]))
        i++;

    bool decoded = i < COUNT_OF(ops) && note_decode(line, &note);
    /* A stray line begins a part too, whose reader then says what is wrong with it. */
    if (!indexing->is_open && !(decoded && note.op == NOTE_STEP))
        open_part(indexing, &note);
    else if (decoded)
        index_note(indexing, &note);
}

static int index_journal(struct history *history, const struct run_id *run, uint32_t sole_step,
                         struct error *error)
{
    AUTO_FREE char *path =
        must_format("%s/%s/" UNDO_FOLDER "/" JOURNAL_NAME, history->folder, run->text);
    AUTO_FREE char *line = NULL;
    struct indexing indexing = {history, {.run = *run}, .sole_step = sole_step};
    FILE *file = fopen(path, "re");
    size_t room = 0;

    if (!file)
        return errno == ENOENT ? 0 : error_system(error, negative_errno(), "cannot open %s", path);
    for (ssize_t length; (length = getline(&line, &room, file)) > 0 && line[length - 1] == '\n';
         indexing.next.offset += length)
        index_line(&indexing, (struct span){line, (size_t)length - 1});
    if (indexing.is_open)
        close_part(&indexing, 0);

    int result = ferror(file) ? error_system(error, -EIO, "cannot read %s", path) : 0;
    fclose(file);
    buffer_free(&indexing.actors);
    buffer_free(&indexing.tallies);
    return result;
}

int history_open(struct history *out, const struct run_id *runs, size_t count, bool is_session,
                 struct error *error)
{
    int result = 0;

    *out = (struct history){store_runs_folder(error), must_allocate(count + 1, sizeof *runs), count,
                            .is_session = is_session};
    if (!out->folder)
        return -ENOENT;
    for (size_t i = 0; result == 0 && i < count; i++) {
        out->runs[i] = runs[i];
        result = index_journal(out, &runs[i], is_session ? (uint32_t)i + 1 : 0, error);
    }
    return result;
}

void history_free(struct history *history)
{
    for (size_t i = 0; i < history->step_count; i++)
        free(history->steps[i].parts);
    free(history->steps);
    free(history->parts);
    free(history->runs);
    free(history->folder);
    *history = (struct history){0};
}

/* The parts to be merged. */
struct chosen_parts {
    struct journal_part *parts;
    size_t count;
    uint32_t only_step;
    bool for_undo;
};

static void choice_free(struct chosen_parts *choice)
{
    free(choice->parts);
}

static void choose(struct chosen_parts *choice, const struct journal_part *part)
{
    choice->parts = array_grow(choice->parts, choice->count, sizeof *part);
    choice->parts[choice->count++] = *part;
}

/* An undo that was killed is left out, since the same command takes its work up again. */
static int choose_undo(const struct history *history, const struct run_id *id, int64_t since_us,
                       int64_t until_us, struct chosen_parts *choice, struct error *error)
{
    AUTO_HISTORY struct history undo = {.folder = must_copy(history->folder)};
    int result = index_journal(&undo, id, 1, error);

    if (result == 0 && undo.part_count && undo.parts->ended_us > since_us &&
        undo.parts->ended_us <= until_us) {
        undo.parts->is_undo = true;
        choose(choice, undo.parts);
    }
    return result;
}

static bool is_of_a_session(const struct run_list *list, const struct run_id *undo)
{
    AUTO_FREE char *mark = must_format("%s/%s/" REWINDS_SESSION, list->folder, undo->text);

    return faccessat(AT_FDCWD, mark, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

/* Adds the undos of its runs, and of those undos, that came after the step had begun. */
static int choose_undos(const struct history *history, size_t step, int64_t until_us,
                        struct chosen_parts *choice, struct error *error)
{
    const struct run_id *first = &history->runs[history->is_session ? step - 1 : 0];
    int64_t since_us = step <= history->step_count ? history->steps[step - 1].began_us : 0;
    AUTO_RUN_LIST struct run_list list = {0};
    struct map ours = {0};
    int result = store_list(&list, error);

    for (size_t i = 0; i < history->run_count; i++)
        map_add(&ours, history->runs[i].text, RUN_ID_LENGTH);
    for (const struct run_id *id = list.ids; result == 0 && id < list.ids + list.count; id++) {
        AUTO_FREE char *link = must_format("%s/%s/" STORE_UNDOES_NAME, list.folder, id->text);
        char undone[RUN_ID_LENGTH];

        if (strcmp(id->text, history->runs->text) < 0 || map_find(&ours, id->text, RUN_ID_LENGTH) ||
            readlink(link, undone, sizeof undone) != sizeof undone ||
            !map_find(&ours, undone, sizeof undone) ||
            (!history->is_session && is_of_a_session(&list, id)))
            continue;
        map_add(&ours, id->text, RUN_ID_LENGTH);
        if (strcmp(id->text, first->text) > 0)
            result = choose_undo(history, id, since_us, until_us, choice, error);
    }
    map_free(&ours);
    return result;
}

/* A part that has no end was last written when its run was last alive. */
static int64_t end_of(const struct history *history, const struct journal_part *part)
{
    AUTO_FREE char *folder = part->ended_us ? NULL : path_join(history->folder, part->run.text);
    AUTO_FREE char *journal = folder ? path_join(folder, UNDO_FOLDER "/" JOURNAL_NAME) : NULL;
    struct stat status;

    if (!folder)
        return part->ended_us;
    return store_is_held(folder) == 1 || stat(journal, &status) < 0
               ? INT64_MAX
               : state_time_us(status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

/* A run's own parts keep their order, whatever was done to the clock. */
static int compare_parts(const void *first, const void *second, void *history)
{
    const struct journal_part *a = first, *b = second;
    int order = strcmp(a->run.text, b->run.text);
    int64_t a_key = order ? end_of(history, a) : a->offset;
    int64_t b_key = order ? end_of(history, b) : b->offset;

    return a_key == b_key ? order : a_key < b_key ? -1 : 1;
}

static int merge_part(const struct history *history, const struct chosen_parts *choice,
                      const struct journal_part *part, struct merge *merge, struct error *error)
{
    AUTO_FREE char *folder = path_join(history->folder, part->run.text);
    AUTO_CHANGES struct changes list = CHANGES_EMPTY;
    const struct provenance provenance = {
        part->run,
        part->is_undo,
        .is_alone = choice->count == 1,
        .is_live = !part->ended_us && store_is_held(folder) == 1,
        .as_step = history->is_session && !part->is_undo ? part->step : 0,
        .only_step = choice->only_step};
    bool seals = choice->for_undo && !part->ended_us;

    if (seals && provenance.is_live)
        return error_set(error, EBUSY, "run %s is still going; end it first", part->run.text);

    /* After a crash the files are taken down as they stand, so that a second try sees the same. */
    int result = changes_load_part(folder, part->offset, seals, &list, error);
    if (result == 0 && seals && (result = changes_seal(&list)) < 0)
        return error_system(error, result, "cannot write to the store of run %s", part->run.text);
    if (result == 0 && !merge_add(merge, &list, &provenance))
        return error_set(error, E2BIG, "these steps touched more than %d names", MOST_SLOTS);
    return result;
}

static int merge_chosen(const struct history *history, struct chosen_parts *choice,
                        struct changes *out, struct error *error)
{
    journal_init(&out->journal);
    if (!choice->count)
        return 0;
    qsort_r(choice->parts, choice->count, sizeof *choice->parts, compare_parts, (void *)history);

    AUTO_FREE char *first = path_join(history->folder, choice->parts->run.text);
    int result = journal_attach(&out->journal, first, choice->for_undo, error);
    struct merge *merge = merge_begin(out);

    for (size_t i = 0; result == 0 && i < choice->count; i++)
        result = merge_part(history, choice, &choice->parts[i], merge, error);
    merge_end(merge);
    reader_dismiss();
    return result;
}

int history_load(const struct history *history, size_t step, struct changes *out,
                 struct error *error)
{
    CLEANUP(choice_free)
    struct chosen_parts choice = {.only_step = history->has_steps ? (uint32_t)step : 0};
    const struct history_step *own =
        step && step <= history->step_count ? &history->steps[step - 1] : NULL;
    int result = 0;

    for (size_t i = 0; own && i < own->part_count; i++)
        choose(&choice, &history->parts[own->parts[i]]);
    for (size_t i = 0; !step && i < history->part_count; i++)
        choose(&choice, &history->parts[i]);
    if (!step && choice.count && (history->is_session || history->has_steps))
        result = choose_undos(history, 1, history->ended_us ?: INT64_MAX, &choice, error);
    return result < 0 ? result : merge_chosen(history, &choice, out, error);
}

size_t history_count(const struct history *history, size_t step)
{
    const struct history_step *own =
        step && step <= history->step_count ? &history->steps[step - 1] : NULL;
    AUTO_CHANGES struct changes changes = CHANGES_EMPTY;
    struct error ignored;
    size_t count = 0;

    if (step && (!own || (own->part_count <= 1 && !own->is_untallied)))
        return own ? own->changes : 0;
    history_load(history, step, &changes, &ignored);
    for (size_t i = 0; i < changes.count; i++)
        count += changes.all[i].listed;
    return count;
}

/* What a run changed before its first step began goes back with that step. */
int history_load_for_undo(const struct history *history, size_t step, struct changes *out,
                          struct error *error)
{
    CLEANUP(choice_free) struct chosen_parts choice = {.for_undo = true};

    if (step > 1 && step <= history->step_count && history->steps[step - 1].splits_part)
        return error_set(error, EINVAL,
                         "how things were before step %zu is not known, as it began while an "
                         "earlier change was being made or after saving had stopped; choose an "
                         "earlier step",
                         step);
    for (size_t i = 0; i < history->part_count; i++)
        if (MAX(history->parts[i].step, 1) >= step)
            choose(&choice, &history->parts[i]);

    int result = history->part_count ? choose_undos(history, step, INT64_MAX, &choice, error) : 0;
    return result < 0 ? result : merge_chosen(history, &choice, out, error);
}
