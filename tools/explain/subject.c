/* Turns what was typed after "explain KIND" into what a run would judge. */
#include "tools/explain/subject.h"

#include <arpa/inet.h>
#include <ctype.h>

#include "base/memory.h"
#include "base/text.h"

enum {
    USUAL_PORT = 443 /* for an address that was typed without one */
};

/* Unquotes the word at `*line` where it stands, and moves past it. False if a quote stays open. */
static bool take_word(char **line)
{
    char *from = *line;
    char *to = *line;
    char quote = 0;

    for (; *from && (quote || !isspace((unsigned char)*from)); from++) {
        if (*from == quote)
            quote = 0;
        else if (!quote && (*from == '"' || *from == '\''))
            quote = *from;
        else if (*from == '\\' && from[1] &&
                 (!quote || (quote == '"' && strchr("\"\\$`", from[1]))))
            *to++ = *++from;
        else
            *to++ = *from;
    }
    *line = from + (*from != '\0');
    *to = '\0';
    return !quote;
}

int subject_split_words(char *line, char ***out, struct error *error)
{
    AUTO_FREE char **words = must_allocate(strlen(line) + 1, sizeof *words);
    size_t count = 0;

    while (*(line += strspn(line, " \t\n\r\v\f"))) {
        words[count++] = line;
        if (!take_word(&line))
            return error_set(error, EINVAL, "a quote in the command is never closed");
    }
    if (!count)
        return error_set(error, EINVAL, "the command is empty");
    *out = take_pointer(&words);
    return 0;
}

/* Cuts the port and any brackets off `*host`. Returns the port's text, or NULL. */
static char *cut_port(char **host)
{
    char *end = **host == '[' ? strchr(*host, ']') : NULL;
    char *colon = strchr(end ? end : *host, ':');

    if (end && (!end[1] || end + 1 == colon)) {
        *end = '\0';
        ++*host;
    } else if (colon && strchr(colon + 1, ':')) {
        return NULL;
    }
    if (colon)
        *colon++ = '\0';
    return colon;
}

/* IPv4 is read as programs read it, for which 127.1 and 0x7f000001 are addresses too. */
static bool parse_address(const char *text, struct in6_addr *address)
{
    struct in_addr short_address;

    if (!inet_aton(text, &short_address))
        return inet_pton(AF_INET6, text, address) == 1;
    *address = (struct in6_addr){.s6_addr32 = {0, 0, htonl(0xffff), short_address.s_addr}};
    return true;
}

int subject_parse_host(char *text, struct endpoint *out, struct error *error)
{
    static const char forms[] = "write HOST:PORT, [IPV6]:PORT, unix:PATH or unix:@NAME";
    const char *port = cut_port(&text);
    long number = port ? strtol(port, NULL, 10) : USUAL_PORT;
    size_t length = strlen(text);

    if (port && (!*port || port[strspn(port, "0123456789")] || number > UINT16_MAX))
        return error_set(error, EINVAL, "'%s' is not a port; %s", port, forms);
    for (char *at = text; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    if (length > 1 && text[length - 1] == '.')
        text[length - 1] = '\0';
    if (!*text || !text[strspn(text, "0123456789")])
        return error_set(error, EINVAL, "the host is missing; %s", forms);

    bool local = text_equal(text, "localhost");
    *out = (struct endpoint){.type = ENDPOINT_ADDRESS, .port = (int)number};
    if (parse_address(local ? "127.0.0.1" : text, &out->address)) {
        out->name = local ? text : NULL;
        return 0;
    }
    if (text[strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-_.")])
        return error_set(error, EINVAL, "'%s' is neither a host name nor an address; %s", text,
                         forms);
    *out = (struct endpoint){.type = ENDPOINT_NAME, .port = port ? (int)number : -1, .name = text};
    return 0;
}
