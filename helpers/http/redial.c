/* Connects to the server anew for a request that waited on a question. */
#include "helpers/http/redial.h"

#include "helpers/http/handshake.h"
#include "helpers/http/http1_read.h"
#include "helpers/http/reports.h"

bool redial_begin(struct exchange *exchange)
{
    struct link *link = exchange->link;

    if (!exchange->may_redial || link->stage != LINK_OPEN)
        return false;
    exchange->may_redial = false;
    wire_close(&link->server, true);
    link->stage = LINK_REDIALLING;
    report_add(&(struct http_report){REPORT_REDIAL, .link = link->id}, NULL, 0);
    return true;
}

static void give_up(struct link *link)
{
    wire_close(&link->server, false);
    link->stage = LINK_OPEN;
}

void redial_take(struct link *link, int fd, struct span tunnel)
{
    link->server = (struct wire){fd, .sent = link->server.sent, .received = link->server.received};
    link->awaits_tunnel = tunnel.length > 0;
    queue_add(&link->server.out, tunnel.start, tunnel.length);
    if (fd < 0)
        give_up(link);
}

static void await_tunnel(struct link *link)
{
    struct http1_reader reader = {0};
    struct head head = {0};

    wire_fill(&link->server);

    bool has_replied = http1_read_response(&reader, &link->server.in, &head);
    if (has_replied && !reader.fault && head.status / 100 == 2 && link->server.in.length == 0)
        link->awaits_tunnel = false;
    else if (has_replied || link->server.ended)
        give_up(link);
    head_clear(&head);
}

void redial_advance(struct link *link)
{
    if (link->server.fd >= 0 && link->awaits_tunnel)
        await_tunnel(link);
    if (link->server.fd < 0 || link->awaits_tunnel)
        return;

    int result = link->handover.tls ? handshake_repeat(link) : 0;
    if (result == 0)
        link->stage = LINK_OPEN;
    else if (result != -EAGAIN)
        give_up(link);
}
