/* Shows a report to a program. */
#include "base/json.h"

#include "base/string_list.h"
#include "tools/report/findings.h"
#include "tools/report/processes.h"

enum {
    REPORT_FORMAT = 1,
    MOST_NAMES = 20, /* for one effect of one process, in the short form */
};

static void add_number_or_null(struct buffer *out, const char *key, bool known, int64_t number)
{
    if (known)
        json_add_integer(out, key, number);
    else
        json_add_raw(out, key, "null");
}

/* Written anew and not copied, so that a terminal is safe from what a forged log holds. */
static void add_scalar(struct buffer *out, const char *key, struct span value)
{
    AUTO_BUFFER struct buffer text = {0};
    int64_t number = 0;
    bool is_number = scan_integer(value, &number);

    if (scan_text(value, &text))
        json_add_text(out, key, buffer_text(&text));
    else
        add_number_or_null(out, key, is_number, number);
}

static void add_scalars(struct buffer *out, const char *key, struct span array)
{
    struct cursor cursor = scan_array(array);

    json_begin_array(out, key);
    for (struct span value; scan_next_element(&cursor, &value);)
        add_scalar(out, NULL, value);
    json_end_array(out);
}

static void add_strings(struct buffer *out, const char *key, const struct buffer *list)
{
    json_begin_array(out, key);
    FOR_EACH_STRING(text, list)
        json_add_text(out, NULL, text);
    json_end_array(out);
}

static void add_step(const struct listed_step *step, struct buffer *out)
{
    if (!step)
        return;
    json_add_integer(out, "step", (int64_t)step->number);
    json_add_text(out, "step_command", step->command);
    add_number_or_null(out, "step_exit", step->exit.is_set, step->exit.value);
}

static void add_run(const struct report *report, struct buffer *out)
{
    static const char *const from_start[] = {"mode", "workspace", "home", "user", "host", 0};
    static const char *const from_end[] = {"exit", "signal", "limit", "failure", 0};
    static const struct entry none;
    /* A session has no command or status of its own. */
    const struct entry *start = report->options.session ? &none : &report->start;
    const struct entry *end = report->options.session ? &none : &report->end;

    json_add_text(out, "log", report->options.session ? NULL : report->path);
    json_add_text(out, "session", report->options.session);
    add_strings(out, "runs", &report->runs);
    add_scalar(out, "id", entry_get(start, "id"));
    for (const char *const *key = from_start; *key; key++)
        add_scalar(out, *key, entry_get(&report->start, *key));
    add_scalars(out, "command", entry_get(start, "argv"));
    add_step(report->options.step, out);
    add_scalars(out, "withheld", entry_get(&report->start, "withheld"));
    json_add_text(out, "started", report->started.data);
    json_add_text(out, "state", report->state);
    for (const char *const *key = from_end; *key; key++)
        add_scalar(out, *key, entry_get(end, *key));
    add_scalar(out, "wall_ms", scan_find(entry_get(end, "usage"), "wall_ms"));
    json_add_integer(out, "records", report->totals.records);
    json_add_integer(out, "calls", report->totals.calls);
    json_add_integer(out, "denied", report->totals.denied);
    json_add_integer(out, "would_stop", report->totals.would_stop);
    json_add_integer(out, "process_count", (int64_t)(report->process_count - report->exec_count));
    add_number_or_null(out, "change_count", report->has_changes, (int64_t)report->change_count);
    json_add_integer(out, "accepted", (int64_t)report->outcome.accepted);
    json_add_boolean(out, "fast", report->fast);
    json_add_integer(out, "self_reported", (int64_t)report->self_reported);
    json_add_boolean(out, "complete", !report->outcome.partial && !report->outcome.capped);
    json_add_texts(out, "notices", report->notices);
}

static void add_pid(struct buffer *out, const struct reported_process *process)
{
    add_number_or_null(out, "pid", process && process->pid, process ? process->pid : 0);
}

static void add_identity(const struct report *report, const struct reported_process *process,
                         struct buffer *out)
{
    AUTO_BUFFER struct buffer title = {0};
    AUTO_BUFFER struct buffer under = {0};

    if (process)
        process_add_title(report, process, &title);
    add_number_or_null(out, "process", process, process ? (int64_t)process->number : 0);
    add_pid(out, process);
    json_add_text(out, "command", title.data);
    json_add_text(out, "cwd", process ? process->cwd : NULL);
    process_list_under(process, &under);
    add_strings(out, "under", &under);
    json_add_text(out, "run", process ? process->run : NULL);
}

static void add_finding(const struct report *report, const struct finding *finding,
                        struct buffer *out)
{
    AUTO_BUFFER struct buffer title = {0};

    finding_add_title(finding, &title);
    json_begin_object(out, NULL);
    json_add_text(out, "kind", finding_kind_names[finding->kind]);
    json_add_text(out, "title", title.data);
    json_add_boolean(out, "happened", finding->happened);
    add_identity(report, finding->process, out);
    json_add_integer(out, "calls", (int64_t)finding->calls);
    json_add_text(out, "stack", finding->stack);
    add_strings(out, "accept", &finding->accept);
    json_add_boolean(out, "more", finding->abridged);
    json_begin_array(out, "records");
    for (size_t i = 0; i < finding->evidence_count; i++) {
        const struct evidence *evidence = &finding->evidence[i];

        json_begin_object(out, NULL);
        json_add_text(out, "run", evidence->run);
        json_add_integer(out, "seq", evidence->seq);
        add_pid(out, evidence->process);
        json_add_text(out, "action", evidence->action);
        json_add_text(out, "subject", evidence->subject);
        json_add_text(out, "host", evidence->host);
        json_add_text(out, "obstacle", evidence->obstacle);
        json_add_boolean(out, "self_reported", evidence->self_reported);
        json_end_object(out);
    }
    json_end_array(out);
    json_end_object(out);
}

static void add_names(const struct reported_process *process, enum effect effect,
                      const struct report_style *style, struct buffer *out)
{
    size_t room = style->all ? SIZE_MAX : MOST_NAMES;

    json_begin_array(out, effect_name(effect));
    for (const struct touch *touch = process->first_touch; touch && room; touch = touch->next) {
        if (touch->effect == effect) {
            json_add_text(out, NULL, touch->subject);
            report_spill(style, out);
            room--;
        }
    }
    json_end_array(out);
}

static void add_process(const struct report *report, const struct reported_process *process,
                        const struct report_style *style, struct buffer *out)
{
    const struct reported_process *parent = process->parent;

    json_begin_object(out, NULL);
    add_identity(report, process, out);
    add_number_or_null(out, "parent", parent, parent ? (int64_t)parent->number : 0);
    json_add_boolean(out, "parent_known", !process->orphan);
    json_add_boolean(out, "by_exec", process != process->origin);
    json_add_text(out, "exe", process->exe);
    json_add_text(out, "exe_hash", process->exe_hash);
    add_number_or_null(out, "exit", process->ending == ENDING_EXIT, process->status);
    add_number_or_null(out, "signal", process->ending == ENDING_SIGNAL, process->status);
    json_begin_object(out, "counts");
    for (enum effect effect = 0; effect < EFFECT_KINDS; effect++)
        if (process->counts[effect])
            json_add_integer(out, effect_name(effect), process->counts[effect]);
    json_end_object(out);
    json_begin_object(out, "names");
    for (enum effect effect = 0; effect < LISTED_EFFECTS; effect++)
        if (process->counts[effect])
            add_names(process, effect, style, out);
    json_end_object(out);
    json_end_object(out);
}

static void add_secrets(const struct report *report, struct buffer *out)
{
    json_begin_array(out, "secrets");
    for (size_t i = 0; i < report->secret_use_count; i++) {
        json_begin_object(out, NULL);
        json_add_text(out, "name", report->secrets_used[i].name);
        json_add_text(out, "host", report->secrets_used[i].host);
        add_identity(report, report->secrets_used[i].process, out);
        json_add_integer(out, "requests", (int64_t)report->secrets_used[i].requests);
        json_end_object(out);
    }
    json_end_array(out);
}

static void add_changes(const struct report *report, struct buffer *out)
{
    if (!report->has_changes) {
        json_add_raw(out, "changes", "null");
        return;
    }
    json_begin_array(out, "changes");
    buffer_add_text(out, buffer_text(&report->changes));
    json_end_array(out);
}

void report_json(const struct report *report, const struct report_style *style, struct buffer *out)
{
    json_begin_object(out, NULL);
    json_add_integer(out, "format", REPORT_FORMAT);
    add_run(report, out);
    json_begin_array(out, "findings");
    for (size_t i = 0; i < report->outcome.findings; i++) {
        add_finding(report, report->ranked[i], out);
        report_spill(style, out);
    }
    json_end_array(out);
    add_secrets(report, out);
    if (!style->without_changes)
        add_changes(report, out);
    json_begin_array(out, "processes");
    for (size_t i = 0; i < report->process_count; i++) {
        add_process(report, report->processes[i], style, out);
        report_spill(style, out);
    }
    json_end_array(out);
    json_end_object(out);
}
