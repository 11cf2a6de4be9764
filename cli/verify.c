/* sysgate verify: checks that a log is as it was written. */
#include "tools/log/verify.h"

#include <fcntl.h>
#include <inttypes.h>

#include "audit/store.h"
#include "base/json.h"
#include "cli/command.h"
#include "tools/log/run_logs.h"

static const char *const integrity_names[] = {
    [LOG_INTACT] = "intact",
    [LOG_ALTERED] = "altered",
    [LOG_UNFINISHED] = "unfinished",
};

static void print_json(const struct verification *found, const struct run_logs *logs, bool live,
                       bool keyed)
{
    AUTO_BUFFER struct buffer out = {0};

    json_begin_object(&out, NULL);
    json_add_text(&out, "status", integrity_names[found->integrity]);
    json_add_text(&out, "log", logs->path);
    if (logs->session)
        json_add_integer(&out, "step", (int64_t)logs->step);
    json_add_integer(&out, "records", (int64_t)found->records);
    if (found->integrity == LOG_ALTERED) {
        json_add_text(&out, "change", found->change);
        json_add_integer(&out, "line", (int64_t)found->line);
        json_add_integer(&out, "last_line", (int64_t)found->last_line);
        json_add_text(&out, "detail", found->detail);
    } else {
        json_add_text(&out, "digest", found->digest.hex);
    }
    if (found->integrity == LOG_UNFINISHED) {
        json_add_boolean(&out, "running", live);
        json_add_boolean(&out, "torn", found->torn);
    }
    json_add_boolean(&out, "signed", found->is_signed);
    if (found->is_signed) {
        struct key_hex hex = key_in_hex(&found->key);

        json_add_text(&out, "public_key", hex.text);
        json_add_boolean(&out, "key_checked", keyed);
        json_add_integer(&out, "sealed", (int64_t)found->sealed);
    }
    json_end_object(&out);
    puts(buffer_text(&out));
}

static void print_signer(const struct verification *found, bool keyed)
{
    struct key_hex hex = key_in_hex(&found->key);

    printf("signed");
    if (found->integrity == LOG_UNFINISHED)
        printf(" up to line %" PRIu64, found->sealed);
    if (keyed)
        printf(" with that key, %s\n", hex.text);
    else
        printf(" with %s; --key checks whose key that is\n", hex.text);
}

static void print_text(const struct verification *found, bool live, bool keyed)
{
    const char *plural = found->records == 1 ? "" : "s";

    printf("%s: ", integrity_names[found->integrity]);
    if (found->integrity == LOG_ALTERED)
        puts(found->detail);
    else if (found->integrity == LOG_INTACT)
        printf("%" PRIu64 " record%s, digest %s\n", found->records, plural, found->digest.hex);
    else
        printf("%" PRIu64 " record%s intact so far%s, but no end record: %s\n", found->records,
               plural, found->torn && !live ? " and a torn last line" : "",
               live ? "the run is still going" : "sysgate was stopped, or the tail was cut");
    if (found->integrity != LOG_ALTERED && found->is_signed)
        print_signer(found, keyed);
}

static bool is_digest(const char *text)
{
    return strspn(text, "0123456789abcdefABCDEF") == DIGEST_LENGTH && !text[DIGEST_LENGTH];
}

static int load_key(const char *path, struct key **out, struct error *error)
{
    AUTO_CLOSE int fd = or_errno(open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY));
    int result = fd < 0 ? error_system(error, fd, "cannot open it") : key_read(fd, out, error);

    if (result == 0)
        result = key_decode(*out, error);
    return result < 0 ? error_wrap(error, result, "cannot verify with %s", path) : 0;
}

/* Returns an exit status. */
static int verify_one(const struct run_logs *logs, const struct expected_seal *expected,
                      bool as_json)
{
    AUTO_READER struct reader reader = READER_CLOSED;
    struct verification found;
    struct error error;

    if (reader_open(&reader, logs->path, &error) < 0)
        return error_report(&error);

    bool live = reader_is_live(&reader);
    int result = verify_log(&reader, logs->path, expected, &found);
    if (result < 0) {
        say("cannot read %s: %s", logs->path, strerror(-result));
        return EXIT_OWN_FAILURE;
    }
    if (logs->session && !as_json)
        printf("step %zu: ", logs->step);
    if (as_json)
        print_json(&found, logs, live, expected->key);
    else
        print_text(&found, live, expected->key);
    return (int)found.integrity;
}

static int graver(int one, int other)
{
    if (one == EXIT_OWN_FAILURE || other == EXIT_OWN_FAILURE)
        return EXIT_OWN_FAILURE;
    return one == LOG_ALTERED ? one : other ?: one;
}

static int verify_run(const struct invocation *invocation)
{
    AUTO_RUN_LOGS struct run_logs logs = {0};
    AUTO_KEY struct key *key = NULL;
    const char *key_path = option_value(invocation, "key");
    const char *digest = option_value(invocation, "digest");
    struct error error;
    int status = 0;

    if (digest && !is_digest(digest)) {
        say("--digest takes %d hex digits, not \"%s\"", DIGEST_LENGTH, digest);
        return EXIT_OWN_FAILURE;
    }
    if ((key_path && load_key(key_path, &key, &error) < 0) ||
        run_logs_open(invocation->operands[0], &logs, &error) < 0)
        return error_report(&error);
    if (digest && logs.session) {
        say("--digest is of one log, so it takes a run and not a session");
        return EXIT_OWN_FAILURE;
    }

    const struct expected_seal expected = {digest, key ? key_public(key) : NULL};
    while (run_logs_next(&logs))
        status = graver(status, verify_one(&logs, &expected, option_given(invocation, "json")));
    return status;
}

static const struct option_row options[] = {
    {"digest", 0, "HEX", "the last line must have this hash, as --result gave it"},
    {"key", 0, "FILE", "the log must be signed with this key; its public file will do"},
    {"json", 0, NULL, "print the finding as an object"},
    {0},
};

const struct command command_verify = {
    .name = "verify",
    .operands = "[RUN]",
    .summary = "check a log's chain and seals: exit 0 intact, 1 altered, 2 unfinished",
    .example = "sysgate verify --digest \"$(jq -r .digest result.json)\" audit.jsonl",
    .options = options,
    .most_operands = 1,
    .run = verify_run,
};
