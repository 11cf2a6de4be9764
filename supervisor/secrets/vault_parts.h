/* What the parts of the vault share. Once the run has begun, these need its lock. */
#pragma once

#include <pthread.h>

#include "supervisor/secrets/vault.h"

struct vault_entry {
    struct bound_secret secret; /* owns its texts and hosts */
    char *setting;              /* what tells it from the others of its file, or NULL */
    struct vault_entry *successor;
};

struct vault {
    const struct ruleset *ruleset;
    pthread_mutex_t lock;
    struct vault_entry *entries[MOST_SECRETS];
    size_t count;
    void (*grown)(void *context);
    void *context;
};

/* Why the value cannot be bound, as the end of a sentence about it; or NULL. */
const char *vault_objection(const char *value);
/* Copies `model`, and gives it a placeholder. NULL if the table is full. */
struct vault_entry *vault_add(struct vault *vault, const struct bound_secret *model,
                              const char *setting);
