/* Fuzzes the matching of requests: the rule that a remedy gives for one must compile and match it.
 */
#include <stdint.h>

#include "base/memory.h"
#include "rules/request.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

static void check(const char *path, enum verdict verdict)
{
    static const struct endpoint host = {ENDPOINT_NAME, .port = 443, .name = "a.test"};
    AUTO_BUFFER struct buffer request = {0}, pattern = {0};
    struct policy *policy = NULL;
    struct error error;

    request_format(&request, "GET", host.name, host.port, path);
    request_pattern(&pattern, request.data);

    struct source source = {.name = "fuzz"};
    struct statement rule = {
        .line = 1, .verdict = verdict, .kind = KIND_REQUEST, .pattern = pattern.data};
    const struct ruleset alone = {
        .workspace = "/", .sources = &source, .source_count = 1, .rules = &rule, .rule_count = 1};

    if (policy_compile(&alone, &policy, &error) < 0 ||
        policy_judge_request(policy, &(struct request_subject){&host, NULL, "GET", path})
                .statement != &rule)
        abort();
    policy_free(policy);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    AUTO_FREE char *path = must_format("/%.*s", (int)length, length ? (const char *)bytes : "");

    if (!request_path_climbs(path)) {
        check(path, VERDICT_ALLOW);
        check(path, VERDICT_DENY);
    }
    return 0;
}
