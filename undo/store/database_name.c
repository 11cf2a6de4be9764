/* The files that lie beside a database, and hold its latest changes. */
#include "undo/store/database_name.h"

#include <string.h>

#include "base/array.h"
#include "base/text.h"

const char *const database_suffixes[] = {"-journal", "-wal", ".wal", SHARED_MEMORY};

size_t database_name_length(const char *name)
{
    size_t length = strlen(name);

    for (size_t i = 0; i < COUNT_OF(database_suffixes); i++)
        if (length > strlen(database_suffixes[i]) &&
            text_equal(name + length - strlen(database_suffixes[i]), database_suffixes[i]))
            return length - strlen(database_suffixes[i]);
    return length;
}
