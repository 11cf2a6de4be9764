/* sysgate verify: checks that a log is as it was written. */
#include "tools/log/verify.h"

#include <fcntl.h>
#include <inttypes.h>

#include "audit/store.h"
#include "base/json.h"
#include "cli/command.h"

static const char *const integrity_names[] = {
    [LOG_INTACT] = "intact",
    [LOG_ALTERED] = "altered",
    [LOG_UNFINISHED] = "unfinished",
};

static void print_json(const struct verification *found, const char *path, bool live, bool keyed)
{
    AUTO_BUFFER struct buffer out = {0};

    json_begin_object(&out, NULL);
    json_add_text(&out, "status", integrity_names[found->integrity]);
    json_add_text(&out, "log", path);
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

static int verify_run(const struct invocation *invocation)
{
    AUTO_READER struct reader reader = READER_CLOSED;
    AUTO_FREE char *path = NULL;
    AUTO_KEY struct key *key = NULL;
    const char *key_path = option_value(invocation, "key");
    const char *digest = option_value(invocation, "digest");
    struct verification found;
    struct error error;

    if (digest && !is_digest(digest)) {
        say("--digest takes %d hex digits, not \"%s\"", DIGEST_LENGTH, digest);
        return EXIT_OWN_FAILURE;
    }
    if ((key_path && load_key(key_path, &key, &error) < 0) ||
        store_find(invocation->operands[0], &path, &error) < 0 ||
        reader_open(&reader, path, &error) < 0)
        return error_report(&error);

    bool live = reader_is_live(&reader);
    int result =
        verify_log(&reader, path, &(struct expected){digest, key ? key_public(key) : NULL}, &found);
    if (result < 0) {
        say("cannot read %s: %s", path, strerror(-result));
        return EXIT_OWN_FAILURE;
    }
    if (option_given(invocation, "json"))
        print_json(&found, path, live, key);
    else
        print_text(&found, live, key);
    return (int)found.integrity;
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
