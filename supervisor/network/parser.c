/* The asking side of the network helper. */
#include "supervisor/network/parser.h"

#include <sched.h>
#include <sys/wait.h>

#include "base/mutex.h"
#include "helpers/exchange.h"
#include "supervisor/network/dns.h"
#include "supervisor/network/parser_checks.h"

enum {
    PATIENCE_SECONDS = 10
};

struct parser {
    pthread_mutex_t lock; /* held until the reply is checked, so that a liar gets no further job */
    struct helper helper;
    int processor; /* that the helper is confined to, or -1 */
    struct buffer job, reply;
};

#define PARSER_IDLE                                                                 \
    {                                                                               \
        PTHREAD_MUTEX_INITIALIZER, {.socket = -1}, .reply.limit = LONGEST_NET_REPLY \
    }

/*
 * Each side's bytes have a process of their own. A program that took over the one which reads its
 * queries would otherwise also choose the addresses that an allowed name opens.
 */
static struct parser of_program = PARSER_IDLE, of_servers = PARSER_IDLE;

static void begin_job(struct parser *parser, const char *kind, const uint8_t *bytes, size_t length)
{
    buffer_truncate(&parser->job, 0);
    message_add_text(&parser->job, kind);
    message_add(&parser->job, bytes, length);
}

/*
 * Waking another processor takes longer than a job does. This thread is about to wait, so
 * the helper is given its processor.
 */
static void bring_here(struct parser *parser)
{
    int processor = sched_getcpu();
    cpu_set_t only;

    if (processor < 0 || processor == parser->processor)
        return;
    CPU_ZERO(&only);
    CPU_SET((size_t)processor, &only);
    sched_setaffinity(parser->helper.pid, sizeof only, &only);
    parser->processor = processor;
}

static int exchange(struct parser *parser)
{
    bool is_new = !parser->helper.pid;
    int result = helper_summon(&parser->helper, NET_HELPER_NAME, PATIENCE_SECONDS);

    if (result < 0)
        return result;
    if (is_new)
        parser->processor = -1;
    else
        bring_here(parser);
    return helper_exchange(&parser->helper, &parser->job, &parser->reply);
}

/* `result` is the exchange's; if that is 0, the reply has failed its check. */
static int fail(struct parser *parser, int result, struct error *error)
{
    const char *cause = helper_failure(result < 0 ? result : -EBADMSG);
    int status = helper_stop(&parser->helper);

    if (result == -EPIPE && WIFSIGNALED(status))
        return error_set(error, EIO, "the network helper failed: %s of signal %d", cause,
                         WTERMSIG(status));
    return error_set(error, EIO, "the network helper failed: %s", cause);
}

int parser_read_query(const uint8_t *message, size_t length, struct dns_query *out,
                      struct error *error)
{
    struct parser *parser = &of_program;
    HOLD(&parser->lock);

    begin_job(parser, JOB_DNS_QUERY, message, length);
    int result = exchange(parser);
    return result == 0 && parser_check_query(&parser->reply, out) ? 0 : fail(parser, result, error);
}

void parser_expect_answer(void)
{
    HOLD(&of_servers.lock);

    helper_summon(&of_servers.helper, NET_HELPER_NAME, PATIENCE_SECONDS);
}

int parser_read_answer(const struct dns_query *query, const uint8_t *answer, size_t length,
                       struct answer_reading *out, struct buffer *addresses, struct error *error)
{
    struct parser *parser = &of_servers;
    uint8_t request[DNS_QUERY_SIZE];
    HOLD(&parser->lock);

    begin_job(parser, JOB_DNS_ANSWER, request, dns_build_query(query, 0, request));
    message_add(&parser->job, answer, length);
    int result = exchange(parser);
    return result == 0 && parser_check_answer(&parser->reply, query, answer, length, out, addresses)
               ? 0
               : fail(parser, result, error);
}

int parser_read_first_message(const uint8_t *bytes, size_t length, struct first_reading *out,
                              struct error *error)
{
    struct parser *parser = &of_program;
    HOLD(&parser->lock);

    begin_job(parser, JOB_FIRST_MESSAGE, bytes, length);
    int result = exchange(parser);
    return result == 0 && parser_check_first_message(&parser->reply, length, out)
               ? 0
               : fail(parser, result, error);
}

int parser_read_tunnel_reply(const uint8_t *bytes, size_t length, bool *granted,
                             struct error *error)
{
    struct parser *parser = &of_servers;
    HOLD(&parser->lock);

    begin_job(parser, JOB_TUNNEL_REPLY, bytes, length);
    int result = exchange(parser);
    return result == 0 && parser_check_tunnel_reply(&parser->reply, granted)
               ? 0
               : fail(parser, result, error);
}

static void stop(struct parser *parser)
{
    HOLD(&parser->lock);

    helper_stop(&parser->helper);
}

void parsers_stop(void)
{
    stop(&of_program);
    stop(&of_servers);
}
