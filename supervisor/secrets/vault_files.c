/* Puts placeholders in the copy of a masked file, and takes them out of what comes back. */
#include "supervisor/secrets/vault_files.h"

#include "base/memory.h"
#include "base/mutex.h"
#include "base/path.h"
#include "base/string_list.h"
#include "base/text.h"
#include "supervisor/secrets/stand_in.h"
#include "supervisor/secrets/vault_parts.h"

bool vault_relies_on(const struct vault *vault, const char *path)
{
    if (!vault)
        return false;
    for (size_t i = 0; i < vault->file_count; i++)
        if (path_beneath(vault->files[i].path, path))
            return true;

    HOLD((pthread_mutex_t *)&vault->lock);
    return string_list_has(&vault->sole_holders, path);
}

bool vault_is_in(const struct vault *vault, const char *path)
{
    if (!vault)
        return false;

    HOLD((pthread_mutex_t *)&vault->lock);
    return string_list_has(&vault->holders, path);
}

void vault_list_values(const struct vault *vault, struct buffer *values, struct buffer *sources)
{
    if (!vault)
        return;

    HOLD((pthread_mutex_t *)&vault->lock);
    buffer_add(values, buffer_text(&vault->spellings), vault->spellings.length);
    for (size_t i = 0; i < vault->count; i++) {
        string_list_add_once(values, vault->entries[i]->secret.value);
        string_list_add_once(values, vault->entries[i]->written);
        string_list_add_once(sources, vault->entries[i]->secret.file);
    }
}

void vault_list_held(const struct vault *vault, const char *path, struct buffer *values,
                     struct buffer *sources)
{
    if (!vault_is_in(vault, path))
        return;
    string_list_add(sources, path);
    vault_list_values(vault, values, sources);
}

void bound_copy_free(struct bound_copy *copy)
{
    buffer_free(&copy->shown);
    buffer_free(&copy->bare);
}

/* For each credential its placeholder, as the file would spell it, or NULL. */
static char **spell_placeholders(struct vault *vault, const char *path,
                                 const struct credentials *found)
{
    char **texts = must_allocate(found->count + 1, sizeof *texts);
    HOLD(&vault->lock);

    for (size_t i = 0; i < found->count; i++) {
        const struct credential *each = &found->items[i];
        const struct vault_entry *entry = each->value ? vault_find(vault, each->value) : NULL;

        if (!entry)
            continue;
        texts[i] = spelling_write(each->place.spelling, each->written, entry->secret.placeholder);
        string_list_add_once(&vault->spellings, each->written);
        if (!entry->written || !text_equal(entry->written, each->written))
            string_list_add_once(&vault->sole_holders, path);
    }
    return texts;
}

/* Whether placeholders stand for all that is secret there. */
static bool is_replaced(const struct secret_place *secret, const struct credentials *found,
                        char *const *texts)
{
    bool any = false;

    for (size_t i = 0; i < found->count; i++) {
        const struct credential_place *place = &found->items[i].place;

        if (place->end <= secret->start || place->start >= secret->end)
            continue;
        if (!texts[i])
            return false;
        any = true;
    }
    return any;
}

static void note_holder(struct vault *vault, const char *path, bool has_strays)
{
    HOLD(&vault->lock);

    string_list_add_once(&vault->holders, path);
    if (has_strays)
        string_list_add_once(&vault->sole_holders, path);
}

bool vault_copy(struct vault *vault, const char *path, const struct secret_file *file,
                const struct secrets *secrets, struct bound_copy *out)
{
    AUTO_CREDENTIALS struct credentials found = credentials_find(file->format, file->text, NULL);
    AUTO_SECRETS struct secrets others = {
        .items = must_allocate(secrets->count + 1, sizeof *others.items)};
    AUTO_BUFFER struct buffer replaced = {0};
    bool is_bound = false;

    vault_follow(vault, path, &found);

    AUTO_FREE char **texts = spell_placeholders(vault, path, &found);
    for (size_t i = 0; i < secrets->count; i++)
        if (!is_replaced(&secrets->items[i].place, &found, texts))
            others.items[others.count++] = secrets->items[i];
    credentials_replace(&found, file->text, texts, &replaced);
    for (size_t i = 0; i < found.count; i++) {
        is_bound |= texts[i] != NULL;
        free(texts[i]);
    }
    stand_in_copy(&replaced, &others, &out->shown);
    stand_in_copy(file->text, &others, &out->bare);
    out->masks_more = others.count > 0;
    out->has_strays = vault_hide(vault, out->shown.data, out->shown.length);
    if (is_bound || out->has_strays)
        note_holder(vault, path, out->has_strays);
    return is_bound || out->has_strays;
}

/* Whether `text` is the placeholder of the value, or of one that it has replaced. */
static bool stands_for(struct vault *vault, const char *text, const char *value)
{
    HOLD(&vault->lock);

    for (size_t i = 0; text && value && i < vault->count; i++) {
        const struct vault_entry *entry = vault->entries[i];

        if (!text_equal(entry->secret.placeholder, text))
            continue;
        /* If the file could not be renewed, it is the one that is behind. */
        for (const struct vault_entry *old = vault_find(vault, value); old; old = old->successor)
            if (old == entry)
                return true;
        for (; entry; entry = entry->successor)
            if (text_equal(entry->secret.value, value))
                return true;
    }
    return false;
}

static bool is_same_place(const struct credential *a, const struct credential *b)
{
    return a->place.use == b->place.use && a->place.spelling == b->place.spelling &&
           a->place.in_variable == b->place.in_variable && text_equal(a->hosts, b->hosts) &&
           (text_equal(a->setting, b->setting) ||
            (*a->hosts && a->place.spelling == SPELLED_IN_URL));
}

char *vault_restore(struct vault *vault, const struct secret_file *file,
                    const struct bound_copy *copy, struct buffer *edited, bool was_removed)
{
    AUTO_CREDENTIALS struct credentials old = credentials_find(file->format, file->text, NULL);
    AUTO_CREDENTIALS struct credentials new = credentials_find(file->format, edited, NULL);
    AUTO_FREE char **texts = must_allocate(new.count + 1, sizeof *texts);
    struct buffer restored = {0};

    if (copy->has_strays)
        return must_copy("it has a bound secret where sysgate could not put it back");
    if (old.problem || new.problem)
        return must_format("its secrets cannot be put back, as %s", old.problem ?: new.problem);
    for (size_t i = 0; i < new.count; i++) {
        FOR_EACH_CREDENTIAL(each, &old)
        if (is_same_place(each, &new.items[i]) &&
            stands_for(vault, new.items[i].value, each->value))
            texts[i] = each->written;
    }
    credentials_replace(&new, edited, texts, &restored);
    buffer_free(edited);
    *edited = restored;
    for (size_t i = 0; i < vault_count(vault); i++)
        if (strstr(buffer_text(edited), vault_at(vault, i)->placeholder))
            return must_copy("a placeholder would be left in it");
    return secrets_restore(file, &copy->bare, edited, was_removed ? RESTORE_SHOWN : RESTORE_ALL);
}

static bool has_like(const struct credentials *list, const struct credential *wanted)
{
    FOR_EACH_CREDENTIAL(each, list)
    if (is_same_place(each, wanted) && text_equal(each->written, wanted->written))
        return true;
    return false;
}

void vault_each_new_credential(const char *format, const struct buffer *old,
                               const struct buffer *edited, const char *path,
                               void (*visit)(const char *path, const struct credential *))
{
    AUTO_CREDENTIALS struct credentials before = credentials_find(format, old, NULL);
    AUTO_CREDENTIALS struct credentials after = credentials_find(format, edited, NULL);

    FOR_EACH_CREDENTIAL(each, &after)
    if (!has_like(&before, each))
        visit(path, each);
}

static bool is_bound_by(const struct binding *binding, const struct credential *credential)
{
    if (binding->kind == BINDING_ENV)
        return text_equal(credential->setting, binding->subject);
    return credential->place.use <= USE_STATIC || credential->place.use == USE_HELPER;
}

static char *check_edit(const struct vault_file *file, const struct buffer *before,
                        const struct buffer *after)
{
    AUTO_CREDENTIALS struct credentials old = credentials_find(file->format, before, NULL);
    AUTO_CREDENTIALS struct credentials new = credentials_find(file->format, after, NULL);

    if (new.problem)
        return must_format("its secrets could not be bound, as %s", new.problem);
    FOR_EACH_CREDENTIAL(each, &new)
    if (is_bound_by(file->binding, each) && !has_like(&old, each))
        return must_copy("its secrets are bound, so only you can add or change one");
    FOR_EACH_CREDENTIAL(each, &old)
    if (is_bound_by(file->binding, each) && !has_like(&new, each))
        return must_copy("a bound secret in it would be lost");
    return NULL;
}

char *vault_check_edit(const struct vault *vault, const char *path, const struct buffer *old,
                       const struct buffer *edited)
{
    char *problem = NULL;

    for (size_t i = 0; vault && !problem && i < vault->file_count; i++)
        if (text_equal(vault->files[i].path, path))
            problem = check_edit(&vault->files[i], old, edited);
    return problem;
}
