/* The hosts of the lines of [secrets], and the rules that those lines imply. */
#include "rules/bindings.h"

#include <ctype.h>
#include <strings.h>

#include "base/array.h"
#include "base/text.h"
#include "rules/load/value.h"
#include "rules/match/compiled.h"
#include "rules/public_suffix.h"
#include "rules/request.h"

const char *binding_kind_name(enum binding_kind kind)
{
    static const char *const names[BINDING_KIND_COUNT] = {"env", "file", "ssh"};

    return names[kind];
}

void binding_format(struct buffer *out, const struct binding *binding)
{
    buffer_format(out, "%s = ", binding_kind_name(binding->kind));
    text_escape(out, binding->text);
}

static int take_parameter(const char *name, struct bound_host *out, struct error *error)
{
    size_t start = text_after(name, "header=") ? strlen("header=") : 0, length = start;

    while (isalnum((unsigned char)name[length]) || (name[length] && strchr("-_.", name[length])))
        length++;
    if (length == start || name[length] || length >= sizeof out->parameter)
        return error_set(error, EINVAL,
                         "after \"?\" comes the name of one parameter, as in example.com?key, or "
                         "of a header, as in example.com?header=X-Name");
    memcpy(out->parameter, name, length + 1);
    for (char *at = out->parameter; start > 0 && *at; at++)
        *at = (char)(*at == '_' ? '-' : tolower((unsigned char)*at));
    return 0;
}

static int check_breadth(const struct host_pattern *host, struct error *error)
{
    if (host->type == HOST_SUBDOMAINS)
        return public_suffix_check(host->name, error);
    if (host->type == HOST_NAME || host->type == HOST_LOOPBACK ||
        (host->type == HOST_NETWORK && host->network.bits == ADDRESS_BITS))
        return 0;
    return error_set(error, EINVAL,
                     "a secret goes to a named host, its subdomains or one address, as in "
                     "api.example.com");
}

static bool skip_scheme(const char **text, const char *scheme)
{
    bool has_it = strncasecmp(*text, scheme, strlen(scheme)) == 0;

    *text += has_it ? strlen(scheme) : 0;
    return has_it;
}

int bound_host_parse(const char *text, int usual_port, struct bound_host *out, struct error *error)
{
    *out = (struct bound_host){.plain = skip_scheme(&text, "http://")};
    if (!out->plain)
        skip_scheme(&text, "https://");

    AUTO_FREE char *host = must_copy(text);
    char *parameter = host;

    strsep(&parameter, "?");
    if (*host && host[strlen(host) - 1] == '/')
        host[strlen(host) - 1] = '\0';

    int result = host_parse(host, &out->pattern, error) ?: check_breadth(&out->pattern, error);
    if (result < 0)
        return result;
    if (out->pattern.ports.low == 0 && !strstr(host, ":*")) {
        uint16_t port = (uint16_t)(out->plain ? HTTP_PORT : usual_port);

        out->pattern.ports = (struct ports){port, port};
    }
    return parameter ? take_parameter(parameter, out, error) : 0;
}

void bound_host_format(struct buffer *out, const struct bound_host *host)
{
    const struct host_pattern *pattern = &host->pattern;
    struct ports ports = pattern->ports;

    if (pattern->type == HOST_NETWORK)
        endpoint_format(out, &(struct endpoint){ENDPOINT_ADDRESS, pattern->network.address,
                                                ports.low, .name = NULL});
    else
        buffer_format(out, "%s%s:%u", pattern->type == HOST_SUBDOMAINS ? "*." : "", pattern->name,
                      ports.low);
    if (ports.high != ports.low)
        buffer_format(out, "-%u", ports.high);
}

bool bound_host_fits(const struct bound_host *host, const struct endpoint *endpoint)
{
    static const struct statement allow = {.verdict = VERDICT_ALLOW, .kind = KIND_CONNECT};

    return host_pattern_fits(&host->pattern, &allow, endpoint);
}

static void imply(struct ruleset *ruleset, const struct binding *binding, struct statement rule)
{
    rule.source = binding->origin.source;
    rule.line = binding->origin.line;
    ruleset->rules = array_grow(ruleset->rules, ruleset->rule_count, sizeof *ruleset->rules);
    ruleset->rules[ruleset->rule_count++] = rule;
}

bool bound_host_equal(const struct bound_host *a, const struct bound_host *b)
{
    AUTO_BUFFER struct buffer first = {0}, second = {0};

    bound_host_format(&first, a);
    bound_host_format(&second, b);
    return text_equal(buffer_text(&first), buffer_text(&second)) && a->plain == b->plain &&
           text_equal(a->parameter, b->parameter);
}

int ruleset_bind_host(struct ruleset *ruleset, struct binding *binding,
                      const struct bound_host *host, struct error *error)
{
    struct buffer pattern = {0};

    for (size_t i = 0; i < binding->host_count; i++)
        if (bound_host_equal(&binding->hosts[i], host))
            return 0;
    if (binding->host_count == MOST_BOUND_HOSTS)
        return error_set(error, E2BIG, "too many hosts for one line: the limit is %d",
                         MOST_BOUND_HOSTS);
    binding->hosts = array_grow(binding->hosts, binding->host_count, sizeof *binding->hosts);
    binding->hosts[binding->host_count++] = *host;
    bound_host_format(&pattern, host);
    imply(ruleset, binding,
          (struct statement){
              .verdict = VERDICT_ALLOW, .kind = KIND_CONNECT, .pattern = buffer_take(&pattern)});
    return 0;
}

void ruleset_bind_file(struct ruleset *ruleset, const struct binding *binding, const char *path,
                       const char *format)
{
    static const enum verdict verdicts[] = {VERDICT_DENY, VERDICT_ALLOW};

    for (size_t i = 0; i < COUNT_OF(verdicts); i++) {
        struct buffer pattern = {0};

        value_escape(&pattern, path);
        imply(ruleset, binding,
              (struct statement){.verdict = verdicts[i],
                                 .kind = KIND_READ,
                                 .marks = MARK_MASKED | MARK_BOUND,
                                 .pattern = buffer_take(&pattern),
                                 .variable = must_copy(format)});
    }
}

static bool implies(const struct binding *binding, const struct statement *rule)
{
    return rule->source == binding->origin.source && rule->line == binding->origin.line;
}

const struct binding *ruleset_binding_of(const struct ruleset *ruleset,
                                         const struct statement *rule)
{
    for (size_t i = 0; rule && i < ruleset->binding_count; i++)
        if (implies(&ruleset->bindings[i], rule))
            return &ruleset->bindings[i];
    return NULL;
}

const struct statement *ruleset_rule_of(const struct ruleset *ruleset,
                                        const struct binding *binding)
{
    for (size_t i = 0; i < ruleset->rule_count; i++)
        if (implies(binding, &ruleset->rules[i]))
            return &ruleset->rules[i];
    return NULL;
}

bool ruleset_binds_requests(const struct ruleset *ruleset, const struct endpoint *endpoint)
{
    for (size_t i = 0; i < ruleset->binding_count; i++) {
        const struct binding *binding = &ruleset->bindings[i];

        for (size_t k = 0; binding->kind != BINDING_SSH && k < binding->host_count; k++)
            if (!endpoint || bound_host_fits(&binding->hosts[k], endpoint))
                return true;
    }
    return false;
}
