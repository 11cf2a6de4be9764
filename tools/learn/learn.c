/* Sorts each need into covered, withheld or to be learned, and gathers the learned rules. */
#include <ctype.h>

#include "base/array.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/load.h"
#include "rules/load/value.h"
#include "tools/learn/learner.h"

int learner_create(const struct ruleset *ruleset, const struct policy *policy, struct learner **out,
                   struct error *error)
{
    struct learner *learner = must_allocate(1, sizeof *learner);

    *learner = (struct learner){
        .ruleset = ruleset,
        .policy = policy,
        .written.value_size = sizeof(size_t),
        .programs.value_size = sizeof(char *),
        .paths.value_size = sizeof(struct subject),
    };
    requests_begin(learner);
    *out = learner;
    return secrets_load(learner, error);
}

void *learner_slot(struct learner *learner, struct map *map, const void *key, size_t length)
{
    void *value =
        map->count < MOST_SUBJECTS ? map_add(map, key, length) : map_find(map, key, length);

    learner->learned_rules.left_out += !value;
    return value;
}

const char *learner_program(struct learner *learner, const char *name)
{
    char **copy = map_add(&learner->programs, name, strlen(name));

    if (!*copy)
        *copy = must_copy(name);
    return *copy;
}

void learner_add(struct learner *learner, struct learned_rule learned)
{
    struct learned_rules *learned_rules = &learner->learned_rules;
    AUTO_FREE char *key = must_format("%d%d%p %s", learned.kind, !learned.withheld,
                                      (const void *)learned.under, learned.pattern);
    bool fits = strlen(learned.pattern) < VALUE_LIMIT;
    size_t *number = fits ? learner_slot(learner, &learner->written, key, strlen(key)) : NULL;

    learned_rules->left_out += !fits;
    if (number && !*number) {
        learned_rules->items =
            array_grow(learned_rules->items, learned_rules->count, sizeof *learned_rules->items);
        learned_rules->items[learned_rules->count++] = learned;
        *number = learned_rules->count;
        return;
    }
    if (number && learned.note)
        learned_rules->items[*number - 1].subjects += learned.subjects;
    free(learned.pattern);
    free(learned.withheld);
}

static void add_as_it_is(struct learner *learner, const struct need *need, char *withheld)
{
    struct buffer pattern = {0};

    if (need->kind == KIND_COMMAND && !withheld)
        policy_command_pattern((char *const[]){(char *)need->path, NULL}, &pattern);
    else
        need_pattern(learner->policy, need, &pattern);
    learner_add(learner,
                (struct learned_rule){need->kind, buffer_take(&pattern), withheld, NULL,
                                      learner_program(learner, need->program), 1, .marks = 0});
}

/* A rule that named the file outright would take its mask off. With brackets it is a wildcard. */
static void add_under_mask(struct learner *learner, const struct need *need)
{
    struct buffer pattern = {0};

    need_pattern(learner->policy, need, &pattern);

    char last = pattern.data[pattern.length - 1];
    if (isalnum((unsigned char)last) && !strstr(pattern.data, "\\x")) {
        buffer_truncate(&pattern, pattern.length - 1);
        buffer_format(&pattern, "[%c]", last);
    } else {
        buffer_add_byte(&pattern, '*');
    }
    learner_add(learner,
                (struct learned_rule){need->kind, buffer_take(&pattern), NULL, NULL,
                                      learner_program(learner, need->program), 1, .marks = 0});
}

/* What no notice would be given of is not worth a line, unless it is a file that was read. */
static bool is_routine(const struct learner *learner, const struct need *need,
                       const struct ruling *ruling)
{
    if (need->kind == KIND_READ)
        return ruling->by_default && path_beneath(learner->ruleset->workspace, need->path) &&
               !text_equal(learner->ruleset->workspace, need->path);
    return ruling->quiet;
}

/* No allow lifts a section's rule, and an exception to one is for a person to make. */
static void add_exception(struct learner *learner, const struct need *need,
                          const struct ruling *ruling)
{
    struct ruling alone = *ruling;
    struct buffer pattern = {0}, remedy = {0};

    alone.needs_allow = false;
    need_pattern(learner->policy, need, &pattern);
    policy_remedy(learner->policy, &alone, need->kind, buffer_text(&pattern), &remedy);
    learner_add(learner,
                (struct learned_rule){need->kind, buffer_take(&pattern), buffer_take(&remedy),
                                      .program = learner_program(learner, need->program),
                                      .subjects = 1, .under = ruling->statement->under});
}

static void take_plain(struct learner *learner, const struct need *need)
{
    struct ruling ruling = need_judge(learner->policy, need);

    if (need->kind == KIND_REQUEST)
        requests_note_port(learner, need);
    if (ruling.verdict == VERDICT_ALLOW) {
        if (need->kind == KIND_WRITE && (need->creates || need->removes))
            paths_take(learner, need, false);
        return;
    }
    if (need->unanswered || is_routine(learner, need, &ruling))
        return;

    AUTO_FREE char *objection = secrets_objection(learner, need, &ruling);
    if (objection && need->probe && (need->kind != KIND_READ || ruling.by_default))
        return;
    if (objection || need->foreign || need->kind == KIND_COMMAND || kind_goes_by_name(need->kind))
        add_as_it_is(learner, need, take_pointer(&objection));
    else if (ruling.cover.mask && need->kind != KIND_DELETE)
        add_under_mask(learner, need);
    else if (need->kind == KIND_REQUEST)
        requests_take(learner, need);
    else if (need->path)
        paths_take(learner, need, true);
    else
        hosts_take(learner, need);
}

void learner_take(struct learner *learner, const struct need *need)
{
    struct ruling ruling = need->under ? need_judge(learner->policy, need) : (struct ruling){0};
    bool by_section = ruling.statement && ruling.statement->under;
    struct need plain = *need;

    if (by_section && !ruling.quiet && !need->probe && !need->unanswered)
        add_exception(learner, need, &ruling);
    plain.under = 0;
    if (!by_section || (ruling.verdict == VERDICT_ASK && !ruling.quiet))
        take_plain(learner, &plain);
}

static int compare_learned_rules(const void *one, const void *other)
{
    const struct learned_rule *a = one, *b = other;

    if (!a->withheld != !b->withheld)
        return a->withheld ? 1 : -1;
    if (!a->under != !b->under)
        return a->under ? 1 : -1;
    if ((a->kind == KIND_ENV) != (b->kind == KIND_ENV))
        return a->kind == KIND_ENV ? 1 : -1;
    return a->kind != b->kind ? (int)a->kind - (int)b->kind : strcmp(a->pattern, b->pattern);
}

const struct learned_rules *learner_finish(struct learner *learner)
{
    struct learned_rules *learned_rules = &learner->learned_rules;

    paths_finish(learner);
    hosts_finish(learner);
    requests_finish(learner);
    if (learned_rules->count)
        qsort(learned_rules->items, learned_rules->count, sizeof *learned_rules->items,
              compare_learned_rules);
    return learned_rules;
}

/* Each of these maps has values that start with a string of their own. */
static bool free_text(void *value, void *context)
{
    (void)context;
    free(*(char **)value);
    return false;
}

void learner_free(struct learner **pointer)
{
    AUTO_FREE struct learner *learner = take_pointer(pointer);

    if (!learner)
        return;

    struct map *owning[] = {&learner->programs, &learner->paths, &learner->hosts};
    for (size_t i = 0; i < COUNT_OF(owning); i++) {
        map_sweep(owning[i], free_text, NULL);
        map_free(owning[i]);
    }
    for (size_t i = 0; i < learner->learned_rules.count; i++) {
        free(learner->learned_rules.items[i].pattern);
        free(learner->learned_rules.items[i].withheld);
    }
    free(learner->learned_rules.items);
    for (size_t i = 0; i < learner->guard_count; i++)
        free(learner->guards[i].glob);
    free(learner->guards);
    requests_free(learner);
    map_free(&learner->written);
    map_free(&learner->barriers);
    map_free(&learner->globs);
    guarded_list_free(learner->guarded);
    policy_free(learner->default_policy);
    ruleset_free(learner->default_ruleset);
    free(learner->home);
}
