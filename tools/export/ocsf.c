/* Records as events of the Open Cybersecurity Schema Framework, one JSON object a line. */
#include "base/json.h"
#include "tools/export/export.h"
#include "tools/export/ocsf_classes.h"

#define OCSF_VERSION "1.4.0"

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

static void add_classification(struct ocsf_event *event)
{
    int class = event->mapping->class, activity = ocsf_activity_of(event);

    json_add_integer(event->out, "category_uid", class / 1000);
    json_add_integer(event->out, "class_uid", class);
    json_add_integer(event->out, "activity_id", activity);
    if (activity == OTHER)
        ocsf_map_text(event, "activity_name",
                      ocsf_is_text(entry_get(event->entry, "method")) ? "method" : "op");
    json_add_integer(event->out, "type_uid", class * 100 + activity);
    json_add_integer(event->out, "time", milliseconds_of(entry_get(event->entry, "time")));
}

static void add_metadata(struct ocsf_event *event)
{
    json_add_raw(event->out, "metadata",
                 "{\"version\":\"" OCSF_VERSION "\",\"profiles\":[\"host\",\"security_control\"]");
    ocsf_add_product(event, "product");
    if (event->exporter->run.length)
        json_add_raw(event->out, "correlation_uid", event->exporter->run.data);
    ocsf_map_number(event, "sequence", "seq");
    ocsf_map_text(event, "event_code", "op");
    ocsf_map_text(event, "original_time", "time");
    json_end_object(event->out);

    json_begin_object(event->out, "device");
    json_add_integer(event->out, "type_id", UNKNOWN);
    if (event->exporter->host.length)
        json_add_raw(event->out, "hostname", event->exporter->host.data);
    else
        json_add_text(event->out, "name", "unknown");
    json_end_object(event->out);
}

static void add_outcome(struct ocsf_event *event)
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
    ocsf_map_text(event, "status_code", "error");
    ocsf_map_text(event, "status_detail", "reason");
    if (verdict.start) {
        json_add_integer(event->out, "action_id", denied ? ACTION_DENIED : ACTION_ALLOWED);
        json_add_integer(event->out, "disposition_id", denied ? ACTION_DENIED : ACTION_ALLOWED);
    }

    struct span rule = ocsf_take(event, "rule", false);
    if (rule.start) {
        json_begin_object(event->out, "policy");
        ocsf_add_span(event->out, "name", rule);
        json_end_object(event->out);
    }
}

static void add_actor(struct ocsf_event *event)
{
    struct span pid = ocsf_take(event, "pid", true);

    if (!pid.start)
        return;

    struct span parent = ocsf_take(event, "ppid", true);
    json_begin_object(event->out, "actor");
    json_begin_object(event->out, "process");
    ocsf_add_span(event->out, "pid", pid);
    ocsf_map_file(event, "file", "exe", UNKNOWN);
    if (parent.start) {
        json_begin_object(event->out, "parent_process");
        ocsf_add_span(event->out, "pid", parent);
        json_end_object(event->out);
    }
    json_end_object(event->out);
    json_end_object(event->out);
}

static void add_unmapped(struct ocsf_event *event)
{
    json_begin_object(event->out, "unmapped");
    for (size_t i = 0; i < event->entry->member_count; i++) {
        const struct member *member = &event->entry->members[i];
        const char *start = member->key.start - 1;

        if (!(event->mapped >> i & 1))
            ocsf_add_span(
                event->out, NULL,
                (struct span){start, (size_t)(member->value.start + member->value.length - start)});
    }
    json_end_object(event->out);
}

static void remember(struct buffer *kept, const struct entry *entry, const char *key)
{
    struct span value = entry_get(entry, key);

    buffer_truncate(kept, 0);
    if (ocsf_is_text(value))
        buffer_add(kept, value.start, value.length);
}

void export_ocsf(struct exporter *exporter, const struct entry *entry, struct buffer *out)
{
    struct ocsf_event event = {exporter, entry, ocsf_mapping_of(entry), out, 0};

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
