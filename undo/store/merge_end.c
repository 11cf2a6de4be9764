/* Takes down how the merged lists have left each name, as the end of a run would. */
#include "undo/store/merge_parts.h"

static const char outlived[] = "it has changed since the last sign of a run that did not finish";

/* A file can have been changed by one name and have lost it, so that no list says how it ended. */
static void look_again(const struct ledger *ledger, const struct slot *slot,
                       struct merged_file *file)
{
    AUTO_FREE char *path = ledger_path(ledger, slot);
    struct state found = {0};

    if (path && state_read_path(path, &found) == 0 && state_same_file(&found, &file->state) &&
        found.ctime_us <= file->linked_us) {
        state_free(&file->state);
        file->state = state_copy(&found);
    }
    state_free(&found);
}

static void settle_slot(const struct merge *merge, struct slot *slot)
{
    const struct merged_name *place = place_of(merge, slot);
    struct merged_file *file = place->file;

    if (!file)
        return;
    if (file->linked_us)
        look_again(merge->ledger, slot, file);
    ledger_put(slot, file->item);
    slot->after = state_copy(&file->state);
    /* A folder's list of names leaves out those that its own part changed, and no others. */
    if (!state_is(&file->state, S_IFDIR) || merge->list_count == 1)
        slot->kept = file->content.kept;
    slot->compared = file->content.known && file->content.known == (file->item ?: slot->before);
    slot->same_content = slot->compared && file->content.same;
    set_text(&slot->staged, file->staged);
    if (place->unsure_us && file->state.ctime_us > place->unsure_us && !slot->shared &&
        !state_is(&file->state, S_IFDIR))
        set_text(&slot->shared, outlived);
}

void merge_end(struct merge *merge)
{
    struct changes *whole = merge->whole;

    for (size_t i = 0; i < merge->ledger->slot_count; i++)
        settle_slot(merge, merge->ledger->slots[i]);
    merge->ledger->ended_us = merge->ended_us;
    if (merge->ledger->workspace)
        changes_list(whole);
    for (struct change *change = whole->all; merge->only_step && change < whole->all + whole->count;
         change++)
        change->listed &= change->actor && change->actor->step == merge->only_step;
    for (struct merged_file *file; (file = merge->files);) {
        merge->files = file->next;
        state_free(&file->state);
        free(file->staged);
        free(file);
    }
    map_free(&merge->identities);
    map_free(&merge->tainted);
    free(merge->places);
    free(merge);
}
