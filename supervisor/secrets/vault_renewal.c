/*
 * Secrets that change during a run. A refresh token works only once, so the real file is what
 * counts: other runs and agents outside read it and renew it too.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/mutex.h"
#include "base/path.h"
#include "base/text.h"
#include "supervisor/secrets/vault_files.h"
#include "supervisor/secrets/vault_parts.h"
#include "supervisor/tracee/identity.h"

enum {
    LOCK_TRIES = 200,
    LOCK_MICROSECONDS = 5000,
    LONGEST_LIFETIME = 1 << 30,
};

void vault_announce(struct vault *vault)
{
    pthread_mutex_lock(&vault->lock);
    void (*grown)(void *context) = vault->grown;
    void *context = vault->context;
    pthread_mutex_unlock(&vault->lock);

    if (grown)
        grown(context);
}

static struct vault_entry *replace(struct vault *vault, struct vault_entry *entry,
                                   const char *value)
{
    struct bound_secret model = entry->secret;

    if (text_equal(model.value, value))
        return entry;
    model.value = value;
    entry->successor = vault_add(vault, &model, entry->setting);
    if (entry->successor && entry->hosts_named)
        entry->successor->hosts_named = must_copy(entry->hosts_named);
    return entry->successor;
}

static bool is_from(const struct vault_entry *entry, const char *path)
{
    return entry->secret.file && entry->setting && text_equal(entry->secret.file, path);
}

static bool follow_one(struct vault *vault, const char *path, const struct credential *credential)
{
    HOLD(&vault->lock);
    size_t count = vault->count;

    if (!credential->value || vault_objection(credential->value) ||
        vault_find(vault, credential->value))
        return false;
    for (size_t i = 0; i < count; i++) {
        struct vault_entry *entry = vault->entries[i];

        if (!entry->successor && is_from(entry, path) && entry->hosts_named &&
            text_equal(entry->setting, credential->setting) &&
            text_equal(entry->hosts_named, credential->hosts))
            replace(vault, entry, credential->value);
    }
    return vault->count > count;
}

void vault_follow(struct vault *vault, const char *path, const struct credentials *found)
{
    bool has_grown = false;

    FOR_EACH_CREDENTIAL(each, found)
    has_grown |= follow_one(vault, path, each);
    if (has_grown)
        vault_announce(vault);
}

static const char *renewed_format(const struct vault *vault, const char *path)
{
    for (size_t i = 0; vault && path && i < vault->file_count; i++)
        if (text_equal(vault->files[i].path, path) && mask_format_is_oauth(vault->files[i].format))
            return vault->files[i].format;
    return NULL;
}

bool vault_renews(const struct vault *vault, const char *path)
{
    return renewed_format(vault, path);
}

/* A file of tokens, as it is now. */
struct token_file {
    int lock;
    struct stat status;
    struct buffer text;
    struct credentials found;
};

#define AUTO_READING CLEANUP(reading_free)

static void reading_free(struct token_file *reading)
{
    close_descriptor(&reading->lock);
    buffer_free(&reading->text);
    credentials_free(&reading->found);
}

/* The file itself is replaced, so its folder is locked. A run can hold that too, and gains little.
 */
static int lock_folder(const char *path)
{
    AUTO_FREE char *name = must_copy_bytes(path, (size_t)(path_base_name(path) - path));
    int folder = open(name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    for (int tries = 0;
         tries < LOCK_TRIES && flock(folder, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK;
         tries++)
        usleep(LOCK_MICROSECONDS);
    return folder;
}

static int read_tokens(const struct vault *vault, const char *path, struct token_file *out)
{
    out->lock = lock_folder(path);

    AUTO_CLOSE int fd = or_errno(open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
    int result = fd < 0 ? fd : or_errno(fstat(fd, &out->status)) ?: file_read_all(fd, &out->text);
    if (result < 0)
        return result;
    out->found = credentials_find(renewed_format(vault, path), &out->text, NULL);
    return out->found.problem ? -EBADMSG : 0;
}

static int write_tokens(const char *path, const struct token_file *old, const struct buffer *text)
{
    int result = file_replace(path, text->data, text->length, old->status.st_mode & ACCESSPERMS);

    return result < 0 || old->status.st_uid == geteuid()
               ? result
               : or_errno(lchown(path, old->status.st_uid, old->status.st_gid));
}

static const struct credential *with_use(const struct credentials *found, uint32_t use)
{
    FOR_EACH_CREDENTIAL(each, found)
    if (each->place.use == use)
        return each;
    return NULL;
}

int vault_put(struct vault *vault, const char *path, const struct buffer *edited)
{
    AS_SUPERVISOR;
    AUTO_CREDENTIALS struct credentials proposed =
        credentials_find(renewed_format(vault, path), edited, NULL);
    AUTO_FREE char **texts = must_allocate(proposed.count + 1, sizeof *texts);
    AUTO_READING struct token_file now = {.lock = -1};
    AUTO_BUFFER struct buffer merged = {0};
    int result = proposed.problem ? -EBADMSG : read_tokens(vault, path, &now);

    if (result < 0)
        return result;
    for (size_t i = 0; i < proposed.count; i++) {
        uint32_t use = proposed.items[i].place.use;
        const struct credential *present = with_use(&now.found, use);

        if (use <= USE_STATIC && !present)
            return -ESTALE;
        texts[i] = use <= USE_STATIC ? present->written : NULL;
    }
    credentials_replace(&proposed, edited, texts, &merged);
    return write_tokens(path, &now, &merged);
}

void vault_reread(struct vault *vault, const struct bound_secret *secret)
{
    AS_SUPERVISOR;
    AUTO_READING struct token_file now = {.lock = -1};

    if (!vault_renews(vault, secret->file) || read_tokens(vault, secret->file, &now) < 0)
        return;
    close_descriptor(&now.lock);
    vault_follow(vault, secret->file, &now.found);
}

static bool is_known(struct vault *vault, const struct credential *credential)
{
    HOLD(&vault->lock);

    return credential && credential->value && vault_find(vault, credential->value);
}

static int renew_file(struct vault *vault, const char *path, const struct tokens *values,
                      int64_t lifetime)
{
    AS_SUPERVISOR;
    AUTO_READING struct token_file now = {.lock = -1};
    AUTO_BUFFER struct buffer renewed = {0};
    time_t seconds = time(NULL);
    bool expires = lifetime > 0 && lifetime < LONGEST_LIFETIME;
    AUTO_FREE char *expiry = expires ? must_format("%" PRId64 "000", seconds + lifetime) : NULL;
    char date[32];
    int result = read_tokens(vault, path, &now);

    /* Whoever has logged in anew meanwhile stays logged in. */
    if (result < 0 || !is_known(vault, with_use(&now.found, USE_REFRESH)))
        return result;
    strftime(date, sizeof date, "%FT%TZ", gmtime_r(&seconds, &(struct tm){0}));

    AUTO_FREE char **texts = must_allocate(now.found.count + 1, sizeof *texts);
    for (size_t i = 0; i < now.found.count; i++) {
        uint32_t use = now.found.items[i].place.use;

        texts[i] = use < TOKEN_ROLE_COUNT ? (char *)values->of[use]
                   : use == USE_EXPIRY    ? expiry
                   : use == USE_RENEWAL   ? date
                                          : NULL;
    }
    credentials_replace(&now.found, &now.text, texts, &renewed);
    return write_tokens(path, &now, &renewed);
}

/* A token for which the file has no place goes nowhere, but the run must not have it either. */
static const char *renew_role(struct vault *vault, const struct bound_secret *secret,
                              enum token_role role, const char *value)
{
    HOLD(&vault->lock);
    const struct vault_entry *latest = NULL;

    for (size_t i = 0, count = vault->count; i < count; i++) {
        struct vault_entry *entry = vault->entries[i];

        if (!entry->successor && is_from(entry, secret->file) && entry->secret.role == role)
            latest = replace(vault, entry, value);
    }
    latest = latest
                 ?: vault_add(vault,
                              &(struct bound_secret){secret->name, value, .role = TOKEN_STATIC,
                                                     .binding = secret->binding},
                              NULL);
    return latest ? latest->secret.placeholder : NULL;
}

int vault_renew(struct vault *vault, const struct bound_secret *secret, const struct tokens *values,
                int64_t lifetime, struct tokens *placeholders, struct error *error)
{
    *placeholders = (struct tokens){0};
    if (!vault_renews(vault, secret->file))
        return error_set(error, EINVAL, "%s is no file of OAuth tokens", secret->name);
    for (enum token_role role = 0; role < TOKEN_ROLE_COUNT; role++) {
        const char *value = values->of[role];

        if (value && (vault_objection(value) || strpbrk(value, "\"\\")))
            return error_set(error, EINVAL, "a new token %s",
                             vault_objection(value) ?: "has a quote or a backslash");
    }

    /* The file comes first: the old refresh token is spent, even if the table is full. */
    int written = renew_file(vault, secret->file, values, lifetime), result = 0;
    if (written < 0)
        say("cannot save the renewed tokens in %s, so you may have to log in again: %s",
            secret->name, strerror(-written));
    for (enum token_role role = 0; role < TOKEN_ROLE_COUNT; role++)
        if (values->of[role] &&
            !(placeholders->of[role] = renew_role(vault, secret, role, values->of[role])))
            result = error_set(error, E2BIG, "too many secrets: the limit is %d", MOST_SECRETS);
    vault_announce(vault);
    return result;
}
