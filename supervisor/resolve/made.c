/*
 * What runs have made in temp folders. A run keeps its own in memory. The project's are in one
 * sparse file and the session's in another: hash tables whose full pages drop their oldest entry.
 * Whatever is lost, that way or
 * to a full disk, is only asked about.
 */
#include "supervisor/resolve/made.h"

#include <fcntl.h>
#include <sodium.h>
#include <sys/file.h>
#include <sys/sysmacros.h>
#include <time.h>

#include "audit/cache_store.h"
#include "base/error.h"
#include "base/file.h"
#include "base/home.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/mutex.h"
#include "supervisor/tracee/identity.h"

enum {
    GENERATION = 1 << 17, /* entries in memory, of which there are two generations */
    PAGE_ENTRIES = 256,
    PAGE_COUNT = 1024,
    NEIGHBOURS = 16, /* inode numbers that share a page, so that a few files take a few pages */
    HANDLE_ONLY_TO_COMPARE = 0x200, /* AT_HANDLE_FID, which overlayfs needs */
    LOCK_ATTEMPTS = 100,
    LOCK_PAUSE_MICROSECONDS = 200,
};

enum table {
    TABLE_OF_PROJECT,
    TABLE_OF_SESSION,
    TABLE_COUNT,
};

struct made_entry {
    uint64_t stamp; /* 0 if the entry is free */
    uint32_t inode;
    uint32_t seconds;
};

struct remembered {
    uint64_t stamp;
    bool removed;
};

struct made {
    const char *workspace, *project;
    char *session_path;                             /* or NULL */
    char tag[crypto_generichash_BYTES_MIN * 2 + 1]; /* empty until it is needed */

    pthread_mutex_t lock;
    struct map memory[2];
    int tables[TABLE_COUNT];
};

struct made *made_create(const char *workspace, const char *project)
{
    const struct map memory = {.value_size = sizeof(struct remembered)};
    struct made *made = must_allocate(1, sizeof *made);

    *made = (struct made){workspace, project, .lock = PTHREAD_MUTEX_INITIALIZER,
                          .memory = {memory, memory}, .tables = {-1, -1}};
    return made;
}

void made_destroy(struct made *made)
{
    for (enum table which = 0; which < TABLE_COUNT; which++)
        close_descriptor(&made->tables[which]);
    map_free(&made->memory[0]);
    map_free(&made->memory[1]);
    free(made->session_path);
    free(made);
}

void made_share(struct made *made, const char *path)
{
    made->session_path = must_copy(path);
}

static uint64_t digest(const void *bytes, size_t length)
{
    static const unsigned char key[crypto_shorthash_KEYBYTES];
    uint64_t out;

    crypto_shorthash((unsigned char *)&out, bytes, length, key);
    return out;
}

/* A handle holds the inode's generation, which tells apart two files born in one clock tick. */
static uint64_t digest_handle(int folder, const char *name)
{
    union {
        struct file_handle handle;
        char room[sizeof(struct file_handle) + MAX_HANDLE_SZ];
    } space;
    int mount;

    for (int flags = 0; flags <= HANDLE_ONLY_TO_COMPARE; flags += HANDLE_ONLY_TO_COMPARE) {
        space.handle.handle_bytes = MAX_HANDLE_SZ;
        if (name_to_handle_at(folder, name, &space.handle, &mount, flags | AT_EMPTY_PATH) == 0)
            return digest(space.handle.f_handle, space.handle.handle_bytes);
    }
    return 0;
}

int made_identify(int folder, const char *name, struct birth *out)
{
    struct statx status;

    if (statx(folder, name, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW,
              STATX_TYPE | STATX_MODE | STATX_NLINK | STATX_INO | STATX_BTIME, &status) < 0)
        return negative_errno();

    int64_t born[] = {status.stx_btime.tv_sec, status.stx_btime.tv_nsec};
    *out = (struct birth){
        .device = makedev(status.stx_dev_major, status.stx_dev_minor),
        .inode = status.stx_ino,
        .stamp = digest_handle(folder, name) ^
                 (status.stx_mask & STATX_BTIME ? digest(born, sizeof born) : 0),
        .mode = status.stx_mode,
        .links = status.stx_nlink,
    };
    return 0;
}

const char *made_project_tag(struct made *made)
{
    unsigned char hash[crypto_generichash_BYTES_MIN];

    if (*made->tag)
        return made->tag;

    AUTO_FREE char *state = home_state_folder();
    AUTO_FREE char *project = cache_store_project(state, made->workspace, made->project);
    crypto_generichash(hash, sizeof hash, (unsigned char *)project, strlen(project), NULL, 0);
    return sodium_bin2hex(made->tag, sizeof made->tag, hash, sizeof hash);
}

/* The supervisor has the caller's umask, which could leave its own files shut to it. */
static char *project_path(struct made *made, bool creating)
{
    AUTO_FREE char *state = home_state_folder();
    if (!state)
        return NULL;

    AUTO_FREE char *folder =
        must_format("%s/" HOME_TEMP_LIST_PREFIX "%s", state, made_project_tag(made));
    if (creating && mkdir(folder, 0700) == 0)
        chmod(folder, 0700);
    return must_format("%s/" HOME_TEMP_LIST_FILE, folder);
}

/* Returns a descriptor that stays open, or -1. */
static int open_table(struct made *made, enum table which, bool creating)
{
    if (made->tables[which] >= 0 || (which == TABLE_OF_SESSION && !made->session_path))
        return made->tables[which];

    AS_SUPERVISOR;
    AUTO_FREE char *path =
        which == TABLE_OF_SESSION ? must_copy(made->session_path) : project_path(made, creating);
    if (path)
        made->tables[which] =
            open(path, O_RDWR | O_NOFOLLOW | O_CLOEXEC | (creating ? O_CREAT : 0), 0600);
    /* This also marks it as used, for gc. */
    return made->tables[which] >= 0 && fchmod(made->tables[which], 0600) == 0 ? made->tables[which]
                                                                              : -1;
}

/* Returns where the page starts. What lies past the end of the file is free. */
static off_t read_page(int table, const struct birth *birth, struct made_entry page[PAGE_ENTRIES])
{
    size_t size = PAGE_ENTRIES * sizeof *page;
    off_t start = (off_t)(birth->inode / NEIGHBOURS % PAGE_COUNT * size);
    ssize_t length = pread(table, page, size, start);
    size_t filled = length < 0 ? 0 : (size_t)length;

    memset((char *)page + filled, 0, size - filled);
    return start;
}

static struct made_entry *find_entry(struct made_entry page[PAGE_ENTRIES],
                                     const struct birth *birth)
{
    for (struct made_entry *entry = page; entry < page + PAGE_ENTRIES; entry++)
        if (entry->stamp == birth->stamp && entry->inode == (uint32_t)birth->inode)
            return entry;
    return NULL;
}

static struct made_entry *oldest_entry(struct made_entry page[PAGE_ENTRIES])
{
    struct made_entry *oldest = page;

    for (struct made_entry *entry = page; entry < page + PAGE_ENTRIES; entry++)
        if (entry->seconds < oldest->seconds)
            oldest = entry;
    return oldest;
}

/* A stopped run may hold the lock. To go on without it risks only that one entry is lost. */
static void store_in(int table, const struct birth *birth, bool present)
{
    struct made_entry page[PAGE_ENTRIES];

    for (int i = 0; flock(table, LOCK_EX | LOCK_NB) < 0 && errno == EAGAIN && i < LOCK_ATTEMPTS;
         i++)
        usleep(LOCK_PAUSE_MICROSECONDS);

    off_t start = read_page(table, birth, page);
    struct made_entry *entry = find_entry(page, birth) ?: present ? oldest_entry(page) : NULL;
    if (entry) {
        *entry = present ? (struct made_entry){birth->stamp, (uint32_t)birth->inode,
                                               (uint32_t)time(NULL)}
                         : (struct made_entry){0};
        (void)!pwrite(table, entry, sizeof *entry, start + ((char *)entry - (char *)page));
    }
    flock(table, LOCK_UN);
}

static void store(struct made *made, const struct birth *birth, bool present)
{
    for (enum table which = 0; which < TABLE_COUNT && birth->stamp; which++)
        if (open_table(made, which, present) >= 0)
            store_in(made->tables[which], birth, present);
}

static void remember(struct made *made, const struct birth *birth, bool removed)
{
    uint64_t key[] = {birth->device, birth->inode};

    if (made->memory[0].count >= GENERATION) {
        map_free(&made->memory[1]);
        made->memory[1] = made->memory[0];
        made->memory[0] = (struct map){.value_size = made->memory[1].value_size};
    }
    *(struct remembered *)map_add(&made->memory[0], key, sizeof key) =
        (struct remembered){birth->stamp, removed};
}

void made_add(struct made *made, const struct birth *birth)
{
    HOLD(&made->lock);

    remember(made, birth, birth->links == 0);
    if (birth->links)
        store(made, birth, true);
}

void made_remove(struct made *made, const struct birth *birth)
{
    HOLD(&made->lock);

    remember(made, birth, true);
    store(made, birth, false);
}

bool made_holds(struct made *made, const struct birth *birth)
{
    HOLD(&made->lock);
    uint64_t key[] = {birth->device, birth->inode};
    const struct remembered *known =
        map_find(&made->memory[0], key, sizeof key) ?: map_find(&made->memory[1], key, sizeof key);
    struct made_entry page[PAGE_ENTRIES];

    if (known && known->stamp == birth->stamp && (!known->removed || birth->links == 0))
        return true;
    for (enum table which = 0; which < TABLE_COUNT && birth->stamp; which++) {
        if (open_table(made, which, false) < 0)
            continue;
        read_page(made->tables[which], birth, page);
        if (find_entry(page, birth))
            return true;
    }
    return false;
}
