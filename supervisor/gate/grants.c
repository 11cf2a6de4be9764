/* What a run may use with no rule. */
#include "supervisor/gate/grants.h"

#include <fcntl.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/map.h"
#include "base/mutex.h"
#include "rules/under.h"
#include "supervisor/resolve/resolved_path.h"

enum {
    MOST_FILES = 4096,
    GENERATION = 32768,
    LEAST_SWEEP = 16,
};

struct granted_inode {
    dev_t device;
    ino_t inode;
};

struct made_file {
    int pin;
    uint64_t rank;
};

struct grants {
    uint8_t listened[(UINT16_MAX + 1) / 8]; /* a bit for each port */
    struct map inherited;

    pthread_mutex_t lock;
    struct map files;
    size_t next_sweep;
    /* Nothing says when a socket closes, so the older of two generations is dropped to make room.
     */
    struct map creations[CREATION_QUEUE + 1][2];
};

struct grants *grants_create(void)
{
    struct grants *grants = must_allocate(1, sizeof *grants);

    grants->inherited.value_size = sizeof(unsigned);
    grants->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    grants->files.value_size = sizeof(struct made_file);
    grants->next_sweep = LEAST_SWEEP;
    return grants;
}

static bool unpin(void *value, void *context)
{
    (void)context;
    close_descriptor(&((struct made_file *)value)->pin);
    return false;
}

void grants_free(struct grants *grants)
{
    for (size_t i = 0; i < COUNT_OF(grants->creations); i++) {
        map_free(&grants->creations[i][0]);
        map_free(&grants->creations[i][1]);
    }
    map_sweep(&grants->files, unpin, NULL);
    map_free(&grants->files);
    map_free(&grants->inherited);
    free(grants);
}

static struct granted_inode key_of(const struct stat *object)
{
    return (struct granted_inode){object->st_dev, object->st_ino};
}

void grants_inherit(struct grants *grants, int fd)
{
    int flags = fcntl(fd, F_GETFL);
    struct stat object;

    if (flags < 0 || flags & O_PATH || fstat(fd, &object) < 0)
        return;
    /* Never closed, or the inode number could pass to another file, and the grant with it. */
    if (S_ISREG(object.st_mode) && open(handle_of(fd).path, O_PATH | O_CLOEXEC) < 0)
        return;

    struct granted_inode key = key_of(&object);
    unsigned *grant = map_add(&grants->inherited, &key, sizeof key);
    *grant |= (flags & O_ACCMODE) != O_WRONLY ? GRANT_READ : 0;
    *grant |= (flags & O_ACCMODE) != O_RDONLY ? GRANT_WRITE : 0;
    *grant |= S_ISCHR(object.st_mode) && isatty(fd) ? GRANT_TERMINAL : 0;
}

unsigned grants_inherited(struct grants *grants, const struct stat *object)
{
    struct granted_inode key = key_of(object);
    const unsigned *grant = map_find(&grants->inherited, &key, sizeof key);

    return grant ? *grant : 0;
}

static bool still_exists(int fd)
{
    struct stat status;

    return fstat(fd, &status) == 0 && status.st_nlink > 0;
}

static bool keep_if_present(void *value, void *context)
{
    return still_exists(((struct made_file *)value)->pin) || unpin(value, context);
}

void grants_adopt_file(struct grants *grants, int fd, uint64_t rank)
{
    HOLD(&grants->lock);
    AUTO_CLOSE int pin = fd;
    struct stat object;

    if (grants->files.count >= grants->next_sweep) {
        map_sweep(&grants->files, keep_if_present, NULL);
        grants->next_sweep = MIN(MAX(LEAST_SWEEP, grants->files.count * 2), MOST_FILES);
    }
    if (pin < 0 || fstat(pin, &object) < 0 || grants->files.count >= MOST_FILES)
        return;

    /* A terminal's number, and with it its inode number, is used again even while pinned. */
    struct granted_inode key = key_of(&object);
    struct made_file *earlier = map_find(&grants->files, &key, sizeof key);
    if (earlier)
        close_descriptor(&earlier->pin);
    *(struct made_file *)map_add(&grants->files, &key, sizeof key) =
        (struct made_file){take_descriptor(&pin), rank};
}

bool grants_own_file(struct grants *grants, const struct stat *object, uint64_t rank)
{
    HOLD(&grants->lock);
    struct granted_inode key = key_of(object);
    const struct made_file *file = map_find(&grants->files, &key, sizeof key);

    return file && under_includes(file->rank, rank) && still_exists(file->pin);
}

void grants_note_listener(struct grants *grants, uint16_t port)
{
    HOLD(&grants->lock);

    grants->listened[port / 8] |= (uint8_t)(1 << port % 8);
}

bool grants_has_listened(struct grants *grants, uint16_t port)
{
    HOLD(&grants->lock);

    return grants->listened[port / 8] & 1 << port % 8;
}

void grants_adopt(struct grants *grants, enum creation creation, const void *name, size_t length,
                  uint64_t rank)
{
    HOLD(&grants->lock);
    struct map *generations = grants->creations[creation];

    if (generations[0].count >= GENERATION) {
        map_free(&generations[1]);
        generations[1] = generations[0];
        generations[0] = (struct map){0};
    }
    generations[0].value_size = sizeof rank;
    *(uint64_t *)map_add(&generations[0], name, length) = rank;
}

void grants_forget(struct grants *grants, enum creation creation, const void *name, size_t length)
{
    HOLD(&grants->lock);

    map_remove(&grants->creations[creation][0], name, length);
    map_remove(&grants->creations[creation][1], name, length);
}

bool grants_own(struct grants *grants, enum creation creation, const void *name, size_t length,
                uint64_t rank)
{
    HOLD(&grants->lock);
    const uint64_t *maker = map_find(&grants->creations[creation][0], name, length)
                                ?: map_find(&grants->creations[creation][1], name, length);

    return maker && under_includes(*maker, rank);
}
