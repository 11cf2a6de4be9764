/*
 * The files and folders of roots that SSL_CERT_FILE and its like name in sysgate's own environment.
 * Whoever can write one decides which servers verify, and so where a bound secret goes.
 */
#pragma once

#include "base/buffer.h"

#define RULE_ROOTS "sysgate:roots"

/* String lists of absolute paths. */
struct root_files {
    struct buffer files, folders;
};

/* The first call must come before the supervisor leaves its folder, and before threads start. */
const struct root_files *root_files_named(void);
/* Whether OpenSSL looks at a file of this name in a folder of roots, such as 5ad8a5d6.0. */
bool root_files_is_hashed(const char *name);

/* Servers are verified by what is at the path, so later runs guard it, whatever their variables. */
void root_files_remember(const struct buffer *paths);
/* Adds the named and the remembered, short of the system's, to a string list. */
void root_files_to_guard(struct buffer *paths);
