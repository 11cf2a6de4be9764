/* Copies the members of a record to their places in an OCSF event. */
#include "tools/export/ocsf_event.h"

#include "base/json.h"

bool ocsf_is_text(struct span value)
{
    return value.start && value.start[0] == '"';
}

struct span ocsf_take(struct ocsf_event *event, const char *key, bool number)
{
    const struct entry *entry = event->entry;
    size_t length = strlen(key);
    int64_t ignored;

    for (size_t i = entry->member_count; i-- > 0;) {
        const struct member *member = &entry->members[i];

        if (member->key.length != length || memcmp(member->key.start, key, length) != 0)
            continue;
        if (number ? !scan_integer(member->value, &ignored) : !ocsf_is_text(member->value))
            break;
        event->mapped |= UINT64_C(1) << i;
        return member->value;
    }
    return (struct span){0};
}

void ocsf_add_span(struct buffer *out, const char *name, struct span value)
{
    if (!value.start)
        return;
    json_add_raw(out, name, "");
    buffer_add(out, value.start, value.length);
}

void ocsf_map_text(struct ocsf_event *event, const char *name, const char *key)
{
    ocsf_add_span(event->out, name, ocsf_take(event, key, false));
}

void ocsf_map_number(struct ocsf_event *event, const char *name, const char *key)
{
    ocsf_add_span(event->out, name, ocsf_take(event, key, true));
}

void ocsf_map_file(struct ocsf_event *event, const char *name, const char *key, int type)
{
    struct span path = ocsf_take(event, key, false);

    if (!path.start)
        return;

    const char *slash = memrchr(path.start, '/', path.length);
    const char *base = (slash ? slash : path.start) + 1;
    json_begin_object(event->out, name);
    json_add_raw(event->out, "name", "\"");
    buffer_add(event->out, base, (size_t)(path.start + path.length - base));
    ocsf_add_span(event->out, "path", path);
    json_add_integer(event->out, "type_id", type);
    json_end_object(event->out);
}

void ocsf_add_product(struct ocsf_event *event, const char *name)
{
    json_add_raw(event->out, name, "{\"name\":\"sysgate\",\"vendor_name\":\"sysgate\"");
    if (event->exporter->version.length)
        json_add_raw(event->out, "version", event->exporter->version.data);
    json_end_object(event->out);
}
