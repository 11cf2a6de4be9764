/* The list of files that tools load by themselves: the profile "guarded", compiled on its own. */
#pragma once

#include "rules/policy.h"

#define GUARDED_PROFILE "guarded"

struct guarded_list;

struct listed {
    const char *rule;   /* "guarded:LINE"; NULL if the path is not on the list */
    const char *reason; /* a sentence, without its full stop */
    uint32_t depth;     /* how many components of the path the entry names */
    bool guarded;       /* or else only reported */
};

/* `home` may be NULL. */
int guarded_list_create(const char *workspace, const char *home, struct guarded_list **out,
                        struct error *error);
void guarded_list_free(struct guarded_list *list);

struct listed guarded_list_find(const struct guarded_list *list, struct path_subject subject);
/* A guarded entry that the path is a step on the way to, as .claude is to its settings. */
struct listed guarded_list_beneath(const struct guarded_list *list, struct path_subject subject);
/* As policy_same_beneath(). */
bool guarded_list_same_beneath(const struct guarded_list *list, const char *from, const char *to);
/* Whether the path is in a folder of installed packages. */
bool guarded_list_in_packages(const struct guarded_list *list, struct path_subject subject);
