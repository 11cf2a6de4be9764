/* Tells the temp folders, and the names with which a program tries them. */
#include "base/text.h"
#include "tools/learn/learner.h"

bool temporary_is_trial(const char *name)
{
    return strlen(name) == strlen(TRIAL_GLOB) &&
           !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")];
}

bool temporary_is_folder(const char *path)
{
    const char *named = getenv("TMPDIR");
    AUTO_FREE char *real = named && named[0] == '/' ? realpath(named, NULL) : NULL;

    return text_equal(path, "/tmp") || text_equal(path, "/var/tmp") ||
           text_equal(path, "/dev/shm") || (real && text_equal(path, real));
}
