/* One line for all the changes that are folded together. */
#include "base/memory.h"
#include "undo/store/show_change.h"

struct folded {
    const struct change *first;
    size_t counts[CHANGE_KINDS];
};

static void show_fold(struct buffer *out, const struct changes *changes,
                      const struct folded *folded)
{
    AUTO_FREE char *folder =
        must_copy_bytes(change_path(folded->first), folded->first->fold_length);
    const char *separator = "  ";

    buffer_add_text(out, "folded   ");
    if (*folder)
        show_path(out, changes, folder);
    buffer_add_text(out, *folder ? "/" : "the agent's own state");
    for (size_t kind = 0; kind < CHANGE_KINDS; kind++) {
        if (!folded->counts[kind])
            continue;
        buffer_format(out, "%s%zu %s", separator, folded->counts[kind], change_kind_names[kind]);
        separator = ", ";
    }
    buffer_add_byte(out, '\n');
}

void show_folds(struct buffer *out, const struct changes *changes, char *const *paths,
                const char *start)
{
    struct map by_folder = {.value_size = sizeof(struct folded)};

    for (int showing = 0; showing < 2; showing++) {
        for (size_t i = 0; i < changes->count; i++) {
            const struct change *change = &changes->all[i];

            if (!change->listed || !change_is_within(change, paths) ||
                !change_is_folded(change, paths))
                continue;

            struct folded *folded = map_add(&by_folder, change_path(change), change->fold_length);
            folded->first = folded->first ?: change;
            folded->counts[change->kind] += !showing;
            if (showing && folded->first == change) {
                buffer_add_text(out, start);
                show_fold(out, changes, folded);
            }
        }
    }
    map_free(&by_folder);
}
