/*
 * Fuzzes a whole link of the HTTP helper, without TLS, and the supervisor's checks of its reports.
 * The input is what the client and the server say in turn, with "~~" between. Requests that hold
 * "no" are denied. Every report must pass the checks, and what reaches the server over HTTP/1.1
 * must read as exactly the requests that were allowed. A secret is bound to the host, and
 * requests that hold "bound" get its terms: then its value must not reach the client.
 */
#include <signal.h>
#include <sys/socket.h>

#include "base/string_list.h"
#include "base/text.h"
#include "helpers/http/exchange.h"
#include "helpers/http/http1_read.h"
#include "helpers/http/reports.h"
#include "helpers/http/secrets/table.h"
#include "supervisor/network/http_reports.h"

#define VALUE "tk_Secret99"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

struct bench {
    struct link *link;
    int client[2], server[2], reports[2]; /* the helper has the first of each */
    struct queue sent;                    /* to the server */
    struct queue received;                /* by the client */
    struct secret_table secrets;
    bool all_bound;
    struct buffer allowed; /* the paths, as a string list */
};

static char packet[LONGEST_HTTP_PACKET];

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void judge(struct bench *bench, const struct checked_report *heard)
{
    const char *path = heard->texts[TEXT_PATH];
    bool denied = *heard->texts[TEXT_FAULT] || strstr(path, "no");
    struct term terms = {.places =
                             PLACE_HEADER | PLACE_NAMED | (strstr(path, "oauth") ? PLACE_BODY : 0)};
    bool is_bound = strstr(path, "bound");

    bench->all_bound &= is_bound;
    if (!denied)
        string_list_add(&bench->allowed, path);
    exchange_settle(bench->link,
                    &(struct order){denied ? ORDER_ANSWER : ORDER_ALLOW, 1, heard->report.request,
                                    denied ? 403 : 0},
                    denied ? span_of("denied")
                           : (struct span){(char *)&terms, is_bound ? sizeof terms : 0});
}

static bool take_reports(struct bench *bench)
{
    struct checked_report heard;
    bool any = false;

    for (ssize_t length; reports_flush(bench->reports[0]) &&
                         (length = read(bench->reports[1], packet, sizeof packet)) > 0;
         any = true) {
        require(http_report_check((struct span){packet, (size_t)length}, &heard));
        if (heard.report.kind == REPORT_REQUEST && bench->link)
            judge(bench, &heard);
        if (heard.report.kind == REPORT_TOKENS && bench->link)
            exchange_settle(bench->link, &(struct order){ORDER_TOKENS, 1, heard.report.request, 1},
                            (struct span){0});
    }
    return any;
}

static void settle(struct bench *bench)
{
    struct link *link = bench->link;

    for (bool busy = true; busy && link->stage != LINK_CLOSED;) {
        link->client.readable = link->client.writable = true;
        link->server.readable = link->server.writable = true;
        busy = link_advance(link);
        busy |= take_reports(bench);
        for (ssize_t length; (length = read(bench->server[1], packet, sizeof packet)) > 0;)
            queue_add(&bench->sent, packet, (size_t)length);
        for (ssize_t length; (length = read(bench->client[1], packet, sizeof packet)) > 0;
             busy = true)
            queue_add(&bench->received, packet, (size_t)length);
    }
}

static void check_sent(struct bench *bench, const struct handover *handover)
{
    for (bool more = true; more;) {
        struct http_origin origin = {"a", 80};
        struct http_message message = {0};
        struct http1_reader reader = {0};

        if (!http1_read_request(&reader, &bench->sent, &message.head))
            return;
        require(!reader.fault && !request_make_canonical(&message.head, handover, &origin));
        message.head.target[strcspn(message.head.target, "?")] = '\0';
        require(string_list_has(&bench->allowed,
                                *message.head.target == '*' ? "/" : message.head.target));
        reader = (struct http1_reader){message.head.chunked ? BODY_CHUNK_SIZE : BODY_COUNTED,
                                       .left = message.head.length};
        http1_read_body(&reader, &bench->sent, &message);
        require(!reader.fault);
        more = message.ended && !message.head.websocket;
        http_message_clear(&message);
    }
}

static struct span take_turn(struct span *input)
{
    const char *mark = memmem(input->start, input->length, "~~", 2);
    struct span turn = {input->start, mark ? (size_t)(mark - input->start) : input->length};
    size_t taken = turn.length + (mark ? 2 : 0);

    *input = (struct span){input->start + taken, input->length - taken};
    return turn;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    const struct handover handover = {"a", .port = 80};
    struct span input = {(const char *)bytes, length};
    static const char secret[] = VALUE "\0tk_Standin0\0key\0header=x-name";
    struct bench bench = {.all_bound = true};

    http_report_check(input, &(struct checked_report){0});
    signal(SIGPIPE, SIG_IGN);
    require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, bench.client) == 0 &&
            socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, bench.server) == 0 &&
            socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, bench.reports) == 0);
    bench.link =
        link_create(1, &handover, (int[]){bench.client[0], bench.server[0]}, take_turn(&input));
    table_add(&bench.secrets, 3, (struct span){secret, sizeof secret});
    bench.link->secrets = &bench.secrets;
    for (int turn = 0; settle(&bench), input.length > 0; turn++) {
        struct span words = take_turn(&input);

        send(turn % 2 ? bench.client[1] : bench.server[1], words.start, words.length, 0);
    }
    shutdown(length % 2 ? bench.client[1] : bench.server[1], SHUT_WR);
    settle(&bench);
    if (bench.link->version == &http1)
        check_sent(&bench, &handover);
    require(!bench.all_bound ||
            !memmem(queue_front(&bench.received), bench.received.length, VALUE, strlen(VALUE)));
    link_destroy(take_pointer(&bench.link));
    take_reports(&bench);

    queue_free(&bench.sent);
    queue_free(&bench.received);
    table_free(&bench.secrets);
    buffer_free(&bench.allowed);
    close(bench.client[1]);
    close(bench.server[1]);
    close(bench.reports[0]);
    close(bench.reports[1]);
    return 0;
}
