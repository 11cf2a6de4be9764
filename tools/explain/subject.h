/* Turns what was typed after "explain KIND" into what a run would judge. */
#pragma once

#include "base/error.h"
#include "rules/rewrite.h"

struct resolved {
    struct buffer path;    /* real and absolute, as far as it exists */
    struct buffer aliases; /* the name that it had at each link on the way, each with its NUL */
    bool directory;
    /* The rewrite that holds the path, or NULL. With a special target, `path` is the seen one. */
    const struct path_rewrite *rewrite;
    struct buffer seen; /* as the program knows it */
};

#define AUTO_RESOLVED CLEANUP(resolved_free)

void resolved_free(struct resolved *resolved);
/* Without `follow`, a link in the last component is itself the subject. `rewrites` may be NULL. */
int subject_resolve(const struct rewrites *rewrites, const char *typed, bool follow,
                    struct resolved *out, struct error *error);

/* The path that a shell would give to exec, or NULL. The caller frees it. */
char *subject_find_program(const char *name);
/* The #! interpreter or ELF loader that the program names, or NULL. The caller frees it. */
char *subject_interpreter(const char *program);

/* Cuts `line` in place into words, quoted as in a shell. The caller frees the array. */
int subject_split_words(char *line, char ***out, struct error *error);
/* Parses HOST[:PORT] in place; `out` may point into `text`. */
int subject_parse_host(char *text, struct endpoint *out, struct error *error);
