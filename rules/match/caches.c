/* Collects a policy's caches, and the parts of them that the user has asked to share. */
#include "rules/caches.h"

#include <sys/param.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/match/caches.h"

static void add(struct policy *policy, struct cache cache)
{
    cache.length = strlen(cache.path);
    cache.shared = !cache.statement || !(cache.statement->marks & MARK_CACHE);
    policy->caches = array_grow(policy->caches, policy->cache_count, sizeof *policy->caches);
    policy->caches[policy->cache_count++] = cache;
}

static bool holds_home(const struct policy *policy, const char *path)
{
    return path_beneath(policy->real_home ?: "/", path);
}

/* As with a built-in deny, only an allow that names the very place sets the default aside. */
static bool shares(const struct rule_entry *entry)
{
    return entry->statement->kind == KIND_WRITE && entry->outright &&
           (!entry->built_in || entry->statement->marks & MARK_LIFTS);
}

/* "NAME" for a cache whose pattern ends in "NAME*" and has no other wildcard; else NULL. */
static char *stem_of(const struct rule_entry *entry, const struct form *form)
{
    if (!(entry->statement->marks & MARK_CACHE) || form->step_count != 1 ||
        form->steps->type != STEP_GLOB || !form->prefix[0] || !form->prefix[1])
        return NULL;

    size_t length = strcspn(form->steps->text, "*?[\\");
    return length && text_equal(form->steps->text + length, "*")
               ? must_copy_bytes(form->steps->text, length)
               : NULL;
}

/* The path with its links followed, or NULL if they never end. */
static char *follow(struct links *links, const char *path)
{
    if (!links_lie_on(links, path))
        return must_copy(path);

    AUTO_ROUTE struct link_route route;
    links_follow(links, path, &route);
    return take_pointer(&route.spellings[route.link_count]);
}

/* Anyone can leave a link in /tmp, and must not thereby make a cache of what it leads to. */
static char *find_real(struct links *links, const char *named, bool open_ended)
{
    const char *name = path_base_name(named);
    AUTO_FREE char *above = must_copy_bytes(named, (size_t)MAX(name - named - 1, 1));
    struct stat status;

    if (!open_ended &&
        (!links_lie_on(links, named) || stat(above, &status) < 0 || !(status.st_mode & S_IWOTH)))
        return follow(links, named);

    AUTO_FREE char *folder = follow(links, above);
    return folder ? must_format("%s/%s", folder[1] ? folder : "", name) : NULL;
}

void caches_note_form(struct policy *policy, struct links *links, const struct rule_entry *entry,
                      const struct form *form)
{
    const struct statement *statement = entry->statement;
    const char *workspace = policy->ruleset->workspace;
    AUTO_FREE char *stem = stem_of(entry, form);

    if (statement->verdict != VERDICT_ALLOW || statement->exception ||
        (form->step_count && !stem) || !(statement->marks & MARK_CACHE || shares(entry)))
        return;

    AUTO_FREE char *named =
        stem ? must_format("%s/%s", form->prefix, stem) : must_copy(form->prefix);
    AUTO_FREE char *real = find_real(links, named, stem);

    /* A cache in the workspace is the project's own already. */
    if (real && !holds_home(policy, real) &&
        (!path_beneath(real, workspace) || holds_home(policy, workspace)))
        add(policy, (struct cache){take_pointer(&named), take_pointer(&real),
                                   .statement = statement, .open_ended = stem});
}

/* Every open comes here, and for nearly every cache the first tests are enough. */
static bool holds(const struct cache *cache, const char *path, size_t length)
{
    return cache->length <= length &&
           (cache->open_ended || path[cache->length] == '/' || !path[cache->length]) &&
           path[cache->length - 1] == cache->path[cache->length - 1] &&
           memcmp(path, cache->path, cache->length) == 0;
}

static bool lies_in_cache(const struct policy *policy, const char *path)
{
    for (size_t i = 0; i < policy->cache_count; i++)
        if (!policy->caches[i].shared && holds(&policy->caches[i], path, strlen(path)))
            return true;
    return false;
}

void caches_finish(struct policy *policy)
{
    const char *workspace = policy->ruleset->workspace;
    size_t kept = 0;

    add(policy, (struct cache){.named = must_copy(workspace), .path = must_copy(workspace)});

    AUTO_FREE bool *matters = must_allocate(policy->cache_count, sizeof *matters);
    for (size_t i = 0; i < policy->cache_count; i++)
        matters[i] = !policy->caches[i].shared || lies_in_cache(policy, policy->caches[i].path);
    for (size_t i = 0; i < policy->cache_count; i++) {
        if (matters[i]) {
            policy->caches[kept++] = policy->caches[i];
        } else {
            free(policy->caches[i].named);
            free(policy->caches[i].path);
        }
    }
    policy->cache_count = kept;
}

void caches_free(struct policy *policy)
{
    for (size_t i = 0; i < policy->cache_count; i++) {
        free(policy->caches[i].named);
        free(policy->caches[i].path);
    }
    free(policy->caches);
}

const struct cache *policy_caches(const struct policy *policy, size_t *count)
{
    *count = policy->cache_count;
    return policy->caches;
}

const struct cache *cache_innermost(const struct cache *caches, size_t count, const char *path)
{
    const struct cache *best = NULL;
    size_t length = strlen(path);

    for (size_t i = 0; i < count; i++) {
        const struct cache *cache = &caches[i];

        if (holds(cache, path, length) &&
            (!best || cache->length + cache->shared > best->length + best->shared))
            best = cache;
    }
    return best;
}
