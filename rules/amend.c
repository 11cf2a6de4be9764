/* Makes an answer last: "always" adds to the project's file, and "everywhere" to the user's. */
#include "rules/amend.h"

#include "base/memory.h"
#include "base/text.h"
#include "rules/guarded.h"
#include "rules/load/insert.h"
#include "rules/load/loader.h"
#include "rules/load/project.h"
#include "rules/load/value.h"
#include "rules/match/compiled.h"
#include "rules/match/links.h"
#include "rules/trust.h"

static const char USER_OPENING[] = "; Your rules for sysgate, in every project.\n";
static const char PROJECT_OPENING[] =
    "; sysgate's rules for this project. After each change of your own, run 'sysgate trust'.\n";

/* An allow beats any default, but an exception reaches only its own file and the profiles. */
static bool is_within_reach(const struct ruleset *ruleset, enum source_role file,
                            const struct ruling *ruling)
{
    if (ruling->verdict != VERDICT_ASK || !ruling->statement)
        return false;
    return ruling->by_default || ruling->built_in ||
           statement_role(ruleset, ruling->statement) == file;
}

static const char *rule_if_denied(struct ruling ruling)
{
    return ruling.verdict == VERDICT_DENY ? ruling.rule : NULL;
}

/* An allow that names a guarded file would let any content land there. */
static const char *guard_on_path(const struct ruleset *ruleset, const char *path)
{
    struct guarded_list *list = NULL;
    struct error ignored;
    bool guarded = guarded_list_create(ruleset->workspace, ruleset->home, &list, &ignored) < 0 ||
                   guarded_list_find(list, (struct path_subject){.path = path}).guarded;

    guarded_list_free(list);
    return guarded ? "@" GUARDED_PROFILE : NULL;
}

/* The question may be about a removal or a folder, which a deny spares and an allow goes beyond. */
static const char *deny_on_path(const struct policy *policy, enum kind kind, const char *text)
{
    const struct ruleset *ruleset = policy->ruleset;
    AUTO_PATTERN struct pattern pattern = {0};
    AUTO_LINKS struct links links = {0};
    AUTO_ROUTE struct link_route route = {0};
    const char *rule = NULL;
    struct error ignored;
    struct form form;

    if (pattern_parse_path(&pattern, text, ruleset->workspace, ruleset->home, &ignored) < 0 ||
        !pattern_next_form(&pattern, &form))
        return NULL;
    links_follow(&links, form.prefix, &route);
    for (size_t i = 0; i <= route.link_count && !rule; i++) {
        struct path_subject subject = {.path = route.spellings[i], .alias = true};

        for (int folder = 0; folder <= 1 && subject.path && !rule; folder++) {
            subject.directory = folder;

            struct ruling ruling = policy_judge_path(policy, kind, &subject);
            rule = ruling.cover.mask ? policy_rule_of(policy, ruling.cover.mask)
                                     : rule_if_denied(ruling);
        }
        if (!rule && subject.path && kind == KIND_WRITE)
            rule = guard_on_path(ruleset, subject.path);
    }
    return rule;
}

/* A name that is spelled like an address was judged as a name, and would load as the address. */
static const char *deny_on_host(const struct policy *policy, enum kind kind, const char *text)
{
    struct host_pattern host;
    struct error ignored;

    if (host_parse(text, &host, &ignored) < 0)
        return NULL;
    if (host.type == HOST_UNIX)
        return deny_on_path(policy, kind, host.socket);
    if (host.type != HOST_NETWORK)
        return NULL;

    struct endpoint endpoint = {ENDPOINT_ADDRESS, host.network.address, host.ports.high, NULL};
    return rule_if_denied(policy_judge_endpoint(policy, kind, &endpoint, true));
}

/* Other names, and commands, have the one form, in which they were judged before the question. */
const char *amend_deny_in_the_way(const struct policy *policy, enum kind kind, const char *pattern)
{
    if (kind == KIND_CONNECT || kind == KIND_LISTEN)
        return deny_on_host(policy, kind, pattern);
    return kind_takes_path(kind) ? deny_on_path(policy, kind, pattern) : NULL;
}

static bool takes_allow(const struct ruling *ruling)
{
    return ruling->by_default || ruling->needs_allow;
}

static int check_ruling(const struct policy *policy, enum source_role file,
                        const struct ruling *ruling, enum kind kind, const char *pattern,
                        struct error *error)
{
    if (!is_within_reach(policy->ruleset, file, ruling))
        return error_set(error, EPERM, "the rule at %s would still win", ruling->rule);

    const char *deny = takes_allow(ruling) ? amend_deny_in_the_way(policy, kind, pattern) : NULL;
    return deny ? error_set(error, EPERM, "the line would name what the rule at %s denies", deny)
                : 0;
}

bool amend_is_possible(const struct policy *policy, enum source_role file,
                       const struct ruling *ruling, enum kind kind, const char *pattern)
{
    struct error ignored;

    if (check_ruling(policy, file, ruling, kind, pattern, &ignored) < 0)
        return false;

    AUTO_CLOSE __attribute__((unused)) int lock = trust_lock_shared();
    AUTO_PROJECT_FILE struct project_file rules = {0};

    return project_file_open(&rules, policy->ruleset, file, &ignored) == 0;
}

/* Compiles the rule by itself, since one that does not compile would stop every later run. */
static int check_compiles(const struct ruleset *ruleset, enum kind kind, char *pattern,
                          struct error *error)
{
    struct source source = {.name = PROJECT_RULES_NAME};
    struct statement rule = {.line = 1, .kind = kind, .pattern = pattern};
    struct ruleset alone = {.workspace = ruleset->workspace,
                            .home = ruleset->home,
                            .sources = &source,
                            .source_count = 1,
                            .rules = &rule,
                            .rule_count = 1};
    struct policy *policy = NULL;
    int result = policy_compile(&alone, &policy, error);

    policy_free(policy);
    return result;
}

static int match_value(void *context, const struct ini_entry *entry)
{
    const char **awaited = context;

    if (*awaited && entry->key && text_equal(entry->value, *awaited))
        *awaited = NULL;
    return 0;
}

/* The pattern stems from the program, so it has to come back from the loader just as it went in. */
static int check_pattern(const struct ruleset *ruleset, enum kind kind, const char *pattern,
                         struct error *error)
{
    struct value_options options = {.words = kind == KIND_COMMAND};
    AUTO_FREE char *line = must_format("key = %s", pattern);
    const char *awaited = pattern;
    struct value value = {0};
    unsigned number;

    int result = value_check_characters(pattern, options.words, error);
    if (result == 0)
        result = syntax_parse(line, strlen(line), match_value, &awaited, &number, error);
    if (result == 0)
        result = value_parse(pattern, &options, &value, error);
    if (result < 0)
        return result;

    AUTO_FREE char *loaded = value.pattern;
    if (!loaded || awaited || value.exception || !text_equal(loaded, pattern))
        return error_set(error, EINVAL, "'%.80s' cannot be written as a rule", pattern);
    return check_compiles(ruleset, kind, loaded, error);
}

/*
 * An allow does not outweigh an ask. It would lift a built-in one that it names outright, but the
 * pattern may have been widened, and an exception holds at any width.
 */
static int add_lines(struct buffer *text, const struct ruling *ruling, enum kind kind,
                     const char *pattern, struct error *error)
{
    AUTO_FREE char *exception = must_format("!%s", pattern);
    enum kind to_allow = ruling->kind == KIND_READ ? kind : ruling->kind;
    AUTO_BUFFER struct buffer section = {0};
    int result = 0;

    if (takes_allow(ruling))
        result =
            insert_line(text, verdict_name(VERDICT_ALLOW), kind_name(to_allow), pattern, error);
    if (ruling->by_default || result < 0)
        return result;
    statement_format_section(&section, ruling->statement);
    return insert_line(text, buffer_text(&section), kind_name(ruling->kind), exception, error);
}

static int amend(const struct policy *policy, enum source_role file, const struct ruling *ruling,
                 enum kind kind, const char *pattern, struct error *error)
{
    const struct ruleset *ruleset = policy->ruleset;

    if (ruleset->rule_count >= RULE_LIMIT)
        return error_set(error, E2BIG, "too many rules: the limit is %d", RULE_LIMIT);

    /* In the user's file a relative pattern would name something else in each project. */
    AUTO_FREE char *written = policy_pattern_from(
        policy, file == SOURCE_PROJECT ? ruleset->rules_folder : NULL, kind, pattern);
    int result = check_ruling(policy, file, ruling, kind, pattern, error);
    if (result == 0)
        result = check_pattern(ruleset, ruling->kind, written, error);
    if (result < 0)
        return result;

    AUTO_CLOSE int lock = trust_lock(error);
    AUTO_PROJECT_FILE struct project_file rules = {0};

    result = lock < 0 ? lock : project_file_open(&rules, ruleset, file, error);
    if (result < 0)
        return result;

    size_t old_length = rules.text.length;
    if (!rules.real)
        buffer_add_text(&rules.text, file == SOURCE_PROJECT ? PROJECT_OPENING : USER_OPENING);
    result = add_lines(&rules.text, ruling, kind, written, error);
    return result < 0 || rules.text.length == old_length ? result
                                                         : project_file_save(&rules, error);
}

int amend_rules(const struct policy *policy, enum source_role file, const struct ruling *ruling,
                enum kind kind, const char *pattern, struct error *error)
{
    int result = amend(policy, file, ruling, kind, pattern, error);

    if (result == 0)
        return 0;
    return error_wrap(error, result, "cannot add to %s",
                      file == SOURCE_PROJECT ? PROJECT_RULES_NAME : "your rules file");
}
