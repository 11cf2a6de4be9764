/* The OCSF class of each kind of record, and the objects that are particular to that class. */
#include "tools/export/ocsf_classes.h"

#include <arpa/inet.h>

#include "base/array.h"
#include "base/json.h"
#include "base/text.h"

static void add_files(struct ocsf_event *event)
{
    ocsf_map_file(event, "file", "path", event->mapping->type);
    ocsf_map_file(event, "file_result", "to", event->mapping->type);
}

/* The process is what ran. What a rewritten exec asked for stays among the unmapped. */
static void add_process(struct ocsf_event *event)
{
    struct buffer *command = &event->exporter->text;
    const char *program = ocsf_is_text(entry_get(event->entry, "to")) ? "to" : "path";

    buffer_truncate(command, 0);
    if (!entry_get(event->entry, "to_argv").start)
        entry_command(event->entry, command);
    json_begin_object(event->out, "process");
    ocsf_map_number(event, "pid", "pid");
    ocsf_map_file(event, "file", entry_is(event->entry, "op", "exec") ? program : "exe", UNKNOWN);
    if (command->length)
        json_add_text(event->out, "cmd_line", command->data);
    json_end_object(event->out);
    ocsf_map_number(event, "exit_code", "exit");
}

static bool has_ip_address(struct ocsf_event *event)
{
    struct buffer *text = &event->exporter->text;
    struct in6_addr address;

    buffer_truncate(text, 0);
    scan_text(entry_get(event->entry, "addr"), text);
    return inet_pton(AF_INET, buffer_text(text), &address) == 1 ||
           inet_pton(AF_INET6, buffer_text(text), &address) == 1;
}

static void add_endpoint(struct ocsf_event *event, bool named)
{
    json_begin_object(event->out, "dst_endpoint");
    ocsf_map_text(event, has_ip_address(event) ? "ip" : "name", "addr");
    ocsf_map_number(event, "port", "port");
    if (named)
        ocsf_map_text(event, "hostname", "host");
    json_end_object(event->out);
    json_begin_object(event->out, "connection_info");
    json_add_integer(event->out, "direction_id", event->mapping->type);
    ocsf_map_text(event, "protocol_name", "protocol");
    json_end_object(event->out);
}

static void add_connection(struct ocsf_event *event)
{
    add_endpoint(event, true);
    if (!entry_get(event->entry, "sent").start)
        return;
    json_begin_object(event->out, "traffic");
    ocsf_map_number(event, "bytes_out", "sent");
    ocsf_map_number(event, "bytes_in", "received");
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

static void add_url(struct ocsf_event *event)
{
    struct buffer *text = &event->exporter->text;

    buffer_truncate(text, 0);
    if (!scan_text(ocsf_take(event, "url", false), text) || !text->length)
        return;

    char *query = text->data;
    json_begin_object(event->out, "url");
    json_add_text(event->out, "path", strsep(&query, "?"));
    if (query)
        json_add_text(event->out, "query_string", query);
    ocsf_map_text(event, "hostname", "host");
    ocsf_map_number(event, "port", "port");
    json_end_object(event->out);
}

static void add_request(struct ocsf_event *event)
{
    struct span status = ocsf_take(event, "status", true);

    add_connection(event);
    json_begin_object(event->out, "http_request");
    if (activity_of_method(event->entry) != OTHER)
        ocsf_map_text(event, "http_method", "method");
    add_url(event);
    json_end_object(event->out);
    if (!status.start)
        return;
    json_begin_object(event->out, "http_response");
    ocsf_add_span(event->out, "code", status);
    json_end_object(event->out);
}

static void add_lookup(struct ocsf_event *event)
{
    static const char *const rcodes[] = {"NOERROR",  "FORMERR", "SERVFAIL",
                                         "NXDOMAIN", "NOTIMP",  "REFUSED"};
    struct cursor answers = scan_array(entry_get(event->entry, "answers"));

    if (ocsf_is_text(entry_get(event->entry, "addr")))
        add_endpoint(event, false);
    json_begin_object(event->out, "query");
    ocsf_map_text(event, "hostname", "host");
    ocsf_map_text(event, "type", "type");
    json_end_object(event->out);
    for (size_t i = 0; i < COUNT_OF(rcodes); i++)
        if (entry_is(event->entry, "rcode", rcodes[i]))
            json_add_integer(event->out, "rcode_id", (int64_t)i);
    json_begin_array(event->out, "answers");
    for (struct span answer; scan_next_element(&answers, &answer) && ocsf_is_text(answer);) {
        json_begin_object(event->out, NULL);
        ocsf_add_span(event->out, "rdata", answer);
        json_end_object(event->out);
    }
    json_end_array(event->out);
}

static void add_login(struct ocsf_event *event)
{
    json_begin_object(event->out, "user");
    ocsf_map_text(event, "name", "login");
    json_end_object(event->out);
    json_add_raw(event->out, "service", "{\"name\":\"ssh\"}");
    if (!ocsf_is_text(entry_get(event->entry, "host")))
        return;
    json_begin_object(event->out, "dst_endpoint");
    ocsf_map_text(event, "hostname", "host");
    ocsf_map_number(event, "port", "port");
    json_end_object(event->out);
}

static void add_system_call(struct ocsf_event *event)
{
    json_begin_object(event->out, "kernel");
    ocsf_map_text(event, "name", "name");
    ocsf_map_text(event, "system_call", "name");
    json_add_integer(event->out, "type_id", TYPE_SYSTEM_CALL);
    json_end_object(event->out);
}

static void add_application(struct ocsf_event *event)
{
    ocsf_add_product(event, "app");
}

static const struct ocsf_mapping mappings[] = {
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
const struct ocsf_mapping *ocsf_mapping_of(const struct entry *entry)
{
    static const struct ocsf_mapping base = {.class = CLASS_BASE, .activity = OTHER};
    struct span op = entry_get(entry, "op");
    int64_t pid;

    for (const struct ocsf_mapping *row = mappings; row < mappings + COUNT_OF(mappings); row++)
        if (scan_is_text(op, row->op) && ocsf_is_text(entry_get(entry, row->subject)) &&
            (row->class / 1000 != 1 || scan_integer(entry_get(entry, "pid"), &pid)))
            return row;
    return &base;
}

int ocsf_activity_of(const struct ocsf_event *event)
{
    if (event->mapping->class == CLASS_HTTP)
        return activity_of_method(event->entry);
    if (event->mapping->class != CLASS_FILE || event->mapping->activity != FILE_READ)
        return event->mapping->activity;
    if (span_equal(entry_get(event->entry, "created"), "true"))
        return FILE_CREATE;
    return entry_is(event->entry, "access", "read") ? FILE_READ : FILE_UPDATE;
}
