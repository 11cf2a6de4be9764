/*
 * The one decision. Self-protection comes first, then the rules, then what needs no rule. Last,
 * each section that the caller is under may make that stricter.
 */
#include "rules/decision.h"

#include "base/path.h"
#include "base/string_list.h"
#include "base/text.h"
#include "rules/match/compiled.h"
#include "rules/match/host.h"
#include "rules/under.h"

void facts_free(struct facts *facts)
{
    free(facts->seen);
    free(facts->host);
    buffer_free(&facts->short_names);
}

static struct decision grant(const struct facts *facts, const char *rule)
{
    return (struct decision){{.kind = facts->kind, .rule = rule}, .name = facts->name};
}

static struct decision refuse(const struct facts *facts, const char *rule, const char *reason)
{
    return (struct decision){
        {VERDICT_DENY, facts->kind, rule, .quiet = facts->routine}, facts->name, .reason = reason};
}

static void keep_stricter(struct decision *decision, struct ruling ruling, const char *name)
{
    if (ruling.verdict > decision->ruling.verdict)
        *decision = (struct decision){ruling, .name = name};
}

static struct decision judge_names(const struct policy *policy, const struct facts *facts)
{
    struct path_subject subject = {
        .path = facts->name,
        .directory = facts->directory || facts->acts & (ACT_MKDIR | ACT_FOLDER),
        .removal = facts->acts & ACT_REMOVES,
        .ignores_case = facts->ignores_case,
        .foreign = facts->foreign,
        .inside = facts->inside & policy_under_bit(policy),
        .lifted = facts->for_ssh,
    };
    struct decision decision = {policy_judge_path(policy, facts->kind, &subject),
                                .name = facts->name};

    struct cover cover = decision.ruling.cover;
    const char *masked_alias = NULL;

    subject.alias = true;
    subject.ignores_case = false;
    FOR_EACH_STRING(alias, &facts->aliases) {
        subject.path = alias;

        struct ruling ruling = policy_judge_path(policy, facts->kind, &subject);
        keep_stricter(&decision, ruling, alias);
        if (!cover.mask && (cover.mask = ruling.cover.mask))
            masked_alias = alias;
    }
    /* What the run was handed open, it has already. */
    if (!(facts->acts & ACT_OPENS && facts->inherited)) {
        decision.ruling.cover = cover;
        decision.masked_alias = masked_alias;
    } else {
        decision.ruling.cover = (struct cover){0};
    }
    return decision;
}

/* An empty stand-in or a scratch folder is the run's alone, so no rule on its real path applies. */
static struct decision decide_stand_in(const struct policy *policy, const struct facts *facts)
{
    const struct path_subject seen = {.path = facts->seen};

    if (facts->kind == KIND_EXEC)
        return (struct decision){policy_judge_path(policy, KIND_EXEC, &seen), .name = seen.path};
    if (facts->kind == KIND_READ ||
        (facts->target == TARGET_SCRATCH && !(facts->top && facts->acts & ACT_NAMES)))
        return grant(facts, facts->granted_by);
    return refuse(facts, facts->granted_by, "a rewrite stands in for it, and cannot be changed");
}

/* Whoever approved this very socket, by an answer or by its rule, meant its file to be made. */
static const char *approval_of_socket(const struct policy *policy, const char *path)
{
    const struct endpoint socket = {.type = ENDPOINT_UNIX, .name = path};
    struct ruling ruling = policy_judge_endpoint(policy, KIND_LISTEN, &socket, false);
    AUTO_BUFFER struct buffer pattern = {0};

    if (ruling.verdict == VERDICT_ASK)
        return ruling.rule;
    /* The rule must be the user's, and the folder no other program's under a rule on temp folders.
     */
    if (ruling.verdict != VERDICT_ALLOW || ruling.by_default || ruling.built_in ||
        !policy_judge_path(policy, KIND_WRITE, &(struct path_subject){.path = path}).by_default)
        return NULL;
    policy_endpoint_pattern(policy, NULL, &socket, &pattern);
    return text_equal(ruling.statement->pattern, buffer_text(&pattern)) ? ruling.rule : NULL;
}

/* What lets an act through when only the default objects to it, or NULL. */
static const char *exemption(const struct policy *policy, const struct facts *facts,
                             enum verdict verdict)
{
    if (facts->kind == KIND_READ && facts->granted_by)
        return facts->granted_by;
    if (facts->for_ssh)
        return RULE_SSH;
    if (facts->own)
        return RULE_OWN;
    /* An allow on ~/.cache/pip would be no use where ~/.cache cannot be made. */
    if (facts->acts & ACT_MKDIR)
        return policy_write_allow_beneath(policy, facts->name);
    if (facts->acts & ACT_BINDS && verdict == VERDICT_ASK)
        return approval_of_socket(policy, facts->name);
    return NULL;
}

/* Where the default denies exec, Landlock holds a run to the trees that were known at launch. */
static bool could_be_followed(const struct policy *policy, enum kind kind, enum verdict verdict)
{
    return policy->follows_settings &&
           (kind == KIND_READ || (kind == KIND_EXEC && verdict == VERDICT_ASK));
}

static struct decision decide_path(const struct policy *policy, const struct facts *facts)
{
    const char *workspace = policy->ruleset->workspace;

    if (facts->nameless)
        return facts->own || facts->inherited
                   ? grant(facts, facts->own ? RULE_OWN : RULE_INHERITED)
                   : refuse(facts, RULE_PROTECTED,
                            "a pipe or memory that the run was not given in this way");
    if (facts->seen)
        return decide_stand_in(policy, facts);

    struct decision decision = judge_names(policy, facts);
    struct ruling *ruling = &decision.ruling;

    if (facts->kind == KIND_WRITE && facts->outside_caches && ruling->statement &&
        ruling->statement->marks & MARK_CACHE && !path_beneath(facts->name, workspace))
        return refuse(facts, RULE_PROTECTED, MISNAMED_CACHE_REASON);
    if (ruling->verdict == VERDICT_ALLOW)
        return decision;
    if (facts->acts & ACT_OPENS && facts->inherited)
        return grant(facts, RULE_INHERITED);
    if (!ruling->by_default)
        return decision;

    const char *rule = exemption(policy, facts, ruling->verdict);
    /* Many tools list every folder above them in search of their settings. */
    ruling->quiet |= facts->kind == KIND_READ && path_beneath(workspace, facts->name);
    decision.yields = !ruling->quiet && could_be_followed(policy, facts->kind, ruling->verdict);
    if (!rule && decision.yields && facts->followed)
        rule = RULE_FOLLOWED;
    if (rule)
        *ruling = (struct ruling){.kind = facts->kind, .rule = rule, .cover = ruling->cover};
    return decision;
}

/* Whether a rule picked the host out by name, and for a look-up, on every port. */
static bool singles_out(const struct ruling *ruling, const struct endpoint *endpoint)
{
    struct host_pattern host;
    struct error error;

    return !ruling->by_default && ruling->statement &&
           host_parse(ruling->statement->pattern, &host, &error) == 0 &&
           (host.type == HOST_NAME || host.type == HOST_SUBDOMAINS) &&
           (endpoint->port >= 0 || ports_are_all(host.ports));
}

/* Nobody elsewhere can know a port that the kernel chose, so such a server is for this machine. */
static bool is_local_server(const struct policy *policy, const struct facts *facts)
{
    static const struct in6_addr any_ipv4 = {.s6_addr = {[10] = 0xff, 0xff}};
    struct endpoint ipv4 = facts->endpoint, own = facts->endpoint;

    if (!facts->any_port || !address_is_unspecified(&own.address))
        return false;
    ipv4.address = address_loopback(&any_ipv4);
    own.address = address_loopback(&own.address);
    return policy_judge_endpoint(policy, KIND_LISTEN, &ipv4, false).verdict == VERDICT_ALLOW &&
           policy_judge_endpoint(policy, KIND_LISTEN, &own, false).verdict == VERDICT_ALLOW;
}

/* What an agent fetches unbidden. The same host is worth a question when its commands want it. */
static bool is_errand(const struct policy *policy, const struct facts *facts)
{
    const struct ruleset *ruleset = policy->ruleset;
    struct host_pattern host;
    struct error error;

    if (!policy->has_errands || facts->under || facts->kind != KIND_CONNECT)
        return false;
    for (const struct statement *rule = ruleset->rules; rule < ruleset->rules + ruleset->rule_count;
         rule++)
        if (rule->marks & MARK_ERRAND && host_parse(rule->pattern, &host, &error) == 0 &&
            host_pattern_fits(&host, rule, &facts->endpoint))
            return true;
    return false;
}

static struct decision decide_endpoint(const struct policy *policy, const struct facts *facts)
{
    if (facts->target == TARGET_SCRATCH)
        return grant(facts, facts->granted_by);

    struct endpoint other = facts->endpoint;
    struct decision decision = {policy_judge_endpoint(policy, facts->kind, &other, false),
                                .name = other.name};
    struct ruling *ruling = &decision.ruling;

    FOR_EACH_STRING(alias, &facts->aliases) {
        other.name = alias;
        keep_stricter(&decision, policy_judge_endpoint(policy, facts->kind, &other, true), alias);
    }
    /* A deny or ask on "wiki" holds with a search domain added. */
    FOR_EACH_STRING(name, &facts->short_names) {
        other.name = name;

        struct ruling shorter = policy_judge_endpoint(policy, facts->kind, &other, false);

        if (singles_out(&shorter, &other))
            keep_stricter(&decision, shorter, other.name);
    }

    if (ruling->verdict != VERDICT_ALLOW && ruling->by_default && is_local_server(policy, facts))
        return (struct decision){grant(facts, RULE_LOOPBACK).ruling, .loopback_only = true};

    if (ruling->verdict != VERDICT_ALLOW && ruling->by_default && facts->for_ssh)
        *ruling = grant(facts, RULE_SSH).ruling;

    if (ruling->verdict != VERDICT_ALLOW && ruling->by_default)
        ruling->quiet |= is_errand(policy, facts);

    bool yields = facts->kind == KIND_CONNECT && ruling->verdict != VERDICT_ALLOW &&
                  (ruling->by_default || ruling->verdict == VERDICT_ASK);
    if (yields && (facts->granted_by || facts->own))
        *ruling = grant(facts, facts->granted_by ?: RULE_OWN).ruling;
    else
        decision.yields = yields;
    return decision;
}

static struct request_subject request_of(const struct facts *facts)
{
    return (struct request_subject){&facts->endpoint, &facts->short_names, facts->method,
                                    facts->name};
}

/* Only a rule that denies outright keeps a connection from being made for its requests' sake. */
static const struct statement *way_past(const struct policy *policy, const struct facts *facts,
                                        const struct decision *connection)
{
    const struct request_subject subject = request_of(facts);

    return connection->yields && !facts->datagram ? policy_request_way(policy, &subject) : NULL;
}

static struct decision decide_connect(const struct policy *policy, const struct facts *facts)
{
    struct decision decision = decide_endpoint(policy, facts);
    const struct statement *way = way_past(policy, facts, &decision);

    if (way) {
        decision.ruling = (struct ruling){
            .kind = KIND_REQUEST, .rule = policy_rule_of(policy, way), .statement = way};
        decision.requests_only = true;
    }
    return decision;
}

/* What `connect` says of a request that no rule of its own kind matches. */
static struct decision decide_by_host(const struct policy *policy, const struct facts *facts)
{
    struct facts host = *facts;

    host.kind = KIND_CONNECT;

    struct decision decision = decide_endpoint(policy, &host);
    struct ruling *ruling = &decision.ruling;

    if (way_past(policy, facts, &decision)) {
        ruling->kind = KIND_REQUEST;
        ruling->by_default = true;
    } else if (decision.yields || facts->granted_by) {
        /* The connection was put to whoever answers, and they allowed it whole. */
        return (struct decision){{.kind = KIND_CONNECT, .rule = facts->granted_by ?: ruling->rule},
                                 .name = facts->name};
    }
    return decision;
}

static struct decision decide_request(const struct policy *policy, const struct facts *facts)
{
    const struct request_subject subject = request_of(facts);

    if (request_path_climbs(facts->name))
        return refuse(facts, RULE_REFUSED, "a server could read \".\" or \"..\" in its path");

    struct decision host = decide_by_host(policy, facts);
    struct ruling ruling = policy_judge_request(policy, &subject);

    if (ruling.by_default || (host.ruling.verdict == VERDICT_DENY && !host.ruling.by_default))
        return host;
    /* Where the default would deny, an ask opens a way, which an untrusted file may not. */
    if (ruling.statement && ruling.needs_allow && host.ruling.verdict > ruling.verdict &&
        statement_role(policy->ruleset, ruling.statement) == SOURCE_UNTRUSTED)
        return host;
    ruling.needs_allow &= host.ruling.verdict != VERDICT_ALLOW;
    return (struct decision){ruling, .name = facts->name};
}

enum opening policy_decide_opening(const struct policy *policy, const struct facts *facts)
{
    const struct request_subject subject = request_of(facts);
    enum opening most = policy_opening(policy, &subject);

    FOR_EACH_UNDER(sections, policy, facts->under) {
        enum opening opening = policy_opening(sections, &subject);

        most = opening > most ? opening : most;
    }
    return most;
}

/*
 * argv[0] is whatever the caller likes, so an objection names what the rule went by. Where no rule
 * matched, a link's name will do if the program is told it too: busybox acts by that.
 */
static struct decision decide_command(const struct policy *policy, const struct facts *facts)
{
    const char *program = facts->name, *invoked = facts->invoked, *told = facts->argv[0];
    struct ruling ruling = policy_judge_command(policy, program, invoked, facts->argv);
    bool by_link = false;

    if (ruling.by_default)
        by_link = told && *invoked && text_equal(path_base_name(told), path_base_name(invoked));
    else if (ruling.verdict != VERDICT_ALLOW)
        by_link = policy_judge_command(policy, program, program, facts->argv).statement !=
                  ruling.statement;
    return (struct decision){ruling, .name = by_link ? invoked : program};
}

static struct decision decide_kind(const struct policy *policy, const struct facts *facts)
{
    switch (facts->kind) {
    case KIND_CONNECT:
        return decide_connect(policy, facts);
    case KIND_REQUEST:
        return decide_request(policy, facts);
    case KIND_LISTEN:
        return decide_endpoint(policy, facts);
    case KIND_COMMAND:
        return decide_command(policy, facts);
    case KIND_ENV:
        return (struct decision){policy_judge_value(policy, facts->name, facts->value),
                                 .name = facts->name};
    case KIND_SYSCALL:
        return (struct decision){policy_judge_syscall(policy, facts->name), .name = facts->name};
    case KIND_SIGN:
        return (struct decision){policy_judge_signature(policy, facts->name), .name = facts->name};
    default:
        return decide_path(policy, facts);
    }
}

/* A stand-in is shared with processes that have more rights, so it goes by the name that they know.
 */
static struct decision decide_under(const struct policy *sections, const struct facts *facts)
{
    struct facts known = *facts;

    known.for_ssh = false;
    if (facts->seen) {
        known.name = known.endpoint.name = facts->seen;
        known.seen = NULL;
        known.granted_by = NULL;
        known.target = TARGET_PATH;
    }
    return decide_kind(sections, &known);
}

/* Of two equal objections the section's is shown, since no allow would get past that one. */
static void narrow(struct decision *decision, struct decision narrower)
{
    const struct ruling *before = &decision->ruling;
    struct ruling *after = &narrower.ruling;

    narrower.yields = decision->yields |= narrower.yields;
    if (after->verdict == VERDICT_ALLOW || after->verdict < before->verdict)
        return;
    after->quiet |= before->quiet && after->verdict == before->verdict;
    after->needs_allow = before->verdict != VERDICT_ALLOW && before->needs_allow;
    /* What limits an act that is let through still does so after an answer. */
    after->cover = before->cover;
    narrower.masked_alias = decision->masked_alias;
    narrower.loopback_only = decision->loopback_only;
    narrower.requests_only = decision->requests_only;
    *decision = narrower;
}

struct decision policy_decide(const struct policy *policy, const struct facts *facts)
{
    if (facts->protection)
        return refuse(facts, RULE_PROTECTED, facts->protection);

    struct decision decision = facts->only_under
                                   ? (struct decision){.name = facts->name ?: facts->endpoint.name}
                                   : decide_kind(policy, facts);

    if (decision.reason || !facts->under)
        return decision;
    FOR_EACH_UNDER(sections, policy,
                   facts->under & ruleset_unders_for(policy->ruleset, facts->kind))
        narrow(&decision, decide_under(sections, facts));
    return decision;
}
