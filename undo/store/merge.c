/*
 * Lays one list of changes over a ledger that holds the earlier ones. A list's changes all happen
 * at once: each old name is looked up, then all of those are emptied, and then the new are filled.
 */
#include "base/array.h"
#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"
#include "undo/store/content.h"
#include "undo/store/git_index.h"
#include "undo/store/merge_parts.h"

static const char changed_between[] = "another program changed it between two steps";

/* One change of that list, on its way through. */
struct passage {
    const struct change *change;
    struct slot *from;
    struct merged_file *file;
    char *shared;
    struct sameness content; /* before it */
};

/* Takes the note's strings. */
static bool apply(struct merge *merge, struct note note)
{
    bool applied = ledger_apply(merge->ledger, &note);

    note_free(&note);
    return applied;
}

static void set_state(struct merge *merge, struct merged_file *file, const struct state *state)
{
    const int64_t key[] = {state->inode, state->born_us, state->mode & S_IFMT};

    state_free(&file->state);
    file->state = state_copy(state);
    if (state_is(state, S_IFDIR))
        return;
    *(struct merged_file **)map_add(&merge->identities, key, sizeof key) = file;
    if (state->links > 1)
        file->linked_us = merge->ended_us;
}

static struct merged_file *find_file(const struct merge *merge, const struct state *state)
{
    const int64_t key[] = {state->inode, state->born_us, state->mode & S_IFMT};
    struct merged_file **file = map_find(&merge->identities, key, sizeof key);

    return file && state_same_file(&(*file)->state, state) ? *file : NULL;
}

/* For a file that is met under a new name, as only one with several names can be. */
static struct merged_file *find_linked(const struct merge *merge, const struct state *state)
{
    struct merged_file *file = find_file(merge, state);

    return file && (state->links > 1 || file->linked_us) ? file : NULL;
}

static struct merged_file *add_file(struct merge *merge, const struct state *state)
{
    struct merged_file *file = must_allocate(1, sizeof *file);

    file->next = merge->files;
    merge->files = file;
    set_state(merge, file, state);
    return file;
}

static void fill(struct merge *merge, struct slot *slot, struct merged_file *file)
{
    struct merged_name *place = place_of(merge, slot);

    if (place->file)
        place->file->names--;
    place->file = file;
    if (file)
        file->names++;
    if (file && !file->item && state_is(&file->state, S_IFDIR) &&
        apply(merge,
              (struct note){NOTE_FOLDER, .slot = slot->id, .state = state_copy(&file->state)}))
        file->item = slot->now;
    ledger_put(slot, file ? file->item : NULL);
}

static bool taints(struct merge *merge, const struct state *state, bool adding)
{
    const int64_t key[] = {state->size, state->mtime, state->mtime_ns};

    if (adding)
        map_add(&merge->tainted, key, sizeof key);
    return map_find(&merge->tainted, key, sizeof key) != NULL;
}

/* The whole's slot for one of the list's, which is made if it is new. */
static struct slot *slot_for(struct merge *merge, const struct slot *theirs)
{
    const struct merged_file *parent = merge->counterparts[theirs->folder->id];
    struct item *folder = parent ? parent->item : NULL;

    if (!item_is_folder(folder))
        return NULL;

    struct slot *slot = ledger_find(merge->ledger, folder, theirs->name);
    if (slot ||
        !apply(merge, (struct note){NOTE_NAME, .to = folder->id, .text = must_copy(theirs->name)}))
        return slot;
    slot = merge->ledger->slots[merge->ledger->slot_count - 1];
    merge->places = array_grow(merge->places, (size_t)slot->id - 1, sizeof *merge->places);
    *place_of(merge, slot) = (struct merged_name){0};
    return slot;
}

/* Whether the lists so far have made no difference to the name, so that it can start afresh. */
static bool is_as_at_first(const struct merge *merge, const struct slot *slot)
{
    const struct merged_name *place = place_of(merge, slot);
    const struct merged_file *file = place->file;

    if (!slot->before || !file)
        return !slot->before && !file;
    return !slot->shared && !item_is_folder(slot->before) && slot->before->homes == 1 &&
           file->names == 1 && (file == place->first || (!file->item && !place->first->names)) &&
           state_same(&file->state, &slot->before->before) &&
           (file->content.known != slot->before || file->content.same);
}

/* Makes `found`, which may be NULL, what the slot held to begin with. */
static bool start_afresh(struct merge *merge, struct slot *slot, const struct item *found)
{
    struct merged_file *file = !found ? NULL : merge->counterparts[found->id];
    struct note note = {NOTE_AGAIN, .slot = slot->id};

    if (!is_as_at_first(merge, slot) || (found && !ledger_can_predate(slot->folder)))
        return false;
    if (found) {
        file = file ?: find_linked(merge, &found->before) ?: add_file(merge, &found->before);
        note.time_us = found->entered_us;
        if (file->item)
            note.item = file->item->id;
        else
            note.state = state_copy(&found->before);
    }
    slot->actor = NULL;
    set_text(&slot->shared, NULL);
    ledger_put(slot, slot->before);
    if (!apply(merge, note))
        return false;
    if (file && !file->item) {
        file->content.known = file->item = slot->before;
        file->content.same = true;
        file->home = slot;
    }
    place_of(merge, slot)->first = file;
    fill(merge, slot, file);
    return true;
}

/* Whether what the list saved is the file's content, as far as that is known or matters. */
static bool has_content_of(const struct merge *merge, const struct merged_file *file,
                           const struct item *found, bool as_index)
{
    if (!item_is_saved(found) || (as_index ? !file->staged : !file->content.kept.number))
        return !as_index;

    AUTO_CLOSE int saved = journal_open_content(&merge->list->journal, found);
    if (as_index) {
        AUTO_FREE char *staged = git_index_digest(saved);

        return staged && text_equal(staged, file->staged);
    }

    AUTO_CLOSE int kept = journal_open_kept(&merge->whole->journal, &file->content.kept);
    return saved < 0 || kept < 0 || content_same(saved, kept);
}

static bool is_as_left(const struct merge *merge, const struct merged_name *place,
                       const struct change *change)
{
    const struct state *found = &change->item->before;
    const struct merged_file *file = place->file;

    if (!file || !state_same_type(found, &file->state))
        return false;
    if (change->from->carried || change->from->agents ||
        (state_same_file(found, &file->state) && found->ctime_us <= file->linked_us))
        return true;
    if (!state_is(found, S_IFREG))
        return state_same_access(found, &file->state) &&
               (state_is(found, S_IFDIR) || state_same_shape(found, &file->state));
    if (!state_same(found, &file->state))
        return has_content_of(merge, file, change->item, true);
    return found->ctime_us == file->state.ctime_us || file->linked_us ||
           has_content_of(merge, file, change->item, false);
}

/* The slot holds something that the lists so far do not explain. Returns a conflict, or NULL. */
static const char *take_surprise(struct merge *merge, struct slot *slot, const struct item *found)
{
    const struct merged_name *place = place_of(merge, slot);
    bool same_type = place->file && state_same_type(&place->file->state, &found->before);
    bool is_crashs = found->before.ctime_us <= place->unsure_us;

    /* A folder that was only passed through has whatever mode it was given last. */
    if (same_type && item_is_folder(found) && (!slot->actor || place->unsure_us))
        return NULL;
    if (!is_crashs && start_afresh(merge, slot, found))
        return NULL;
    if (!same_type)
        fill(merge, slot, add_file(merge, &found->before));
    place->file->content = (struct sameness){.known = NULL};
    if (is_crashs)
        return NULL;
    taints(merge, &found->before, true);
    return changed_between;
}

/* Until a file is first written, any list that saves it saves what it held to begin with. */
static void take_content(const struct merge *merge, struct item *item, const struct item *saved)
{
    if (!item || item->content != CONTENT_UNTOUCHED || saved->content == CONTENT_UNTOUCHED ||
        !state_is(&item->before, S_IFREG))
        return;
    item->content = saved->content;
    item->storage = saved->storage;
    item->storage.run = merge->provenance->run;
    item->before.size = saved->before.size;
    item->handled = saved->handled || !state_same_time(&item->before, &saved->before);
    item->torn = saved->torn;
    item->extended = saved->extended;
    set_text(&item->loss, saved->loss);
}

static bool is_wanted(const struct merge *merge, const struct actor *actor)
{
    return !merge->provenance->only_step || (actor && actor->step == merge->provenance->only_step);
}

static void take_marks(struct merge *merge, struct slot *slot, const struct slot *theirs)
{
    const struct provenance *provenance = merge->provenance;
    const struct actor *actor = theirs->actor;

    slot->private |= theirs->private;
    slot->agents |= theirs->agents;
    if (!actor)
        return;
    place_of(merge, slot)->unsure_us = provenance->is_live ? 0 : merge->list->crashed_us;
    if (slot->actor && !is_wanted(merge, actor))
        return;
    apply(merge, (struct note){NOTE_BY, .pid = actor->pid, .text = must_copy(actor->exe),
                               .step = provenance->as_step ?: actor->step});
    slot->actor = merge->ledger->actor;
}

/* Git's index, written anew with nothing else staged, is not worth a conflict later on. */
static bool is_idle_refresh(const struct slot *slot, const struct change *change)
{
    return !slot->actor && !change->listed && change->differences && change->to->staged;
}

static void look_up(struct merge *merge, struct passage *passage)
{
    const struct change *change = passage->change;
    struct slot *slot = slot_for(merge, change->from);

    if (!slot || is_idle_refresh(slot, change)) {
        passage->change = NULL;
        return;
    }

    const char *surprise = is_as_left(merge, place_of(merge, slot), change)
                               ? NULL
                               : take_surprise(merge, slot, change->item);
    struct merged_file *file = place_of(merge, slot)->file;

    set_text(&slot->shared, slot->shared ?: surprise ?: change->from->shared);
    *passage = (struct passage){change, slot, file, .content = file->content};
    set_text(&passage->shared, slot->shared);
    if (!merge->counterparts[change->item->id])
        merge->counterparts[change->item->id] = file;
    take_content(merge, file->item, change->item);
    if (file->linked_us || change->item->before.links > 1)
        set_state(merge, file, &change->item->before);
    take_marks(merge, slot, change->from);
}

static void leave(struct merge *merge, const struct passage *passage)
{
    struct slot *home = passage->file->home;

    if (passage->shared && home && !home->shared && !passage->change->to &&
        !merge->provenance->is_undo)
        set_text(&home->shared, passage->shared);
    /* It may have been written by this name before the name went. */
    if (passage->change->item->content != CONTENT_UNTOUCHED)
        passage->file->content = (struct sameness){.known = NULL};
    fill(merge, passage->from, NULL);
}

/* What is known of the content at the change's end, from what was known of it at its start. */
static void follow_content(const struct merge *merge, const struct passage *passage,
                           struct merged_file *file)
{
    const struct change *change = passage->change;
    const struct sameness *old = &passage->content;
    bool differs = !passage->file || change_is_folder(change) ||
                   change->differences & (DIFFERS_CONTENT | DIFFERS_TYPE);
    bool is_sure = !merge->list->crashed_us && (old->same || !differs);

    if (passage->file && (passage->file == file || !file->item)) {
        file->content.known = is_sure ? old->known : NULL;
        file->content.same = is_sure && old->same && !differs;
    }
    /* Another name of the file may have brought what this list kept. */
    if (!differs && !file->content.kept.number)
        file->content.kept = old->kept;
    if (change->to->kept.number) {
        file->content.kept = change->to->kept;
        file->content.kept.run = merge->provenance->run;
    }
    set_text(&file->staged, change->to->staged);
}

/* An undo takes another program's work away or brings it back, but adds none. */
static void follow_sharing(struct merge *merge, const struct passage *passage, struct slot *slot)
{
    const struct state *after = &passage->change->to->after;

    if (merge->provenance->is_undo && !state_is(after, S_IFDIR)) {
        set_text(&slot->shared, taints(merge, after, false) ? changed_between : NULL);
        return;
    }
    if (!slot->shared)
        set_text(&slot->shared, passage->change->to->shared ?: passage->shared);
    if (slot->shared)
        taints(merge, after, true);
}

static void arrive(struct merge *merge, const struct passage *passage)
{
    const struct slot *theirs = passage->change->to;
    struct slot *slot = slot_for(merge, theirs);

    if (!slot)
        return;
    /* Another program had taken away what was here. What a step made is then no loss. */
    if (place_of(merge, slot)->file && slot->before && !start_afresh(merge, slot, NULL) &&
        !place_of(merge, slot)->unsure_us)
        set_text(&slot->shared, slot->shared ?: changed_between);
    else if (!slot->before && slot != passage->from)
        set_text(&slot->shared, NULL);

    struct merged_file *file = theirs->now ? merge->counterparts[theirs->now->id] : NULL;
    /* Alone, a list must give the changes that it was tallied with. */
    if (!file && !merge->provenance->is_alone)
        file = find_linked(merge, &theirs->after);
    file = file ?: add_file(merge, &theirs->after);
    if (theirs->now)
        merge->counterparts[theirs->now->id] = file;
    set_state(merge, file, &theirs->after);
    follow_content(merge, passage, file);
    follow_sharing(merge, passage, slot);
    fill(merge, slot, file);
    take_marks(merge, slot, theirs);
    slot->private |= passage->from && passage->from->private;
}

/* A removal that failed had the file linked into the store for a moment, which shows in its ctime.
 */
static void take_ctime(const struct merge *merge, const struct slot *spared)
{
    const struct state *before = &spared->before->before;
    struct merged_file *file = find_file(merge, before);

    if (file && file->state.ctime_us == before->ctime_us &&
        state_same_file(before, &spared->after) && state_same(before, &spared->after))
        file->state.ctime_us = spared->after.ctime_us;
}

/* A name that came and went is no change, but has given its folder a new time. */
static void take_traces(struct merge *merge)
{
    const struct ledger *theirs = &merge->list->journal.ledger;

    for (size_t i = 0; i < theirs->slot_count; i++) {
        const struct slot *trace = theirs->slots[i];
        struct slot *slot =
            trace->actor && !trace->before && !trace->after.mode ? slot_for(merge, trace) : NULL;

        if (slot && !slot->actor && !place_of(merge, slot)->file)
            take_marks(merge, slot, trace);
        if (!trace->actor && trace->before)
            take_ctime(merge, trace);
    }
}

static int compare_old_paths(const void *a, const void *b)
{
    return path_compare((*(struct passage *const *)a)->change->old_path,
                        (*(struct passage *const *)b)->change->old_path);
}

static void take_over_ledger(struct merge *merge, const struct changes *list)
{
    const struct ledger *theirs = &list->journal.ledger;
    struct ledger *ledger = merge->ledger;

    if (theirs->workspace &&
        (!ledger->workspace || path_beneath(ledger->workspace, theirs->workspace)))
        set_text(&ledger->workspace, theirs->workspace);
    if (!ledger->stopped)
        set_text(&ledger->stopped, theirs->stopped);
    ledger->late |= !changes_are_certain(list);
    merge->ended_us = theirs->ended_us ?: clock_calendar_us();
}

bool merge_add(struct merge *merge, const struct changes *list, const struct provenance *provenance)
{
    AUTO_FREE struct passage *passages = must_allocate(list->count + 1, sizeof *passages);
    AUTO_FREE struct passage **older = must_allocate(list->count + 1, sizeof(struct passage *));
    AUTO_FREE struct merged_file **counterparts =
        must_allocate(list->journal.ledger.item_count + 2, sizeof(struct merged_file *));
    struct merged_file root = {.item = merge->ledger->items[0]};
    size_t older_count = 0;

    take_over_ledger(merge, list);
    merge->list = list;
    merge->provenance = provenance;
    merge->only_step = provenance->only_step;
    merge->counterparts = counterparts;
    counterparts[1] = &root;
    for (size_t i = 0; i < list->count; i++) {
        const struct change *change = &list->all[i];

        if (is_wanted(merge, change->actor) || change_is_folder(change))
            passages[i].change = change;
        if (passages[i].change && change->from)
            older[older_count++] = &passages[i];
    }
    qsort(older, older_count, sizeof(struct passage *), compare_old_paths);
    for (size_t i = 0; i < older_count; i++)
        look_up(merge, older[i]);
    for (size_t i = 0; i < older_count; i++)
        if (older[i]->from)
            leave(merge, older[i]);
    for (size_t i = 0; i < list->count; i++)
        if (passages[i].change && passages[i].change->to)
            arrive(merge, &passages[i]);
    for (size_t i = 0; i < list->count; i++)
        free(passages[i].shared);
    take_traces(merge);
    merge->counterparts = NULL;
    merge->list_count++;
    return merge->ledger->slot_count < MOST_SLOTS;
}

struct merge *merge_begin(struct changes *whole)
{
    struct merge *merge = must_allocate(1, sizeof *merge);

    *merge = (struct merge){whole, &whole->journal.ledger,
                            .identities.value_size = sizeof(struct merged_file *)};
    merge->ledger->merged = true;
    return merge;
}
