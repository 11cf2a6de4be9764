/* What guarded paths held before a run removed or replaced it. */
#include "supervisor/guarded/known.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/home.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/mutex.h"
#include "base/reach.h"

#define LEDGER_NAME "contents"
#define WRITTEN_PREFIX "written " /* which no path starts with */

enum {
    MOST_KEPT_BYTES = 128 << 20,
    MOST_PATHS = 100000,
    LARGEST_LEDGER = 1 << 20, /* a fingerprint after another; past this, the older half goes */
};

struct known {
    pthread_mutex_t lock; /* taken before the ledger's */
    struct map latest;
    size_t kept_bytes;
};

/* A copy of a file that all the user's runs share, which is needed before there is a run. */
static struct {
    pthread_mutex_t lock;
    struct map fingerprints;
    bool is_read;
} ledger = {.lock = PTHREAD_MUTEX_INITIALIZER, .fingerprints.value_size = sizeof(bool)};

struct known *known_create(void)
{
    struct known *known = must_allocate(1, sizeof *known);

    *known = (struct known){.lock = PTHREAD_MUTEX_INITIALIZER,
                            .latest.value_size = sizeof(struct version)};
    return known;
}

char *known_folder(void)
{
    AUTO_FREE char *state = home_state_folder();
    char *folder = state ? path_join(state, "guarded") : NULL;

    if (folder)
        mkdir(folder, S_IRWXU);
    return folder;
}

static char *ledger_path(void)
{
    AUTO_FREE char *folder = known_folder();

    return folder ? path_join(folder, LEDGER_NAME) : NULL;
}

/* If the ledger is lost, more is asked about, so no failure here is worth a word. */
static void read_ledger(void)
{
    AUTO_FREE char *path = ledger.is_read ? NULL : ledger_path();
    AUTO_BUFFER struct buffer stored = {0};
    const size_t size = sizeof(struct fingerprint);

    ledger.is_read = true;
    if (!path || file_read(AT_FDCWD, path, &stored) < 0)
        return;

    size_t count = stored.length / size;
    for (size_t i = 0; i < count; i++)
        map_add(&ledger.fingerprints, stored.data + i * size, size);
    if (stored.length > LARGEST_LEDGER || stored.length % size)
        file_replace(path, stored.data + count / 2 * size, (count - count / 2) * size,
                     S_IRUSR | S_IWUSR);
}

static void add_fingerprint(struct fingerprint print)
{
    HOLD(&ledger.lock);

    read_ledger();
    if (map_find(&ledger.fingerprints, &print, sizeof print) ||
        ledger.fingerprints.count >= MOST_PATHS)
        return;
    map_add(&ledger.fingerprints, &print, sizeof print);

    AUTO_FREE char *path = ledger_path();
    AUTO_CLOSE int fd =
        path ? open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR) : -1;
    if (fd >= 0)
        file_write_all(fd, &print, sizeof print);
}

static void keep_latest(struct known *known, const char *path, const struct version *version)
{
    if (known->latest.count >= MOST_PATHS)
        return;

    struct version *kept = map_add(&known->latest, path, strlen(path));
    known->kept_bytes -= kept->bytes.length;
    version_free(kept);
    if (known->kept_bytes + version->bytes.length <= MOST_KEPT_BYTES)
        *kept = version_copy(version);
    known->kept_bytes += kept->bytes.length;
}

static void add_content(const char *path, const struct version *version)
{
    add_fingerprint(version_fingerprint(version, path, false));
    if (version_is_program(version))
        add_fingerprint(version_fingerprint(version, path, true));
}

void known_note(struct known *known, const char *path, const struct guarded *guarded)
{
    AUTO_VERSION struct version now = {0}, behind = {0};

    if (guarded->kind == GUARDED_INDEX || version_read_path(path, &now) < 0 ||
        (!S_ISREG(now.mode) && !S_ISLNK(now.mode)))
        return;
    /* It is empty while it is being made anew, and the secrets that it had are still wanted. */
    if (guarded->kind == GUARDED_MASKED && !now.bytes.length)
        return;

    AUTO_FREE char *target = S_ISLNK(now.mode) ? realpath(path, NULL) : NULL;
    HOLD(&known->lock);

    keep_latest(known, path, &now);
    /* What git's settings and pointers mean depends on what is around them, which can change. */
    if (guarded->kind > GUARDED_HOOK)
        return;
    add_content(path, &now);
    if (target && guarded->kind != GUARDED_VIRTUALENV && version_read_path(target, &behind) == 0 &&
        S_ISREG(behind.mode))
        add_content(target, &behind);
}

void known_note_git_move(struct known *known, const struct relocation *move)
{
    AUTO_VERSION struct version pointer = {.mode = S_IFREG};
    HOLD(&known->lock);

    buffer_format(&pointer.bytes, "gitdir: %s\n", move->to);
    keep_latest(known, move->from, &pointer);
}

bool known_had(const char *path, const struct version *version, bool as_program)
{
    struct fingerprint print = version_fingerprint(version, path, as_program);
    HOLD(&ledger.lock);

    read_ledger();
    return map_find(&ledger.fingerprints, &print, sizeof print);
}

void known_note_written(const char *path, const struct version *version)
{
    AUTO_FREE char *about = must_format(WRITTEN_PREFIX "%s", path);

    add_fingerprint(version_fingerprint(version, about, false));
}

bool known_was_written(const char *path, const struct version *version)
{
    AUTO_FREE char *about = must_format(WRITTEN_PREFIX "%s", path);

    return known_had(about, version, false);
}

void known_last(struct known *known, const char *path, struct version *out)
{
    HOLD(&known->lock);
    const struct version *kept = map_find(&known->latest, path, strlen(path));
    if (kept)
        *out = version_copy(kept);
}
