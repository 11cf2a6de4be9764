/* Picks the reader for a first message, and gives each host that one names a single spelling. */
#include "helpers/net/first_message.h"

#include <arpa/inet.h>
#include <arpa/nameser.h>
#include <ctype.h>
#include <string.h>

#include "helpers/net/dns_format.h"
#include "helpers/net/first_message_parts.h"

bool first_message_name_or_ipv4(struct packet_cursor text, char host[FIRST_MESSAGE_HOST_SIZE])
{
    struct in_addr address;

    if (text.left > 0 && text.at[text.left - 1] == '.')
        text.left--;
    if (text.left >= FIRST_MESSAGE_HOST_SIZE)
        return false;
    for (size_t i = 0; i < text.left; i++)
        host[i] = (char)tolower(text.at[i]);
    host[text.left] = '\0';

    struct packet_cursor label;
    do {
        label = cursor_while(&text, dns_is_label_byte);
        if (label.left == 0 || label.left > NS_MAXLABEL)
            return false;
    } while (cursor_skip(&text, "."));
    if (!cursor_finished(&text))
        return false;

    /* To a rule 127.1 and 0x7f000001 would be names, and to a proxy addresses. */
    return !dns_ends_in_number(host) || inet_pton(AF_INET, host, &address) == 1;
}

bool first_message_ipv6(struct packet_cursor text, char host[FIRST_MESSAGE_HOST_SIZE])
{
    char copy[INET6_ADDRSTRLEN] = "";
    struct in6_addr address;

    if (text.left >= sizeof(copy) || memchr(text.at, '\0', text.left))
        return false;
    memcpy(copy, text.at, text.left);
    return inet_pton(AF_INET6, copy, &address) == 1 &&
           inet_ntop(AF_INET6, &address, host, FIRST_MESSAGE_HOST_SIZE);
}

enum first_message_result first_message_read(const uint8_t *bytes, size_t length,
                                             struct first_message *parsed)
{
    struct packet_cursor input =
        cursor_over(bytes, length < LONGEST_FIRST_MESSAGE ? length : LONGEST_FIRST_MESSAGE);

    *parsed = (struct first_message){.port = -1};
    if (length == 0)
        return FIRST_MESSAGE_INCOMPLETE;

    enum first_message_result result = first_message_read_tls(input, parsed);
    if (result == FIRST_MESSAGE_OTHER)
        result = first_message_read_http(input, parsed);
    if (result == FIRST_MESSAGE_INCOMPLETE && length >= LONGEST_FIRST_MESSAGE)
        result = FIRST_MESSAGE_MALFORMED;
    if (result != FIRST_MESSAGE_NAMED && result != FIRST_MESSAGE_NAMELESS)
        *parsed = (struct first_message){.tls = parsed->tls, .port = -1};
    return result;
}
