/* The files that lie beside a database, and hold its latest changes. */
#pragma once

#include <stddef.h>

/* SQLite makes this index of its log afresh whenever nobody has the database open. */
#define SHARED_MEMORY "-shm"

extern const char *const database_suffixes[4];

/* The length of a name or a path without the suffix of such a file. */
size_t database_name_length(const char *name);
