/* Builds policies for the matcher's tests. */
#include "tests/unit/match_fixture.h"

#include <arpa/inet.h>

#include "base/path.h"

struct fixture fixture = {.workspace = "/w", .home = "/h"};

static struct source sources[] = {
    {"user", .built_in = false},   {"team", .built_in = false}, {"flags", .built_in = false},
    {"default", .built_in = true}, {"more", .built_in = true},
};
static uint64_t random_state;

static size_t take_source(char **line)
{
    static const char *const prefixes[] = {"user: ", "team: ", "flags: ", "@: ", "@more: "};

    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (text_after(*line, prefixes[i])) {
            *line += strlen(prefixes[i]);
            return i;
        }
    }
    return 0;
}

static void read_statement(char *line, struct statement *out)
{
    static const char *const marks[] = {".quiet", ".file", ".removable", ".temp"};

    out->source = take_source(&line);
    if (text_after(line, "default "))
        strsep(&line, " ");

    const char *verdict = strsep(&line, " ");
    const char *kind = strsep(&line, " ");
    if (!verdict || !kind)
        abort();
    while (!text_equal(verdict, verdict_name(out->verdict)))
        cr_assert_leq(++out->verdict, DENY);
    while (!text_after(kind, kind_name(out->kind)))
        cr_assert_lt(++out->kind, KIND_COUNT);
    for (unsigned i = 0; i < COUNT_OF(marks); i++)
        out->marks |= strstr(kind, marks[i]) ? 1U << i : 0;
    out->exception = line && line[0] == '!';
    out->pattern = line ? must_copy(line + out->exception) : NULL;
}

void fixture_clear(void)
{
    policy_free(take_pointer(&fixture.policy));
    for (size_t i = 0; i < fixture.ruleset.rule_count; i++)
        free(fixture.ruleset.rules[i].pattern);
    free(fixture.ruleset.rules);
    fixture.ruleset = (struct ruleset){0};
}

int fixture_try(const char *const *lines)
{
    struct ruleset *ruleset = &fixture.ruleset;

    fixture_clear();
    ruleset->workspace = (char *)fixture.workspace;
    ruleset->home = (char *)fixture.home;
    ruleset->sources = sources;
    ruleset->source_count = COUNT_OF(sources);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        ruleset->defaults[kind] = (struct statement){
            .source = 3, .kind = kind, .verdict = kind < KIND_DELETE ? DENY : ALLOW};

    for (unsigned i = 0; lines[i]; i++) {
        AUTO_FREE char *line = must_copy(lines[i]);
        struct statement statement = {.line = i + 1};

        read_statement(line, &statement);
        if (!statement.pattern) {
            ruleset->defaults[statement.kind] = statement;
            continue;
        }
        ruleset->rules = array_grow(ruleset->rules, ruleset->rule_count, sizeof(statement));
        ruleset->rules[ruleset->rule_count++] = statement;
    }
    return policy_compile(ruleset, &fixture.policy, &fixture.error);
}

void fixture_compile(const char *const *lines)
{
    if (fixture_try(lines) < 0)
        cr_assert_fail("%s", fixture.error.text);
}

struct ruling path_ruling(enum kind kind, const char *path)
{
    AUTO_FREE char *normal = must_copy(path);
    struct path_subject subject = {.path = normal, .directory = path[strlen(path) - 1] == '/'};

    path_normalize(normal);
    return policy_judge_path(fixture.policy, kind, &subject);
}

enum verdict on_path(enum kind kind, const char *path)
{
    return path_ruling(kind, path).verdict;
}

struct endpoint endpoint_from(const char *text, int port)
{
    static char name[256];
    const char *sign = strchr(text, '=');
    const char *address = sign ? sign + 1 : text;
    struct endpoint endpoint = {.type = *address ? ENDPOINT_ADDRESS : ENDPOINT_NAME, .port = port};

    if (text[0] == '/')
        return (struct endpoint){.type = ENDPOINT_UNIX, .name = text};
    if (text[0] == '@')
        return (struct endpoint){.type = ENDPOINT_ABSTRACT, .name = text + 1};
    if (sign) {
        snprintf(name, sizeof(name), "%.*s", (int)(sign - text), text);
        endpoint.name = name;
    }
    if (*address) {
        AUTO_FREE char *ipv6 = must_format("%s%s", strchr(address, ':') ? "" : "::ffff:", address);

        cr_assert_eq(inet_pton(AF_INET6, ipv6, &endpoint.address), 1);
    }
    return endpoint;
}

const char *warnings_text(void)
{
    static struct buffer text;
    size_t count;
    AUTO_FREE struct policy_warning *warnings = policy_warnings(fixture.policy, &count);

    buffer_truncate(&text, 0);
    for (size_t i = 0; i < count; i++) {
        buffer_format(&text, "%u: %s\n", warnings[i].statement->line, warnings[i].text);
        free(warnings[i].text);
    }
    return buffer_text(&text);
}

void random_seed(unsigned seed)
{
    random_state = seed;
}

size_t random_below(size_t limit)
{
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(random_state >> 33) % limit;
}
