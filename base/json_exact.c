/* Names in JSON that a program must be able to get back byte for byte. */
#include "base/json_exact.h"

#include "base/json.h"

void json_add_exact(struct buffer *out, const char *key, const char *text)
{
    if (json_add_text(out, key, text))
        return;
    buffer_format(out, ",\"%s_hex\":\"", key);
    for (; *text; text++)
        buffer_format(out, "%02x", (unsigned char)*text);
    buffer_add_byte(out, '"');
}
