/*
 * The nameless shared memory that the run holds. What is open can be measured. What is only mapped
 * cannot, so the machine's gain in shared memory is put down to it, as far as it has room for that.
 */
#include "supervisor/limits/shmem.h"

#include <fcntl.h>
#include <linux/kcmp.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>

#include "base/map.h"
#include "base/text.h"
#include "supervisor/limits/cgroup.h"
#include "supervisor/limits/usage.h"
#include "supervisor/tracee/maps.h"

enum {
    NOTABLE_CHANGE = 1 << 20,
    MOST_SKIPPED_SEARCHES = 50,
};

/* The inode number of a System V segment is its id, which a memfd may have too. */
struct object {
    uint64_t inode, is_segment;
};

struct extent_search {
    struct map open; /* a set of objects */
    int64_t open_bytes;
    pid_t searched; /* the thread whose descriptors were searched last, or 0 */
};

/* An object keeps all its pages while any part is mapped, so its greatest length is remembered. */
struct extent {
    int64_t length;
    bool is_mapped;
};

static struct map extents = {.value_size = sizeof(struct extent)};
/* The least shared memory that nothing accounted for, since the run last had none mapped. */
static int64_t baseline;

bool shmem_is_device(dev_t device)
{
    static _Atomic dev_t known;
    struct stat status;

    if (!known) {
        AUTO_CLOSE int sample = memfd_create("sample", MFD_CLOEXEC);

        if (sample >= 0 && fstat(sample, &status) == 0)
            known = status.st_dev;
    }
    return device == known;
}

static int64_t machine_bytes(void)
{
    struct sysinfo machine = {0};

    sysinfo(&machine);
    return (int64_t)(machine.sharedram * machine.mem_unit);
}

void shmem_start(void)
{
    baseline = machine_bytes();
}

static void add_memfds(int folder, struct extent_search *search)
{
    AUTO_CLOSEDIR DIR *listing = folder < 0 ? NULL : fdopendir(folder);

    for (struct dirent *entry; listing && (entry = readdir(listing));) {
        char target[sizeof "/memfd:"] = "";
        struct stat status;

        /* The name first, since a stat of any other file could wait on its file system. */
        if (readlinkat(folder, entry->d_name, target, sizeof target - 1) < 0 ||
            strcmp(target, "/memfd:") != 0 || fstatat(folder, entry->d_name, &status, 0) < 0 ||
            !shmem_is_device(status.st_dev))
            continue;

        size_t count = search->open.count;
        map_add(&search->open, &(struct object){.inode = status.st_ino}, sizeof(struct object));
        if (search->open.count > count)
            search->open_bytes += status.st_blocks * S_BLKSIZE;
    }
}

/* A thread may have a table of descriptors to itself. */
static void search_thread(pid_t tid, void *context)
{
    struct extent_search *search = context;
    char path[32];

    if (search->searched && syscall(SYS_kcmp, search->searched, tid, KCMP_FILES, 0, 0) == 0)
        return;
    search->searched = tid;
    snprintf(path, sizeof path, "/proc/%d/fd", tid);
    add_memfds(open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), search);
}

static void note_mapping(const struct mapping *mapping, const struct extent_search *search)
{
    struct object object = {.inode = mapping->inode};

    object.is_segment = text_after(mapping->path, "/SYSV") != NULL;
    if (!shmem_is_device(mapping->device) || map_find(&search->open, &object, sizeof object))
        return;

    /* No more than the machine could hold, so that the sum cannot overflow. */
    int64_t reach =
        (int64_t)MIN(mapping->offset + (mapping->end - mapping->start), UINT64_C(1) << 40);
    struct extent *extent = map_add(&extents, &object, sizeof object);
    *extent = (struct extent){MAX(extent->length, reach), true};
}

static void note_mappings(const struct census_member *member, const struct extent_search *search)
{
    AUTO_BUFFER struct buffer maps = {0};
    struct mapping mapping;

    census_read(member, "maps", &maps);
    for (char *line = maps.data, *end; line && (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        if (maps_parse_line(line, &mapping))
            note_mapping(&mapping, search);
    }
}

static bool add_if_mapped(void *value, void *total)
{
    struct extent *extent = value;
    bool is_mapped = extent->is_mapped;

    extent->is_mapped = false;
    *(int64_t *)total += is_mapped ? extent->length : 0;
    return is_mapped;
}

static int64_t estimate_mapped(const struct census *census, const struct extent_search *search,
                               int64_t machine)
{
    int64_t unaccounted = machine - search->open_bytes - usage_tally()->tmpfs_growth, room = 0;

    baseline = MIN(baseline, unaccounted);
    if (unaccounted - baseline < NOTABLE_CHANGE)
        return 0;
    for (size_t i = 0; i < census->count; i++)
        note_mappings(census->members[i], search);
    map_sweep(&extents, add_if_mapped, &room);
    if (room == 0)
        baseline = unaccounted;
    return MIN(room, unaccounted - baseline);
}

/* For the peak alone, a look at each process's descriptors is enough, and no guess is wanted. */
static int64_t search_run(const struct census *census, int64_t machine)
{
    bool is_limited = cgroup_leaves(LIMIT_MEMORY);
    struct extent_search search = {0};

    for (size_t i = 0; i < census->count; i++) {
        search.searched = 0;
        if (is_limited)
            census_each_thread(census->members[i], search_thread, &search);
        else
            add_memfds(census_open(census->members[i], "fd", O_RDONLY | O_DIRECTORY), &search);
    }

    int64_t mapped = is_limited ? estimate_mapped(census, &search, machine) : 0;
    map_free(&search.open);
    return search.open_bytes + mapped;
}

/* A search is long, so there are few while the machine's shared memory is steady. */
int64_t shmem_held(const struct census *census, bool afresh)
{
    static int64_t total, machine_then;
    static int skipped;
    int64_t machine = machine_bytes();

    if (!afresh && llabs(machine - machine_then) < NOTABLE_CHANGE &&
        skipped++ < MOST_SKIPPED_SEARCHES)
        return total;
    machine_then = machine;
    skipped = 0;
    total = search_run(census, machine);
    return total;
}
