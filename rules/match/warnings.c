/*
 * Finds a user's rules that cannot take effect. A rule is tried on samples of what it matches, in
 * which a filler that no real rule names stands for each wildcard: what overrules that, overrules
 * them all. In doubt, nothing is said.
 */
#include <sys/param.h>

#include "base/array.h"
#include "base/string_list.h"
#include "base/text.h"
#include "rules/decision.h"
#include "rules/match/compiled.h"
#include "rules/match/glob.h"
#include "rules/match/judge_name.h"
#include "rules/match/request_pattern.h"

#define FILLER "\x01"

enum {
    LONG_SAMPLE = 7 /* fillers for a wildcard; a short sample has none */
};

/* What became of one rule's samples. */
struct rule_trial {
    const struct policy *policy;
    const struct statement *statement;
    bool effective;
    struct ruling ruling; /* on the latest sample */
};

static void weigh(struct rule_trial *trial, struct ruling ruling)
{
    const struct statement *statement = trial->statement;

    trial->ruling = ruling;
    trial->effective |=
        !ruling.statement || (ruling.verdict == statement->verdict && !ruling.by_default);
}

/* Adds names that the step matches, each with a NUL. False for a class, as no sample is fair. */
static bool add_sample(struct buffer *out, const struct pattern_step *step, size_t fillers)
{
    if (step->type == STEP_RUN) {
        while (fillers--)
            buffer_add(out, FILLER, sizeof(FILLER));
        return true;
    }
    if (step->type == STEP_LITERAL) {
        string_list_add(out, step->text);
        return true;
    }
    for (const char *glob = step->text; *glob; glob = glob_skip(glob)) {
        if (*glob == '[')
            return false;
        if (!glob_starts_with_wildcard(glob))
            buffer_add_byte(out, glob_skip(glob)[-1]);
        else
            for (size_t i = *glob == '?' ? 1 : fillers + 1; i > 0; i--)
                buffer_add_text(out, FILLER);
    }
    buffer_add_byte(out, '\0');
    return true;
}

static void try_path(struct rule_trial *trial, const char *prefix, const struct buffer *names,
                     bool directory)
{
    AUTO_BUFFER struct buffer path = {0};
    enum kind kind = trial->statement->kind;

    buffer_add_text(&path, prefix);
    FOR_EACH_STRING(name, names)
        buffer_format(&path, "%s%s", path.length > 1 ? "/" : "", name);

    struct path_subject subject = {.path = buffer_text(&path), .directory = directory};
    weigh(trial, policy_judge_path(trial->policy, kind, &subject));
}

static void try_command(struct rule_trial *trial, const struct buffer *words)
{
    AUTO_FREE char **argv = string_list_words(words);

    if (argv[0])
        weigh(trial, policy_judge_command(trial->policy, argv[0], argv[0], argv));
}

static void try_steps(struct rule_trial *trial, const char *text)
{
    const struct ruleset *ruleset = trial->policy->ruleset;
    bool command = trial->statement->kind == KIND_COMMAND;
    AUTO_PATTERN struct pattern pattern = {0};
    struct error error;
    struct form form;

    int result =
        command ? pattern_parse_command(&pattern, text, &error)
                : pattern_parse_path(&pattern, text, ruleset->workspace, ruleset->home, &error);
    trial->effective |= result < 0;
    while (!trial->effective && pattern_next_form(&pattern, &form)) {
        for (size_t fillers = 0; fillers <= LONG_SAMPLE; fillers += LONG_SAMPLE) {
            AUTO_BUFFER struct buffer names = {0};

            for (size_t i = 0; i < form.step_count; i++)
                trial->effective |= !add_sample(&names, &form.steps[i], fillers);
            if (command)
                try_command(trial, &names);
            else
                try_path(trial, form.prefix, &names, pattern.directory_only);
        }
    }
}

static void try_name(struct rule_trial *trial)
{
    const struct statement *statement = trial->statement;
    AUTO_PATTERN struct pattern pattern = {0};
    struct error error;
    struct form form;
    struct ruling (*judge)(const struct policy *, const char *) =
        statement->kind == KIND_ENV    ? policy_judge_variable
        : statement->kind == KIND_SIGN ? policy_judge_signature
                                       : policy_judge_syscall;

    trial->effective = statement_names_group(statement) ||
                       pattern_parse_word(&pattern, statement->pattern, &error) < 0;
    while (!trial->effective && pattern_next_form(&pattern, &form)) {
        AUTO_BUFFER struct buffer name = {0};

        trial->effective |= !add_sample(&name, form.steps, 0);
        weigh(trial, judge(trial->policy, buffer_text(&name)));
    }
}

static void try_host(struct rule_trial *trial)
{
    struct host_pattern host;
    struct error error;

    if (host_parse(trial->statement->pattern, &host, &error) < 0 || host.type == HOST_ANY ||
        host.socket || (host.type == HOST_NETWORK && host.network.bits < ADDRESS_BITS)) {
        trial->effective = true;
        return;
    }

    AUTO_FREE char *name =
        must_format("%s%s", host.type == HOST_SUBDOMAINS ? FILLER "." : "", host.name);
    struct endpoint endpoint = {
        .type = host.type == HOST_NETWORK ? ENDPOINT_ADDRESS : ENDPOINT_NAME,
        .address = host.network.address,
        .name = host.type == HOST_NETWORK ? NULL : name,
    };
    const int ports[] = {MAX(host.ports.low, host.ports.high > 0),
                         (host.ports.low + host.ports.high) / 2, host.ports.high};
    for (size_t i = 0; i < COUNT_OF(ports); i++) {
        endpoint.port = ports[i];
        weigh(trial,
              policy_judge_endpoint(trial->policy, trial->statement->kind, &endpoint, false));
    }
}

static void try_request_paths(struct rule_trial *trial, struct facts facts, const char *text)
{
    AUTO_PATTERN struct pattern pattern = {0};
    struct error error;
    struct form form;

    trial->effective |= pattern_parse_path(&pattern, text, "/", NULL, &error) < 0;
    while (!trial->effective && pattern_next_form(&pattern, &form)) {
        AUTO_BUFFER struct buffer names = {0}, path = {0};

        for (size_t i = 0; i < form.step_count; i++)
            trial->effective |= !add_sample(&names, &form.steps[i], 1);
        buffer_add_text(&path, form.prefix);
        FOR_EACH_STRING(name, &names)
            buffer_format(&path, "/%s", name);
        facts.name = buffer_text(&path);
        weigh(trial, policy_decide(trial->policy, &facts).ruling);
    }
}

static void try_request(struct rule_trial *trial, const struct host_pattern *host)
{
    AUTO_REQUEST_PATTERN struct request_pattern request = {0};
    AUTO_PATTERN struct pattern methods = {0};
    AUTO_FREE char *name =
        must_format("%s%s", host->type == HOST_SUBDOMAINS ? FILLER "." : "", host->name);
    struct facts facts = {KIND_REQUEST,
                          .endpoint = {ENDPOINT_NAME, .port = host->ports.high, name}};
    struct error error;
    struct form form;

    trial->effective = !*host->name ||
                       request_pattern_parse(trial->statement->pattern, &request, &error) < 0 ||
                       pattern_parse_word(&methods, request.methods, &error) < 0;
    while (!trial->effective && pattern_next_form(&methods, &form)) {
        AUTO_BUFFER struct buffer method = {0};

        add_sample(&method, form.steps, 0);
        facts.method = buffer_text(&method);
        try_request_paths(trial, facts, request.path);
    }
}

static bool lies_within(const struct trie *trie, uint32_t node, uint32_t ancestor)
{
    while (node != NO_ID && node != ancestor)
        node = trie_parent(trie, node);
    return node == ancestor;
}

/* Patterns whose literal starts part ways have nothing in common. */
static bool may_overlap(const struct policy *policy, const struct rule_entry *a,
                        const struct rule_entry *b)
{
    if (a->family != b->family || a->family >= (enum family)TRIE_COUNT ||
        a->family == FAMILY_COMMAND || a->family == FAMILY_NAME)
        return true;

    const struct trie *trie = &policy->tries[a->family];
    uint32_t one = trie_literal_start(trie, a->node);
    uint32_t other = trie_literal_start(trie, b->node);
    return lies_within(trie, one, other) || lies_within(trie, other, one);
}

struct review {
    const struct policy *policy;
    const struct rule_entry **exceptions; /* those that a user wrote */
    size_t exception_count;
    bool *reviewed; /* for each statement */
    struct policy_warning *warnings;
    size_t count;
};

static void warn(struct review *review, const struct statement *statement, char *text)
{
    review->warnings = array_grow(review->warnings, review->count, sizeof(*review->warnings));
    review->warnings[review->count++] = (struct policy_warning){statement, text};
}

static bool is_users(const struct rule_entry *entry)
{
    return entry->role == ROLE_RULE && !entry->built_in;
}

static bool meets_a_rule(const struct policy *policy, const struct rule_entry *exception)
{
    for (const struct rule_entry *rule = policy->entries;
         rule < policy->entries + policy->entry_count; rule++)
        if (rule->role == ROLE_RULE && !rule->statement->exception &&
            entry_excepts(exception, rule) && may_overlap(policy, exception, rule))
            return true;
    return false;
}

static void review_exceptions(struct review *review)
{
    const struct statement *rules = review->policy->ruleset->rules;

    for (size_t i = 0; i < review->exception_count; i++) {
        bool *useful = &review->reviewed[review->exceptions[i]->statement - rules];

        *useful = *useful || meets_a_rule(review->policy, review->exceptions[i]);
    }
    for (size_t i = 0; i < review->exception_count; i++) {
        const struct statement *statement = review->exceptions[i]->statement;

        if (review->reviewed[statement - rules])
            continue;
        review->reviewed[statement - rules] = true;

        AUTO_BUFFER struct buffer section = {0};
        statement_format_section(&section, statement);
        warn(review, statement,
             must_format("this exception never takes effect: it meets no %s rule under [%s] in "
                         "this file or a built-in profile",
                         kind_name(statement->kind), buffer_text(&section)));
    }
}

/* Whether an exception to the stricter rule may leave the entry room somewhere. */
static bool may_have_room(const struct review *review, const struct rule_entry *entry,
                          const struct statement *stricter)
{
    struct rule_entry rule = entry_for(review->policy, stricter, entry->family);

    for (size_t i = 0; i < review->exception_count; i++)
        if (entry_excepts(review->exceptions[i], &rule) &&
            may_overlap(review->policy, review->exceptions[i], entry))
            return true;
    return false;
}

static char *describe_defeat(const struct statement *statement, const struct ruling *ruling)
{
    bool reading_remains = statement->verdict == VERDICT_ALLOW && ruling->kind != KIND_READ &&
                           statement_bears_on(statement, KIND_READ);
    const char *advice = "; to lift a built-in rule, allow the thing by name, with no wildcard";

    return must_format("this rule never takes effect%s: %s says %s, and the strictest rule wins%s",
                       reading_remains ? " beyond reading" : "", ruling->rule,
                       verdict_name(ruling->verdict), ruling->built_in ? advice : "");
}

static void review_rule(struct review *review, const struct rule_entry *entry)
{
    const struct statement *statement = entry->statement;
    struct rule_trial trial = {.policy = review->policy, .statement = statement};
    const struct ruling *ruling = &trial.ruling;

    if (statement->marks & MARK_COVERS)
        return;
    if (statement->kind == KIND_REQUEST)
        try_request(&trial, &review->policy->requests[entry->request].host);
    else if (statement->kind == KIND_CONNECT || statement->kind == KIND_LISTEN)
        try_host(&trial);
    else if (kind_goes_by_name(statement->kind) || statement->kind == KIND_SIGN)
        try_name(&trial);
    else
        try_steps(&trial, statement->pattern);
    if (trial.effective)
        return;

    if (ruling->by_default || ruling->verdict < statement->verdict)
        warn(review, statement,
             must_copy("this rule never takes effect: an exception covers all of it"));
    else if (!may_have_room(review, entry, ruling->statement))
        warn(review, statement, describe_defeat(statement, ruling));
}

struct policy_warning *policy_warnings(const struct policy *policy, size_t *count)
{
    AUTO_FREE const struct rule_entry **exceptions =
        must_allocate(policy->entry_count, sizeof(void *));
    AUTO_FREE bool *reviewed = must_allocate(policy->ruleset->rule_count, sizeof(*reviewed));
    struct review review = {.policy = policy, .exceptions = exceptions, .reviewed = reviewed};

    for (size_t i = 0; i < policy->link_warning_count; i++)
        warn(&review, policy->link_warnings[i].statement, must_copy(policy->link_warnings[i].text));

    for (uint32_t id = 0; id < policy->entry_count; id++)
        if (is_users(&policy->entries[id]) && policy->entries[id].statement->exception)
            exceptions[review.exception_count++] = &policy->entries[id];
    review_exceptions(&review);

    for (uint32_t id = 0; id < policy->entry_count; id++) {
        const struct rule_entry *entry = &policy->entries[id];

        if (!is_users(entry) || reviewed[entry->statement - policy->ruleset->rules])
            continue;
        reviewed[entry->statement - policy->ruleset->rules] = true;
        review_rule(&review, entry);
    }
    *count = review.count;
    return review.warnings;
}
