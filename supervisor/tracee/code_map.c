/* Finds the code at an address of a process. */
#include "supervisor/tracee/code_map.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/ioctl.h>

#include "base/memory.h"

/* The kernel's struct procmap_query, from Linux 6.11. */
struct query {
    uint64_t size, wanted, address;
    uint64_t start, end, rights, page_size, offset, inode;
    uint32_t major, minor, name_size, build_id_size;
    uint64_t name, build_id;
};

#define QUERY _IOWR('f', 17, struct query)

enum {
    WANT_EXECUTABLE = 1 << 2,
    LONGEST_MAPS = 8 << 20,
};

struct code_map code_map_open(int proc)
{
    return (struct code_map){proc, openat(proc, "maps", O_RDONLY | O_CLOEXEC),
                             .all.text.limit = LONGEST_MAPS};
}

void code_map_close(struct code_map *atlas)
{
    close_descriptor(&atlas->queries);
    maps_free(&atlas->all);
    for (size_t i = 0; i < atlas->answer_count; i++)
        free((char *)atlas->answers[i].path);
}

static const struct maps *read_all(struct code_map *atlas)
{
    if (!atlas->all_read && maps_read(atlas->proc, &atlas->all) < 0)
        atlas->all.count = 0;
    atlas->all_read = true;
    return &atlas->all;
}

static const struct mapping *find_among(const struct mapping *items, size_t count, uint64_t address)
{
    for (size_t i = 0; i < count; i++)
        if (items[i].start <= address && address < items[i].end && items[i].executable)
            return &items[i];
    return NULL;
}

static const struct mapping *ask_kernel(struct code_map *atlas, uint64_t address)
{
    char name[PATH_MAX] = "";
    struct query query = {sizeof query, WANT_EXECUTABLE, address, .name_size = sizeof name,
                          .name = (uintptr_t)name};

    if (ioctl(atlas->queries, QUERY, &query) < 0) {
        if (errno != ENOENT)
            close_descriptor(&atlas->queries);
        return NULL;
    }
    atlas->answers[atlas->answer_count] = (struct mapping){
        query.start, query.end, query.offset, true, .inode = query.inode, .path = must_copy(name)};
    return &atlas->answers[atlas->answer_count++];
}

const struct mapping *code_map_find(struct code_map *atlas, uint64_t address)
{
    const struct mapping *found = find_among(atlas->answers, atlas->answer_count, address);

    if (!found && atlas->queries >= 0 && atlas->answer_count < MOST_FRAMES)
        found = ask_kernel(atlas, address);
    if (found || atlas->queries >= 0)
        return found;

    const struct maps *all = read_all(atlas);
    return find_among(all->items, all->count, address);
}

uint64_t code_map_base(struct code_map *atlas, const struct mapping *mapping)
{
    const struct maps *all = read_all(atlas);

    for (size_t i = all->count; i-- > 0;)
        if (all->items[i].start <= mapping->start && all->items[i].inode == mapping->inode &&
            all->items[i].offset == 0)
            return all->items[i].start;
    return 0;
}
