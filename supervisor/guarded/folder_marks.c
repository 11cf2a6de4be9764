/*
 * A Bloom filter in a sparse file, a byte to a cell so that runs need no lock. Unlike a list it
 * cannot be flooded until a mark falls out.
 */
#include "supervisor/guarded/folder_marks.h"

#include <fcntl.h>
#include <sodium.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/reach.h"
#include "base/text.h"
#include "supervisor/guarded/git_layout.h"
#include "supervisor/guarded/known.h"

enum {
    CELL_COUNT = 2 << 20
};

struct cells {
    uint64_t numbers[3];
};

static struct cells cells_of(enum folder_mark mark, const char *folder, size_t length)
{
    AUTO_FREE char *key = must_format("%d%.*s", mark, (int)length, folder);
    struct cells cells;

    crypto_generichash((void *)&cells, sizeof cells, (const void *)key, strlen(key), NULL, 0);
    return cells;
}

static int open_filter(int flags)
{
    AUTO_FREE char *folder = known_folder();
    AUTO_FREE char *path = folder ? path_join(folder, "folders") : NULL;

    return path ? open(path, flags | O_CLOEXEC, S_IRUSR | S_IWUSR) : -1;
}

static bool are_set(int filter, struct cells cells)
{
    char cell = 1;

    for (size_t i = 0; cell && i < COUNT_OF(cells.numbers); i++)
        if (pread(filter, &cell, 1, (off_t)(cells.numbers[i] % CELL_COUNT)) != 1)
            return false;
    return cell;
}

void folder_mark_add(enum folder_mark mark, const char *folder)
{
    if (path_depth(folder) > DEEPEST_MARK)
        return;

    AUTO_CLOSE int filter = open_filter(O_WRONLY | O_CREAT);
    struct cells cells = cells_of(mark, folder, strlen(folder));

    for (size_t i = 0; i < COUNT_OF(cells.numbers); i++)
        if (pwrite(filter, "\1", 1, (off_t)(cells.numbers[i] % CELL_COUNT)) != 1)
            return;
}

bool folder_is_marked(enum folder_mark mark, const char *folder)
{
    AUTO_CLOSE int filter = open_filter(O_RDONLY);

    return are_set(filter, cells_of(mark, folder, strlen(folder)));
}

bool folder_is_marked_above(enum folder_mark mark, const char *folder, const char *stop)
{
    AUTO_CLOSE int filter = open_filter(O_RDONLY);
    const char *end = path_beneath(folder, stop) ? folder + strlen(stop) : folder;

    for (int depth = 0; filter >= 0 && *end && depth < DEEPEST_MARK; depth++) {
        end = strchrnul(end + 1, '/');
        if (are_set(filter, cells_of(mark, folder, (size_t)(end - folder))))
            return true;
    }
    return false;
}
