/*
 * The trust list, a text file in the state folder. After the line "sysgate-trust 1", each line is
 * a seal, a space and a path, in which a backslash and a line break are written as \xHH. A "+"
 * before the seal marks that of a replacement which was under way.
 */
#include "rules/trust.h"

#include <fcntl.h>
#include <sodium.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/file.h"
#include "base/home.h"
#include "base/string_list.h"
#include "base/text.h"
#include "rules/load/value.h"

#define LIST_NAME "trust"
#define FORMAT_NAME "sysgate-trust "
#define FORMAT_LINE FORMAT_NAME "1\n"

void trust_list_free(struct trust_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->files[i].path);
        free(list->files[i].seal);
    }
    free(list->files);
}

void trust_seal_add(struct buffer *seal, const char *path, const char *bytes, size_t length)
{
    unsigned char digest[crypto_generichash_BYTES];
    char hex[2 * sizeof digest + 1];
    crypto_generichash_state state;

    crypto_generichash_init(&state, NULL, 0, sizeof digest);
    crypto_generichash_update(&state, (const unsigned char *)path, strlen(path) + 1);
    crypto_generichash_update(&state, (const unsigned char *)bytes, length);
    crypto_generichash_final(&state, digest, sizeof digest);
    buffer_format(seal, "%s%s", seal->length ? "," : "",
                  sodium_bin2hex(hex, sizeof hex, digest, sizeof digest));
}

static bool parse_line(struct trust_list *list, const char *line)
{
    AUTO_BUFFER struct buffer path = {0};
    bool next = *line == '+';

    line += next;

    size_t seal_length = strspn(line, "0123456789abcdef,");
    struct error unused;

    if (!seal_length || !text_after(line + seal_length, " /") ||
        value_unescape(&path, line + seal_length + 1, &unused) < 0)
        return false;
    list->files = array_grow(list->files, list->count, sizeof *list->files);
    list->files[list->count++] =
        (struct trusted_file){buffer_take(&path), must_copy_bytes(line, seal_length), next};
    return true;
}

int trust_list_read(struct trust_list *list, struct error *error)
{
    AUTO_FREE char *folder = home_state_folder();
    if (!folder)
        return 0;

    AUTO_FREE char *path = must_format("%s/" LIST_NAME, folder);
    AUTO_BUFFER struct buffer text = {0};
    int result = file_read(AT_FDCWD, path, &text);
    if (result == -ENOENT || result == -ENOTDIR)
        return 0;
    if (result < 0)
        return error_system(error, result, "cannot read the trust list %s", path);

    bool sound = text_after(buffer_text(&text), FORMAT_LINE) && strlen(text.data) == text.length;
    if (!text_after(buffer_text(&text), FORMAT_LINE) && text_after(buffer_text(&text), FORMAT_NAME))
        return error_set(error, EPROTO, "the trust list %s is from a newer sysgate", path);
    for (char *rest = sound ? text.data + strlen(FORMAT_LINE) : NULL; sound && rest && *rest;)
        sound = parse_line(list, strsep(&rest, "\n"));
    if (!sound)
        return error_set(error, EBADMSG,
                         "the trust list %s is damaged; remove it, and trust each project again",
                         path);
    return 0;
}

/* The seal of a replacement counts only if the file has the bytes of its first digest. */
static bool counts(const struct trusted_file *file)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_BUFFER struct buffer seal = {0};
    struct stat status;

    if (!file->next)
        return true;
    if (stat(file->path, &status) < 0 || !S_ISREG(status.st_mode) ||
        file_read(AT_FDCWD, file->path, &text) < 0)
        return false;
    trust_seal_add(&seal, file->path, buffer_text(&text), text.length);
    return text_after(file->seal, buffer_text(&seal));
}

const char *trust_list_find(const struct trust_list *list, const char *path)
{
    for (size_t i = 0; i < list->count; i++)
        if (text_equal(list->files[i].path, path) && counts(&list->files[i]))
            return list->files[i].seal;
    return NULL;
}

int trust_find(const char *path, char **seal, struct error *error)
{
    AUTO_TRUST_LIST struct trust_list list = {0};
    int result = trust_list_read(&list, error);

    if (result < 0)
        return result;

    const char *found = trust_list_find(&list, path);
    *seal = found ? must_copy(found) : NULL;
    return 0;
}

int trust_each(void (*visit)(const char *path, void *context), void *context, struct error *error)
{
    AUTO_TRUST_LIST struct trust_list list = {0};
    int result = trust_list_read(&list, error);
    const char *last = "";

    for (size_t i = 0; i < list.count && result == 0; i++) {
        if (text_equal(last, list.files[i].path) || !counts(&list.files[i]))
            continue;
        last = list.files[i].path;
        visit(last, context);
    }
    return result;
}

static void add_line(struct buffer *text, const char *path, const char *seal, bool next)
{
    buffer_format(text, "%s%s ", next ? "+" : "", seal);
    for (; *path; path++) {
        if (*path == '\\' || *path == '\n')
            buffer_format(text, "\\x%02x", (unsigned char)*path);
        else
            buffer_add_byte(text, *path);
    }
    buffer_add_byte(text, '\n');
}

/* The list is replaced whole, so the lock that keeps two changes apart is on a file beside it. */
static int lock_list(const char *folder, int open_flags, int operation)
{
    AUTO_FREE char *path = must_format("%s/" LIST_NAME ".lock", folder);
    AUTO_CLOSE int fd = or_errno(open(path, open_flags | O_CLOEXEC, 0600));

    if (fd < 0)
        return fd;
    while (flock(fd, operation) < 0)
        if (errno != EINTR)
            return negative_errno();
    return take_descriptor(&fd);
}

int trust_lock_shared(void)
{
    AUTO_FREE char *folder = home_state_folder();

    return folder ? lock_list(folder, O_RDONLY, LOCK_SH) : -ENOENT;
}

int trust_lock(struct error *error)
{
    AUTO_FREE char *folder = home_state_folder();
    if (!folder)
        return error_set(error, ENOENT, "no folder for the trust list; set HOME or XDG_STATE_HOME");

    int result = file_make_folders(folder, 0700);
    if (result == 0)
        result = lock_list(folder, O_RDWR | O_CREAT, LOCK_EX);
    return result < 0 ? error_system(error, result, "cannot change the trust list in %s", folder)
                      : result;
}

/* The folder is synced so that after a power cut no project's file is ahead of the list. */
static int write_list(const struct buffer *text, struct error *error)
{
    AUTO_FREE char *folder = home_state_folder();
    AUTO_FREE char *path = must_format("%s/" LIST_NAME, folder);
    int result = text->overflowed ? -EFBIG : file_replace(path, text->data, text->length, 0600);

    if (result < 0)
        return error_system(error, result, "cannot write %s", path);

    AUTO_CLOSE int directory = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory >= 0)
        fsync(directory);
    trust_prune_copies(text->data);
    return 0;
}

int trust_set(const char *path, const char *seal, const char *next, struct error *error)
{
    AUTO_TRUST_LIST struct trust_list list = {0};
    int result = trust_list_read(&list, error);
    if (result < 0)
        return result;

    AUTO_BUFFER struct buffer text = {0};
    bool found = false;
    buffer_add_text(&text, FORMAT_LINE);
    for (size_t i = 0; i < list.count; i++) {
        if (text_equal(list.files[i].path, path))
            found = true;
        else
            add_line(&text, list.files[i].path, list.files[i].seal, list.files[i].next);
    }
    /* The first line that counts is the one that trust_find() gives. */
    if (next)
        add_line(&text, path, next, true);
    if (seal)
        add_line(&text, path, seal, false);
    result = write_list(&text, error);
    return result < 0 ? result : found;
}

static int change(const char *path, const char *seal, struct error *error)
{
    AUTO_CLOSE int lock = trust_lock(error);

    return lock < 0 ? lock : trust_set(path, seal, NULL, error);
}

int trust_grant(const char *path, const struct trust_version *version, struct error *error)
{
    int result = change(path, buffer_text(&version->seal), error);
    const char *file = NULL;

    if (result < 0)
        return result;
    FOR_EACH_STRING(item, &version->texts) {
        if (file)
            trust_keep_copy(file, item);
        file = file ? NULL : item;
    }
    return 0;
}

int trust_revoke(const char *path, struct error *error)
{
    return change(path, NULL, error);
}
