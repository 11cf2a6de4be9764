/*
 * An OCSF event while it is written. Each member of the record is taken for its place in the
 * schema, and those that nothing takes are listed as unmapped.
 */
#pragma once

#include "tools/export/export.h"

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

struct ocsf_event {
    struct exporter *exporter;
    const struct entry *entry;
    const struct ocsf_mapping *mapping;
    struct buffer *out;
    uint64_t mapped; /* a bit for each member that has found its place */
};

struct ocsf_mapping {
    const char *op;
    int class;
    int activity;
    const char *subject; /* the member without which the class would lack a required object */
    void (*add)(struct ocsf_event *event);
    int type; /* of the file, or the direction of the connection */
};

_Static_assert(ENTRY_MEMBER_LIMIT <= 64, "struct ocsf_event has a bit for each member");

bool ocsf_is_text(struct span value);
/* The member as JSON, if it is a string or, as asked, a whole number. */
struct span ocsf_take(struct ocsf_event *event, const char *key, bool number);
/* Adds a value that is JSON already, or nothing if it is missing. */
void ocsf_add_span(struct buffer *out, const char *name, struct span value);
/* These add the record's member `key` as the attribute `name`, if it is there and of that kind. */
void ocsf_map_text(struct ocsf_event *event, const char *name, const char *key);
void ocsf_map_number(struct ocsf_event *event, const char *name, const char *key);
void ocsf_map_file(struct ocsf_event *event, const char *name, const char *key, int type);
void ocsf_add_product(struct ocsf_event *event, const char *name);
