/* Tells whether a learned glob and a guard could match one name, whatever exists today. */
#include "base/memory.h"
#include "rules/match/glob.h"
#include "tools/learn/learner.h"

static bool elements_meet(const char *one, const char *other)
{
    AUTO_FREE char *a = must_copy_bytes(one, (size_t)(glob_skip(one) - one));
    AUTO_FREE char *b = must_copy_bytes(other, (size_t)(glob_skip(other) - other));

    if (!glob_starts_with_wildcard(a))
        return glob_match(b, a + strlen(a) - 1, 1);
    if (!glob_starts_with_wildcard(b))
        return glob_match(a, b + strlen(b) - 1, 1);
    for (int code = ' '; code <= '~'; code++)
        if (glob_match(a, &(char){(char)code}, 1) && glob_match(b, &(char){(char)code}, 1))
            return true;
    return false;
}

// NOLINTNEXTLINE(misc-no-recursion): each call shortens one of two globs over a single name
static bool globs_meet(const char *a, const char *b)
{
    if (*a == '*')
        return globs_meet(a + 1, b) || (*b && globs_meet(a, glob_skip(b)));
    if (*b == '*')
        return globs_meet(b, a);
    if (!*a || !*b)
        return *a == *b;
    return elements_meet(a, b) && globs_meet(glob_skip(a), glob_skip(b));
}

// NOLINTNEXTLINE(misc-no-recursion): a path is shorter than PATH_MAX
bool overlap_exists(const char *guard, const char *folder, const char *glob)
{
    guard += strspn(guard, "/");
    folder += strspn(folder, "/");
    if (!*guard)
        return false;

    size_t name = strcspn(folder, "/"), length = strcspn(guard, "/");
    AUTO_FREE char *step = must_copy_bytes(guard, length);

    if (strcmp(step, "**") == 0)
        return overlap_exists(guard + length, folder, glob) ||
               (name && overlap_exists(guard, folder + name, glob));
    if (!name)
        return globs_meet(step, glob);
    return glob_match(step, folder, name) && overlap_exists(guard + length, folder + name, glob);
}
