/* Files in memory. Each function returns a descriptor at the file's start, or a negative errno. */
#pragma once

#include <stddef.h>

int memfd_holding(const char *name, const void *bytes, size_t length);
/* The same for a file that may be run. */
int memfd_holding_program(const char *name, const void *bytes, size_t length);
