/* Tells requests to the ssh agent apart by how they begin. */
#include "supervisor/ssh/outline.h"

#include "helpers/ssh/protocol.h"
#include "helpers/ssh/wire.h"

bool outline_is_binding(const struct buffer *request)
{
    struct packet_cursor rest = cursor_over(request->data, request->length);

    return cursor_number(&rest, 1) == AGENT_EXTENSION && wire_is(wire_string(&rest), SESSION_BIND);
}

static struct packet_cursor data_to_sign(const struct buffer *request)
{
    struct packet_cursor rest = cursor_over(request->data, request->length);

    rest.failed = cursor_number(&rest, 1) != AGENT_SIGN;
    wire_string(&rest); /* the key */
    return wire_string(&rest);
}

/* A certificate begins with a string too, but the byte after that is 0. */
bool outline_is_login(const struct buffer *request)
{
    struct packet_cursor data = data_to_sign(request);

    wire_string(&data); /* the session */
    return cursor_number(&data, 1) == USERAUTH_REQUEST;
}

bool outline_is_git_signature(const struct buffer *request)
{
    struct packet_cursor data = data_to_sign(request);

    return cursor_skip(&data, FILE_SIGNATURE) && wire_is(wire_string(&data), "git");
}
