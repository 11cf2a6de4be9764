/* Changes that nobody approved, as the run's folder keeps them. */
#include "supervisor/guarded/held.h"

#include <fcntl.h>

#include "audit/scan.h"
#include "base/array.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/json.h"
#include "base/json_exact.h"
#include "base/reach.h"

void held_free(struct held *held)
{
    free(held->path);
    free(held->rule);
    free(held->reason);
    free(held->exe);
    free(held->mask);
    *held = (struct held){0};
}

void held_list_free(struct held_list *list)
{
    while (list->count)
        held_free(&list->items[--list->count]);
    free(take_pointer(&list->items));
}

static char *folder_of(const char *run_folder, const char *shelf, const struct held *held)
{
    return must_format("%s/%s/%u", run_folder, shelf, held->number);
}

static int write_text(int folder, const char *name, const char *text)
{
    struct version file = {S_IFREG | S_IRUSR | S_IWUSR, geteuid(), getegid(),
                           .modified.tv_nsec = UTIME_NOW};

    file.bytes = (struct buffer){.data = (char *)text, .length = strlen(text)};
    return version_write(folder, name, &file);
}

static int fill(const char *path, const struct held *held, const struct version *old,
                const struct version *new)
{
    AUTO_CLOSE int folder = or_errno(open(path, O_PATH | O_DIRECTORY | O_CLOEXEC));
    AUTO_BUFFER struct buffer about = {0};

    json_begin_object(&about, NULL);
    json_add_integer(&about, "format", HELD_FORMAT);
    json_add_text(&about, "rule", held->rule);
    json_add_text(&about, "reason", held->reason);
    json_add_text(&about, "exe", held->exe);
    json_add_text(&about, "mask", held->mask);
    json_end_object(&about);

    int result = folder < 0 ? folder : write_text(folder, "path", held->path);
    if (result == 0)
        result = write_text(folder, "about", about.data);
    if (result == 0 && (S_ISREG(old->mode) || S_ISLNK(old->mode)))
        result = version_write(folder, "old", old);
    return result < 0 ? result : version_write(folder, "new", new);
}

static int shelve(const char *from, const char *run_folder, const char *shelf,
                  const struct held *held)
{
    AUTO_FREE char *folder = path_join(run_folder, shelf);
    AUTO_FREE char *to = folder_of(run_folder, shelf, held);

    mkdir(folder, S_IRWXU);
    chmod(folder, S_IRWXU); /* the umask is the command's */
    return or_errno(rename(from, to));
}

int held_write(const char *run_folder, const struct held *held, const struct version *old,
               const struct version *new)
{
    AUTO_FREE char *draft = must_format("%s/holding-%u", run_folder, held->number);
    int result = or_errno(mkdir(draft, S_IRWXU) < 0 ? -1 : chmod(draft, S_IRWXU));

    if (result == 0)
        result = fill(draft, held, old, new);
    if (result == 0)
        result = shelve(draft, run_folder, HELD_FOLDER, held);
    if (result < 0)
        folder_remove(draft);
    return result;
}

static char *text_in(struct span object, const char *key)
{
    struct buffer text = {0};

    scan_text(scan_find(object, key), &text);
    return buffer_take(&text);
}

static int read_about(const char *run_folder, struct held *held)
{
    AUTO_FREE char *path = folder_of(run_folder, HELD_FOLDER, held);
    AUTO_CLOSE int folder = or_errno(open(path, O_PATH | O_DIRECTORY | O_CLOEXEC));
    AUTO_BUFFER struct buffer named = {0}, about = {0};
    int64_t format;

    int result = folder < 0 ? folder : file_read(folder, "path", &named);
    if (result == 0)
        result = file_read(folder, "about", &about);
    if (result < 0)
        return result;

    struct span object = {buffer_text(&about), about.length};
    if (!scan_integer(scan_find(object, "format"), &format) || buffer_text(&named)[0] != '/')
        return -EBADMSG;
    if (format > HELD_FORMAT)
        return -EPROTONOSUPPORT;
    *held = (struct held){buffer_take(&named),
                          text_in(object, "rule"),
                          text_in(object, "reason"),
                          text_in(object, "exe"),
                          held->number,
                          text_in(object, "mask")};
    return 0;
}

static int by_number(const void *a, const void *b)
{
    unsigned one = ((const struct held *)a)->number, other = ((const struct held *)b)->number;

    return (one > other) - (one < other);
}

int held_read_list(const char *run_folder, struct held_list *out, struct error *error)
{
    AUTO_FREE char *shelf = path_join(run_folder, HELD_FOLDER);
    AUTO_CLOSEDIR DIR *listing = opendir(shelf);

    if (!listing && errno != ENOENT)
        return error_system(error, negative_errno(), "cannot read %s", shelf);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        struct held held = {.number = (unsigned)strtoul(entry->d_name, NULL, 10)};
        /* A run that is still going may have just replaced it. */
        int result = held.number ? read_about(run_folder, &held) : -ENOENT;

        if (result == -EPROTONOSUPPORT)
            return error_set(error, EPROTONOSUPPORT, "%s was written by a later sysgate", shelf);
        if (result < 0 && result != -ENOENT)
            return error_system(error, result, "cannot read %s/%s", shelf, entry->d_name);
        if (result < 0)
            continue;
        out->items = array_grow(out->items, out->count, sizeof held);
        out->items[out->count++] = held;
    }
    if (out->count)
        qsort(out->items, out->count, sizeof *out->items, by_number);
    return 0;
}

int held_read(const char *run_folder, const struct held *held, struct version *old,
              struct version *new)
{
    AUTO_FREE char *path = folder_of(run_folder, HELD_FOLDER, held);
    AUTO_CLOSE int folder = or_errno(open(path, O_PATH | O_DIRECTORY | O_CLOEXEC));
    int result = version_read_at(folder, "old", old);

    if (result == 0)
        result = version_read_at(folder, "new", new);
    return result == 0 && !new->mode ? -ENOENT : result;
}

int held_remove(const char *run_folder, const struct held *held)
{
    AUTO_FREE char *path = folder_of(run_folder, HELD_FOLDER, held);
    AUTO_FREE char *shelf = path_join(run_folder, HELD_FOLDER);
    int result = folder_remove(path);

    rmdir(shelf);
    return result;
}

int held_mark_applied(const char *run_folder, const struct held *held)
{
    AUTO_FREE char *path = folder_of(run_folder, HELD_FOLDER, held);
    AUTO_FREE char *shelf = path_join(run_folder, HELD_FOLDER);
    int result = shelve(path, run_folder, "applied", held);

    rmdir(shelf);
    return result;
}

void held_add_members(struct buffer *out, const struct held *held)
{
    json_add_exact(out, "path", held->path);
    json_add_text(out, "rule", held->rule);
    json_add_text(out, "reason", held->reason);
    json_add_text(out, "exe", held->exe);
}
