/* The table of bound secrets. */
#include <stdarg.h>

#include "base/array.h"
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

const struct vault_entry *vault_find(const struct vault *vault, const char *value)
{
    for (size_t i = 0; i < vault->count; i++)
        if (text_equal(vault->entries[i]->secret.value, value))
            return vault->entries[i];
    return NULL;
}

static char *placeholder_for(const struct vault *vault, const char *value)
{
    const struct vault_entry *twin = vault_find(vault, value);

    return twin ? must_copy(twin->secret.placeholder) : placeholder_make(value);
}

void vault_remark(struct vault *vault, const struct binding *binding, bool is_fatal,
                  const char *format, ...)
{
    struct origin origin = binding->origin;
    char text[sizeof(struct error)];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    vault->remarks = array_grow(vault->remarks, vault->remark_count, sizeof *vault->remarks);
    vault->remarks[vault->remark_count++] = (struct vault_remark){
        must_format("%s:%u", vault->ruleset->sources[origin.source].name, origin.line),
        must_copy(text), is_fatal};
}

const struct vault_remark *vault_remark_at(const struct vault *vault, size_t index)
{
    return vault && index < vault->remark_count ? &vault->remarks[index] : NULL;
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

static void entry_free(struct vault_entry *entry)
{
    const struct bound_secret *secret = &entry->secret;
    const void *const owned[] = {secret->name,   secret->value,      secret->placeholder,
                                 secret->hosts,  secret->variable,   secret->file,
                                 entry->setting, entry->hosts_named, entry->written,
                                 entry->shown,   entry->assigned,    entry->user,
                                 entry};

    for (size_t i = 0; i < COUNT_OF(owned); i++)
        free((void *)owned[i]);
}

void vault_free(struct vault *vault)
{
    if (!vault)
        return;
    for (size_t i = 0; i < vault->count; i++)
        entry_free(vault->entries[i]);
    for (size_t i = 0; i < vault->file_count; i++)
        free(vault->files[i].path);
    for (size_t i = 0; i < vault->remark_count; i++) {
        free(vault->remarks[i].rule);
        free(vault->remarks[i].text);
    }
    free(vault->remarks);
    buffer_free(&vault->holders);
    buffer_free(&vault->sole_holders);
    buffer_free(&vault->spellings);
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

const char *vault_written(const struct bound_secret *secret)
{
    return ((const struct vault_entry *)secret)->written ?: secret->value;
}

const char *vault_assigned(const struct bound_secret *secret)
{
    return ((const struct vault_entry *)secret)->assigned ?: secret->placeholder;
}

bool vault_has_variable(const struct vault *vault, const char *name)
{
    const struct bound_secret *secret;

    for (size_t i = 0; (secret = vault_at(vault, i)); i++)
        if (secret->variable && text_equal(secret->variable, name))
            return true;
    return false;
}

/* `real` itself may lie in the bytes, and is then left for the caller. */
static bool hide(char *bytes, size_t length, const char *real, const char *shown)
{
    size_t size = real ? strlen(real) : 0;
    bool found = false;

    if (!size || !length || (size < SHORTEST_DISTINCT && size != length))
        return false;
    for (char *at = bytes; (at = memmem(at, length - (size_t)(at - bytes), real, size));
         at += size) {
        if (at != real)
            memmove(at, shown, size);
        found = true;
    }
    return found;
}

bool vault_hide(const struct vault *vault, char *bytes, size_t length)
{
    const struct vault_entry *entry;
    bool found = false;

    for (size_t i = 0; (entry = (const struct vault_entry *)vault_at(vault, i)); i++) {
        found |= hide(bytes, length, entry->written, entry->shown);
        found |= hide(bytes, length, entry->secret.value, entry->secret.placeholder);
    }
    return found;
}

/* The search for an earlier entry may have wiped this one too. */
static void wipe(char *bytes, size_t length, char *real, const char *shown)
{
    if (!real || text_equal(real, shown))
        return;
    hide(bytes, length, real, shown);
    memmove(real, shown, strlen(real));
}

void vault_wipe(const struct vault *vault, char *bytes, size_t length)
{
    for (size_t i = 0; i < vault->count; i++) {
        const struct vault_entry *entry = vault->entries[i];

        wipe(bytes, length, entry->written, entry->shown);
        wipe(bytes, length, (char *)entry->secret.value, entry->secret.placeholder);
    }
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
