/* Reading what a client sent, and making values that are safe to send to one. */
#include "mcp/value.h"

#include "audit/mask.h"
#include "base/memory.h"
#include "base/text.h"

static struct mask credentials;

static void *allocate(size_t size)
{
    return must_resize(NULL, size, 1);
}

void value_prepare(char *const *environment)
{
    json_set_alloc_funcs(allocate, free);
    mask_add_credentials(&credentials, environment);
}

const char *value_text(const json_t *object, const char *key)
{
    const json_t *member = json_object_get(object, key);
    const char *text = json_string_value(member);

    return text && strlen(text) == json_string_length(member) ? text : NULL;
}

bool value_is(const json_t *object, const char *key, const char *text)
{
    const char *member = value_text(object, key);

    return member && text_equal(member, text);
}

void value_add_bytes(struct buffer *out, const char *bytes, size_t length)
{
    for (const char *end = bytes + length; bytes < end;) {
        uint32_t character;
        size_t size = text_decode(bytes, (size_t)(end - bytes), &character);
        bool ends_line = *bytes == '\n' || (*bytes == '\r' && bytes + 1 < end && bytes[1] == '\n');

        if (size && (text_is_visible(character) || character == '\t' || ends_line)) {
            buffer_add(out, bytes, size);
            bytes += size;
        } else {
            buffer_format(out, "\\x%02x", (unsigned char)*bytes++);
        }
    }
}

json_t *value_of_text(const char *text)
{
    AUTO_BUFFER struct buffer scratch = {0}, shown = {0};
    const char *masked = mask_text(&credentials, text, &scratch);

    value_add_bytes(&shown, masked, strlen(masked));
    return json_string(buffer_text(&shown));
}
