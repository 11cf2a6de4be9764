/* Records as events of the Open Cybersecurity Schema Framework, one JSON object a line. */
#include <arpa/inet.h>

#include "base/array.h"
#include "base/json.h"
#include "base/text.h"
#include "tools/export/export.h"

#define OCSF_VERSION "1.4.0"

/* The schema's own numbers. */
enum {
    CLASS_BASE = 0,
    CLASS_FILE = 1001,
    CLASS_KERNEL = 1003,
    CLASS_PROCESS = 1007,
    CLASS_AUTHENTICATION = 3002,
    CLASS_NETWORK = 4001,
    CLASS_HTTP = 4002,
    CLASS_DNS = 4003,
    CLASS_LIFECYCLE = 6002,
    FILE_CREATE = 1,
    FILE_READ = 2,
    FILE_UPDATE = 3,
    FILE_DELETE = 4,
    FILE_RENAME = 5,
    FILE_SET_ATTRIBUTES = 6,
    FILE_SET_SECURITY = 7,
    FILE_GET_ATTRIBUTES = 8,
    PROCESS_LAUNCH = 1,
    PROCESS_TERMINATE = 2,
    AUTHENTICATION_LOGON = 1,
    NETWORK_OPEN = 1,
    NETWORK_CLOSE = 2,
    NETWORK_TRAFFIC = 6,
    NETWORK_LISTEN = 7,
    DNS_TRAFFIC = 6,
    KERNEL_INVOKE = 4,
    LIFECYCLE_START = 3,
    LIFECYCLE_STOP = 4,
    OTHER = 99,
    UNKNOWN = 0,
    TYPE_FOLDER = 2,
    TYPE_SYMLINK = 7,
    TYPE_SYSTEM_CALL = 2,
    DIRECTION_INBOUND = 1,
    DIRECTION_OUTBOUND = 2,
    SEVERITY_INFORMATIONAL = 1,
    SEVERITY_MEDIUM = 3,
    STATUS_SUCCESS = 1,
    STATUS_FAILURE = 2,
    ACTION_ALLOWED = 1, /* as dispositions, these two are "Allowed" and "Blocked" */
    ACTION_DENIED = 2,
};

struct event {
    struct exporter *exporter;
    const struct entry *entry;
    const struct mapping *mapping;
    struct buffer *out;
    uint64_t mapped; /* a bit for each member that has found its place */
};

struct mapping {
    const char *op;
    int class;
    int activity;
    const char *subject; /* the member without which the class would lack a required object */
    void (*add)(struct event *event);
    int type; /* of the file, or the direction of the connection */
};

_Static_assert(ENTRY_MEMBER_LIMIT <= 64, "struct event has a bit for each member");

static bool is_text(struct span value)
{
    return value.start && value.start[0] == '"';
}

/* The member as JSON, if it is a string or, as asked, a whole number. */
static struct span take(struct event *event, const char *key, bool number)
{
    const struct entry *entry = event->entry;
    size_t length = strlen(key);
    int64_t ignored;

    for (size_t i = entry->member_count; i-- > 0;) {
        const struct member *member = &entry->members[i];

        if (member->key.length != length || memcmp(member->key.start, key, length) != 0)
            continue;
        if (number ? !scan_integer(member->value, &ignored) : !is_text(member->value))
            break;
        event->mapped |= UINT64_C(1) << i;
        return member->value;
    }
    return (struct span){0};
}

static void add_span(struct buffer *out, const char *name, struct span value)
{
    if (!value.start)
        return;
    json_add_raw(out, name, "");
    buffer_add(out, value.start, value.length);
}

static void map_text(struct event *event, const char *name, const char *key)
{
    add_span(event->out, name, take(event, key, false));
}

static void map_number(struct event *event, const char *name, const char *key)
{
    add_span(event->out, name, take(event, key, true));
}

static void map_file(struct event *event, const char *name, const char *key, int type)
{
    struct span path = take(event, key, false);

    if (!path.start)
        return;

    const char *slash = memrchr(path.start, '/', path.length);
    const char *base = (slash ? slash : path.start) + 1;
    json_begin_object(event->out, name);
    json_add_raw(event->out, "name", "\"");
    buffer_add(event->out, base, (size_t)(path.start + path.length - base));
    add_span(event->out, "path", path);
    json_add_integer(event->out, "type_id", type);
    json_end_object(event->out);
}

static void add_files(struct event *event)
{
    map_file(event, "file", "path", event->mapping->type);
    map_file(event, "file_result", "to", event->mapping->type);
}

/* The process is what ran. What a rewritten exec asked for stays among the unmapped. */
static void add_process(struct event *event)
{
    struct buffer *command = &event->exporter->text;
    const char *program = is_text(entry_get(event->entry, "to")) ? "to" : "path";

    buffer_truncate(command, 0);
    if (!entry_get(event->entry, "to_argv").start)
        entry_command(event->entry, command);
    json_begin_object(event->out, "process");
    map_number(event, "pid", "pid");
    map_file(event, "file", entry_is(event->entry, "op", "exec") ? program : "exe", UNKNOWN);
    if (command->length)
        json_add_text(event->out, "cmd_line", command->data);
    json_end_object(event->out);
    map_number(event, "exit_code", "exit");
}

static bool has_ip_address(struct event *event)
{
    struct buffer *text = &event->exporter->text;
    struct in6_addr address;

    buffer_truncate(text, 0);
    scan_text(entry_get(event->entry, "addr"), text);
    return inet_pton(AF_INET, buffer_text(text), &address) == 1 ||
           inet_pton(AF_INET6, buffer_text(text), &address) == 1;
}

static void add_endpoint(struct event *event, bool named)
{
    json_begin_object(event->out, "dst_endpoint");
    map_text(event, has_ip_address(event) ? "ip" : "name", "addr");
    map_number(event, "port", "port");
    if (named)
        map_text(event, "hostname", "host");
    json_end_object(event->out);
    json_begin_object(event->out, "connection_info");
    json_add_integer(event->out, "direction_id", event->mapping->type);
    map_text(event, "protocol_name", "protocol");
    json_end_object(event->out);
}

static void add_connection(struct event *event)
{
    add_endpoint(event, true);
    if (!entry_get(event->entry, "sent").start)
        return;
    json_begin_object(event->out, "traffic");
    map_number(event, "bytes_out", "sent");
    map_number(event, "bytes_in", "received");
    json_end_object(event->out);
}

/* The schema numbers these from 1, and knows no others. */
static int activity_of_method(const struct entry *entry)
{
    static const char *const methods[] = {"CONNECT", "DELETE", "GET", "HEAD",
                                          "OPTIONS", "POST",   "PUT", "TRACE"};

    for (size_t i = 0; i < COUNT_OF(methods); i++)
        if (entry_is(entry, "method", methods[i]))
            return (int)i + 1;
    return OTHER;
}

static void add_url(struct event *event)
{
    struct buffer *text = &event->exporter->text;

    buffer_truncate(text, 0);
    if (!scan_text(take(event, "url", false), text) || !text->length)
        return;

    char *query = text->data;
    json_begin_object(event->out, "url");
    json_add_text(event->out, "path", strsep(&query, "?"));
    if (query)
        json_add_text(event->out, "query_string", query);
    map_text(event, "hostname", "host");
    map_number(event, "port", "port");
    json_end_object(event->out);
}

static void add_request(struct event *event)
{
    struct span status = take(event, "status", true);

    add_connection(event);
    json_begin_object(event->out, "http_request");
    if (activity_of_method(event->entry) != OTHER)
        map_text(event, "http_method", "method");
    add_url(event);
    json_end_object(event->out);
    if (!status.start)
        return;
    json_begin_object(event->out, "http_response");
    add_span(event->out, "code", status);
    json_end_object(event->out);
}

static void add_lookup(struct event *event)
{
    static const char *const rcodes[] = {"NOERROR",  "FORMERR", "SERVFAIL",
                                         "NXDOMAIN", "NOTIMP",  "REFUSED"};
    struct cursor answers = scan_array(entry_get(event->entry, "answers"));

    if (is_text(entry_get(event->entry, "addr")))
        add_endpoint(event, false);
    json_begin_object(event->out, "query");
    map_text(event, "hostname", "host");
    map_text(event, "type", "type");
    json_end_object(event->out);
    for (size_t i = 0; i < COUNT_OF(rcodes); i++)
        if (entry_is(event->entry, "rcode", rcodes[i]))
            json_add_integer(event->out, "rcode_id", (int64_t)i);
    json_begin_array(event->out, "answers");
    for (struct span answer; scan_next_element(&answers, &answer) && is_text(answer);) {
        json_begin_object(event->out, NULL);
        add_span(event->out, "rdata", answer);
        json_end_object(event->out);
    }
    json_end_array(event->out);
}

static void add_login(struct event *event)
{
    json_begin_object(event->out, "user");
    map_text(event, "name", "login");
    json_end_object(event->out);
    json_add_raw(event->out, "service", "{\"name\":\"ssh\"}");
    if (!is_text(entry_get(event->entry, "host")))
        return;
    json_begin_object(event->out, "dst_endpoint");
    map_text(event, "hostname", "host");
    map_number(event, "port", "port");
    json_end_object(event->out);
}

static void add_system_call(struct event *event)
{
    json_begin_object(event->out, "kernel");
    map_text(event, "name", "name");
    map_text(event, "system_call", "name");
    json_add_integer(event->out, "type_id", TYPE_SYSTEM_CALL);
    json_end_object(event->out);
}

static void add_product(struct event *event, const char *name)
{
    json_add_raw(event->out, name, "{\"name\":\"sysgate\",\"vendor_name\":\"sysgate\"");
    if (event->exporter->version.length)
        json_add_raw(event->out, "version", event->exporter->version.data);
    json_end_object(event->out);
}

static void add_application(struct event *event)
{
    add_product(event, "app");
}

static const struct mapping mappings[] = {
    {"open", CLASS_FILE, FILE_READ, "path", add_files, UNKNOWN},
    {"access", CLASS_FILE, FILE_GET_ATTRIBUTES, "path", add_files, UNKNOWN},
    {"mkdir", CLASS_FILE, FILE_CREATE, "path", add_files, TYPE_FOLDER},
    {"mknod", CLASS_FILE, FILE_CREATE, "path", add_files, UNKNOWN},
    {"link", CLASS_FILE, FILE_CREATE, "path", add_files, UNKNOWN},
    {"symlink", CLASS_FILE, FILE_CREATE, "path", add_files, TYPE_SYMLINK},
    {"truncate", CLASS_FILE, FILE_UPDATE, "path", add_files, UNKNOWN},
    {"undo", CLASS_FILE, FILE_UPDATE, "path", add_files, UNKNOWN},
    {"review", CLASS_FILE, FILE_UPDATE, "path", add_files, UNKNOWN},
    {"unlink", CLASS_FILE, FILE_DELETE, "path", add_files, UNKNOWN},
    {"rmdir", CLASS_FILE, FILE_DELETE, "path", add_files, TYPE_FOLDER},
    {"rename", CLASS_FILE, FILE_RENAME, "path", add_files, UNKNOWN},
    {"utimes", CLASS_FILE, FILE_SET_ATTRIBUTES, "path", add_files, UNKNOWN},
    {"chattr", CLASS_FILE, FILE_SET_ATTRIBUTES, "path", add_files, UNKNOWN},
    {"setxattr", CLASS_FILE, FILE_SET_ATTRIBUTES, "path", add_files, UNKNOWN},
    {"removexattr", CLASS_FILE, FILE_SET_ATTRIBUTES, "path", add_files, UNKNOWN},
    {"chmod", CLASS_FILE, FILE_SET_SECURITY, "path", add_files, UNKNOWN},
    {"chown", CLASS_FILE, FILE_SET_SECURITY, "path", add_files, UNKNOWN},
    {"getxattr", CLASS_FILE, FILE_GET_ATTRIBUTES, "path", add_files, UNKNOWN},
    {"listxattr", CLASS_FILE, FILE_GET_ATTRIBUTES, "path", add_files, UNKNOWN},
    {"stat", CLASS_FILE, FILE_GET_ATTRIBUTES, "path", add_files, UNKNOWN},
    {"readlink", CLASS_FILE, FILE_GET_ATTRIBUTES, "path", add_files, TYPE_SYMLINK},
    {"watch", CLASS_FILE, OTHER, "path", add_files, UNKNOWN},
    {"chdir", CLASS_FILE, OTHER, "path", add_files, TYPE_FOLDER},
    {"exec", CLASS_PROCESS, PROCESS_LAUNCH, "op", add_process, 0},
    {"fork", CLASS_PROCESS, PROCESS_LAUNCH, "op", add_process, 0},
    {"exit", CLASS_PROCESS, PROCESS_TERMINATE, "op", add_process, 0},
    {"connect", CLASS_NETWORK, NETWORK_OPEN, "addr", add_connection, DIRECTION_OUTBOUND},
    {"transfer", CLASS_NETWORK, NETWORK_CLOSE, "addr", add_connection, DIRECTION_OUTBOUND},
    {"send", CLASS_NETWORK, NETWORK_TRAFFIC, "addr", add_connection, DIRECTION_OUTBOUND},
    {"listen", CLASS_NETWORK, NETWORK_LISTEN, "addr", add_connection, DIRECTION_INBOUND},
    {"bind", CLASS_NETWORK, OTHER, "addr", add_connection, UNKNOWN},
    {"request", CLASS_HTTP, OTHER, "addr", add_request, DIRECTION_OUTBOUND},
    {"dns", CLASS_DNS, DNS_TRAFFIC, "host", add_lookup, DIRECTION_OUTBOUND},
    {"sign", CLASS_AUTHENTICATION, AUTHENTICATION_LOGON, "login", add_login, 0},
    {"syscall", CLASS_KERNEL, KERNEL_INVOKE, "name", add_system_call, 0},
    {"start", CLASS_LIFECYCLE, LIFECYCLE_START, "op", add_application, 0},
    {"end", CLASS_LIFECYCLE, LIFECYCLE_STOP, "op", add_application, 0},
};

/* The system's classes, those of category 1, all require an actor. */
static const struct mapping *mapping_of(const struct entry *entry)
{
    static const struct mapping base = {.class = CLASS_BASE, .activity = OTHER};
    struct span op = entry_get(entry, "op");
    int64_t pid;

    for (const struct mapping *row = mappings; row < mappings + COUNT_OF(mappings); row++)
        if (scan_is_text(op, row->op) && is_text(entry_get(entry, row->subject)) &&
            (row->class / 1000 != 1 || scan_integer(entry_get(entry, "pid"), &pid)))
            return row;
    return &base;
}

static int activity_of(const struct event *event)
{
    if (event->mapping->class == CLASS_HTTP)
        return activity_of_method(event->entry);
    if (event->mapping->class != CLASS_FILE || event->mapping->activity != FILE_READ)
        return event->mapping->activity;
    if (span_equal(entry_get(event->entry, "created"), "true"))
        return FILE_CREATE;
    return entry_is(event->entry, "access", "read") ? FILE_READ : FILE_UPDATE;
}

/* Since 1970, or 0 for anything but "2026-12-25T06:48:30.528...". */
static int64_t milliseconds_of(struct span time)
{
    static const char form[] = "\"0000-00-00T00:00:00.000";
    int64_t parts[7] = {0};
    int64_t *part = parts;

    for (size_t i = 1; form[i]; i++) {
        if (i >= time.length || (form[i] == '0' ? time.start[i] < '0' || time.start[i] > '9'
                                                : time.start[i] != form[i]))
            return 0;
        if (form[i] == '0')
            *part = *part * 10 + time.start[i] - '0';
        else
            part++;
    }

    /* In years that start in March, the leap day comes last. */
    int64_t year = parts[0] - (parts[1] < 3), month = (parts[1] + 9) % 12;
    int64_t days =
        year * 365 + year / 4 - year / 100 + year / 400 + (month * 153 + 2) / 5 + parts[2] - 719469;
    return (((days * 24 + parts[3]) * 60 + parts[4]) * 60 + parts[5]) * 1000 + parts[6];
}

static void add_classification(struct event *event)
{
    int class = event->mapping->class, activity = activity_of(event);

    json_add_integer(event->out, "category_uid", class / 1000);
    json_add_integer(event->out, "class_uid", class);
    json_add_integer(event->out, "activity_id", activity);
    if (activity == OTHER)
        map_text(event, "activity_name",
                 is_text(entry_get(event->entry, "method")) ? "method" : "op");
    json_add_integer(event->out, "type_uid", class * 100 + activity);
    json_add_integer(event->out, "time", milliseconds_of(entry_get(event->entry, "time")));
}

static void add_metadata(struct event *event)
{
    json_add_raw(event->out, "metadata",
                 "{\"version\":\"" OCSF_VERSION "\",\"profiles\":[\"host\",\"security_control\"]");
    add_product(event, "product");
    if (event->exporter->run.length)
        json_add_raw(event->out, "correlation_uid", event->exporter->run.data);
    map_number(event, "sequence", "seq");
    map_text(event, "event_code", "op");
    map_text(event, "original_time", "time");
    json_end_object(event->out);

    json_begin_object(event->out, "device");
    json_add_integer(event->out, "type_id", UNKNOWN);
    if (event->exporter->host.length)
        json_add_raw(event->out, "hostname", event->exporter->host.data);
    else
        json_add_text(event->out, "name", "unknown");
    json_end_object(event->out);
}

static void add_outcome(struct event *event)
{
    const struct entry *entry = event->entry;
    struct span verdict = entry_get(entry, "verdict");
    bool denied = scan_is_text(verdict, "deny") || scan_is_text(verdict, "hold");
    bool stopped = denied || entry_get(entry, "would").start || entry_is(entry, "op", "limit");
    bool notable = stopped && !entry_get(entry, "probe").start;
    bool failed = entry_is(entry, "op", "undo")
                      ? entry_get(entry, "reason").start != NULL
                      : entry_get(entry, "error").start && !entry_is(entry, "error", "EINPROGRESS");

    json_add_integer(event->out, "severity_id", notable ? SEVERITY_MEDIUM : SEVERITY_INFORMATIONAL);
    json_add_integer(event->out, "status_id", failed ? STATUS_FAILURE : STATUS_SUCCESS);
    map_text(event, "status_code", "error");
    map_text(event, "status_detail", "reason");
    if (verdict.start) {
        json_add_integer(event->out, "action_id", denied ? ACTION_DENIED : ACTION_ALLOWED);
        json_add_integer(event->out, "disposition_id", denied ? ACTION_DENIED : ACTION_ALLOWED);
    }

    struct span rule = take(event, "rule", false);
    if (rule.start) {
        json_begin_object(event->out, "policy");
        add_span(event->out, "name", rule);
        json_end_object(event->out);
    }
}

static void add_actor(struct event *event)
{
    struct span pid = take(event, "pid", true);

    if (!pid.start)
        return;

    struct span parent = take(event, "ppid", true);
    json_begin_object(event->out, "actor");
    json_begin_object(event->out, "process");
    add_span(event->out, "pid", pid);
    map_file(event, "file", "exe", UNKNOWN);
    if (parent.start) {
        json_begin_object(event->out, "parent_process");
        add_span(event->out, "pid", parent);
        json_end_object(event->out);
    }
    json_end_object(event->out);
    json_end_object(event->out);
}

static void add_unmapped(struct event *event)
{
    json_begin_object(event->out, "unmapped");
    for (size_t i = 0; i < event->entry->member_count; i++) {
        const struct member *member = &event->entry->members[i];
        const char *start = member->key.start - 1;

        if (!(event->mapped >> i & 1))
            add_span(
                event->out, NULL,
                (struct span){start, (size_t)(member->value.start + member->value.length - start)});
    }
    json_end_object(event->out);
}

static void remember(struct buffer *kept, const struct entry *entry, const char *key)
{
    struct span value = entry_get(entry, key);

    buffer_truncate(kept, 0);
    if (is_text(value))
        buffer_add(kept, value.start, value.length);
}

void export_ocsf(struct exporter *exporter, const struct entry *entry, struct buffer *out)
{
    struct event event = {exporter, entry, mapping_of(entry), out, 0};

    if (entry_is(entry, "op", "start")) {
        remember(&exporter->run, entry, "id");
        remember(&exporter->host, entry, "host");
        remember(&exporter->version, entry, "version");
    }
    json_begin_object(out, NULL);
    add_classification(&event);
    add_metadata(&event);
    add_outcome(&event);
    add_actor(&event);
    if (event.mapping->add)
        event.mapping->add(&event);
    add_unmapped(&event);
    buffer_add_text(out, "}\n");
}
