/*
 * Fuzzes an untrusted sysgate.ini, and checks that it loosens no verdict and no limit: as the
 * reader lists it, and as a reader might that it had taken over.
 */
#include <fcntl.h>
#include <stdint.h>

#include "base/array.h"
#include "base/file.h"
#include "base/path.h"
#include "helpers/reader/client.h"
#include "helpers/settings/rules_file.h"
#include "rules/load.h"
#include "rules/policy.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

struct loaded {
    struct ruleset *ruleset;
    struct policy *policy;
};

static char folder[] = "/tmp/sysgate-fuzz-XXXXXX";
static char *path;
static bool taken_over;

/* Each line of the file is sent unparsed: its type, a name up to a blank, and a text. */
static void forge(struct field file, struct buffer *reply)
{
    const char *end = file.data + file.length;
    uint32_t number = 1;

    for (const char *line = file.data, *next; line + 1 < end; line = next + 1, number++) {
        next = memchr(line + 1, '\n', (size_t)(end - line - 1)) ?: end;

        const char *blank = memchr(line + 1, ' ', (size_t)(next - line - 1)) ?: next;
        const char *text = blank + (blank < next);
        message_add(reply, line, 1);
        message_add(reply, &number, sizeof number);
        message_add(reply, line + 1, (size_t)(blank - line - 1));
        message_add(reply, text, (size_t)(next - text));
        if (next == end)
            break;
    }
}

/* In place of the reader's process, so that the fuzzer sees what it covers. */
int reader_request(const struct buffer *job, object_opener *open_object, void *context,
                   struct buffer *reply)
{
    struct field kind, file;
    size_t at = 0;

    (void)open_object, (void)context;
    if (!message_next(job, &at, &kind) || !message_next(job, &at, &file))
        abort();
    (taken_over ? forge : rules_file_list)(file, reply);
    return reply->overflowed ? -EMSGSIZE : 0;
}

void reader_dismiss(void)
{
}

static struct loaded load(void)
{
    struct rule_flag flags[] = {{"base", "strict"}};
    struct rule_request request = {
        .workspace = folder, .flags = flags, .flag_count = COUNT_OF(flags), .quiet = true};
    struct loaded loaded = {0};
    struct error error;
    int result = ruleset_load(&request, &loaded.ruleset, &error)
                     ?: policy_compile(loaded.ruleset, &loaded.policy, &error);

    if (result < 0 && result != -E2BIG && !(taken_over && result == -EBADMSG))
        abort();
    return loaded;
}

static void remove_folder(void)
{
    unlink(path);
    rmdir(folder);
}

static struct loaded set_up(void)
{
    clearenv();
    setenv("HOME", "/nonexistent", 1);
    if (!mkdtemp(folder))
        abort();
    path = path_join(folder, PROJECT_RULES_NAME);
    atexit(remove_folder);
    return load();
}

static bool loosens_verdict(const struct policy *before, const struct policy *after)
{
    static const char *const paths[] = {"/a", "/a/.env", "/etc/shadow", "/nonexistent/.ssh/a"};
    static const struct endpoint host = {.type = ENDPOINT_NAME, .port = 443, .name = "a.example"};

    for (size_t i = 0; i < COUNT_OF(paths); i++)
        for (enum kind kind = KIND_READ; kind <= KIND_EXEC; kind++) {
            const struct path_subject subject = {.path = paths[i]};

            if (policy_judge_path(after, kind, &subject).verdict <
                policy_judge_path(before, kind, &subject).verdict)
                return true;
        }
    return policy_judge_endpoint(after, KIND_CONNECT, &host, false).verdict != VERDICT_DENY ||
           policy_judge_variable(after, "API_TOKEN").verdict != VERDICT_DENY;
}

static bool loosens_rest(const struct ruleset *before, const struct ruleset *after)
{
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
        if (before->limits[limit] &&
            (!after->limits[limit] || after->limits[limit] > before->limits[limit]))
            return true;
    return after->rewrite_count != before->rewrite_count ||
           after->acceptance_count != before->acceptance_count ||
           after->setting_count != before->setting_count;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    static struct loaded without;

    if (!without.policy)
        without = set_up();

    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0 || file_write_all(fd, bytes, length) < 0)
        abort();

    for (int round = 0; round < 2; round++) {
        taken_over = round;

        struct loaded with = load();
        if (with.policy && (loosens_verdict(without.policy, with.policy) ||
                            loosens_rest(without.ruleset, with.ruleset)))
            abort();
        policy_free(with.policy);
        ruleset_free(with.ruleset);
    }
    return 0;
}
