/*
 * Most systems have made /bin and /lib links into /usr, and every exec goes through them for its
 * loader and libraries. One readlink gets past such a link, where finding it by steps takes five
 * calls. The link is read each time, so nothing here can be out of date.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "supervisor/resolve/space.h"

/*
 * `text` is a path from the root, less its first slash. If it leads through one of these links,
 * puts the absolute path that this makes of it in `out`.
 */
bool root_link_follow(const struct file_space *files, const char *text, char out[PATH_MAX]);
