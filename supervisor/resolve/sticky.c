/* The kernel's protection from what a stranger has left in a sticky folder. */
#include "supervisor/resolve/sticky.h"

#include <fcntl.h>

#include "base/file.h"
#include "supervisor/tracee/identity.h"

/* `setting` is the file that says how strict to be, or NULL if none does. */
static bool forbids(int folder, const struct stat *found, const char *setting)
{
    AUTO_BUFFER struct buffer text = {0};
    struct stat status;

    if (found->st_uid == identity_file_user() || fstat(folder, &status) < 0 ||
        !(status.st_mode & S_ISVTX) || status.st_uid == found->st_uid)
        return false;

    AS_SUPERVISOR;
    if (setting)
        file_read(AT_FDCWD, setting, &text);

    char level = buffer_text(&text)[0];
    return level != '0' && status.st_mode & (level == '2' ? S_IWOTH | S_IWGRP : S_IWOTH);
}

bool sticky_forbids_following(int folder, const struct stat *link)
{
    return forbids(folder, link, "/proc/sys/fs/protected_symlinks");
}

bool sticky_forbids_creating(int folder, const struct stat *found)
{
    return !S_ISREG(found->st_mode) &&
           forbids(folder, found, S_ISFIFO(found->st_mode) ? "/proc/sys/fs/protected_fifos" : NULL);
}
