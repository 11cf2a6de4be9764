/* Self-protection. */
#include "supervisor/gate/self_protection.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <linux/openat2.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/caseless.h"
#include "base/file.h"
#include "base/home.h"
#include "base/mount_table.h"
#include "base/open.h"
#include "base/path.h"
#include "base/string_list.h"
#include "base/text.h"
#include "rules/match/links.h"
#include "supervisor/prompt/control.h"
#include "supervisor/resolve/name.h"

enum protection {
    COVER_NAME,     /* it cannot be made, moved or removed */
    COVER_CONTENTS, /* nor can it, or anything beneath it, be written */
    COVER_SIGHT,    /* nor read */
};

struct protected_path {
    char *path;
    enum protection cover;
    const char *reason;
};

struct self_protection {
    struct protected_path *items;
    size_t count;
};

static void add(struct self_protection *guard, const char *path, enum protection cover,
                const char *reason)
{
    for (size_t i = 0; i < guard->count; i++)
        if (guard->items[i].cover >= cover && text_equal(guard->items[i].path, path))
            return;
    guard->items = array_grow(guard->items, guard->count, sizeof *guard->items);
    guard->items[guard->count++] = (struct protected_path){must_copy(path), cover, reason};
}

struct pinning {
    struct self_protection *guard;
    const char *reason;
    int links;
    bool is_direct; /* there is no link to look for */
    bool piped;     /* it leads into /proc/self: a pipe given as /dev/fd/N */
};

static bool pin_step(struct buffer *real, const char *rest, char *target, void *context)
{
    struct pinning *way = context;

    (void)rest;
    caseless_lengthen(real);
    way->piped |= path_beneath(real->data, "/proc/self") != NULL;
    if (way->piped)
        return false;

    bool looks = target && !way->is_direct && way->links < MOST_LINKS;
    ssize_t size = looks ? readlink(real->data, target, PATH_MAX - 1) : -1;
    if (size > 0 || !target)
        add(way->guard, real->data, COVER_NAME, way->reason);
    if (size <= 0)
        return false;
    target[size] = '\0';
    way->links++;
    return true;
}

/* Past a missing name there is nothing, unless ".." comes back from it. */
static bool is_direct(const char *path)
{
    AUTO_CLOSE int fd = open_resolving(AT_FDCWD, path, O_PATH, 0, RESOLVE_NO_SYMLINKS);

    return *path == '/' && (fd >= 0 || (fd == -ENOENT && !strstr(path, "/..")));
}

/* Replacing any link on the way would change what the path means. Returns where it leads. */
static char *add_links(struct self_protection *guard, const char *path, const char *reason)
{
    struct pinning way = {guard, .reason = reason, .is_direct = is_direct(path)};
    AUTO_FREE char *real = links_walk(path, pin_step, &way);

    return way.piped ? NULL : take_pointer(&real);
}

static void add_route(struct self_protection *guard, const char *path, enum protection cover,
                      const char *reason)
{
    AUTO_FREE char *real = add_links(guard, path, reason);

    if (real)
        add(guard, real, cover, reason);
}

void guard_pin_links(struct self_protection *guard, const char *path, const char *reason)
{
    free(add_links(guard, path, reason));
}

void self_protection_keep(struct self_protection *guard, const char *path, const char *reason)
{
    add_route(guard, path, COVER_CONTENTS, reason);
}

void self_protection_pin(struct self_protection *guard, const char *path, const char *reason)
{
    add(guard, path, COVER_NAME, reason);
}

void self_protection_pin_above(struct self_protection *guard, const char *path, const char *reason)
{
    AUTO_BUFFER struct buffer above = {0};

    buffer_add_text(&above, path);
    name_pop(&above);
    add(guard, above.data, COVER_NAME, reason);
}

void self_protection_hide(struct self_protection *guard, const char *path, const char *reason)
{
    add_route(guard, path, COVER_SIGHT, reason);
}

static void add_state(struct self_protection *guard, const char *home)
{
    static const char reason[] = "sysgate's logs and trust list";
    AUTO_FREE char *state = home_state_folder();

    if (state)
        add_route(guard, state, COVER_SIGHT, reason);

    /* Runs that are started without this XDG_STATE_HOME keep theirs in the usual place. */
    AUTO_FREE char *usual = home ? must_format("%s/.local/state/sysgate", home) : NULL;
    if (usual && access(usual, F_OK) == 0)
        add_route(guard, usual, COVER_SIGHT, reason);
}

/* Keeps what `pattern` finds from the real `folder`, and each of `neighbours` beside that. */
static void keep_found(struct self_protection *guard, const char *folder, const char *pattern,
                       const char *const *neighbours)
{
    static const char reason[] = "sysgate's own package";
    AUTO_BUFFER struct buffer whole = {0};
    CLEANUP(globfree) glob_t found = {0};

    for (const char *at = folder; *at; at++) {
        if (strchr("\\*?[]{},", *at))
            buffer_add_text(&whole, "\\");
        buffer_add(&whole, at, 1);
    }
    buffer_add_text(&whole, pattern);
    glob(whole.data, GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char *path = found.gl_pathv[i];

        path_normalize(path);
        self_protection_keep(guard, path, reason);
        for (const char *const *name = neighbours; name && *name; name++) {
            AUTO_FREE char *beside =
                must_format("%.*s%s", (int)(path_base_name(path) - path), path, *name);

            self_protection_keep(guard, beside, reason);
        }
    }
}

#define NPM_NAMES "node_modules/{sysgate,.bin/sysgate{,-sh,-bash}}"

/*
 * A wheel or an npm package is often installed in the workspace, and its launchers and library
 * start the next run. Only in those is sysgate-sh a file, and not a link.
 */
static void add_package(struct self_protection *guard, const char *program)
{
    /* The library would prefer a program that was planted as the second. */
    static const char *const beside_record[] = {"sysgate", "bin/sysgate", NULL};
    AUTO_FREE char *folder = must_copy_bytes(program, (size_t)(path_base_name(program) - program));
    AUTO_FREE char *launcher = must_format("%ssysgate-sh", folder);
    struct stat file;

    if (lstat(launcher, &file) < 0 || !S_ISREG(file.st_mode))
        return;
    keep_found(guard, folder, "sysgate-{sh,bash}", NULL);
    keep_found(guard, folder, "../{,lib*/python3*/*-packages/}sysgate-*.dist-info", beside_record);
    /* From node_modules/sysgate/sdk/node/bin, which pnpm puts three folders deeper. */
    if (strstr(folder, "/node_modules/"))
        keep_found(guard, folder, "../../../../../{,../../../}" NPM_NAMES, NULL);
}

static void pin_rule_link(const char *link, void *guard)
{
    guard_pin_links(guard, link, "a link that a deny or ask goes through");
}

struct self_protection *self_protection_create(const struct ruleset *ruleset,
                                               const struct policy *enforced)
{
    /* With these, root could have the kernel run a program outside, or freeze the supervisor. */
    static const char *const controls[] = {"/proc/sys", "/proc/sysrq-trigger", "/sys/fs/cgroup",
                                           "/sys/kernel", "/sys/module"};
    struct self_protection *guard = must_allocate(1, sizeof *guard);
    AUTO_FREE char *invoked = file_own_name();
    AUTO_FREE char *program = realpath(FILE_OWN_PROGRAM, NULL);

    add_state(guard, ruleset->home);
    if (ruleset->starters_home)
        add_state(guard, ruleset->starters_home);
    for (size_t i = 0; i < ruleset->file_count; i++)
        self_protection_keep(guard, ruleset->files[i], "a rules file");
    guard_pin_links(guard, ruleset->named_workspace, "the way to the workspace");
    if (enforced)
        policy_each_loose_link(enforced, pin_rule_link, guard);
    /* Whoever writes these decides which addresses an allowed name stands for. */
    self_protection_keep(guard, "/etc/hosts", "the meaning of host names");
    self_protection_keep(guard, "/etc/resolv.conf", "the meaning of host names");
    if (invoked)
        self_protection_keep(guard, invoked, "sysgate's own program");
    if (program) {
        add(guard, program, COVER_CONTENTS, "sysgate's own program");
        add_package(guard, program);
    }
    for (size_t i = 0; i < COUNT_OF(controls); i++)
        add(guard, controls[i], COVER_CONTENTS, "the kernel's settings");
    return guard;
}

void self_protection_free(struct self_protection *guard)
{
    for (size_t i = 0; i < guard->count; i++)
        free(guard->items[i].path);
    free(guard->items);
    free(guard);
}

/* With `holders_too`, a folder above counts: of anything for a change, else of what is hidden. */
static const char *check_path(const struct self_protection *guard, const char *path,
                              enum protection least, bool holders_too)
{
    for (const struct protected_path *item = guard->items; item < guard->items + guard->count;
         item++) {
        if (item->cover >= least && caseless_beneath(path, item->path))
            return item->reason;
        if (holders_too && (least < COVER_SIGHT || item->cover == COVER_SIGHT) &&
            caseless_beneath(item->path, path))
            return item->reason;
    }
    return NULL;
}

static const char *check_each(const struct self_protection *guard, const char *path,
                              const struct buffer *twins, enum protection least, bool holders_too)
{
    const char *reason = check_path(guard, path, least, holders_too);

    FOR_EACH_STRING(twin, twins)
        reason = reason ?: check_path(guard, twin, least, holders_too);
    return reason;
}

static bool is_spare(const char *path)
{
    const char *name = path_base_name(path), *last_dash = strrchr(name, '-');

    return *name == '.' && last_dash &&
           caseless_equal(path, name, (size_t)(last_dash + 1 - name), SPARE_NAME_PREFIX,
                          strlen(SPARE_NAME_PREFIX));
}

const char *self_protection_check(const struct self_protection *guard, enum kind kind,
                                  const char *path, bool changes_name)
{
    bool changes = kind == KIND_WRITE || kind == KIND_DELETE;
    AUTO_BUFFER struct buffer twins = {0};

    /* By name, since another run may keep its state anywhere. */
    if (caseless_is_named(path, CONTROL_SOCKET_NAME))
        return "a run's control socket";
    if (changes && is_spare(path))
        return "a guarded file that is being put in place";
    mount_table_twins(path, &twins);
    return check_each(guard, path, &twins, changes ? COVER_CONTENTS : COVER_SIGHT,
                      changes && changes_name);
}

const char *self_protection_hidden_near(const struct self_protection *guard, const char *path)
{
    AUTO_BUFFER struct buffer twins = {0};

    mount_table_twins(path, &twins);
    mount_table_twins_beneath(path, &twins);
    return check_each(guard, path, &twins, COVER_SIGHT, true);
}
