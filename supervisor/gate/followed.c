/* The files that the user's own settings name. */
#include "supervisor/gate/followed.h"

#include <fcntl.h>
#include <linux/openat2.h>

#include "base/array.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/mutex.h"
#include "base/path.h"
#include "base/string_list.h"
#include "base/text.h"
#include "helpers/reader/client.h"
#include "rules/load/value.h"
#include "rules/match/links.h"
#include "supervisor/gate/gate.h"
#include "supervisor/resolve/temp.h"
#include "supervisor/tracee/identity.h"

enum {
    MOST_FOLLOWED = 1000,
    DEEPEST_INCLUDE = 10, /* git's own limit */
};

void followed_free(struct followed *followed)
{
    for (size_t i = 0; i < followed->count; i++) {
        free(followed->paths[i].path);
        free(followed->paths[i].named_by);
    }
    free(followed->paths);
}

/* What only the default asks about is the user's. A rule that asks expects it to be written. */
static bool run_could_write(const struct policy *policy, const char *path, bool foreign)
{
    struct ruling ruling =
        policy_judge_path(policy, KIND_WRITE, &(struct path_subject){path, .foreign = foreign});

    return (ruling.verdict == VERDICT_ALLOW ||
            (ruling.verdict == VERDICT_ASK && !ruling.by_default)) &&
           !links_out_of_reach(path);
}

struct followed_links {
    const struct policy *policy;
    int links;
    bool is_loose;
};

static bool follow_sound_link(struct buffer *real, const char *rest, char *target, void *context)
{
    struct followed_links *way = context;
    ssize_t length = target && !way->is_loose ? readlink(real->data, target, PATH_MAX - 1) : -1;

    (void)rest;
    if (length < 0)
        return false;
    target[length] = '\0';
    way->is_loose = ++way->links > MOST_LINKS || path_beneath(real->data, "/proc") ||
                    run_could_write(way->policy, real->data, false);
    return !way->is_loose;
}

/* NULL if the way leads through a link that a run could have made. */
static char *real_path(const struct policy *policy, const char *path)
{
    struct followed_links way = {.policy = policy};
    AUTO_FREE char *real = links_walk(path, follow_sound_link, &way);

    return way.is_loose ? NULL : take_pointer(&real);
}

static int read_regular(const char *real, struct buffer *out)
{
    AUTO_CLOSE int pin = open_resolving(AT_FDCWD, real, O_PATH, 0, RESOLVE_NO_SYMLINKS);
    struct stat status;

    if (pin < 0 || fstat(pin, &status) < 0 || !S_ISREG(status.st_mode))
        return -ENOENT;

    AUTO_CLOSE int fd = reopen(pin, O_RDONLY | O_NONBLOCK, 0);
    return fd < 0 ? fd : file_read_all(fd, out);
}

/* Whoever has shut a settings file away from the run does not mean it to open others. */
static bool is_trusted(const struct gate *gate, const char *real)
{
    const struct policy *policy = gate->policy;
    bool foreign = temp_is_foreign(temp_standing_of(gate->files.temp, real), KIND_WRITE, true);
    struct ruling reading =
        policy_judge_path(policy, KIND_READ, &(struct path_subject){.path = real});

    return (reading.verdict == VERDICT_ALLOW || reading.by_default || reading.built_in) &&
           !run_could_write(policy, real, foreign);
}

char *followed_trusted_path(const struct gate *gate, const char *path)
{
    AUTO_FREE char *real = real_path(gate->policy, path);

    return real && is_trusted(gate, real) ? take_pointer(&real) : NULL;
}

/* The words alone may be a comment's. These end a key's first line in PEM, ssh.com and PGP. */
static bool has_private_key(const struct buffer *text)
{
    static const char *const marks[] = {"PRIVATE KEY--", "PRIVATE KEY ----", "PRIVATE KEY BLOCK--"};

    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (memmem(buffer_text(text), text->length, marks[i], strlen(marks[i])))
            return true;
    return false;
}

bool followed_read_keyless(const char *real, struct buffer *text)
{
    text->limit = LARGEST_FOLLOWED_FILE;
    return read_regular(real, text) == 0 && !has_private_key(text);
}

/* Returns the real path if it is new, for the list to keep; or NULL. */
static const char *add(struct gate *gate, const char *path, enum setting_role role,
                       const char *named_by)
{
    struct followed *followed = &gate->followed;
    AUTO_FREE char *real = real_path(gate->policy, path);

    if (!real || path_beneath(policy_real_home(gate->policy) ?: "/", real) ||
        followed->count == MOST_FOLLOWED)
        return NULL;
    for (size_t i = 0; i < followed->count; i++)
        if (followed->paths[i].role == role && text_equal(followed->paths[i].path, real))
            return NULL;
    followed->paths = array_grow(followed->paths, followed->count, sizeof *followed->paths);
    followed->paths[followed->count] =
        (struct followed_path){take_pointer(&real), role, must_copy(named_by)};
    return followed->paths[followed->count++].path;
}

static char *locate(const struct gate *gate, const char *folder, const char *path)
{
    const char *home = gate->ruleset->home, *in_home = text_after(path, "~/");

    if (in_home)
        return home ? path_join(home, in_home) : NULL;
    return *path == '/' ? must_copy(path) : path_join(folder, path);
}

/* Settings with no slash and no include name nothing, and need no reader. */
static void list_named(const char *real, const char *format, struct buffer *reply)
{
    AUTO_BUFFER struct buffer text = {.limit = LARGEST_FOLLOWED_FILE};
    AUTO_BUFFER struct buffer job = MESSAGE_EMPTY;
    int result = read_regular(real, &text);

    if (result == 0 &&
        (strchr(buffer_text(&text), '/') || strcasestr(buffer_text(&text), "include"))) {
        message_add_text(&job, JOB_SETTINGS);
        message_add_text(&job, format);
        message_add(&job, text.data, text.length);
        result = reader_request(&job, NULL, NULL, reply);
    }
    if (result < 0 && result != -ENOENT && result != -EACCES)
        say("cannot tell which files %s names, so they need rules: %s", real, strerror(-result));
}

/* Git starts an include at the folder of the path that it used, and not of the real file. */
// NOLINTNEXTLINE(misc-no-recursion): the depth is capped
static void take_in(struct gate *gate, const char *path, const char *format, int depth)
{
    AUTO_BUFFER struct buffer reply = MESSAGE_EMPTY;
    AUTO_FREE char *real = real_path(gate->policy, path);
    AUTO_FREE char *folder = must_copy_bytes(path, (size_t)(path_base_name(path) - path));
    struct file_setting setting;

    if (real && access(real, F_OK) == 0 && is_trusted(gate, real))
        list_named(real, format, &reply);
    for (size_t at = 0; reader_next_setting(&reply, &at, &setting);) {
        AUTO_FREE char *named = locate(gate, folder, setting.value);
        AUTO_FREE char *named_by = must_format("%s in %s", setting.key, path);

        if (named && add(gate, named, setting.role, named_by) && setting.role == SETTING_INCLUDE &&
            depth < DEEPEST_INCLUDE)
            take_in(gate, named, format, depth + 1);
    }
}

static void take_in_rule(struct gate *gate, const struct statement *rule)
{
    AUTO_BUFFER struct buffer literal = {0};
    struct error ignored;

    value_unescape(&literal, rule->pattern, &ignored);

    AUTO_FREE char *path = locate(gate, gate->ruleset->workspace, buffer_text(&literal));
    AUTO_FREE char *named_by =
        must_format("%s:%u", gate->ruleset->sources[rule->source].name, rule->line);
    if (!path)
        return;
    if (rule->marks & MARK_GIT_SETTINGS && add(gate, path, SETTING_INCLUDE, named_by))
        take_in(gate, path, FORMAT_GIT_NAMES, 0);
    if (rule->marks & MARK_TOOL_SETTINGS)
        take_in(gate, path, FORMAT_TOOL_NAMES, 0);
    if (!(rule->marks & (MARK_CERTIFICATES | MARK_LISTED)))
        return;
    /* SSL_CERT_DIR and PATH are lists. */
    for (char *rest = path, *one; (one = strsep(&rest, ":"));)
        if (*one == '/')
            add(gate, one, rule->marks & MARK_LISTED ? SETTING_LISTED : SETTING_CERTIFICATES,
                named_by);
}

static void gather(struct gate *gate)
{
    const struct ruleset *ruleset = gate->ruleset;
    HOLD(&gate->followed.lock);

    for (size_t i = 0; !gate->followed.is_gathered && i < ruleset->rule_count; i++)
        if (ruleset->rules[i].marks & MARKS_FOLLOWED)
            take_in_rule(gate, &ruleset->rules[i]);
    gate->followed.is_gathered = true;
}

/* Hooks and certificates are often links to files that are kept elsewhere. */
static bool holds(const struct policy *policy, const char *folder, const struct facts *facts)
{
    FOR_EACH_STRING(alias, &facts->aliases) {
        AUTO_FREE char *real = path_beneath(alias, folder) ? real_path(policy, alias) : NULL;

        if (real && text_equal(real, facts->name))
            return true;
    }
    return path_beneath(facts->name, folder);
}

/* Some tools keep an authority's key in one file with its certificate. */
static bool has_no_key(const char *path)
{
    AUTO_BUFFER struct buffer text = {0};

    return followed_read_keyless(path, &text);
}

static bool covers(const struct policy *policy, const struct followed_path *named,
                   const struct facts *facts)
{
    switch (named->role) {
    case SETTING_HOOKS:
        return holds(policy, named->path, facts);
    case SETTING_CACHE:
        return false;
    case SETTING_LISTED:
        return facts->kind == KIND_READ && facts->directory && text_equal(named->path, facts->name);
    case SETTING_CERTIFICATES:
        return facts->kind == KIND_READ && holds(policy, named->path, facts) &&
               (facts->directory || has_no_key(facts->name));
    default:
        return (facts->kind == KIND_READ || named->role == SETTING_PROGRAM) && !facts->directory &&
               text_equal(named->path, facts->name);
    }
}

const struct followed_path *followed_find(struct gate *gate, const struct facts *facts)
{
    const struct followed *followed = &gate->followed;
    const struct followed_path *found = NULL;
    AS_SUPERVISOR;

    gather(gate);
    /* Settings can hold a credential, so that role counts before any other that the file has. */
    for (const struct followed_path *at = followed->paths; at < followed->paths + followed->count;
         at++)
        if ((!found || at->role == SETTING_INCLUDE) && covers(gate->policy, at, facts))
            found = at;
    return found;
}

const char *followed_cache_of(struct gate *gate, const char *path)
{
    const struct followed *followed = &gate->followed;
    AS_SUPERVISOR;

    gather(gate);
    for (const struct followed_path *at = followed->paths; at < followed->paths + followed->count;
         at++)
        if (at->role == SETTING_CACHE && path_beneath(path, at->path))
            return at->path;
    return NULL;
}
