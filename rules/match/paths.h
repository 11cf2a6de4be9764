/* Compiles path rules, which unlike the others depend on the file system and on each other. */
#pragma once

#include "rules/match/compiled.h"
#include "rules/match/links.h"

struct path_compiler {
    struct policy *policy;
    struct links links;
    struct link_route home;
    struct pattern pattern;
    struct linked_rule *linked; /* allows and exceptions that have a link in their way */
    size_t linked_count;
};

#define AUTO_PATH_COMPILER CLEANUP(path_compiler_free)

void path_compiler_start(struct path_compiler *compiler, struct policy *policy);
/* `text` is the statement's pattern, less any "unix:". */
int path_compiler_add(struct path_compiler *compiler, const struct statement *statement,
                      const char *text, struct error *error);
/* Call once every rule is in. On failure `*culprit` is the statement that did not fit. */
int path_compiler_finish(struct path_compiler *compiler, const struct statement **culprit,
                         struct error *error);
void path_compiler_free(struct path_compiler *compiler);

/* How many components lead to the home folder, if the walk went through it; otherwise 0. */
uint32_t path_home_depth(const struct policy *policy, const struct trie_walk *walk);
/* Whether a run or a repository could have made the link. */
bool path_link_could_be_planted(const struct policy *policy, const char *link);
