/*
 * Fuzzes the compiler and the matcher. The input is lines. The first is a subject; in each other,
 * two bytes choose the section, kind, source and marks of the pattern that follows.
 */
#include "base/array.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/policy.h"

enum {
    MOST_RULES = 16
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct source sources[] = {
    {"user", .built_in = false}, {"flags", .built_in = false}, {"default", .built_in = true}};

static void require(bool promise)
{
    if (!promise)
        abort();
}

static struct ruleset ruleset_of(struct statement *rules, size_t count)
{
    struct ruleset ruleset = {
        .workspace = "/w",
        .home = "/h",
        .sources = sources,
        .source_count = COUNT_OF(sources),
        .rules = rules,
        .rule_count = count,
    };

    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        ruleset.defaults[kind] = (struct statement){.kind = kind, .verdict = VERDICT_DENY};
    return ruleset;
}

static struct statement statement_of(char *line)
{
    unsigned first = (unsigned char)line[0];
    unsigned second = (unsigned char)line[1];
    size_t source = second % COUNT_OF(sources);

    return (struct statement){
        .source = source,
        .kind = first % KIND_COUNT,
        .verdict = first / KIND_COUNT % 3,
        .exception = first >= 0xc0,
        .marks = sources[source].built_in ? second >> 4 : 0,
        .pattern = line + 2,
    };
}

static void check_round_trip(const struct policy *policy, const struct path_subject *subject)
{
    AUTO_BUFFER struct buffer pattern = {0};
    struct policy *single;
    struct error error;

    policy_path_pattern(policy, subject->path, &pattern);

    struct statement allow = {.kind = KIND_READ, .pattern = pattern.data};
    struct ruleset ruleset = ruleset_of(&allow, 1);
    require(policy_compile(&ruleset, &single, &error) == 0);
    require(policy_judge_path(single, KIND_READ, subject).verdict == VERDICT_ALLOW);
    policy_free(single);
}

static void check_move(const struct policy *policy, const char *rest)
{
    AUTO_FREE char *from = must_format("/w/a%s", rest);
    AUTO_FREE char *to = must_format("/w/b/c%s", rest);

    if (!rest[1] || !policy_same_beneath(policy, "/w/a", "/w/b/c"))
        return;
    require(policy_judge_path(policy, KIND_WRITE, &(struct path_subject){.path = from}).verdict ==
            policy_judge_path(policy, KIND_WRITE, &(struct path_subject){.path = to}).verdict);
    require(policy_judge_symlink(policy, from).verdict == policy_judge_symlink(policy, to).verdict);
}

static void judge_everything(const struct policy *policy, char *text)
{
    AUTO_FREE char *path = must_format("/%s", text);
    AUTO_BUFFER struct buffer remedy = {0};
    struct path_subject subject = {.path = path};
    char *argv[] = {text, text, NULL};

    path_normalize(path);
    for (enum kind kind = KIND_READ; kind <= KIND_EXEC; kind++) {
        struct ruling ruling = policy_judge_path(policy, kind, &subject);

        policy_remedy(policy, &ruling, kind, text, &remedy);
    }
    for (enum endpoint_type type = ENDPOINT_ADDRESS; type <= ENDPOINT_ABSTRACT; type++) {
        struct endpoint endpoint = {
            .type = type,
            .name = type == ENDPOINT_UNIX ? path : text,
            .port = type == ENDPOINT_NAME ? -1 : 80,
        };

        memcpy(&endpoint.address, text, strnlen(text, sizeof(endpoint.address)));
        require(policy_judge_endpoint(policy, KIND_CONNECT, &endpoint, false).rule);
        require(policy_judge_endpoint(policy, KIND_LISTEN, &endpoint, false).rule);
    }
    require(policy_judge_command(policy, path, text, argv).rule);
    check_move(policy, path);
    if (strlen(path) < 32 << 10)
        check_round_trip(policy, &subject);
}

static void check_root(const char *path, void *context)
{
    (void)context;
    require(path[0] == '/');
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *input = must_copy_bytes(data, size);
    char *rest = input;
    char *subject = strsep(&rest, "\n");
    struct statement rules[MOST_RULES];
    size_t count = 0;

    for (char *line; count < MOST_RULES && (line = strsep(&rest, "\n"));)
        if (line[0] && line[1])
            rules[count++] = statement_of(line);

    struct ruleset ruleset = ruleset_of(rules, count);
    struct policy *policy;
    struct error error;
    if (policy_compile(&ruleset, &policy, &error) < 0) {
        require(strstr(error.text, ":0: "));
        return 0;
    }
    judge_everything(policy, subject);
    policy_each_root(policy, KIND_EXEC, true, check_root, NULL);

    AUTO_FREE struct policy_warning *warnings = policy_warnings(policy, &count);
    while (count)
        free(warnings[--count].text);
    policy_free(policy);
    return 0;
}
