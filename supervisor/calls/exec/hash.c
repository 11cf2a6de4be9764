/*
 * The hashes of programs. The cache is a file of fixed size in the state folder. Each slot carries
 * its own check, so runs share it with no lock: a torn or damaged slot is only a miss.
 */
#include "supervisor/calls/exec/hash.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <pthread.h>
#include <sodium.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <time.h>

#include "base/cleanup.h"
#include "base/home.h"
#include "base/memory.h"

#define CACHE_NAME "program-hashes.v1"

enum {
    BUCKETS = 1024,
    WAYS = 4,
    PIECE = 256 << 10,
    /* How long a second change can go unseen in a file's times: a clock tick, or FAT's 2 s. */
    FINE_MILLISECONDS = 50,
    COARSE_MILLISECONDS = 3000,
};

struct file_stamp {
    uint64_t device, inode;
    int64_t size;
    struct timespec modified, changed;
};

struct hash_slot {
    struct file_stamp version;
    unsigned char hash[DIGEST_LENGTH / 2];
    uint64_t check;
};

static int cache = -1;

static void open_cache(void)
{
    AUTO_FREE char *folder = home_state_folder();
    AUTO_FREE char *path = folder ? must_format("%s/" CACHE_NAME, folder) : NULL;
    struct stat status;

    if (path)
        cache = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0600);
    if (cache >= 0 && fstat(cache, &status) == 0 && S_ISREG(status.st_mode) &&
        status.st_uid == geteuid() && status.st_nlink == 1)
        return;
    close_descriptor(&cache);
    cache = memfd_create(CACHE_NAME, MFD_CLOEXEC);
}

static uint64_t mix(const void *bytes, size_t length)
{
    static const unsigned char key[crypto_shorthash_KEYBYTES] = {0};
    uint64_t mixed;

    crypto_shorthash((unsigned char *)&mixed, bytes, length, key);
    return mixed;
}

static bool is_sound(const struct hash_slot *slot)
{
    return slot->check == mix(slot, offsetof(struct hash_slot, check));
}

/* By the file alone, so that a new version takes the place of the old. */
static off_t read_bucket(const struct file_stamp *version, struct hash_slot bucket[WAYS])
{
    const size_t size = WAYS * sizeof *bucket;
    off_t offset = (off_t)(mix(version, offsetof(struct file_stamp, size)) % BUCKETS * size);

    memset(bucket, 0, size);
    return pread(cache, bucket, size, offset) < 0 ? -1 : offset;
}

static bool recall(struct hash_slot *slot)
{
    struct hash_slot bucket[WAYS];

    read_bucket(&slot->version, bucket);
    for (size_t i = 0; i < WAYS; i++)
        if (!memcmp(&bucket[i].version, &slot->version, sizeof slot->version) &&
            is_sound(&bucket[i])) {
            *slot = bucket[i];
            return true;
        }
    return false;
}

static size_t choose_way(const struct hash_slot bucket[WAYS], const struct file_stamp *version)
{
    size_t chosen = randombytes_uniform(WAYS);

    for (size_t i = 0; i < WAYS; i++) {
        if (!memcmp(&bucket[i].version, version, offsetof(struct file_stamp, size)))
            return i;
        if (!is_sound(&bucket[i]))
            chosen = i;
    }
    return chosen;
}

static bool remember(struct hash_slot *slot)
{
    struct hash_slot bucket[WAYS];
    off_t offset = read_bucket(&slot->version, bucket);

    slot->check = mix(slot, offsetof(struct hash_slot, check));
    return offset >= 0 &&
           pwrite(cache, slot, sizeof *slot,
                  offset + (off_t)(choose_way(bucket, &slot->version) * sizeof *slot)) > 0;
}

static bool read_version(int fd, struct file_stamp *version)
{
    struct stat status;

    if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
        return false;
    *version = (struct file_stamp){status.st_dev, status.st_ino, status.st_size, status.st_mtim,
                                   status.st_ctim};
    return true;
}

/* Whether any change from now on is sure to show. On tmpfs, one through a mapping never does. */
static bool has_settled(int fd, const struct file_stamp *version)
{
    const struct timespec *changed = &version->changed;
    struct statfs system;
    struct timespec now;

    if (fstatfs(fd, &system) < 0 || system.f_type == TMPFS_MAGIC ||
        system.f_type == HUGETLBFS_MAGIC)
        return false;
    clock_gettime(CLOCK_REALTIME, &now);
    return difftime(now.tv_sec, changed->tv_sec) * 1e3 +
               (double)(now.tv_nsec - changed->tv_nsec) / 1e6 >
           (changed->tv_nsec ? FINE_MILLISECONDS : COARSE_MILLISECONDS);
}

static bool compute(int fd, struct hash_slot *slot)
{
    AUTO_FREE unsigned char *piece = must_resize(NULL, PIECE, 1);
    crypto_generichash_blake2b_state state;
    struct file_stamp after;

    crypto_generichash_blake2b_init(&state, NULL, 0, sizeof slot->hash);
    for (off_t done = 0; done < slot->version.size;) {
        ssize_t length = pread(fd, piece, PIECE, done);

        if (length <= 0)
            return false;
        crypto_generichash_blake2b_update(&state, piece, (size_t)length);
        done += length;
    }
    crypto_generichash_blake2b_final(&state, slot->hash, sizeof slot->hash);
    return read_version(fd, &after) && !memcmp(&after, &slot->version, sizeof after);
}

bool hash_program(int fd, struct digest *out)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct hash_slot slot;

    if (!read_version(fd, &slot.version) || slot.version.size > LARGEST_HASHED)
        return false;
    pthread_once(&once, open_cache);
    if (!recall(&slot)) {
        bool settled = has_settled(fd, &slot.version);

        if (!compute(fd, &slot))
            return false;
        if (settled)
            remember(&slot);
    }
    sodium_bin2hex(out->hex, sizeof out->hex, slot.hash, sizeof slot.hash);
    return true;
}
