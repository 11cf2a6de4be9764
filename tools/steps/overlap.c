/* Which steps were at work at the same time. */
#include "tools/steps/overlap.h"

#include "base/array.h"

static void note(struct listed_step *step, const struct listed_step *other)
{
    if (step->overlap_count == STEP_OVERLAP_LIMIT) {
        step->has_more_overlaps = true;
        return;
    }
    step->overlaps = array_grow(step->overlaps, step->overlap_count, sizeof *step->overlaps);
    step->overlaps[step->overlap_count++] = other->number;
}

/* Steps begin in the order of their numbers, so one that is over for this is over for the rest. */
void overlaps_find(struct step_list *list)
{
    AUTO_FREE size_t *open = must_allocate(list->count + 1, sizeof *open);
    size_t open_count = 0;

    for (size_t i = 0; i < list->count; i++) {
        struct listed_step *step = &list->steps[i];
        size_t kept = 0;

        if (!step->first)
            continue;
        for (size_t j = 0; j < open_count; j++) {
            struct listed_step *earlier = &list->steps[open[j]];

            if (earlier->last < step->first)
                continue;
            open[kept++] = open[j];
            if (earlier->first <= step->last) {
                note(earlier, step);
                note(step, earlier);
            }
        }
        open[kept] = i;
        open_count = kept + 1;
    }
}
