/*
 * Any argument list can be searched for credentials. No mask takes in the end of an argument, so
 * their number stays; and what a list has had remembered never changes a later program's name.
 */
#include "audit/credential.h"

#include "audit/credential/seen.h"
#include "audit/mask.h"
#include "base/memory.h"
#include "base/token.h"

static bool *search(struct span list, struct seen *seen)
{
    bool *hidden = must_allocate(list.length, sizeof *hidden);

    credential_find(list, NULL, seen, hidden);
    for (size_t i = 0; i < list.length; i++)
        if (hidden[i] && !list.start[i])
            abort();
    return hidden;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *all = must_copy_bytes(data, size);
    CLEANUP(mask_free) struct mask mask = {.seen = seen_create()};
    struct span list = {all, size + 1};

    if (token_length((const char *)data, size) > size)
        abort();
    mask_note_variables(&mask, list);

    AUTO_FREE bool *alone = search(list, NULL), *taught = search(list, mask.seen);
    if (memcmp(alone, taught, strlen(all)) != 0)
        abort();

    for (size_t at = 0; at <= size; at += strlen(all + at) + 1) {
        /* A copy, so that a read past either end is caught. */
        AUTO_FREE char *argument = must_copy(all + at);
        AUTO_BUFFER struct buffer rule = {0};

        free(search((struct span){argument, strlen(argument) + 1}, mask.seen));
        credential_in_url(argument);
        buffer_add_text(&rule, argument);
        mask_rule(&rule);
    }
    return 0;
}
