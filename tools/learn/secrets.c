/* What learning must not open: secrets, the folders that hold them, and what was refused. */
#include <fnmatch.h>
#include <fts.h>

#include "base/array.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/load/loader.h"
#include "rules/masks.h"
#include "rules/match/glob.h"
#include "rules/match/pattern.h"
#include "tools/learn/learner.h"

enum {
    MOST_LOOKED_AT = 100000 /* names in one folder's tree */
};

enum barrier {
    BARRIER_FOLDING = 1 << 0, /* something that stays denied even if the folder is allowed */
    BARRIER_WRITING = 1 << 1,
    BARRIER_ALL = 1 << 2,
};

/* A path with something at or beneath it that is not to be opened. The root's key is empty. */
struct secret_folder {
    unsigned barriers;
    size_t length; /* of its key */
    struct secret_folder *first_child, *next_sibling;
};

enum safety {
    SAFETY_UNKNOWN,
    SAFETY_SAFE,
    SAFETY_UNSAFE,
};

/* Folders in which unrelated programs, people or devices each have their own part. */
static const char *const shared_folders[] = {
    "/dev", "/home/*", "/media", "/mnt", "/run/user", "/run/user/*", "/var/*", "/dev/pts",
};
static const char *const shared_at_home[] = {".cache", ".config", ".local", ".local/share",
                                             ".local/state"};

/* To reach one of these is to hold the user's keys, or the machine. */
static const char *const potent_sockets[] = {
    "*/docker.sock",     "*/podman.sock", "*/containerd.sock", "*/ssh-*/agent.*", "*/S.gpg-agent*",
    "*/keyring/*",       "*ssh-agent*",   "*/openssh_agent",   "/run/user/*/bus", "*/dbus*",
    "*/systemd/private", "*/.X11-unix/*", "/tmp/tmux-*",
};

static void raise_barrier(struct learner *learner, const char *path, enum barrier barrier)
{
    struct secret_folder *orphan = NULL;

    for (size_t length = path[1] ? strlen(path) : 0;;) {
        struct secret_folder *place = learner_slot(learner, &learner->barriers, path, length);

        if (place && orphan) {
            orphan->next_sibling = place->first_child;
            place->first_child = orphan;
        }
        orphan = place && !place->barriers ? place : NULL;
        if (place && place->barriers & barrier)
            return;
        if (place) {
            place->barriers |= barrier;
            place->length = length;
        }
        if (length == 0)
            return;
        length = (size_t)((const char *)memrchr(path, '/', length) - path);
    }
}

static void add_literal(struct buffer *glob, const char *text)
{
    for (; *text; text++)
        if (*text == '/')
            buffer_add_byte(glob, '/');
        else
            glob_add_literal(glob, *text);
}

static void add_guard(struct learner *learner, const struct statement *rule, const char *prefix,
                      const struct form *form)
{
    struct buffer glob = {0};

    add_literal(&glob, prefix);
    for (const struct pattern_step *step = form->steps; step < form->steps + form->step_count;
         step++) {
        buffer_add_byte(&glob, '/');
        if (step->type == STEP_LITERAL)
            add_literal(&glob, step->text);
        else
            buffer_add_text(&glob, step->type == STEP_RUN ? "**" : step->text);
    }
    learner->guards = array_grow(learner->guards, learner->guard_count, sizeof *learner->guards);
    learner->guards[learner->guard_count++] = (struct learned_deny){buffer_take(&glob), rule};
}

/* A folder may be opened for all its settings files, whose masks stay on; not for an env file. */
static bool hides_values(const struct statement *mask)
{
    return mask && mask->variable && mask_format_hides_all(mask->variable);
}

/* Where the profile expects a secret there counts as being one, whether there is today or not. */
static void mark_expected_secrets(struct learner *learner, const struct statement *rule)
{
    AUTO_PATTERN struct pattern pattern = {0};
    bool guards =
        rule->kind == KIND_READ || (rule->kind == KIND_WRITE && !(rule->marks & MARK_QUIET));
    struct error ignored;

    /* A mask on names anywhere in the project expects no secret in any one place. */
    if (rule->marks & MARK_COVERS && (!hides_values(rule) || rule->pattern[0] == '/'))
        return;
    if (!guards || rule->verdict != VERDICT_DENY || rule->exception ||
        !strchr("/~*", rule->pattern[0]) ||
        pattern_parse_path(&pattern, rule->pattern, "/", learner->home, &ignored) < 0)
        return;
    for (struct form form; pattern_next_form(&pattern, &form);) {
        AUTO_FREE char *real = realpath(form.prefix, NULL);
        const char *names[] = {form.prefix, real && !text_equal(real, form.prefix) ? real : NULL};

        for (size_t i = 0; i < COUNT_OF(names) && names[i]; i++) {
            raise_barrier(learner, names[i],
                          rule->kind == KIND_READ ? BARRIER_ALL : BARRIER_WRITING);
            if (form.step_count)
                add_guard(learner, rule, names[i], &form);
        }
    }
}

static int load_default(struct learner *learner, struct error *error)
{
    const struct ruleset *in_force = learner->ruleset;
    struct ruleset *ruleset = must_allocate(1, sizeof *ruleset);
    struct loader loader = {.ruleset = ruleset, .error = error};

    learner->default_ruleset = ruleset;
    ruleset->workspace = must_copy(in_force->workspace);
    ruleset->home = in_force->home ? must_copy(in_force->home) : NULL;

    int result = loader_read_profile(&loader, profile_named("default"));
    free(loader.seen);
    return result < 0 ? result : policy_compile(ruleset, &learner->default_policy, error);
}

int secrets_load(struct learner *learner, struct error *error)
{
    const struct ruleset *ruleset = learner->ruleset;
    int result = load_default(learner, error);

    if (result == 0)
        result = guarded_list_create(ruleset->workspace, ruleset->home, &learner->guarded, error);
    if (result < 0)
        return result;
    learner->barriers.value_size = sizeof(struct secret_folder);
    learner->globs.value_size = sizeof(unsigned);
    if (ruleset->home && !(learner->home = realpath(ruleset->home, NULL)))
        learner->home = must_copy(ruleset->home);
    learner->default_in_force =
        ruleset_has_profile(ruleset, "default") && !ruleset_has_profile(ruleset, "fast");
    for (size_t i = 0; i < learner->default_ruleset->rule_count; i++)
        mark_expected_secrets(learner, &learner->default_ruleset->rules[i]);
    return 0;
}

static bool objects(struct ruling ruling)
{
    return ruling.verdict != VERDICT_ALLOW && !ruling.by_default;
}

static bool is_guarded(const struct learner *learner, enum kind kind, const char *path, bool folder)
{
    struct path_subject subject = {.path = path, .directory = folder};

    kind = kind == KIND_WRITE || kind == KIND_EXEC ? kind : KIND_READ;

    struct ruling ruling = policy_judge_path(learner->default_policy, kind, &subject);
    return objects(ruling) || hides_values(ruling.cover.mask);
}

bool secrets_guard_file(const struct learner *learner, enum kind kind, const char *path)
{
    return is_guarded(learner, kind, path, false);
}

static bool matches_any(const char *const *globs, size_t count, const char *text, int flags)
{
    for (size_t i = 0; i < count; i++)
        if (fnmatch(globs[i], text, flags) == 0)
            return true;
    return false;
}

/* A rule on a name takes in what is beneath it, should that become a folder. */
static bool is_potent_name(const char *name)
{
    AUTO_FREE char *beneath = must_format("%s/agent.0", name);
    const char *agent = getenv("SSH_AUTH_SOCK");

    return (agent && (text_equal(name, agent) || (*name == '/' && path_beneath(agent, name)))) ||
           matches_any(potent_sockets, COUNT_OF(potent_sockets), name, 0) ||
           matches_any(potent_sockets, COUNT_OF(potent_sockets), beneath, 0);
}

static bool is_potent_socket(const struct learner *learner, const struct need *need)
{
    const char *name = need->endpoint.name;

    if (need->kind != KIND_CONNECT ||
        (need->endpoint.type != ENDPOINT_UNIX && need->endpoint.type != ENDPOINT_ABSTRACT))
        return false;
    return is_potent_name(name) || (need->path && is_guarded(learner, KIND_READ, name, false));
}

static char *find_objection(const struct learner *learner, const struct need *need,
                            const struct ruling *ruling)
{
    struct need plain = *need;

    /* A rule that was learned from a removal would allow writing there too. */
    plain.removes = false;

    struct ruling built_in = need_judge(learner->default_policy, &plain);
    if (objects(built_in))
        return must_format("%s (%s)",
                           built_in.kind == KIND_READ || need->kind == KIND_ENV ? "a secret"
                                                                                : "protected",
                           built_in.rule);
    if (objects(*ruling))
        return must_format("under [%s] at %s, which needs an exception too",
                           verdict_name(ruling->verdict), ruling->rule);
    if (is_potent_socket(learner, need))
        return must_copy("a socket that lends keys or runs commands outside");
    if (need->kind == KIND_ENV)
        return must_copy("withheld from the run");
    return need->refused ? must_copy("refused in the run") : NULL;
}

static bool is_in_temp(const struct learner *learner, const char *path)
{
    AUTO_FREE char *folder = must_copy(path);

    for (char *slash; (slash = strrchr(folder, '/')) && slash != folder;) {
        *slash = '\0';
        if (learner->home && text_equal(folder, learner->home))
            return false;
        if (temporary_is_folder(folder))
            return true;
    }
    return false;
}

char *secrets_objection(struct learner *learner, const struct need *need,
                        const struct ruling *ruling)
{
    char *objection = find_objection(learner, need, ruling);

    if (!objection || !need->path || need->kind == KIND_COMMAND)
        return objection;
    learner->withheld_in_temp |=
        !objects(*ruling) && need->kind != KIND_CONNECT && is_in_temp(learner, need->path);
    raise_barrier(learner, need->path,
                  objects(*ruling) || need->kind == KIND_CONNECT ? BARRIER_FOLDING
                  : need->kind == KIND_WRITE                     ? BARRIER_WRITING
                                                                 : BARRIER_ALL);
    return objection;
}

/* A tree too large to look through is trusted only where its secrets would stay denied. */
static bool holds_secret(const struct learner *learner, enum kind kind, const char *path,
                         const char *but_for)
{
    FTS *tree = fts_open((char *[]){(char *)path, NULL},
                         FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL);
    bool found = !tree;
    size_t seen = 0;

    for (FTSENT *entry; !found && seen++ < MOST_LOOKED_AT && (entry = fts_read(tree));) {
        if (but_for && text_equal(entry->fts_path, but_for))
            fts_set(tree, entry, FTS_SKIP);
        else if (entry->fts_level > 0 && entry->fts_info != FTS_DP)
            found = is_guarded(learner, kind, entry->fts_path, entry->fts_info == FTS_D);
    }
    if (tree)
        fts_close(tree);
    return found || (seen > MOST_LOOKED_AT && !learner->default_in_force);
}

bool secrets_spare_temp(const struct learner *learner, const char *folder)
{
    return folder[1] && !(learner->home && text_equal(folder, learner->home)) &&
           !learner->withheld_in_temp && !holds_secret(learner, KIND_WRITE, folder, learner->home);
}

static bool is_shared(const struct learner *learner, const char *path)
{
    const char *at_home = learner->home ? path_beneath(path, learner->home) : NULL;

    return matches_any(shared_folders, COUNT_OF(shared_folders), path, FNM_PATHNAME) ||
           (at_home && matches_any(shared_at_home, COUNT_OF(shared_at_home), at_home, 0)) ||
           temporary_is_folder(path);
}

static bool is_barred(const struct secret_folder *place, enum kind kind, bool needed)
{
    unsigned barring =
        BARRIER_ALL | (kind == KIND_WRITE ? BARRIER_WRITING : 0) | (needed ? 0 : BARRIER_FOLDING);

    return place && place->barriers & barring;
}

static const char *bar_name(const struct learner *learner, enum kind kind, const char *path,
                            bool needed)
{
    const struct secret_folder *place = map_find(&learner->barriers, path, strlen(path));
    const char *to_workspace = path_beneath(learner->ruleset->workspace, path);
    bool folder = need_is_folder(path);

    if (!path[1] || (learner->home && path_beneath(learner->home, path)))
        return "it would open all of HOME";
    if (kind == KIND_CONNECT && (folder || is_potent_name(path)))
        return "it would open other sockets";
    if (kind == KIND_WRITE &&
        guarded_list_find(learner->guarded, (struct path_subject){path, .directory = folder})
            .guarded)
        return "it would let any content land in a file that runs later";
    if (is_barred(place, kind, needed) || is_guarded(learner, kind, path, true))
        return "it would open secrets or protected files beneath";
    if ((folder && is_shared(learner, path)) || (to_workspace && *to_workspace) ||
        (!needed && folder && (!strchr(path + 1, '/') || path_beneath(path, "/proc"))))
        return "it would open a folder that others use too";
    if (folder && !(needed && learner->default_in_force) && !path_beneath(path, "/proc") &&
        holds_secret(learner, kind, path, NULL))
        return "it would open secrets or protected files beneath";
    return NULL;
}

/* The run may have left a link where the log has a file, and rules are resolved through links. */
const char *secrets_bar_path(const struct learner *learner, enum kind kind, const char *path,
                             bool needed)
{
    const char *reason = bar_name(learner, kind, path, needed);
    AUTO_FREE char *real = reason || path_beneath(path, "/proc") ? NULL : realpath(path, NULL);

    if (real && !text_equal(real, path) &&
        (bar_name(learner, kind, real, true) || secrets_guard_file(learner, kind, real)))
        return "it is now a link to something protected";
    return reason;
}

static bool matches_are_harmless(const struct learner *learner, enum kind kind, const char *folder,
                                 const char *glob)
{
    AUTO_CLOSEDIR DIR *listing = opendir(folder);

    for (const struct dirent *item; listing && (item = readdir(listing));) {
        if (fnmatch(glob, item->d_name, 0) != 0)
            continue;

        AUTO_FREE char *path = must_format("%s/%s", folder[1] ? folder : "", item->d_name);
        if (bar_name(learner, kind, path, false) || secrets_guard_file(learner, kind, path))
            return false;
    }
    return true;
}

static bool matches_barrier(const struct learner *learner, enum kind kind, const char *folder,
                            const char *glob)
{
    const struct secret_folder *parent =
        map_find(&learner->barriers, folder, folder[1] ? strlen(folder) : 0);

    for (const struct secret_folder *at = parent ? parent->first_child : NULL; at;
         at = at->next_sibling) {
        const char *path = map_key(&learner->barriers, at);
        size_t start = parent->length + 1;

        if (is_barred(at, kind, false) && glob_match(glob, path + start, at->length - start))
            return true;
    }
    return false;
}

/*
 * Some secrets get exceptions, since to refuse the glob would leave no random name at all: those in
 * a temp folder, and those known by how their names end, as ~/.*_history is.
 */
static bool gets_exception(const struct learned_deny *guard, const char *folder)
{
    const char *star = strrchr(path_base_name(guard->glob), '*');

    return guard->rule->kind == KIND_READ &&
           ((star && star[1]) ||
            (path_beneath(guard->rule->pattern, folder) && temporary_is_folder(folder)));
}

static bool matches_guard(const struct learner *learner, enum kind kind, const char *folder,
                          const char *glob)
{
    for (const struct learned_deny *at = learner->guards;
         at < learner->guards + learner->guard_count; at++)
        if ((at->rule->kind == KIND_READ || kind == KIND_WRITE) &&
            overlap_exists(at->glob, folder, glob) && !gets_exception(at, folder))
            return true;
    return false;
}

void secrets_except(struct learner *learner, enum kind kind, const char *folder, const char *glob)
{
    const char *scheme = kind == KIND_LISTEN ? "unix:" : "";

    if (learner->default_in_force)
        return;
    for (const struct learned_deny *at = learner->guards;
         at < learner->guards + learner->guard_count; at++)
        if (gets_exception(at, folder) && overlap_exists(at->glob, folder, glob))
            learner_add(learner, (struct learned_rule){
                                     kind, must_format("!%s%s", scheme, at->rule->pattern), NULL,
                                     "where a secret may be kept", "sysgate", 0, 0, .under = NULL});
}

bool secrets_spare_glob(struct learner *learner, enum kind kind, const char *folder,
                        const char *glob)
{
    AUTO_FREE char *key = must_format("%d%s/%s", kind, folder, glob);
    unsigned *safety = map_add(&learner->globs, key, strlen(key));

    if (*safety == SAFETY_UNKNOWN)
        *safety = matches_barrier(learner, kind, folder, glob) ||
                          matches_guard(learner, kind, folder, glob) ||
                          !matches_are_harmless(learner, kind, folder, glob)
                      ? SAFETY_UNSAFE
                      : SAFETY_SAFE;
    return *safety == SAFETY_SAFE;
}
