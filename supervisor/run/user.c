/* The user that --user names. */
#include "supervisor/run/user.h"

#include <fts.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>

#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"

/* By convention never made, so that "~" stands for nothing. */
#define NO_HOME "/nonexistent"

/* The highest id means "leave it as it is" to the kernel. */
static bool parse_id(const char *text, id_t *id)
{
    size_t digits = strspn(text, "0123456789");
    unsigned long long value = strtoull(text, NULL, 10);

    if (!digits || text[digits] || value >= UINT32_MAX)
        return false;
    *id = (id_t)value;
    return true;
}

static int find_group(const char *name, gid_t *gid, struct error *error)
{
    if (parse_id(name, gid))
        return 0;

    const struct group *group = getgrnam(name);
    if (!group)
        return error_set(error, ENOENT, "there is no group '%.60s'", name);
    *gid = group->gr_gid;
    return 0;
}

static int find_groups(struct login *user, struct error *error)
{
    struct identity *identity = &user->identity;
    int count = NGROUPS_MAX;

    identity->groups = must_allocate(NGROUPS_MAX, sizeof(gid_t));
    if (getgrouplist(user->name, identity->gid, identity->groups, &count) < 0)
        return error_set(error, E2BIG, "%s is in more than %d groups", user->name, NGROUPS_MAX);
    identity->group_count = (size_t)count;
    return 0;
}

/* An id that has no account is its own group, so that it never lands in root's. */
static int find_account(const char *name, struct login *user, struct error *error)
{
    struct identity *identity = &user->identity;
    bool numeric = parse_id(name, &identity->uid);
    const struct passwd *account = numeric ? getpwuid(identity->uid) : getpwnam(name);

    if (!account && !numeric)
        return error_set(error, ENOENT, "there is no user '%.60s'", name);
    if (account)
        identity->uid = account->pw_uid;
    identity->gid = account ? account->pw_gid : identity->uid;
    user->name = must_copy(account ? account->pw_name : name);
    if (identity->uid == getuid()) {
        identity->gid = getgid();
        return 0;
    }
    user->home = must_copy(account && account->pw_dir[0] == '/' ? account->pw_dir : NO_HOME);
    path_normalize(user->home);
    return 0;
}

static int find(char *text, struct login *user, struct error *error)
{
    struct identity *identity = &user->identity;
    int result = find_account(strsep(&text, ":"), user, error);

    if (result == 0 && text)
        result = find_group(text, &identity->gid, error);
    if (result < 0)
        return result;
    user->is_other = identity->uid != getuid() || identity->gid != getgid();
    if (!user->is_other)
        return 0;
    if (geteuid() != 0)
        return error_set(error, EPERM, "only root can run a command as another user or group");

    const char *lacking = identity_lacks_for_switching();
    if (lacking)
        return error_set(error, EPERM,
                         "that takes %s, which root lacks here; add it to the container, or start "
                         "sysgate itself as that user",
                         lacking);
    return find_groups(user, error);
}

int user_find(const char *typed, struct login *user, struct error *error)
{
    AUTO_FREE char *text = must_copy(typed);
    int result = find(text, user, error);

    return result < 0 ? error_wrap(error, result, "--user %.80s", typed) : 0;
}

/* A folder goes after what is in it, since from then on the user could swap that for a link. */
int user_give_tree(const struct login *user, const char *path)
{
    char *roots[] = {(char *)path, NULL};
    FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    int result = tree ? 0 : negative_errno();

    for (FTSENT *entry; result == 0 && (entry = fts_read(tree));)
        if (entry->fts_info != FTS_D)
            result = or_errno(lchown(entry->fts_path, user->identity.uid, user->identity.gid));
    if (tree)
        fts_close(tree);
    return result;
}
