/* Finds the server name in a TLS ClientHello (RFC 8446 and RFC 6066). */
#include "base/buffer.h"
#include "helpers/net/first_message_parts.h"

enum {
    RECORD_CHANGE_CIPHER = 20,
    RECORD_ALERT = 21,
    RECORD_HANDSHAKE = 22,
    RECORD_HEARTBEAT = 24,
    LONGEST_RECORD = 1 << 14,
    OLD_WRAPPING = 0x80, /* added to the first byte of a length */

    VERSION_TLS_1_0 = 0x0301,
    VERSION_TLS_1_3 = 0x0304,

    ALERT_LENGTH = 2,
    ALERT_WARNING = 1,
    HANDSHAKE_CLIENT_HELLO = 1,
    HELLO_VERSION_AND_RANDOM = 2 + 32,
    EXTENSION_SERVER_NAME = 0,
    EXTENSION_ENCRYPTED_HELLO = 0xfe0d,
    NAME_TYPE_HOST = 0,
};

struct record_header {
    uint32_t type;
    uint32_t version;
    uint32_t length;
};

static struct record_header take_record_header(struct packet_cursor *input)
{
    struct record_header header;

    header.type = cursor_number(input, 1);
    header.version = cursor_number(input, 2);
    header.length = cursor_number(input, 2);
    return header;
}

/*
 * Servers overlook an odd record version, and a warning ahead of the hello, so neither may pass as
 * another protocol. Yet one that opens with a length, as MongoDB's does, can start with these
 * bytes.
 */
static bool could_open_tls(struct record_header header, uint32_t first_byte)
{
    if (header.version >= VERSION_TLS_1_0 && header.version <= VERSION_TLS_1_3)
        return true;
    if (header.type == RECORD_ALERT)
        return header.length == ALERT_LENGTH && first_byte == ALERT_WARNING;
    return header.type == RECORD_HANDSHAKE && header.length > 0 &&
           first_byte == HANDSHAKE_CLIENT_HELLO;
}

/* The list could hold several names, but servers differ on which of them counts. */
static bool read_server_name(struct packet_cursor extension, struct first_message *parsed)
{
    struct packet_cursor list = cursor_vector(&extension, 2);
    uint32_t type = cursor_number(&list, 1);
    struct packet_cursor name = cursor_vector(&list, 2);

    return cursor_finished(&extension) && cursor_finished(&list) && type == NAME_TYPE_HOST &&
           (first_message_name_or_ipv4(name, parsed->host) ||
            first_message_ipv6(name, parsed->host));
}

static enum first_message_result read_hello(struct packet_cursor hello,
                                            struct first_message *parsed)
{
    bool named = false;

    cursor_take(&hello, HELLO_VERSION_AND_RANDOM);
    cursor_vector(&hello, 1); /* session */
    cursor_vector(&hello, 2); /* cipher suites */
    cursor_vector(&hello, 1); /* compression methods */
    if (cursor_finished(&hello))
        return FIRST_MESSAGE_NAMELESS;

    struct packet_cursor extensions = cursor_vector(&hello, 2);
    if (!cursor_finished(&hello))
        return FIRST_MESSAGE_MALFORMED;
    while (extensions.left > 0) {
        uint32_t type = cursor_number(&extensions, 2);
        struct packet_cursor extension = cursor_vector(&extensions, 2);

        if (extensions.failed)
            return FIRST_MESSAGE_MALFORMED;
        parsed->veiled |= type == EXTENSION_ENCRYPTED_HELLO;
        if (type != EXTENSION_SERVER_NAME)
            continue;
        if (named || !read_server_name(extension, parsed))
            return FIRST_MESSAGE_MALFORMED;
        named = true;
    }
    return named ? FIRST_MESSAGE_NAMED : FIRST_MESSAGE_NAMELESS;
}

/* `joined` holds what the whole records so far have carried. */
static enum first_message_result read_handshake(const struct buffer *joined,
                                                struct first_message *parsed)
{
    struct packet_cursor message = cursor_over(joined->data, joined->length);

    if (cursor_number(&message, 1) != HANDSHAKE_CLIENT_HELLO)
        return FIRST_MESSAGE_MALFORMED;

    uint32_t length = cursor_number(&message, 3);
    if (length > LONGEST_FIRST_MESSAGE)
        return FIRST_MESSAGE_MALFORMED;
    if (message.failed || message.left < length)
        return FIRST_MESSAGE_INCOMPLETE;
    /* Whatever shared a record with the end of the hello could be a second one. */
    return message.left == length ? read_hello(message, parsed) : FIRST_MESSAGE_MALFORMED;
}

static enum first_message_result read_records(struct packet_cursor input,
                                              struct first_message *parsed)
{
    AUTO_BUFFER struct buffer joined = {0};
    enum first_message_result result = FIRST_MESSAGE_INCOMPLETE;

    while (result == FIRST_MESSAGE_INCOMPLETE) {
        struct record_header header = take_record_header(&input);

        if (input.failed)
            break;
        if (header.type != RECORD_HANDSHAKE || header.length == 0 || header.length > LONGEST_RECORD)
            return FIRST_MESSAGE_MALFORMED;

        struct packet_cursor fragment = cursor_take(&input, header.length);
        if (input.failed)
            break;
        buffer_add(&joined, fragment.at, fragment.left);
        result = read_handshake(&joined, parsed);
    }
    return result;
}

/* Servers still take a hello for TLS in SSL 2's wrapping (RFC 5246, E.2). It names no server. */
static enum first_message_result read_old_wrapping(struct packet_cursor input,
                                                   struct first_message *parsed)
{
    cursor_take(&input, 2);

    bool is_hello = cursor_number(&input, 1) == HANDSHAKE_CLIENT_HELLO;
    if (!input.failed && !is_hello)
        return FIRST_MESSAGE_OTHER;
    parsed->tls = cursor_number(&input, 1) == VERSION_TLS_1_0 >> 8;
    if (input.failed)
        return FIRST_MESSAGE_INCOMPLETE;
    return parsed->tls ? FIRST_MESSAGE_NAMELESS : FIRST_MESSAGE_OTHER;
}

enum first_message_result first_message_read_tls(struct packet_cursor input,
                                                 struct first_message *parsed)
{
    struct packet_cursor opening = input;
    struct record_header header = take_record_header(&opening);
    uint32_t first_byte = cursor_number(&opening, 1);

    if (header.type >= OLD_WRAPPING && header.type <= OLD_WRAPPING + (LONGEST_RECORD >> 8))
        return read_old_wrapping(input, parsed);
    if (header.type < RECORD_CHANGE_CIPHER || header.type > RECORD_HEARTBEAT)
        return FIRST_MESSAGE_OTHER;
    if (opening.failed)
        return FIRST_MESSAGE_INCOMPLETE;
    if (!could_open_tls(header, first_byte))
        return FIRST_MESSAGE_OTHER;
    parsed->tls = true;
    return read_records(input, parsed);
}
