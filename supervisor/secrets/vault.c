/* The table of bound secrets. */
#include "base/memory.h"
#include "base/mutex.h"
#include "base/text.h"
#include "rules/decision.h"
#include "supervisor/secrets/placeholder.h"
#include "supervisor/secrets/vault_parts.h"

static char *copy_or_null(const char *text)
{
    return text ? must_copy(text) : NULL;
}

const char *vault_objection(const char *value)
{
    size_t length = strlen(value);

    for (const char *at = value; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '\x7f')
            return "has a line break or a control character, which no header can hold";
    if (length < SHORTEST_SECRET)
        return "has fewer than 6 bytes, too few to be told from other text";
    return length > LONGEST_SECRET ? "is longer than 8 KiB" : NULL;
}

static char *placeholder_for(const struct vault *vault, const char *value)
{
    for (size_t i = 0; i < vault->count; i++)
        if (text_equal(vault->entries[i]->secret.value, value))
            return must_copy(vault->entries[i]->secret.placeholder);
    return placeholder_make(value);
}

struct vault_entry *vault_add(struct vault *vault, const struct bound_secret *model,
                              const char *setting)
{
    if (vault->count == MOST_SECRETS)
        return NULL;

    struct vault_entry *entry = must_allocate(1, sizeof *entry);
    struct bound_host *hosts = must_allocate(model->host_count + 1, sizeof *hosts);

    for (size_t i = 0; i < model->host_count; i++)
        hosts[i] = model->hosts[i];
    *entry = (struct vault_entry){*model, .setting = copy_or_null(setting)};
    entry->secret.name = must_copy(model->name);
    entry->secret.value = must_copy(model->value);
    entry->secret.placeholder = placeholder_for(vault, model->value);
    entry->secret.hosts = hosts;
    entry->secret.variable = copy_or_null(model->variable);
    entry->secret.file = copy_or_null(model->file);
    return vault->entries[vault->count++] = entry;
}

void vault_free(struct vault *vault)
{
    for (size_t i = 0; vault && i < vault->count; i++) {
        const struct bound_secret *secret = &vault->entries[i]->secret;

        free((void *)secret->name);
        free((void *)secret->value);
        free((void *)secret->placeholder);
        free((void *)secret->hosts);
        free((void *)secret->variable);
        free((void *)secret->file);
        free(vault->entries[i]->setting);
        free(vault->entries[i]);
    }
    free(vault);
}

size_t vault_count(const struct vault *vault)
{
    if (!vault)
        return 0;

    HOLD((pthread_mutex_t *)&vault->lock);
    return vault->count;
}

const struct bound_secret *vault_at(const struct vault *vault, size_t index)
{
    return index < vault_count(vault) ? &vault->entries[index]->secret : NULL;
}

const struct bound_secret *vault_current(const struct vault *vault,
                                         const struct bound_secret *secret)
{
    HOLD((pthread_mutex_t *)&vault->lock);
    const struct vault_entry *entry = (const struct vault_entry *)secret;

    while (entry->successor)
        entry = entry->successor;
    return &entry->secret;
}

void vault_watch(struct vault *vault, void (*grown)(void *context), void *context)
{
    if (!vault)
        return;

    HOLD(&vault->lock);
    vault->grown = grown;
    vault->context = context;
}

static struct ruling judge_source(const struct policy *policy, enum kind kind, const char *name,
                                  const char *value, uint64_t under)
{
    const struct facts facts = {kind, .name = name, .value = value, .under = under,
                                .only_under = true};

    return name ? policy_decide(policy, &facts).ruling : (struct ruling){.kind = kind};
}

struct ruling vault_judge(const struct policy *policy, const struct bound_secret *secret,
                          uint64_t under)
{
    struct ruling ruling =
        judge_source(policy, KIND_ENV, secret->variable, secret->placeholder, under);

    return ruling.verdict != VERDICT_ALLOW
               ? ruling
               : judge_source(policy, KIND_READ, secret->file, NULL, under);
}
