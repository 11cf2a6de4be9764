/* In the unwinder: loads libunwind, from the system or from the copy in a standalone build. */
#pragma once

/* As dlopen(). */
void *library_open(const char *name);
