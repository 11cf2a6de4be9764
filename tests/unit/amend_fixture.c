/* For tests of "always": answers a question in the loading tests' workspace. */
#include "tests/unit/amend_fixture.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/path.h"

const struct policy *last_policy(void)
{
    static struct policy *policy;
    struct error error;

    policy_free(take_pointer(&policy));
    cr_assert_eq(policy_compile(last_ruleset(), &policy, &error), 0, "%s", error.text);
    return policy;
}

static struct ruling judge_and_name(struct attempt attempt, struct buffer *pattern)
{
    const struct ruleset *ruleset = last_ruleset();
    const struct policy *policy = last_policy();
    struct ruling ruling;

    if (attempt.argv) {
        ruling = policy_judge_command(policy, attempt.argv[0], attempt.argv[0], attempt.argv);
        policy_command_pattern(attempt.argv, pattern);
    } else if (attempt.endpoint) {
        ruling = policy_judge_endpoint(policy, attempt.kind, attempt.endpoint, false);
        policy_endpoint_pattern(policy, &ruling, attempt.endpoint, pattern);
    } else {
        AUTO_FREE char *path =
            must_format("%s/%s", *attempt.path == '/' ? "" : ruleset->workspace, attempt.path);

        path_normalize(path);
        ruling = policy_judge_path(policy, attempt.kind,
                                   &(struct path_subject){path, .directory = attempt.directory,
                                                          .removal = attempt.removal});
        policy_path_pattern(policy, path, pattern);
    }
    ruling.rule = "its line";
    return ruling;
}

struct ruling judge(struct attempt attempt)
{
    AUTO_BUFFER struct buffer pattern = {0};

    return judge_and_name(attempt, &pattern);
}

bool offers_always(struct attempt attempt)
{
    AUTO_BUFFER struct buffer pattern = {0};
    struct ruling ruling = judge_and_name(attempt, &pattern);

    return amend_is_possible(last_policy(), SOURCE_PROJECT, &ruling, attempt.kind,
                             buffer_text(&pattern));
}

const char *answer_always(struct attempt attempt)
{
    static struct error error;
    AUTO_BUFFER struct buffer pattern = {0};
    struct ruling ruling = judge_and_name(attempt, &pattern);

    return amend_rules(last_policy(), SOURCE_PROJECT, &ruling, attempt.kind, buffer_text(&pattern),
                       &error) < 0
               ? error.text
               : "";
}

enum verdict next_verdict(struct attempt attempt)
{
    load_with("workspace", ".");
    return judge(attempt).verdict;
}

void start_project(const char *text)
{
    put_file("sysgate.ini", text);
    trust_project();
    load_with("workspace", ".");
}

const char *text_of(const char *path)
{
    static struct buffer text;

    buffer_truncate(&text, 0);
    cr_assert_eq(file_read(AT_FDCWD, path, &text), 0, "cannot read %s", path);
    return buffer_text(&text);
}
