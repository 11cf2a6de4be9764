/*
 * Patterns as sequences of steps: the components of a path, the words of a command, or one word.
 * Braces make several sequences of one pattern, called its forms. Nothing here knows of verdicts
 * or touches the file system.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum {
    LONGEST_PATTERN = 256 << 10
};

enum step_type {
    STEP_LITERAL,
    STEP_GLOB,
    STEP_RUN, /* any number of names, none included: "**" in a path, "*" in a command */
};

struct pattern_step {
    enum step_type type;
    const char *text;
};

struct form {
    const char *prefix; /* a path's literal start, absolute and normal; otherwise empty */
    const struct pattern_step *steps;
    size_t step_count;
};

/* A zeroed pattern is ready to be parsed into, and may be parsed into again. */
struct pattern {
    bool directory_only; /* it ends with a slash */
    bool outright;       /* it has no wildcard and no choice */

    /* Private. */
    struct buffer glob;
    struct buffer choices; /* for each choice in each part: its step type, its text and a NUL */
    struct buffer prefix;
    size_t base_length;
    struct pattern_part *parts;
    struct pattern_step *steps;
    size_t part_count;
    size_t capacity;
    size_t form_count;
    size_t forms_given;
};

#define AUTO_PATTERN CLEANUP(pattern_free)

/* `workspace` and `home` are taken literally; `home` may be NULL. */
int pattern_parse_path(struct pattern *pattern, const char *text, const char *workspace,
                       const char *home, struct error *error);
/* Whether the path pattern would start at `workspace`. */
bool pattern_is_relative(const char *text);
int pattern_parse_command(struct pattern *pattern, const char *text, struct error *error);
/* One step, in which a slash or a space is like any other character. */
int pattern_parse_word(struct pattern *pattern, const char *text, struct error *error);

/* Gives each form in turn, valid until the next call, and then false. */
bool pattern_next_form(struct pattern *pattern, struct form *out);
void pattern_free(struct pattern *pattern);
