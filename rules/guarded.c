/* The list of files that tools load by themselves. */
#include "rules/guarded.h"

#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/load.h"

struct guarded_list {
    struct ruleset *ruleset;
    struct policy *policy;
    char **reasons; /* for each rule */
};

/* An entry's reason is the first sentence of the nearest comment above it. */
static void take_reasons(struct guarded_list *list, const char *text)
{
    const struct ruleset *ruleset = list->ruleset;
    const char *comment = "";
    unsigned line = 1;

    list->reasons = must_allocate(ruleset->rule_count, sizeof *list->reasons);
    for (size_t i = 0; i < ruleset->rule_count; i++) {
        for (; line < ruleset->rules[i].line; line++, text = strchr(text, '\n') + 1)
            comment = text_after(text, "; ") ?: comment;
        list->reasons[i] = must_copy_bytes(comment, strcspn(comment, ".\n"));
    }
}

int guarded_list_create(const char *workspace, const char *home, struct guarded_list **out,
                        struct error *error)
{
    const struct profile *profile = profile_named(GUARDED_PROFILE);
    struct guarded_list *list = must_allocate(1, sizeof *list);
    int result =
        ruleset_load_alone(profile, workspace, home ?: "/nonexistent", &list->ruleset, error);

    if (result == 0)
        result = policy_compile(list->ruleset, &list->policy, error);
    if (result < 0) {
        guarded_list_free(list);
        return result;
    }
    take_reasons(list, profile->text);
    *out = list;
    return 0;
}

void guarded_list_free(struct guarded_list *list)
{
    if (!list)
        return;
    for (size_t i = 0; list->reasons && i < list->ruleset->rule_count; i++)
        free(list->reasons[i]);
    free(list->reasons);
    policy_free(list->policy);
    ruleset_free(list->ruleset);
    free(list);
}

static struct listed listed_by(const struct guarded_list *list, struct ruling ruling)
{
    if (ruling.by_default)
        return (struct listed){0};
    /* With no statement, more entries matched than there is room for. */
    return (struct listed){ruling.rule,
                           ruling.statement ? list->reasons[ruling.statement - list->ruleset->rules]
                                            : ruling.rule,
                           ruling.depth, ruling.verdict != VERDICT_ALLOW};
}

/* How much of the path leads to a folder of packages. One that holds the workspace is none. */
static size_t packages_length(const struct guarded_list *list, struct path_subject subject)
{
    const char *whole = subject.path, *rest = path_beneath(whole, list->ruleset->workspace);

    if (rest && !*rest)
        return 0;
    subject.path = rest ? rest - 1 : whole;

    struct ruling ruling = policy_judge_path(list->policy, KIND_EXEC, &subject);
    if (ruling.by_default || !ruling.statement)
        return 0;
    while (ruling.depth--)
        subject.path = strchrnul(subject.path + 1, '/');
    return (size_t)(subject.path - whole);
}

bool guarded_list_in_packages(const struct guarded_list *list, struct path_subject subject)
{
    return packages_length(list, subject) > 0;
}

struct listed guarded_list_find(const struct guarded_list *list, struct path_subject subject)
{
    struct listed listed = listed_by(list, policy_judge_path(list->policy, KIND_WRITE, &subject));
    size_t length = listed.rule ? packages_length(list, subject) : 0;

    if (!length)
        return listed;

    /* Naming a folder node_modules inside something guarded gains nothing. */
    AUTO_FREE char *packages = must_copy_bytes(subject.path, length);
    subject.path = packages;
    subject.directory = true;
    return listed_by(list, policy_judge_path(list->policy, KIND_WRITE, &subject));
}

struct listed guarded_list_beneath(const struct guarded_list *list, struct path_subject subject)
{
    struct listed listed = listed_by(list, policy_judge_symlink(list->policy, subject.path));

    return listed.rule && packages_length(list, subject) ? (struct listed){0} : listed;
}

bool guarded_list_same_beneath(const struct guarded_list *list, const char *from, const char *to)
{
    return policy_same_beneath(list->policy, from, to);
}
