/*
 * Fuzzes the scrubber. The input is text in which the bytes 1 to 4 stand for spellings of a value,
 * and 0xff for the end of a piece. No spelling may come out, and a second scrubber, whose value has
 * only the public prefix in common, must hold back the same of each piece that has none.
 */
#include "base/memory.h"
#include "helpers/http/queue.h"
#include "helpers/http/secrets/scrub.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

static const char *const spellings[] = {"tk_Se+cr/et9", "tk_Se%2Bcr%2fet9", "tk_Se\\u002bcr\\/et9",
                                        "dGtfU2UrY3IvZXQ5"};

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void pass(struct scrubber *scrubbers, struct queue *held, bool more, struct queue *out)
{
    AUTO_FREE char *copy = must_copy_bytes(queue_front(held), held->length);
    size_t cleared = scrub(&scrubbers[0], queue_bytes(held), held->length, more);
    size_t other = scrub(&scrubbers[1], copy, held->length, more);

    require(cleared == other || scrubbers[0].found || scrubbers[1].found);
    require(held->length - cleared <= scrubber_reach(&scrubbers[0]) + LONGEST_ESCAPE);
    queue_move(out, held, cleared);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    struct secret_forms forms[2] = {0};
    struct scrubber scrubbers[2] = {0};
    struct queue held = {0}, out = {0};

    forms_make(&forms[0], *spellings, "tk_placehold", 3);
    forms_make(&forms[1], "tk_0th3rv4lu", "tk_placehold", 3);
    scrubbers[0].joins_lines = scrubbers[1].joins_lines = length % 3 == 0;
    scrubber_add(&scrubbers[0], &forms[0]);
    scrubber_add(&scrubbers[1], &forms[1]);
    for (size_t i = 0; i < length; i++) {
        bool is_value = bytes[i] >= 1 && bytes[i] <= 4;

        if (bytes[i] == 0xff)
            pass(scrubbers, &held, true, &out);
        else
            queue_add(&held, is_value ? " " : (const char *)&bytes[i], 1);
        for (const char *at = is_value ? spellings[bytes[i] - 1] : ""; *at; at++) {
            queue_add(&held, at, 1);
            if ((size_t)(at - spellings[bytes[i] - 1]) % (1 + length % 16) == 0)
                pass(scrubbers, &held, true, &out);
        }
    }
    pass(scrubbers, &held, false, &out);
    for (size_t i = 0; i < 4; i++) {
        AUTO_FREE char *sought = must_format(" %s", spellings[i]);

        require(!memmem(queue_front(&out), out.length, sought, strlen(sought)));
    }
    for (size_t i = 0; i < 2; i++) {
        scrubber_free(&scrubbers[i]);
        forms_free(&forms[i]);
    }
    queue_free(&held);
    queue_free(&out);
    return 0;
}
