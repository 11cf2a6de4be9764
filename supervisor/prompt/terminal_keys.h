/*
 * Tells a key that a person meant as an answer from everything else that a terminal sends. A reply
 * that the program provoked is an escape sequence, and pasting or typing on is a burst; so a key
 * counts only outside any sequence, with silence before and after it. Times are in milliseconds.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "supervisor/prompt/question.h"

enum {
    SILENCE_BEFORE = 400,
    SILENCE_AFTER = 300,
};

/* Zeroed, it is ready. */
struct keys {
    int64_t heard; /* when the latest byte came */
    int64_t noise; /* the same, leaving out a key that only widened */
};

/* What has been pressed for one question. Zeroed, it is nothing. */
struct pressed {
    struct answer answer;
    bool chosen; /* the answer stands unless more input follows */
};

/* Whether a byte that comes now has had silence before it. */
bool keys_are_silent(const struct keys *keys, int64_t now);
/* For all input. */
void keys_hear(struct keys *keys, int64_t now);
/*
 * In place of that, for a byte that comes while the question is on show. It `counts` if it came
 * after silence and is outside any sequence, which helpers/tty/input.h can tell.
 */
void keys_press(struct keys *keys, char byte, bool counts, int64_t now,
                const struct question *question, struct pressed *pressed);
/* Whether the answer stands. No input may be waiting unread. */
bool keys_have_answered(const struct keys *keys, const struct pressed *pressed, int64_t now);
