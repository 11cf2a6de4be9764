/* Verdicts on names. A group stands in the trie under its own name, and is walked for a member. */
#include "rules/match/judge_name.h"

#include <fnmatch.h>

#include "audit/credential.h"
#include "base/text.h"
#include "rules/match/decide.h"
#include "rules/syscalls.h"

static const char credentials[] = "@credentials";

static int check_variable(const char *pattern, struct error *error)
{
    if (strchr(pattern, '='))
        return error_set(error, EINVAL,
                         "an env rule takes a name alone; to set a value, use [env] or --env");
    if (strpbrk(pattern, " \t"))
        return error_set(error, EINVAL, "a variable's name has no spaces; give one name a line");
    if (strchr(pattern, '@') && !text_equal(pattern, credentials))
        return error_set(error, EINVAL, "the only group of variables is %s", credentials);
    return 0;
}

/* A host is judged by its name in lower case, so another spelling would never match. */
static int check_signature(const char *pattern, struct error *error)
{
    const char *colon = strchr(pattern, ':');

    if (pattern[strspn(pattern, "abcdefghijklmnopqrstuvwxyz0123456789-_.:*?{,}")] ||
        (colon && !strchr(colon + 1, ':')) || fnmatch("*.", pattern, 0) == 0)
        return error_set(
            error, EINVAL,
            "a sign rule takes \"commits\", or one host in lower case ASCII with no user, "
            "port or brackets");
    return 0;
}

static const char *object_to_nothing(int number)
{
    (void)number;
    return NULL;
}

static const char *object_to_vital(int number)
{
    return syscall_is_vital(syscall_name(number)) ? SYSCALL_VITAL_REASON : NULL;
}

int name_rule_check(const struct statement *statement, struct error *error)
{
    bool denies = statement->verdict == VERDICT_DENY && !statement->exception;

    if (statement->kind == KIND_ENV)
        return check_variable(statement->pattern, error);
    if (statement->kind == KIND_SIGN)
        return check_signature(statement->pattern, error);
    return syscall_check_pattern(statement->pattern, denies ? object_to_vital : object_to_nothing,
                                 error);
}

/* A glob such as "*s" is about names, and must not pass for a rule on "@credentials". */
static bool is_of_sort(const struct match *match, const void *group)
{
    return statement_names_group(match->entry->statement) == *(const bool *)group;
}

static void add_word(struct matches *matches, const struct policy *policy, const char *word,
                     bool group)
{
    struct name name = name_of(word, strlen(word));
    struct trie_walk walk;

    trie_walk_start(&walk, &policy->tries[FAMILY_NAME]);
    trie_walk_step(&walk, &name);
    matches_add_hits(matches, policy, &walk, is_of_sort, &group);
}

struct ruling policy_judge_variable(const struct policy *policy, const char *name)
{
    return policy_judge_value(policy, name, NULL);
}

struct ruling policy_judge_value(const struct policy *policy, const char *name, const char *value)
{
    struct matches matches;

    matches_start(&matches, KIND_ENV);
    add_word(&matches, policy, name, false);
    if (credential_is_variable((struct span){name, strlen(name)}) ||
        (value && credential_is_value((struct span){value, strlen(value)})))
        add_word(&matches, policy, credentials, true);
    return decide(policy, &matches, false);
}

struct ruling policy_judge_signature(const struct policy *policy, const char *name)
{
    struct matches matches;

    matches_start(&matches, KIND_SIGN);
    add_word(&matches, policy, name, false);

    struct ruling ruling = decide(policy, &matches, true);
    ruling.needs_allow = false;
    return ruling;
}

struct ruling policy_judge_syscall(const struct policy *policy, const char *name)
{
    struct matches matches;

    if (syscall_is_vital(name))
        return (struct ruling){.verdict = VERDICT_ALLOW, .kind = KIND_SYSCALL, .rule = RULE_VITAL};
    matches_start(&matches, KIND_SYSCALL);
    add_word(&matches, policy, name, false);
    for (const struct syscall_group *group = syscall_groups; group->name; group++)
        if (syscall_group_has(group, name))
            add_word(&matches, policy, group->name, true);
    return decide(policy, &matches, false);
}
