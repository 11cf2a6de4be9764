/* Reduces a record to an event. */
#include "tools/report/event.h"

#include "audit/record.h"
#include "base/array.h"

static const struct {
    const char *op;
    enum action action;
} actions[] = {
    {"open", ACTION_READ},       {"access", ACTION_LOOK},       {"exec", ACTION_EXEC},
    {"exit", ACTION_EXIT},       {"mkdir", ACTION_MKDIR},       {"unlink", ACTION_DELETE},
    {"rmdir", ACTION_DELETE},    {"rename", ACTION_RENAME},     {"link", ACTION_LINK},
    {"symlink", ACTION_WRITE},   {"mknod", ACTION_WRITE},       {"truncate", ACTION_WRITE},
    {"chmod", ACTION_CHMOD},     {"chown", ACTION_METADATA},    {"utimes", ACTION_METADATA},
    {"chattr", ACTION_METADATA}, {"setxattr", ACTION_METADATA}, {"removexattr", ACTION_METADATA},
    {"getxattr", ACTION_LOOK},   {"listxattr", ACTION_LOOK},    {"watch", ACTION_LOOK},
    {"connect", ACTION_CONNECT}, {"send", ACTION_CONNECT},      {"dns", ACTION_LOOKUP},
    {"listen", ACTION_LISTEN},   {"syscall", ACTION_SYSCALL},   {"limit", ACTION_LIMIT},
    {"undo", ACTION_METADATA},   {"review", ACTION_WRITE},      {"request", ACTION_REQUEST},
    {"sign", ACTION_SIGN},
};

static enum action action_of(const struct entry *entry)
{
    struct span op = entry_get(entry, "op");

    for (size_t i = 0; i < COUNT_OF(actions); i++)
        if (scan_is_text(op, actions[i].op))
            return actions[i].action;
    return ACTION_NONE;
}

static const char *obstacle_of(const struct event *event)
{
    struct span error = entry_get(event->entry, "error");

    if (event->denied)
        return "denied";
    if (entry_is(event->entry, "verdict", "hold"))
        return "held";
    if (event_flag(event, "masked") && !event_flag(event, "draft"))
        return "masked";
    if (entry_is(event->entry, "op", "undo"))
        return entry_get(event->entry, "reason").start ? "failed" : NULL;
    if (!error.start || scan_is_text(error, "EINPROGRESS"))
        return NULL;
    return scan_is_text(error, "ENOENT") || scan_is_text(error, "ENOTDIR") ? "missing" : "failed";
}

static bool add_endpoint(const struct entry *entry, struct buffer *out)
{
    struct span address = entry_get(entry, "addr");
    struct span port = entry_get(entry, "port");
    int64_t number;

    if (!entry_bytes(entry, "host", out)) {
        if (!address.start)
            return false;

        bool bracketed = port.start && memchr(address.start, ':', address.length);
        buffer_add_text(out, bracketed ? "[" : "");
        entry_bytes(entry, "addr", out);
        buffer_add_text(out, bracketed ? "]" : "");
    }
    /* The port of a look-up is the resolver's, not the host's. */
    if (scan_integer(port, &number) && !entry_is(entry, "op", "dns")) {
        buffer_add_byte(out, ':');
        buffer_add(out, port.start, port.length);
    }
    return true;
}

static void decode_subject(struct event *event)
{
    const struct entry *entry = event->entry;
    bool has_two = event->action == ACTION_RENAME || event->action == ACTION_LINK;

    buffer_truncate(&event->subject, 0);
    buffer_truncate(&event->to, 0);
    if (has_two)
        entry_bytes(entry, "to", &event->to);
    if (event->action == ACTION_REQUEST && entry_bytes(entry, "method", &event->subject)) {
        buffer_add_byte(&event->subject, ' ');
        entry_request_target(entry, &event->subject);
        buffer_truncate(&event->subject, strcspn(event_subject(event), "?"));
        return;
    }
    if (add_endpoint(entry, &event->subject))
        return;
    if (event->action == ACTION_SIGN) {
        buffer_add_text(&event->subject, "ssh signature");
        return;
    }
    if (entry_is(entry, "op", "agent"))
        buffer_add_text(&event->subject, "ssh agent ");
    /* What a rewritten call reached is what counts, not what it named. */
    if (!has_two && entry_bytes(entry, "to", &event->subject))
        return;
    if (!entry_bytes(entry, "path", &event->subject))
        entry_bytes(entry, "name", &event->subject);
}

void event_decode(struct event *event, const struct entry *entry)
{
    struct span access = entry_get(entry, "access");

    event->entry = entry;
    event->action = action_of(entry);
    event->reads = event->action == ACTION_READ && !scan_is_text(access, "write");
    if (event->action == ACTION_READ && access.start && !scan_is_text(access, "read"))
        event->action = ACTION_WRITE;
    /* What came of a draft is told by its review. */
    if (event_flag(event, "draft"))
        event->action = event->reads ? ACTION_READ : ACTION_LOOK;
    event->creates = event->action == ACTION_MKDIR ||
                     (event->action == ACTION_WRITE &&
                      (event_flag(event, "created") || entry_is(entry, "op", "symlink")));
    event->denied = entry_is(entry, "verdict", "deny");
    event->would_stop = !event->denied && entry_met_objection(entry);
    event->probe = entry_is_probe(entry);
    event->obstacle = obstacle_of(event);
    decode_subject(event);
    /* Only a forged log has longer names, and matching them would take minutes. */
    buffer_truncate(&event->subject, AUDIT_TEXT_LIMIT);
    buffer_truncate(&event->to, AUDIT_TEXT_LIMIT);
}

void event_add_host(const struct event *event, struct buffer *out)
{
    if (!add_endpoint(event->entry, out))
        buffer_add_text(out, event_subject(event));
}

void event_free(struct event *event)
{
    buffer_free(&event->subject);
    buffer_free(&event->to);
}
