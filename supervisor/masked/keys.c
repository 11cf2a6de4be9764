/* Private keys, which are known by their content, and those that runs have made. */
#include "supervisor/masked/keys.h"

#include <fcntl.h>

#include "base/array.h"
#include "base/mutex.h"
#include "base/path.h"
#include "helpers/secrets/protocol.h"
#include "supervisor/resolve/made.h"

enum {
    SMALLEST_KEY = 48, /* Ed25519, in DER */
    LARGEST_KEY_FILE = 64 << 10,
    OPENING_SIZE = 512,
    MOST_MADE = 1 << 20,
    MOST_POSSIBLE_KEYS = 4096,
};

bool keys_could_be(const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_size >= SMALLEST_KEY &&
           status->st_size <= LARGEST_KEY_FILE;
}

/* Nearly every file of a project passes through here. The reader has the last word. */
bool keys_suspected_in(int fd, const struct stat *status)
{
    static const char *const openings[] = {"Private-Key:", "RSA Private-Key:", "Certificate:",
                                           "Bag Attributes", "PuTTY-User-Key-File-"};
    static const char *const signs[] = {"-BEGIN ", "- BEGIN ", "AGE-SECRET-KEY-", "\"private_key"};
    char opening[OPENING_SIZE + 1];

    if (!keys_could_be(status))
        return false;

    ssize_t length = pread(fd, opening, OPENING_SIZE, 0);
    if (length < 0)
        return true;
    opening[length] = '\0';
    if (*opening == 0x30 && memmem(opening, length < 6 ? (size_t)length : 6, "\x02\x01", 2))
        return true;
    for (size_t i = 0; i < COUNT_OF(openings); i++)
        if (*opening == *openings[i] && strncmp(opening, openings[i], strlen(openings[i])) == 0)
            return true;
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strstr(opening, signs[i]))
            return true;
    return memmem(opening, (size_t)length, WIDE_KEY_LABEL, sizeof WIDE_KEY_LABEL - 1);
}

static bool was_made(struct masks *masks, int fd)
{
    struct birth birth;

    if (made_identify(fd, "", &birth) < 0)
        return false;

    HOLD(&masks->lock);
    const uint64_t key[] = {birth.device, birth.inode};
    const uint64_t *stamp = map_find(&masks->made_files, key, sizeof key);
    return stamp && *stamp == birth.stamp;
}

static bool is_suspect(int pin)
{
    struct stat status;

    if (fstat(pin, &status) < 0 || !keys_could_be(&status))
        return false;

    AUTO_CLOSE int fd = reopen(pin, O_RDONLY | O_NONBLOCK, 0);
    return fd < 0 || keys_suspected_in(fd, &status);
}

struct sight keys_examine(struct masks *masks, const char *path, int pin)
{
    AUTO_VERSION struct version content = {0};
    AS_SUPERVISOR;

    if (pin >= 0 && (!is_suspect(pin) || was_made(masks, pin)))
        return (struct sight){.extent = SIGHT_WHOLE};
    return masks_examine_file(masks, path, FORMAT_KEY, pin, &content);
}

bool keys_suggested_by(const char *name)
{
    static const char *const words[] = {"key",  ".pem", ".der", ".p8",     ".ppk", ".asc",
                                        "priv", "cert", "id_",  "account", "cred"};

    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strstr(name, words[i]))
            return true;
    return false;
}

/* To look at all that a run has made would take as long again as unpacking it did. */
static void note_if_possible(struct masks *masks, const char *path, mode_t mode)
{
    bool is_possible = !(mode & (S_IRGRP | S_IROTH)) || keys_suggested_by(path_base_name(path));

    if (is_possible && masks->possible_keys.count < MOST_POSSIBLE_KEYS)
        map_add(&masks->possible_keys, path, strlen(path) + 1);
}

void keys_note_made(struct masks *masks, const char *path, int fd)
{
    struct birth birth;

    if (made_identify(fd, "", &birth) < 0)
        return;

    HOLD(&masks->lock);
    const uint64_t key[] = {birth.device, birth.inode};
    if (masks->made_files.count < MOST_MADE)
        *(uint64_t *)map_add(&masks->made_files, key, sizeof key) = birth.stamp;
    note_if_possible(masks, path, birth.mode);
}

void keys_note_moved(struct masks *masks, const char *path, mode_t mode)
{
    HOLD(&masks->lock);

    note_if_possible(masks, path, mode);
}

static bool note_key(void *value, void *context)
{
    struct masks *masks = context;
    const char *path = map_key(&masks->possible_keys, value);
    AUTO_CLOSE int pin = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    AUTO_VERSION struct version content = {0};

    if (pin >= 0 && is_suspect(pin) && was_made(masks, pin) && version_read(pin, &content) == 0)
        masks_note_written(path, &content);
    return false;
}

void keys_finish(struct masks *masks)
{
    map_sweep(&masks->possible_keys, note_key, masks);
}
