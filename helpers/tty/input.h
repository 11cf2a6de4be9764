/* Follows what a terminal sends, to tell the bytes of keys from those of escape sequences. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Zeroed, it is outside any sequence. */
struct input {
    enum {
        INPUT_PLAIN,
        INPUT_ESCAPE,
        INPUT_CONTROL,
        INPUT_STRING,
    } within;
    int64_t heard; /* when the latest byte came, in milliseconds */
};

/* Takes every byte, since one left out could hide a sequence. True if it is part of none. */
bool input_follow(struct input *input, unsigned char byte, int64_t now);
