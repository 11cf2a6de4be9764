/*
 * Follows the program's output for what must be put back after a question. A program can mislead
 * it, so a question resets the terminal whatever this says.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "helpers/tty/protocol.h"

/* Zeroed, it describes a terminal at rest. */
struct display {
    enum {
        DISPLAY_TEXT,
        DISPLAY_ESCAPE,
        DISPLAY_CONTROL,
        DISPLAY_STRING,
    } within;
    char unfinished[LONGEST_SEQUENCE]; /* the start of a sequence or a character */
    size_t unfinished_length;
    char region[LONGEST_SEQUENCE]; /* the sequence that set a scroll region, or "" */
    bool alternate;                /* on the alternate screen */
    bool recoloured;               /* the palette may have been changed */
    bool coded_keys;               /* letters may arrive as sequences */
};

void display_follow(struct display *display, const char *bytes, size_t length);
