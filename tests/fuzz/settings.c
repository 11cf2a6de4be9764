/* Fuzzes the parsers of settings files. Each input is tried in every format. */
#include "helpers/settings/settings.h"
#include "base/memory.h"

#include <stdint.h>

#include "base/array.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

static void check_reply(const struct buffer *reply)
{
    struct field field;
    size_t at = 0, count = 0;

    while (message_next(reply, &at, &field))
        count++;
    if (at != reply->length || count % 3)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    static const char *const formats[] = {
        FORMAT_GIT_CONFIG, FORMAT_GIT_TODO,       FORMAT_GIT_STRATEGY, ".npmrc",
        ".yarnrc.yml",     "rust-toolchain.toml", "pyvenv.cfg",        FORMAT_GIT_NAMES,
        FORMAT_TOOL_NAMES, FORMAT_OPENCODE_LOGINS};
    AUTO_FREE char *text = must_copy_bytes(bytes, length);
    struct field field;

    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        AUTO_BUFFER struct buffer reply = MESSAGE_EMPTY;

        settings_review(formats[i], (struct field){text, length}, &reply);
        check_reply(&reply);
    }

    /* The supervisor reads such a message from a helper that may have been taken over. */
    const struct buffer message = {.data = text, .length = length};
    for (size_t at = 0; message_next(&message, &at, &field);)
        if (field.data[field.length])
            abort();
    return 0;
}
