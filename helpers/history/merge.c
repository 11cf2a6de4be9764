/* Tells the outcome of a merge from new text. */
#include "helpers/history/merge.h"

#include <ctype.h>

#include "base/lines.h"
#include "base/text.h"
#include "helpers/reader/protocol.h"

enum merge_side {
    SIDE_BOTH,
    SIDE_OURS,
    SIDE_THEIRS,
};

/* The run chooses the label, so it must have nothing that could end a quotation or expand. */
static bool is_marker(const char *line, const char *end, enum merge_side side)
{
    static const char *const openings[] = {"<<<<<<< ", "=======", ">>>>>>> "};
    const char *label = text_after(line, openings[side]);

    while (label && side != SIDE_OURS &&
           (isalnum((unsigned char)*label) || (*label && strchr(" ._/-+:,()#@", *label))))
        label++;
    return label && label + (*label == '\r') + 1 == end;
}

bool is_merge_of(const struct buffer *merged, const struct buffer *ours,
                 const struct buffer *theirs)
{
    AUTO_BUFFER struct buffer taking_ours = {0}, taking_theirs = {0};
    const char *const last = buffer_text(merged) + merged->length;
    enum merge_side side = SIDE_BOTH;

    if (merged->length > LARGEST_MERGE || ours->length > LARGEST_MERGE ||
        theirs->length > LARGEST_MERGE)
        return false;
    for (const char *line = buffer_text(merged), *end; line < last; line = end) {
        end = memchr(line, '\n', (size_t)(last - line));
        end = end ? end + 1 : last;
        if (is_marker(line, end, side)) {
            side = side == SIDE_THEIRS ? SIDE_BOTH : side + 1;
            continue;
        }
        if (side != SIDE_THEIRS)
            buffer_add(&taking_ours, line, (size_t)(end - line));
        if (side != SIDE_OURS)
            buffer_add(&taking_theirs, line, (size_t)(end - line));
    }
    return side == SIDE_BOTH && lines_are_mixed(&taking_ours, ours, theirs) &&
           lines_are_mixed(&taking_theirs, ours, theirs);
}
