/* Which paths are guarded, and why. */
#include "supervisor/guarded/survey.h"

#include <fnmatch.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/caseless.h"
#include "base/clock.h"
#include "base/mutex.h"
#include "base/path.h"
#include "base/reach.h"
#include "base/text.h"
#include "rules/guarded.h"
#include "rules/match/links.h"
#include "supervisor/guarded/clones.h"
#include "supervisor/guarded/folder_marks.h"
#include "supervisor/guarded/git_layout.h"
#include "supervisor/guarded/named.h"
#include "supervisor/guarded/version.h"
#include "supervisor/resolve/claims.h"

enum {
    /* Settings can change outside the run, so a folder is looked at again after this long. */
    FRESH_MILLISECONDS = 1000,
    MOST_REMEMBERED = 10000,
    MOST_SEARCHED_FOR_LINKS = 5000,
};

/* A guarded name that is a link. What it leads to is guarded as if it had that name. */
struct known_link {
    char *name, *target;
};

struct survey {
    const struct ruleset *ruleset;
    const struct policy *policy;
    pthread_mutex_t lock;
    struct guarded_list *list; /* NULL until the first question */
    struct named named;
    struct known_link *links;
    size_t link_count;
    struct map searched; /* the folders that links have been sought in */
    struct map examined; /* those that have been examined for a repository, since `examined_at` */
    int64_t examined_at;
    uint64_t epoch; /* of moves by any run, at the last question */
    struct clones clones;
    struct map virtualenvs; /* the bin folders that the run has made */
    struct map emptied;     /* the folders that it has made, or taken something out of */
};

struct survey *survey_create(const struct ruleset *ruleset, const struct policy *policy)
{
    struct survey *survey = must_allocate(1, sizeof *survey);
    const struct map set = {.value_size = sizeof(bool)};

    *survey = (struct survey){ruleset,
                              policy,
                              PTHREAD_MUTEX_INITIALIZER,
                              .named = NAMED_EMPTY(ruleset->workspace, ruleset->home),
                              .searched = set,
                              .examined = set,
                              .clones = CLONES_EMPTY(ruleset->workspace),
                              .virtualenvs = set,
                              .emptied = set};
    return survey;
}

void survey_destroy(struct survey *survey)
{
    for (size_t i = 0; i < survey->link_count; i++) {
        free(survey->links[i].name);
        free(survey->links[i].target);
    }
    map_free(&survey->emptied);
    map_free(&survey->virtualenvs);
    clones_free(&survey->clones);
    map_free(&survey->examined);
    map_free(&survey->searched);
    named_free(&survey->named);
    guarded_list_free(survey->list);
    free(survey->links);
    free(survey);
}

/* Returns whether it is new. Past the cap nothing is added, which only ever guards more. */
static bool remember(struct map *set, const char *path)
{
    bool is_new = !map_find(set, path, strlen(path));

    if (is_new && set->count < MOST_REMEMBERED)
        map_add(set, path, strlen(path));
    return is_new;
}

/* In a temp folder or a cache, the path from the slash after its first name there. Else NULL. */
static const char *within_scratch(const struct survey *survey, const struct path_subject *subject)
{
    const char *rest = subject->path;
    struct ruling ruling = policy_judge_path(survey->policy, KIND_WRITE, subject);

    if (path_beneath(rest, survey->ruleset->project) || ruling.verdict != VERDICT_ALLOW ||
        !ruling.built_in || ruling.by_default)
        return NULL;
    for (uint32_t depth = 0; rest && depth <= ruling.depth; depth++)
        rest = strchr(rest + 1, '/');
    return rest;
}

static struct listed find_on_list(const struct survey *survey, struct path_subject subject,
                                  bool is_way, enum guarded_kind *kind)
{
    struct listed listed = guarded_list_find(survey->list, subject);

    /* A link may lead to a folder, which an exception for files does not cover. */
    if (is_way && !listed.guarded && !subject.directory) {
        subject.directory = true;
        listed = guarded_list_find(survey->list, subject);
    }
    *kind = listed.guarded ? GUARDED_FILE : GUARDED_WAY;
    return listed.guarded || !is_way ? listed : guarded_list_beneath(survey->list, subject);
}

static struct guarded find_listed(const struct survey *survey, struct survey_query query)
{
    enum guarded_kind kind;
    struct listed listed = find_on_list(survey, query.subject, query.is_way, &kind);
    const char *path = query.subject.path;

    if (!listed.guarded || clones_hold(&survey->clones, path))
        return (struct guarded){0};

    /* Nobody opens a folder that a build has unpacked there, but tools do look in /tmp itself. */
    query.subject.path = within_scratch(survey, &query.subject);
    if (query.subject.path &&
        find_on_list(survey, query.subject, query.is_way, &(enum guarded_kind){0}).guarded)
        return (struct guarded){0};
    return (struct guarded){kind, listed.rule, listed.reason, listed.depth ?: path_depth(path)};
}

static bool is_like(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

/* The virtualenv of which the path is a part that an editor uses, or NULL. */
static char *virtualenv_of(const struct survey_query *query)
{
    const char *path = query->subject.path, *name = path_base_name(path);

    if (!*name || !strchr("pPaAbB", *name) ||
        !is_like("@(pyvenv.cfg|bin|python*|pypy*|activate*)", name))
        return NULL;

    AUTO_FREE char *folder = parent_of(path);
    bool is_in_bin = !is_like("@(pyvenv.cfg|bin)", name);
    AUTO_FREE char *top = is_in_bin ? parent_of(folder) : must_copy(folder);

    if (is_in_bin && !is_like("bin", path_base_name(folder)))
        return NULL;
    return is_like("pyvenv.cfg", name) || is_like("?(.)venv", path_base_name(top)) ||
                   folder_has(top, "pyvenv.cfg", query->move) ||
                   folder_is_marked(MARK_VIRTUALENV, top)
               ? take_pointer(&top)
               : NULL;
}

/* The list has the usual names, so a virtualenv of any other is looked up under one of those. */
static struct guarded find_in_virtualenv(const struct survey *survey, struct survey_query query,
                                         const char *top)
{
    const char *rest = query.subject.path + strlen(top);
    AUTO_FREE char *above = parent_of(top);
    AUTO_FREE char *usual = must_format("%s/venv%s", above[1] ? above : "", rest);
    AUTO_FREE char *bin = path_join(top, "bin");
    bool activates = is_like("/bin/activate*", rest);

    if ((activates && map_find(&survey->virtualenvs, bin, strlen(bin))) ||
        clones_hold(&survey->clones, query.subject.path))
        return (struct guarded){0};
    query.subject.path = usual;

    struct guarded found = find_listed(survey, query);
    if (found.kind == GUARDED_FILE && !activates)
        found.kind = GUARDED_VIRTUALENV;
    return found;
}

/* Of two answers, the one about the file itself, if either is. */
static struct guarded closer(struct guarded first, struct guarded second)
{
    return !first.kind || (guarded_as_way(&first) && second.kind && !guarded_as_way(&second))
               ? second
               : first;
}

static struct guarded find_by_name(const struct survey *survey, const struct survey_query *query)
{
    const char *path = query->subject.path;
    struct guarded found = git_role(path, query->is_link, query->move, &(size_t){0});

    if (guarded_as_way(&found) && !query->is_way)
        found.kind = GUARDED_NOT;
    found = closer(found, named_find(&survey->named, path, query->is_way));
    /* So that husky can be given its folder unasked, that is guarded before it has it. */
    if (strcasestr(path, "/" HUSKY_HOOKS "/"))
        found = closer(found,
                       (struct guarded){GUARDED_HOOK, RULE_GIT, HOOK_REASON, path_depth(path) - 1});

    struct guarded listed = find_listed(survey, *query);
    AUTO_FREE char *virtualenv = virtualenv_of(query);
    if (virtualenv && !(listed.kind == GUARDED_FILE && listed.depth <= path_depth(virtualenv)))
        listed = find_in_virtualenv(survey, *query, virtualenv);
    return closer(found, listed);
}

static struct guarded find(const struct survey *survey, const struct survey_query *query)
{
    const char *path = query->subject.path;
    struct guarded found = find_by_name(survey, query);

    for (const struct known_link *link = survey->links; link < survey->links + survey->link_count;
         link++) {
        const char *rest = caseless_beneath(path, link->target);
        bool leads_there = !rest && query->is_way && caseless_beneath(link->target, path) &&
                           !path_beneath(link->name, path);
        if (!rest && !leads_there)
            continue;

        AUTO_FREE char *name = rest && *rest ? path_join(link->name, rest) : must_copy(link->name);
        struct survey_query as_named = {query->subject, .is_way = query->is_way};
        as_named.subject.path = name;

        struct guarded behind = find_by_name(survey, &as_named);
        behind.depth = path_depth(leads_there ? path : link->target);
        if (behind.kind && leads_there)
            behind.kind = GUARDED_WAY;
        found = closer(found, behind);
    }
    return found;
}

static void add_link(struct survey *survey, const char *name)
{
    AUTO_LINKS struct links links = {0};
    AUTO_ROUTE struct link_route route;

    links_follow(&links, name, &route);
    for (size_t i = 1; i <= route.link_count && survey->link_count < MOST_REMEMBERED; i++) {
        if (!route.spellings[i])
            continue;
        survey->links = array_grow(survey->links, survey->link_count, sizeof *survey->links);
        survey->links[survey->link_count++] =
            (struct known_link){must_copy(name), must_copy(route.spellings[i])};
    }
}

/* Enters only what is guarded or on the way to that, which in most projects is .git/hooks. */
// NOLINTNEXTLINE(misc-no-recursion): the budget caps it
static void seek_links(struct survey *survey, const char *folder, int *budget)
{
    AUTO_CLOSEDIR DIR *listing = opendir(folder);

    for (const struct dirent *entry; listing && *budget > 0 && (entry = readdir(listing));) {
        const char *name = entry->d_name;

        if (entry->d_type == DT_REG || !name[strspn(name, ".")] || text_equal(name, "node_modules"))
            continue;

        AUTO_FREE char *path = path_join(folder, name);
        struct guarded found =
            find_by_name(survey, &(struct survey_query){{.path = path}, .is_way = true});
        if (!found.kind || found.kind == GUARDED_NESTED)
            continue;
        --*budget;
        if (entry->d_type != DT_DIR)
            add_link(survey, path);
        seek_links(survey, path, budget);
    }
}

static void search_once(struct survey *survey, const char *folder)
{
    if (remember(&survey->searched, folder))
        seek_links(survey, folder, &(int){MOST_SEARCHED_FOR_LINKS});
}

static int examine(struct survey *survey, const char *folder)
{
    AUTO_FREE char *git_folder = !folder_has(folder, ".git", NULL)
                                     ? NULL
                                     : git_folder_of(folder) ?: git_folder_meant_by(folder);
    bool is_bare = !git_folder && !caseless_is_named(folder, ".git") &&
                   folder_has(folder, "objects", NULL) && git_is_folder(folder, NULL);

    if (!git_folder && !is_bare)
        return 0;

    AUTO_FREE char *common = git_common_folder(git_folder ?: folder);
    int result = named_add_repository(&survey->named, folder, git_folder ?: folder);
    search_once(survey, folder);
    if (!path_beneath(common, folder))
        search_once(survey, common);
    return result;
}

/* Takes in each repository that holds the path. */
static int examine_above(struct survey *survey, const char *path, struct error *error)
{
    AUTO_FREE char *folder = must_copy_bytes(path, strnlen(path, LONGEST_REPOSITORY + 1));
    int result = git_none_too_deep(path, &survey->examined);

    for (char *slash; result == 0 && (slash = strrchr(folder, '/')) > folder;) {
        *slash = '\0';
        if (!remember(&survey->examined, folder))
            break;
        result = examine(survey, folder);
    }
    if (result == 0)
        return 0;
    survey->examined_at = 0;
    return error_system(error, result, "cannot read git's settings for %s", folder);
}

static int refresh(struct survey *survey, struct error *error)
{
    const struct ruleset *ruleset = survey->ruleset;
    int64_t now = clock_milliseconds();
    int result = 0;

    /* Another run may have moved a repository to where there was none. */
    if (claims_have_company() && claims_stirred_since(survey->epoch))
        map_free(&survey->examined);
    survey->epoch = claims_epoch();
    if (survey->examined_at && now - survey->examined_at < FRESH_MILLISECONDS)
        return 0;
    if (!survey->list)
        named_add_roots(&survey->named);
    if (!survey->list &&
        (result = guarded_list_create(ruleset->workspace, ruleset->home, &survey->list, error)) < 0)
        return result;
    if ((result = named_add_global(&survey->named)) < 0)
        return error_system(error, result, "cannot read your git settings");
    map_free(&survey->examined);
    survey->examined_at = now;

    AUTO_FREE char *inside = path_join(ruleset->workspace, ".git");
    result = examine_above(survey, inside, error);
    search_once(survey, ruleset->workspace);
    return result;
}

int survey_find(struct survey *survey, const struct survey_query *query, struct guarded *out,
                struct error *error)
{
    HOLD(&survey->lock);
    int result = refresh(survey, error);

    if (result == 0)
        result = examine_above(survey, query->subject.path, error);
    if (result < 0)
        return result;
    *out = find(survey, query);
    if (out->kind && policy_lifts_guard(survey->policy, &query->subject, out->depth))
        out->kind = GUARDED_NOT;
    return 0;
}

char *survey_template_hook(struct survey *survey, const char *name)
{
    HOLD(&survey->lock);
    const char *folder = getenv("GIT_TEMPLATE_DIR") ?: survey->named.templates;

    return folder && folder[0] == '/' ? must_format("%s/hooks/%s", folder, name) : NULL;
}

static bool is_guarded_folder(const struct survey *survey, const char *folder)
{
    return find(survey, &(struct survey_query){{folder, .directory = true}, .is_way = true}).kind;
}

/* Whether nothing beneath it is on the list, whoever made it. */
static bool is_unlisted_beneath(const struct survey *survey, const char *folder)
{
    AUTO_FREE char *inside = path_join(folder, "x");
    const struct path_subject subject = {.path = inside};

    return guarded_list_in_packages(survey->list, subject) || within_scratch(survey, &subject);
}

static bool is_exempt_beneath(const struct survey *survey, const char *folder)
{
    AUTO_FREE char *inside = path_join(folder, "x");

    return clones_hold(&survey->clones, inside) ||
           within_scratch(survey, &(struct path_subject){.path = inside});
}

bool survey_move_matters(struct survey *survey, const struct relocation *move)
{
    HOLD(&survey->lock);

    /* A commondir is harmless only for as long as the folder above its own has that name. */
    if (!survey->list || is_guarded_folder(survey, move->to) ||
        caseless_is_named(move->from, "worktrees"))
        return true;
    if (is_exempt_beneath(survey, move->to))
        return false;
    if (!is_unlisted_beneath(survey, move->to) && (clones_would_replace(&survey->clones, move) ||
                                                   folder_is_marked(MARK_VIRTUALENV, move->to)))
        return true;
    if (map_find(&survey->clones.tops, move->from, strlen(move->from)))
        return false;
    return is_exempt_beneath(survey, move->from) ||
           !guarded_list_same_beneath(survey->list, move->from, move->to);
}

void survey_note_change(struct survey *survey, const struct relocation *move)
{
    HOLD(&survey->lock);

    map_free(&survey->examined);
    if (!move || !survey->list ||
        (is_unlisted_beneath(survey, move->from) && is_unlisted_beneath(survey, move->to) &&
         !map_find(&survey->clones.tops, move->from, strlen(move->from))))
        return;
    if (folder_has(move->to, "pyvenv.cfg", NULL))
        folder_mark_add(MARK_VIRTUALENV, move->from);
    clones_note_move(&survey->clones, move, !is_guarded_folder(survey, move->to));
}

void survey_note_link(struct survey *survey, const char *path)
{
    HOLD(&survey->lock);

    add_link(survey, path);
}

void survey_note_removal(struct survey *survey, const char *path)
{
    HOLD(&survey->lock);
    AUTO_FREE char *folder = parent_of(path);
    bool ends_virtualenv = caseless_is_named(path, "pyvenv.cfg");

    if (!survey->list || strlen(folder) > LONGEST_REPOSITORY || strstr(path, "/.git/") ||
        !(remember(&survey->emptied, folder) || ends_virtualenv) ||
        is_unlisted_beneath(survey, folder))
        return;
    if (ends_virtualenv)
        folder_mark_add(MARK_VIRTUALENV, folder);
    clones_note_removal(&survey->clones, folder);
}

void survey_note_making(struct survey *survey, const char *path, pid_t pid)
{
    HOLD(&survey->lock);
    AUTO_FREE char *folder = parent_of(path);

    if (strlen(path) <= LONGEST_REPOSITORY)
        remember(&survey->emptied, path);
    if (text_equal(path_base_name(path), "bin") && !folder_has(folder, "pyvenv.cfg", NULL))
        remember(&survey->virtualenvs, path);
    /* A clone in the place of .claude, say, would bring in settings for the project around it. */
    if (text_equal(path_base_name(path), ".git") && survey->list &&
        !is_guarded_folder(survey, folder))
        clones_note_start(&survey->clones, folder, pid);
}

char *survey_note_remote(struct survey *survey, pid_t pid)
{
    HOLD(&survey->lock);

    return clones_note_remote(&survey->clones, pid);
}
