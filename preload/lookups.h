/* The calls that look a path up without being trapped, for the hooks that share them with others.
 */
#pragma once

/* access(path, F_OK). */
int lookups_exists(const char *path);
/* An open with O_PATH. */
int lookups_open_path(int directory, const char *path, int flags);
