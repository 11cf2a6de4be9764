/* Compiles a ruleset into a policy. The parts, and all the judging, are in rules/match. */
#include "rules/policy.h"

#include "base/array.h"
#include "base/text.h"
#include "rules/bindings.h"
#include "rules/match/caches.h"
#include "rules/match/judge_name.h"
#include "rules/match/paths.h"
#include "rules/under.h"

enum {
    LONGEST_LINE_NUMBER = 10,
    LONGEST_QUOTATION = 200,
};

static const struct statement *labelled_statement(const struct ruleset *ruleset, size_t label)
{
    return label < ruleset->rule_count ? &ruleset->rules[label]
                                       : &ruleset->defaults[label - ruleset->rule_count];
}

/* With many rules, printf would take longer than the rest of compiling. */
static char *write_label(char *out, const char *file, unsigned line)
{
    char digits[LONGEST_LINE_NUMBER];
    size_t count = 0;

    out = stpcpy(out, file);
    *out++ = ':';
    do
        digits[count++] = (char)('0' + line % 10);
    while (line /= 10);
    while (count)
        *out++ = digits[--count];
    *out++ = '\0';
    return out;
}

static void make_labels(struct policy *policy)
{
    const struct ruleset *ruleset = policy->ruleset;
    size_t count = ruleset->rule_count + KIND_COUNT;
    size_t size = count * (LONGEST_LINE_NUMBER + sizeof(":"));

    for (size_t i = 0; i < count; i++)
        size += strlen(ruleset->sources[labelled_statement(ruleset, i)->source].name);

    char *next = policy->label_text = must_resize(NULL, size, 1);
    policy->labels = must_resize(NULL, count, sizeof(*policy->labels));
    for (size_t i = 0; i < count; i++) {
        const struct statement *statement = labelled_statement(ruleset, i);

        policy->labels[i] = next;
        next = write_label(next, ruleset->sources[statement->source].name, statement->line);
    }
}

static int add_words(struct policy *policy, const struct statement *statement, enum family family,
                     const char *text, struct error *error)
{
    AUTO_PATTERN struct pattern pattern = {0};
    struct rule_entry entry = entry_for(policy, statement, family);
    struct form form;

    int result = family == FAMILY_COMMAND ? pattern_parse_command(&pattern, text, error)
                                          : pattern_parse_word(&pattern, text, error);
    entry.outright = pattern.outright && !statement_names_group(statement);
    while (result == 0 && pattern_next_form(&pattern, &form))
        result = entry_add_form(policy, &entry, form, error);
    return result;
}

static void add_host_name(struct policy *policy, const struct statement *statement,
                          const struct host_pattern *host)
{
    struct trie *trie = &policy->tries[FAMILY_HOST_NAME];
    struct rule_entry entry = entry_for(policy, statement, FAMILY_HOST_NAME);
    size_t length = strlen(host->name);
    uint32_t node = TRIE_ROOT;
    struct name label;

    while (host_previous_label(host->name, &length, &label))
        node = trie_add_step(trie, node, STEP_LITERAL, &label);
    if (host->type == HOST_SUBDOMAINS) {
        label = name_of("*", 1);
        node = trie_add_step(trie, node, STEP_GLOB, &label);
    }
    entry.ports = host->ports;
    entry.outright = entry.leaf_only = host->type != HOST_SUBDOMAINS;
    entry.look_up_only = host->type == HOST_LOOPBACK;
    entry_add(policy, &entry, node);
}

/* With no network, the rule is "*". */
static void add_network(struct policy *policy, const struct statement *statement,
                        const struct network *network, struct ports ports)
{
    struct rule_entry entry =
        entry_for(policy, statement, network ? FAMILY_NETWORK : FAMILY_ANY_HOST);

    entry.ports = ports;
    entry.outright = network != NULL;
    policy->networks =
        array_grow(policy->networks, policy->network_count, sizeof(*policy->networks));
    policy->networks[policy->network_count++] = (struct network_rule){
        .network = network ? *network : (struct network){.bits = 0},
        .entry = entry_add(policy, &entry, NO_ID),
    };
}

static int add_host(struct path_compiler *paths, const struct statement *statement,
                    struct error *error)
{
    static const struct network loopback[] = {
        {{.s6_addr = {[10] = 0xff, 0xff, 127}}, IPV4_PREFIX_BITS + 8},
        {IN6ADDR_LOOPBACK_INIT, ADDRESS_BITS},
    };
    struct policy *policy = paths->policy;
    struct host_pattern host;

    int result = host_parse(statement->pattern, &host, error);
    if (result < 0)
        return result;
    if (host.type == HOST_UNIX)
        return path_compiler_add(paths, statement, host.socket, error);
    if (host.type == HOST_ABSTRACT)
        return add_words(policy, statement, FAMILY_ABSTRACT, host.socket, error);

    if (host.type == HOST_ANY || host.type == HOST_NETWORK)
        add_network(policy, statement, host.type == HOST_ANY ? NULL : &host.network, host.ports);
    else
        add_host_name(policy, statement, &host);
    for (size_t i = 0; host.type == HOST_LOOPBACK && i < COUNT_OF(loopback); i++)
        add_network(policy, statement, &loopback[i], host.ports);
    return 0;
}

static int add_name(struct policy *policy, const struct statement *statement, struct error *error)
{
    int result = name_rule_check(statement, error);

    return result < 0 ? result
                      : add_words(policy, statement, FAMILY_NAME, statement->pattern, error);
}

static int add_followed(struct policy *policy, const struct statement *statement,
                        struct error *error)
{
    AUTO_PATTERN struct pattern pattern = {0};
    int result = pattern_parse_word(&pattern, statement->pattern, error);

    policy->follows_settings = true;
    if (result == 0 && (statement->kind != KIND_READ || statement->exception || !pattern.outright))
        return error_set(error, EINVAL,
                         "this mark belongs on 'read', with one path and no wildcard or '!'");
    return result;
}

static int add_errand(struct policy *policy, const struct statement *statement, struct error *error)
{
    struct host_pattern host;
    int result = host_parse(statement->pattern, &host, error);

    policy->has_errands = true;
    if (result == 0 &&
        (statement->exception || (host.type != HOST_NAME && host.type != HOST_SUBDOMAINS)))
        return error_set(error, EINVAL, "the mark 'errand' takes a host's name, with no '!'");
    return result;
}

static int add_statement(struct path_compiler *paths, const struct statement *statement,
                         struct error *error)
{
    if (statement->marks & MARK_OWN)
        return 0;
    if (statement->marks & MARK_ERRAND)
        return add_errand(paths->policy, statement, error);
    if (statement->marks & MARKS_FOLLOWED)
        return add_followed(paths->policy, statement, error);
    if (kind_goes_by_name(statement->kind) || statement->kind == KIND_SIGN)
        return add_name(paths->policy, statement, error);
    if (statement->kind == KIND_REQUEST)
        return policy_add_request(paths->policy, statement, error);
    if (statement->kind == KIND_COMMAND)
        return add_words(paths->policy, statement, FAMILY_COMMAND, statement->pattern, error);
    if (statement->kind == KIND_CONNECT || statement->kind == KIND_LISTEN)
        return add_host(paths, statement, error);
    return path_compiler_add(paths, statement, statement->pattern, error);
}

/* An allow on a temp folder stops at this home as it does at the command's own. */
static void mark_starters_home(struct policy *policy)
{
    const char *home = policy->ruleset->starters_home;
    AUTO_FREE char *real = home ? realpath(home, NULL) : NULL;
    const struct rule_entry entry = {.role = ROLE_HOME, .family = FAMILY_PATH};

    if (real)
        entry_add(policy, &entry,
                  trie_add_form(&policy->tries[FAMILY_PATH], &(struct form){.prefix = real}));
}

static int add_statements(struct policy *policy, const char *under, struct error *error)
{
    const struct ruleset *ruleset = policy->ruleset;
    const struct statement *culprit = NULL;
    AUTO_PATH_COMPILER struct path_compiler paths;
    int result = 0;

    path_compiler_start(&paths, policy);
    mark_starters_home(policy);
    policy->has_requests = ruleset_binds_requests(ruleset, NULL);
    for (size_t i = 0; i < ruleset->rule_count && result == 0; i++) {
        culprit = &ruleset->rules[i];
        policy->has_requests |= culprit->kind == KIND_REQUEST;
        if (culprit->under == under)
            result = add_statement(&paths, culprit, error);
    }
    if (result == 0)
        result = path_compiler_finish(&paths, &culprit, error);
    if (result == 0 || !culprit)
        return result;
    /* It may be NAME=SECRET, given to the wrong flag. */
    if (culprit->kind == KIND_ENV)
        return error_wrap(error, result, "%s", policy->labels[culprit - ruleset->rules]);
    return error_wrap(error, result, "%s: in \"%.*s%s\"", policy->labels[culprit - ruleset->rules],
                      LONGEST_QUOTATION, culprit->pattern,
                      strlen(culprit->pattern) > LONGEST_QUOTATION ? "..." : "");
}

int policy_compile_under(const struct policy *main, const struct ruleset *ruleset,
                         const char *under, struct policy **out, struct error *error)
{
    struct policy *policy = must_allocate(1, sizeof(*policy));

    policy->ruleset = ruleset;
    for (size_t i = 0; i < TRIE_COUNT; i++)
        trie_init(&policy->tries[i]);
    policy->main = main;
    if (main)
        policy->labels = main->labels;
    else
        make_labels(policy);

    int result = add_statements(policy, under, error);
    if (result == 0 && !main)
        result = under_compile(policy, error);
    if (result < 0) {
        policy_free(policy);
        return result;
    }
    *out = policy;
    return 0;
}

int policy_compile(const struct ruleset *ruleset, struct policy **out, struct error *error)
{
    return policy_compile_under(NULL, ruleset, NULL, out, error);
}

const char *policy_rule_of(const struct policy *policy, const struct statement *statement)
{
    return policy->labels[statement - policy->ruleset->rules];
}

void policy_free(struct policy *policy)
{
    if (!policy)
        return;
    for (size_t i = 0; i < TRIE_COUNT; i++)
        trie_free(&policy->tries[i]);
    for (size_t i = 0; i < policy->link_warning_count; i++)
        free(policy->link_warnings[i].text);
    free(policy->link_warnings);
    for (size_t i = 0; i < policy->followed_link_count; i++)
        free(policy->followed_links[i]);
    free(policy->followed_links);
    caches_free(policy);
    free(policy->real_home);
    free(policy->entries);
    free(policy->networks);
    free(policy->requests);
    free(policy->guards);
    free(policy->first_guard);
    under_free(policy);
    if (!policy->main)
        free(policy->labels);
    free(policy->label_text);
    free(policy);
}
