/*
 * The supervisor's side of the helper that follows escape sequences. Only a question needs what it
 * knows, so the bytes wait here until one comes or they grow many, and most runs never start it.
 * Once it has failed nothing is a key. Callers hold the relay's lock.
 */
#pragma once

#include <stdbool.h>

#include "helpers/tty/protocol.h"

/* What must be put back after a question. The program can mislead it. */
struct display_state {
    bool alternate, recoloured, coded_keys;
    char region[LONGEST_SEQUENCE]; /* the parameters of the scroll region, or "" */
    char unfinished[LONGEST_SEQUENCE];
    size_t unfinished_length;
};

/* Until this is called, the bytes are not kept. */
void follower_begin(void);
void follower_end(void);
/* 0, or why it has failed. */
int follower_failure(void);

/* Between them, these three must be given every byte that passes the real terminal. */
void follower_note_output(const char *bytes, size_t length);
void follower_note_input(const char *bytes, size_t length);
/* Whether this byte of input is outside any escape sequence. */
bool follower_is_key(char byte);

/* False if the helper has failed. */
bool follower_state(struct display_state *state);
/* Checks the helper's reply. Nothing that passes is more than the program could have printed. */
bool follower_parse_state(const struct buffer *reply, struct display_state *state);
