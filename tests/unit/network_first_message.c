/* The first bytes of TLS, HTTP and other protocols. Nothing here opens a socket. */
#include <criterion/criterion.h>

#include "base/array.h"
#include "base/buffer.h"
#include "helpers/net/first_message.h"

/* Escapes are octal: a hex one would swallow the letters after it. */
#define BYTES(literal)               \
    {                                \
        literal, sizeof(literal) - 1 \
    }
#define GET(fields) "GET / HTTP/1.1\r\n" fields "\r\n"
#define HOST "Host: a.test\r\n"
#define SERVER_NAME "\0\0\0\13\0\11\0\0\6a.test"
#define OTHER_EXTENSION "\0\53\0\3\2\3\4"

struct bytes {
    const char *at;
    size_t length;
};

static struct first_message parsed;

static enum first_message_result read_bytes(const char *bytes, size_t length)
{
    return first_message_read((const uint8_t *)bytes, length, &parsed);
}

/* However little of it has come, the result is either that of the whole or none yet. */
static void expect_bytes(const char *bytes, size_t length, enum first_message_result wanted)
{
    for (size_t cut = 0; cut <= length; cut++) {
        enum first_message_result result = read_bytes(bytes, cut);

        if (result != wanted && (cut == length || result != FIRST_MESSAGE_INCOMPLETE))
            cr_assert_fail("%d after %zu bytes of: %.*s", result, cut, (int)length, bytes);
    }
}

static void expect_text(const char *text, enum first_message_result wanted)
{
    expect_bytes(text, strlen(text), wanted);
}

#define expect_each(wanted, ...) expect_texts((const char *const[]){__VA_ARGS__, NULL}, wanted)

static void expect_texts(const char *const *texts, enum first_message_result wanted)
{
    for (; *texts; texts++)
        expect_text(*texts, wanted);
}

static void add_number(struct buffer *out, size_t number, int width)
{
    while (width-- > 0)
        buffer_add_byte(out, (char)(number >> 8 * width));
}

static void add_vector(struct buffer *out, const char *bytes, size_t length, int width)
{
    add_number(out, length, width);
    buffer_add(out, bytes, length);
}

/* A ClientHello in records of at most `step` bytes. NULL extensions leave out even their length. */
static struct buffer hello_with(struct bytes extensions, size_t step)
{
    static const char start[] = "\3\3thirty-two bytes of random data.\0\0\2\23\1\1\0";
    AUTO_BUFFER struct buffer body = {0};
    AUTO_BUFFER struct buffer message = {0};
    struct buffer records = {0};

    buffer_add(&body, start, sizeof(start) - 1);
    if (extensions.at)
        add_vector(&body, extensions.at, extensions.length, 2);
    buffer_add_byte(&message, 1);
    add_vector(&message, body.data, body.length, 3);
    for (size_t at = 0; at < message.length; at += step) {
        size_t left = message.length - at;

        buffer_add_text(&records, "\26\3\1");
        add_vector(&records, message.data + at, left < step ? left : step, 2);
    }
    return records;
}

static void expect_hello(struct bytes extensions, enum first_message_result wanted)
{
    AUTO_BUFFER struct buffer hello = hello_with(extensions, 1 << 14);

    expect_bytes(hello.data, hello.length, wanted);
    cr_expect(parsed.tls);
}

static void expect_server_name(struct bytes name, enum first_message_result wanted)
{
    AUTO_BUFFER struct buffer extension = {0};

    add_number(&extension, 0, 2);
    add_number(&extension, name.length + 5, 2);
    add_number(&extension, name.length + 3, 2);
    add_number(&extension, 0, 1);
    add_vector(&extension, name.at, name.length, 2);
    expect_hello((struct bytes){extension.data, extension.length}, wanted);
}

Test(network_first_message, a_hello_gives_its_name_however_it_is_split)
{
    for (size_t step = 1; step < 80; step++) {
        AUTO_BUFFER struct buffer hello =
            hello_with((struct bytes)BYTES(OTHER_EXTENSION SERVER_NAME), step);

        cr_expect_eq(read_bytes(hello.data, hello.length - 1), FIRST_MESSAGE_INCOMPLETE);
        buffer_add_text(&hello, "\27\3\3 early data");
        expect_bytes(hello.data, hello.length, FIRST_MESSAGE_NAMED);
        cr_expect_str_eq(parsed.host, "a.test");
        cr_expect(parsed.tls && parsed.port == -1);
    }
}

Test(network_first_message, a_hello_may_have_no_name)
{
    expect_hello((struct bytes){0}, FIRST_MESSAGE_NAMELESS);
    expect_hello((struct bytes)BYTES(""), FIRST_MESSAGE_NAMELESS);
    expect_hello((struct bytes)BYTES(OTHER_EXTENSION), FIRST_MESSAGE_NAMELESS);
}

Test(network_first_message, a_hello_with_two_names_or_a_wrong_length_is_malformed)
{
    static const struct bytes cases[] = {
        BYTES(SERVER_NAME OTHER_EXTENSION SERVER_NAME),
        BYTES("\0\0\0\12\0\10\0\0\1a\0\0\1b"), /* two in the list */
        BYTES("\0\0\0\12\0\4\0\0\1a\0\0\1b"),  /* one after the list */
        BYTES("\0\0\0\6\0\4\1\0\1a"),          /* not a host name */
        BYTES("\0\0\0\6\0\4\0\0\2a"),
        BYTES("\0\0\0\0"),
        BYTES(SERVER_NAME "\0"),
        BYTES(SERVER_NAME "\0\53\0\4\2\3\4"),
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        expect_hello(cases[i], FIRST_MESSAGE_MALFORMED);
        cr_expect_str_empty(parsed.host);
    }
}

Test(network_first_message, a_server_name_has_one_spelling_and_no_odd_byte)
{
    static const struct bytes odd[] = {
        BYTES(""),         BYTES("."),        BYTES("a.test\0.b.test"), BYTES("a..test"),
        BYTES("a.test.."), BYTES("a.test:1"), BYTES("a.test "),         BYTES("\351.test"),
        BYTES("*.test"),   BYTES("::1\0a"),
    };

    for (size_t i = 0; i < COUNT_OF(odd); i++)
        expect_server_name(odd[i], FIRST_MESSAGE_MALFORMED);
    expect_server_name((struct bytes)BYTES("A_1-b.TEST."), FIRST_MESSAGE_NAMED);
    cr_expect_str_eq(parsed.host, "a_1-b.test");
}

Test(network_first_message, names_and_labels_have_their_limits)
{
    char name[254];

    memset(name, 'a', sizeof(name));
    expect_server_name((struct bytes){name, 64}, FIRST_MESSAGE_MALFORMED);
    name[63] = name[127] = name[191] = '.';
    expect_server_name((struct bytes){name, 253}, FIRST_MESSAGE_NAMED);
    expect_server_name((struct bytes){name, 254}, FIRST_MESSAGE_MALFORMED);
}

Test(network_first_message, odd_records_do_not_pass_as_another_protocol)
{
    static const struct bytes cases[] = {
        BYTES("\25\3\1\0\2\1\132"),            /* a warning first */
        BYTES("\25\0\0\0\2\1\132"),            /* and of an odd version */
        BYTES("\24\3\3\0\1\1"),                /* a change of cipher first */
        BYTES("\26\3\1\0\0\26"),               /* an empty record */
        BYTES("\26\3\1\100\1\1"),              /* an overlong one */
        BYTES("\26\3\1\0\1\2"),                /* a ServerHello */
        BYTES("\26\3\1\0\4\1\1\0\1"),          /* a hello past the limit */
        BYTES("\26\3\1\0\1\1\25\3\1\0\2\1\0"), /* a warning in the middle */
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_bytes(cases[i].at, cases[i].length, FIRST_MESSAGE_MALFORMED);
}

Test(network_first_message, an_odd_record_version_hides_no_name)
{
    AUTO_BUFFER struct buffer hello = hello_with((struct bytes)BYTES(SERVER_NAME), 1 << 14);

    hello.data[1] = 0;
    expect_bytes(hello.data, hello.length, FIRST_MESSAGE_NAMED);
}

Test(network_first_message, nothing_may_follow_the_hello_in_its_record)
{
    AUTO_BUFFER struct buffer hello = hello_with((struct bytes)BYTES(SERVER_NAME), 1 << 14);

    hello.data[4]++;
    buffer_add_byte(&hello, 1);
    expect_bytes(hello.data, hello.length, FIRST_MESSAGE_MALFORMED);
}

Test(network_first_message, a_request_names_its_target_or_else_its_host)
{
    static const struct {
        const char *text;
        const char *host;
        int port;
    } cases[] = {
        {GET(HOST), "a.test", -1},
        {GET("X-Host: b\r\nhOsT:\t A.Test.:8080 \r\nX: \351\r\n"), "a.test", -1},
        {GET("Host: [2001:DB8:0::1]:80\r\n"), "2001:db8::1", -1},
        {GET("Host: 192.0.2.1\r\n"), "192.0.2.1", -1},
        {"\r\n\r\n" GET(HOST), "a.test", -1},
        {"get //b.test/ HTTP/1.0\r\n" HOST "\r\n", "a.test", -1},
        {"M-SEARCH! * HTTP/1.1\r\n" HOST "\r\n", "a.test", -1},
        {"GET http://a.test/@b HTTP/1.1\r\n" HOST "\r\n", "a.test", 80},
        {"GET HTTPS://A.test?b HTTP/1.0\r\n\r\n", "a.test", 443},
        {"GET gopher://a.test:70 HTTP/1.1\r\nHost: a.test:70\r\n\r\n", "a.test", 70},
        {"CONNECT a.test:22 HTTP/1.1\r\n" HOST "\r\n", "a.test", 22},
        {"CONNECT [::1]:443 HTTP/1.0\r\n\r\n", "::1", 443},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        expect_text(cases[i].text, FIRST_MESSAGE_NAMED);
        cr_expect_str_eq(parsed.host, cases[i].host);
        cr_expect_eq(parsed.port, cases[i].port, "%s", cases[i].text);
        cr_expect_eq(parsed.tunnel, cases[i].text[0] == 'C');
        cr_expect(parsed.length == strlen(cases[i].text) && parsed.body == 0 && !parsed.tls);
    }
}

Test(network_first_message, a_request_says_where_it_ends)
{
    expect_text(GET(HOST "Content-Length: 7\r\ncontent-length: 7\r\n") "Host: b",
                FIRST_MESSAGE_NAMED);
    cr_expect_eq(parsed.length, strlen(GET(HOST "Content-Length: 7\r\ncontent-length: 7\r\n")));
    cr_expect_eq(parsed.body, 7);
    expect_text(GET(HOST "Transfer-Encoding: chunked\r\n"), FIRST_MESSAGE_NAMED);
    cr_expect_eq(parsed.body, -1);
}

Test(network_first_message, a_request_may_have_no_name)
{
    expect_each(FIRST_MESSAGE_NAMELESS, "GET / HTTP/1.0\r\n\r\n", GET("Host:\r\n"), GET("") HOST,
                "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");
}

Test(network_first_message, fields_that_servers_read_differently_are_malformed)
{
    expect_each(FIRST_MESSAGE_MALFORMED, GET(HOST HOST), GET("Host:\r\n" HOST),
                GET(HOST " b.test\r\n"), GET("X: y\r\n\t" HOST), GET("Host : a.test\r\n"),
                GET(HOST "X: y\rHost: b\r\n"), GET(HOST "X: y\nHost: b\r\n"), GET(HOST "\n"),
                GET(HOST "X\r\n"), GET(HOST ": y\r\n"), GET(HOST "X: \177\r\n"));
    expect_bytes(GET(HOST "X: \0\r\n"), sizeof(GET(HOST "X: \0\r\n")) - 1, FIRST_MESSAGE_MALFORMED);
}

Test(network_first_message, hosts_that_servers_read_differently_are_malformed)
{
    expect_each(FIRST_MESSAGE_MALFORMED, GET("Host: a.test, b.test\r\n"), GET("Host: b@a.test\r\n"),
                GET("Host: a.test:80:80\r\n"), GET("Host: a.test:65536\r\n"), GET("Host: :80\r\n"),
                GET("Host: a%2etest\r\n"), GET("Host: 127.1\r\n"), GET("Host: 0x7F000001\r\n"),
                GET("Host: 0177.0.0.1\r\n"), GET("Host: [a.test]\r\n"), GET("Host: [::1\r\n"),
                GET("Host: [::1]b\r\n"), GET("Host: [fe80::1%lo]\r\n"));
}

Test(network_first_message, an_unclear_body_length_is_malformed)
{
    expect_each(FIRST_MESSAGE_MALFORMED, GET(HOST "Content-Length: 1\r\nContent-Length: 2\r\n"),
                GET(HOST "Content-Length: 1, 1\r\n"), GET(HOST "Content-Length: +1\r\n"),
                GET(HOST "Content-Length:\r\n"),
                GET(HOST "Content-Length: 9223372036854775808\r\n"),
                GET(HOST "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n"));
}

Test(network_first_message, an_unclear_target_is_malformed)
{
    expect_each(FIRST_MESSAGE_MALFORMED, "GET http://b.test/ HTTP/1.1\r\n" HOST "\r\n",
                "GET http://a.test/ HTTP/1.1\r\nHost: a.test:81\r\n\r\n",
                "CONNECT b.test:443 HTTP/1.1\r\n" HOST "\r\n", "CONNECT a.test HTTP/1.1\r\n",
                "connect a.test:443 HTTP/1.1\r\n", "GET http://a.test@b.test/ HTTP/1.1\r\n",
                "GET http://a.test:1@b.test/ HTTP/1.1\r\n", "GET http://a.test?@b/ HTTP/1.1\r\n",
                "GET http://a.test#.b/ HTTP/1.1\r\n", "GET http://a.test\\.b/ HTTP/1.1\r\n",
                "GET http:///a.test HTTP/1.1\r\n", "GET gopher://a.test/ HTTP/1.1\r\n",
                "GET @b.test/ HTTP/1.1\r\n", "GET b.test:80 HTTP/1.1\r\n");
}

Test(network_first_message, a_request_line_that_only_a_lenient_server_takes_is_malformed)
{
    expect_each(FIRST_MESSAGE_MALFORMED, "GET / HTTP/1.1\n", "\n" GET(HOST), "\r" GET(HOST),
                " " GET(HOST), "GET  / HTTP/1.1\r\n", "GET\t/\tHTTP/1.1\r\n", "GET\r/ HTTP/1.1\r\n",
                "GET /a b HTTP/1.1\r\n", "GET / HTTP/1.1 \r\n", "GET / http/1.1\r\n",
                "GET / HTTP/1.2\r\n", "GET / HTTP/0.9\r\n", "PRI * HTTP/2.0\r\n\r\n" HOST,
                "GET /\r\n", "GET http://a.test/\r\n", "CONNECT a.test:443\r\n");
}

Test(network_first_message, other_protocols_are_known_before_their_clients_wait)
{
    static const struct bytes binary[] = {
        BYTES("\0\0\0\10\4\322\26\57"), /* PostgreSQL's SSLRequest */
        BYTES("0027git-upload-pack /a.git\0host=a.test\0"),
        BYTES("\5\1\0"), /* SOCKS */
        BYTES("AMQP\0\0\11\1"),
        BYTES("\26\1\0\0\1\0\0\0"), /* MongoDB, with a message of 278 bytes */
    };

    for (size_t i = 0; i < COUNT_OF(binary); i++)
        expect_bytes(binary[i].at, binary[i].length, FIRST_MESSAGE_OTHER);
    expect_each(FIRST_MESSAGE_OTHER, "SSH-2.0-Go\r\n", "SSH-2.0-OpenSSH_9.2p1 Debian-2\r\n",
                "EHLO x\r\n", "USER x\r\n", "CWD /\r\n", "a1 LOGIN x y\r\n", "*1\r\n", "PING\n",
                "GET key\r\n", "get /key\r\n", "CONNECT\n", "CONNECT {\"verbose\":false}\r\n",
                "OPTIONS * RTSP/1.0\r\n", "{", "<?xml");
}

Test(network_first_message, a_first_message_must_end_within_the_limit)
{
    static const char *const starts[] = {"", "GET /", "GET / HTTP/1.1\r\n" HOST "X: "};
    static char text[LONGEST_FIRST_MESSAGE + 8];

    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        memset(text, 'a', sizeof(text));
        memcpy(text, starts[i], strlen(starts[i]));
        memcpy(text + LONGEST_FIRST_MESSAGE, "\r\n\r\n", sizeof("\r\n\r\n"));
        cr_expect_eq(read_bytes(text, LONGEST_FIRST_MESSAGE - 1), FIRST_MESSAGE_INCOMPLETE);
        cr_expect_eq(read_bytes(text, LONGEST_FIRST_MESSAGE), FIRST_MESSAGE_MALFORMED);
        cr_expect_eq(read_bytes(text, sizeof(text)), FIRST_MESSAGE_MALFORMED);
    }
}
