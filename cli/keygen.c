/* sysgate keygen: makes a key to sign logs with. */
#include "audit/key.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/command.h"

static void add_json(struct buffer *out, const char *path, const char *public_path, const char *hex)
{
    json_begin_object(out, NULL);
    json_add_text(out, "private", path);
    json_add_text(out, "public", public_path);
    json_add_text(out, "public_key", hex);
    json_end_object(out);
}

static void add_text(struct buffer *out, const char *path, const char *public_path, const char *hex)
{
    buffer_add_text(out, "wrote ");
    text_escape(out, path);
    buffer_add_text(out, " for \"run --sign\" and ");
    text_escape(out, public_path);
    buffer_format(out, " for \"verify --key\"\npublic key %s", hex);
}

static int keygen(const struct invocation *invocation)
{
    const char *path = invocation->operands[0];
    AUTO_FREE char *public_path = must_format("%s.pub", path);
    AUTO_BUFFER struct buffer out = {0};
    struct public_key key;
    struct error error;

    if (key_generate(path, public_path, &key, &error) < 0)
        return error_report(&error);

    struct key_hex hex = key_in_hex(&key);
    (option_given(invocation, "json") ? add_json : add_text)(&out, path, public_path, hex.text);
    puts(buffer_text(&out));
    return 0;
}

static const struct option_row options[] = {
    {"json", 0, NULL, "print the two paths and the public key as an object"},
    {0},
};

const struct command command_keygen = {
    .name = "keygen",
    .operands = "FILE",
    .summary = "make a key to sign logs with: FILE and FILE.pub",
    .example = "sysgate keygen ~/.ssh/sysgate",
    .options = options,
    .least_operands = 1,
    .most_operands = 1,
    .run = keygen,
};
