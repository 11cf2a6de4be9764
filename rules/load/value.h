/* One value of a rules file: its quotes, its "!" and its variables. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"

enum {
    VALUE_LIMIT = 64 << 10
};

struct value_options {
    bool words;    /* a command, whose inner quotes are its own */
    bool host;     /* may be an address, whose brackets are no pattern */
    bool optional; /* a variable that names no folder of its own drops the value */
    const char *home;
    const char *project; /* for ${:project}, or NULL */
    const uid_t *user;   /* that the command will run as, if that is another */
};

struct value {
    char *pattern; /* as in struct statement; NULL if an optional value was dropped */
    bool exception;
};

int value_parse(const char *text, const struct value_options *options, struct value *out,
                struct error *error);
/* Refuses what an editor would not show as it is: other encodings, invisible characters. */
int value_check_characters(const char *text, bool words, struct error *error);

/* Adds a pattern that matches just `literal`, and that is safe on a line of a rules file. */
void value_escape(struct buffer *out, const char *literal);
/* Adds the text that a pattern's escapes stand for. */
int value_unescape(struct buffer *out, const char *pattern, struct error *error);
