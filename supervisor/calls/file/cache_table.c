/* Tells the preload library where the run's package caches are. */
#include "supervisor/calls/file/cache_table.h"

#include <sys/syscall.h>

#include "audit/cache_store.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "preload/protocol.h"
#include "supervisor/calls/syscall_rules.h"
#include "supervisor/resolve/cache.h"
#include "supervisor/resolve/view.h"

struct filling {
    struct cache_table table;
    size_t used;
    bool overflowed;
};

static unsigned short add_text(struct filling *filling, const char *start, const char *rest)
{
    size_t at = filling->used, room = CACHE_TABLE_TEXT - at;
    size_t size = (size_t)snprintf(filling->table.text + at, room, "%s%s", start, rest) + 1;

    filling->overflowed |= size > room;
    filling->used += size > room ? 0 : size;
    return (unsigned short)at;
}

static void add_row(struct filling *filling, struct cache_row row)
{
    filling->overflowed |= filling->table.count == CACHE_TABLE_ROWS;
    if (!filling->overflowed)
        filling->table.rows[filling->table.count++] = row;
}

static enum cache_row_type type_of(const struct cache *cache)
{
    if (cache->shared)
        return CACHE_ROW_SHARED;
    if (cache->statement->marks & MARK_FRESH)
        return CACHE_ROW_FRESH;
    return cache->statement->variable ? CACHE_ROW_LED : CACHE_ROW_LAYERED;
}

static void add_cache(struct filling *filling, const struct cache *cache)
{
    struct cache_row row = {.length = (unsigned short)cache->length,
                            .type = (unsigned char)type_of(cache),
                            .open_ended = cache->open_ended};

    row.spelled = row.real = add_text(filling, cache->path, "");
    add_row(filling, row);
    if (text_equal(cache->named, cache->path))
        return;
    row.spelled = add_text(filling, cache->named, "");
    row.length = (unsigned short)strlen(cache->named);
    add_row(filling, row);
}

int cache_table_write(const struct gate *gate, int fd, const char *library, size_t length)
{
    const struct file_space *files = &gate->files;
    size_t count;
    const struct cache *caches = caches_all(files->caches, &count);

    /* Under a path rewrite the calls that the library would help with are trapped. */
    if (!caches_folder_path(files->caches) || views_exist(files->views))
        return 0;

    const char *blank = memmem(library, length, CACHE_TABLE_MARK, sizeof CACHE_TABLE_MARK);
    AUTO_FREE struct filling *filling = must_allocate(1, sizeof *filling);

    filling->table.may_ask_cwd = !syscall_rules_deny(gate->deniable, SYS_getcwd);
    filling->table.mirror = add_text(filling, caches_folder_path(files->caches), "/" CACHE_FILES);
    filling->table.removed =
        add_text(filling, caches_folder_path(files->caches), "/" CACHE_REMOVED);
    for (size_t i = 0; i < count; i++)
        add_cache(filling, &caches[i]);
    if (filling->overflowed)
        say("the caches' paths are too many or too long, so tools may miss their own files in "
            "some");

    size_t size = offsetof(struct cache_table, text) + filling->used;
    return blank && pwrite(fd, &filling->table, size, blank - library) == (ssize_t)size ? 0 : -EIO;
}
