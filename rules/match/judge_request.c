/*
 * Request rules, compiled and judged. Their trie has a branch for each reading of a path, then the
 * method, then the path's components. The host is tested on the few rules that a walk hits.
 */
#include <ctype.h>

#include "base/array.h"
#include "base/string_list.h"
#include "rules/bindings.h"
#include "rules/match/decide.h"
#include "rules/match/request_pattern.h"
#include "rules/request.h"

static struct name branch_of(enum path_reading reading)
{
    return name_of(&"sfxa"[reading], 1);
}

static int add_paths(struct policy *policy, const struct rule_entry *entry, const char *text,
                     const struct pattern_step start[2], struct error *error)
{
    AUTO_PATTERN struct pattern path = {0};
    struct form form;
    int result = pattern_parse_path(&path, text, "/", NULL, error);

    while (result == 0 && pattern_next_form(&path, &form)) {
        AUTO_FREE char *prefix = must_copy(form.prefix);
        AUTO_FREE struct pattern_step *steps =
            must_allocate(2 + strlen(prefix) + form.step_count, sizeof *steps);
        size_t count = 0;

        steps[count++] = start[0];
        steps[count++] = start[1];
        for (char *rest, *name = strtok_r(prefix, "/", &rest); name;
             name = strtok_r(NULL, "/", &rest))
            steps[count++] = (struct pattern_step){STEP_LITERAL, name};
        for (size_t i = 0; i < form.step_count; i++)
            steps[count++] = form.steps[i];
        result = entry_add_form(policy, entry, (struct form){"", steps, count}, error);
    }
    return result;
}

int policy_add_request(struct policy *policy, const struct statement *statement,
                       struct error *error)
{
    AUTO_REQUEST_PATTERN struct request_pattern pattern = {0};
    AUTO_PATTERN struct pattern methods = {0};
    struct rule_entry entry = entry_for(policy, statement, FAMILY_REQUEST);
    struct form method;

    int result = request_pattern_parse(statement->pattern, &pattern, error)
                     ?: pattern_parse_word(&methods, pattern.methods, error);
    if (result < 0)
        return result;

    /* Whoever names the very host means to have the say on it, over a built-in profile. */
    entry.outright = pattern.host.type != HOST_ANY && pattern.host.type != HOST_SUBDOMAINS;
    entry.request = (uint32_t)policy->request_count;
    policy->requests = array_grow(policy->requests, entry.request, sizeof *policy->requests);
    policy->requests[policy->request_count++] = (struct request_rule){statement, pattern.host};

    while (result == 0 && pattern_next_form(&methods, &method)) {
        if (!*method.steps->text)
            return error_set(error, EINVAL, "a choice in braces leaves no method");
        for (enum path_reading reading = 0; reading < READING_COUNT && result == 0; reading++) {
            AUTO_BUFFER struct buffer path = {0};
            const char branch[] = {*branch_of(reading).bytes, '\0'};

            request_read_pattern(&path, pattern.path, reading);
            result =
                add_paths(policy, &entry, buffer_text(&path),
                          (struct pattern_step[]){{STEP_LITERAL, branch}, *method.steps}, error);
        }
    }
    return result;
}

static bool goes_by_name(const struct host_pattern *host)
{
    return host->type == HOST_NAME || host->type == HOST_SUBDOMAINS;
}

static bool names_host(const struct request_rule *rule, const struct request_subject *subject)
{
    struct endpoint endpoint = *subject->endpoint;

    if (host_pattern_fits(&rule->host, rule->statement, &endpoint))
        return true;
    if (!subject->short_names || statement_loosens(rule->statement) || !goes_by_name(&rule->host))
        return false;
    /* A deny or ask on "wiki" holds with a search domain added. */
    FOR_EACH_STRING(name, subject->short_names) {
        endpoint.name = name;
        if (host_pattern_fits(&rule->host, rule->statement, &endpoint))
            return true;
    }
    return false;
}

struct request_search {
    const struct policy *policy;
    const struct request_subject *subject;
};

static bool is_for_host(const struct match *match, const void *context)
{
    const struct request_search *search = context;

    return names_host(&search->policy->requests[match->entry->request], search->subject);
}

static struct ruling judge_reading(const struct request_search *search, enum path_reading reading)
{
    AUTO_FREE char *method = must_copy(search->subject->method);
    AUTO_BUFFER struct buffer path = {0};
    struct name name = branch_of(reading);
    struct trie_walk walk;
    struct matches matches;

    for (char *at = method; reading != READ_AS_SENT && *at; at++)
        *at = (char)toupper((unsigned char)*at);
    request_read_path(&path, search->subject->path, reading);

    trie_walk_start(&walk, &search->policy->tries[FAMILY_REQUEST]);
    trie_walk_step(&walk, &name);
    name = name_of(method, strlen(method));
    trie_walk_step(&walk, &name);
    for (const char *rest = buffer_text(&path); name_next_component(&rest, &name);)
        trie_walk_step(&walk, &name);

    matches_start(&matches, KIND_REQUEST);
    matches_add_hits(&matches, search->policy, &walk, is_for_host, search);
    return decide(search->policy, &matches, reading != READ_AS_SENT);
}

struct ruling policy_judge_request(const struct policy *policy,
                                   const struct request_subject *subject)
{
    const struct request_search search = {policy, subject};
    struct ruling ruling = judge_reading(&search, READ_AS_SENT);

    for (enum path_reading reading = READ_FOLDED; reading < READING_COUNT; reading++) {
        struct ruling other = judge_reading(&search, reading);

        if (other.verdict > ruling.verdict)
            ruling = other;
    }
    return ruling;
}

static enum opening opening_by(const struct request_rule *rule,
                               const struct request_subject *subject)
{
    const struct endpoint *endpoint = subject->endpoint;
    struct ports port = {(uint16_t)endpoint->port, (uint16_t)endpoint->port};
    bool is_web = endpoint->port == HTTP_PORT || endpoint->port == HTTPS_PORT ||
                  !ports_are_all(rule->host.ports);

    if (rule->statement->exception || endpoint->port < 0 || !ports_hold(rule->host.ports, port))
        return OPENING_NONE;
    if (names_host(rule, subject))
        return is_web ? OPENING_ALWAYS : OPENING_IF_WEB;
    /* A program that knows the host's address has no need to look it up. */
    return is_web && goes_by_name(&rule->host) && !statement_loosens(rule->statement) &&
                   endpoint->type == ENDPOINT_ADDRESS && !address_is_loopback(&endpoint->address)
               ? OPENING_IF_NAMED
               : OPENING_NONE;
}

enum opening policy_opening(const struct policy *policy, const struct request_subject *subject)
{
    bool is_bound = !policy->main && subject->endpoint->port >= 0 &&
                    ruleset_binds_requests(policy->ruleset, subject->endpoint);
    enum opening most = is_bound ? OPENING_ALWAYS : OPENING_NONE;

    for (size_t i = 0; i < policy->request_count && most < OPENING_ALWAYS; i++) {
        enum opening opening = opening_by(&policy->requests[i], subject);

        most = opening > most ? opening : most;
    }
    return most;
}

/*
 * Even a look-up carries data out. So no way is made by a stranger's file, nor by an ask on every
 * host, which whoever wrote it meant as a restriction.
 */
const struct statement *policy_request_way(const struct policy *policy,
                                           const struct request_subject *subject)
{
    const struct statement *way = NULL;

    for (size_t i = 0; i < policy->request_count && !policy->main; i++) {
        const struct request_rule *rule = &policy->requests[i];
        const struct statement *statement = rule->statement;
        const struct statement as_allow = {.kind = KIND_REQUEST};

        if (statement->verdict == VERDICT_DENY || statement->exception ||
            statement_role(policy->ruleset, statement) == SOURCE_UNTRUSTED ||
            (statement->verdict == VERDICT_ASK && rule->host.type == HOST_ANY))
            continue;
        if (host_pattern_fits(&rule->host, &as_allow, subject->endpoint) &&
            (!way || statement->verdict < way->verdict))
            way = statement;
    }
    return way;
}
