/* Fuzzes the reading of first messages, and checks that where packets end never changes the
 * outcome. */
#include "helpers/net/first_message.h"
#include "base/memory.h"
#include "base/text.h"

enum {
    MOST_CUTS = 16
};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void check_prefix(const uint8_t *bytes, size_t length, enum first_message_result wanted,
                         const struct first_message *whole)
{
    /* A copy of the exact size, so that a read past its end is caught. */
    AUTO_FREE uint8_t *prefix = memcpy(must_allocate(length, 1), bytes, length);
    struct first_message parsed;
    enum first_message_result result = first_message_read(prefix, length, &parsed);

    if (result == FIRST_MESSAGE_INCOMPLETE)
        return;
    require(result == wanted && text_equal(parsed.host, whole->host));
    require(parsed.tls == whole->tls && parsed.tunnel == whole->tunnel);
    require(parsed.port == whole->port && parsed.body == whole->body);
    require(parsed.length == whole->length && parsed.length <= length);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    struct first_message parsed;
    enum first_message_result result = first_message_read(bytes, length, &parsed);

    require((result == FIRST_MESSAGE_NAMED) == (parsed.host[0] != '\0'));
    require(!parsed.host[strspn(parsed.host, "abcdefghijklmnopqrstuvwxyz0123456789-_.:")]);
    require(parsed.port == -1 || (parsed.port > 0 && parsed.port <= UINT16_MAX));
    require(!parsed.tunnel || (result == FIRST_MESSAGE_NAMED && parsed.port > 0));
    require(result != FIRST_MESSAGE_INCOMPLETE || length < LONGEST_FIRST_MESSAGE);
    require(parsed.length <= length && parsed.body >= -1);

    for (size_t cut = 1; cut < length; cut += 1 + length / MOST_CUTS)
        check_prefix(bytes, cut, result, &parsed);
    return 0;
}
