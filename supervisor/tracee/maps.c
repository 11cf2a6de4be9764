/* What a process has mapped. */
#include "supervisor/tracee/maps.h"

#include <ctype.h>
#include <sys/sysmacros.h>

#include "base/array.h"
#include "base/file.h"

/* Reads a number and the one character that ends it. A stack trace may read hundreds of them. */
static uint64_t next_number(char **cursor, unsigned base)
{
    uint64_t number = 0;

    for (char digit; isxdigit((unsigned char)(digit = **cursor)); ++*cursor)
        number = number * base + (unsigned)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
    *cursor += **cursor != '\0';
    return number;
}

bool maps_parse_line(char *line, struct mapping *mapping)
{
    const size_t rights = strlen("r-xp");

    mapping->start = next_number(&line, 16);
    mapping->end = next_number(&line, 16);
    if (strnlen(line, rights + 1) <= rights)
        return false;
    mapping->executable = line[2] == 'x';
    line += rights + 1;
    mapping->offset = next_number(&line, 16);

    unsigned major = (unsigned)next_number(&line, 16);
    mapping->device = makedev(major, (unsigned)next_number(&line, 16));
    mapping->inode = next_number(&line, 10);
    mapping->path = line + strspn(line, " ");
    return true;
}

int maps_read(int proc, struct maps *maps)
{
    int result = file_read(proc, "maps", &maps->text);

    if (result < 0)
        return result;
    for (char *rest = maps->text.data, *line; (line = strsep(&rest, "\n")) && *line;) {
        maps->items = array_grow(maps->items, maps->count, sizeof *maps->items);
        if (!maps_parse_line(line, &maps->items[maps->count++]))
            return -EIO;
    }
    return maps->count ? 0 : -ESRCH;
}

void maps_free(struct maps *maps)
{
    buffer_free(&maps->text);
    free(maps->items);
}
