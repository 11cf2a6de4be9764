/* A client of `sysgate mcp`. */
#include "tests/e2e/mcp.h"

#include <stdarg.h>

#include "base/memory.h"

struct process *server;

static const char *meta = "";
static int last_id;
static json_t *returned; /* the offsets of those messages, as keys */

void mcp_start(const char *options)
{
    server = start(.line = formatted("exec sysgate mcp %s", options));
    returned = json_object();
}

const char *mcp_open_as(const char *options, const char *revision, const char *capabilities)
{
    mcp_start(options);

    const char *response =
        mcp_response(mcp_request("initialize", formatted("'protocolVersion':'%s','capabilities':%s",
                                                         revision, capabilities)));
    mcp_send("{'jsonrpc':'2.0','method':'notifications/initialized'}");
    return response;
}

void mcp_open(const char *options)
{
    mcp_open_as(options, "2025-11-25", "{}");
}

void mcp_use_meta(const char *capabilities)
{
    meta = formatted("'_meta':{'io.modelcontextprotocol/protocolVersion':'2026-07-28',"
                     "'io.modelcontextprotocol/clientCapabilities':%s}",
                     capabilities);
}

static char *requoted(char *text)
{
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    return text;
}

void mcp_send(const char *format, ...)
{
    va_list arguments;
    char *line;

    va_start(arguments, format);
    expect_true(vasprintf(&line, format, arguments) >= 0);
    va_end(arguments);
    type_text(server, formatted("%s\n", requoted(line)));
}

int mcp_request(const char *method, const char *members)
{
    mcp_send("{'jsonrpc':'2.0','id':%d,'method':'%s','params':{%s%s%s}}", ++last_id, method, meta,
             *meta && *members ? "," : "", members);
    return last_id;
}

const char *mcp_await(const char *text)
{
    const char *wanted = requoted(must_copy(text));

    for (size_t offset = 0;;) {
        const char *start = server->out + offset, *end = strchr(start, '\n');

        if (!end) {
            wait_for_more(server);
            continue;
        }

        const char *key = formatted("%zu", offset);
        offset += (size_t)(end - start) + 1;
        if (memmem(start, (size_t)(end - start), wanted, strlen(wanted)) &&
            !json_object_get(returned, key)) {
            json_object_set_new(returned, key, json_true());
            return must_copy_bytes(start, (size_t)(end - start));
        }
    }
}

const char *mcp_response(int id)
{
    return mcp_await(formatted("'id':%d,", id));
}

int mcp_begin(const char *tool, const char *format, ...)
{
    va_list arguments;
    char *members;

    va_start(arguments, format);
    expect_true(vasprintf(&members, format, arguments) >= 0);
    va_end(arguments);
    return mcp_request("tools/call", formatted("'name':'%s','arguments':{%s}", tool, members));
}

const char *mcp_member(const char *message, const char *key)
{
    const char *member = json_member(parse_json(message), key);

    EXPECT(member ? NULL : formatted("no %s in %s", key, message));
    return member;
}
