/*
 * What the user has said to expect. It is known from the start record, which is written before the
 * command starts, and from rules that are loaded as a run's would be.
 */
#include "tools/report/expected.h"

#include <limits.h>

#include "base/memory.h"
#include "base/path.h"
#include "base/string_list.h"
#include "base/text.h"
#include "rules/load/value.h"
#include "tools/report/places.h"
#include "tools/report/subjects.h"

enum {
    MOST_LINKS = 40,
    MOST_PATTERN_BYTES = 256 << 10, /* in each list; what is past it excuses nothing */
};

static struct accept_folders folders_of(const struct report *report)
{
    return (struct accept_folders){buffer_text(&report->workspace), buffer_text(&report->home)};
}

static void keep_pattern(struct buffer *list, const char *pattern)
{
    if (list->length + strlen(pattern) < MOST_PATTERN_BYTES)
        string_list_add(list, pattern);
}

/* The pattern as if it were a path, so that one can ask what it names. The caller frees it. */
static char *named_by(const struct report *report, const char *pattern)
{
    AUTO_BUFFER struct buffer text = {0};
    bool from_home = text_after(pattern, "~/");
    struct error ignored;

    value_unescape(&text, pattern + from_home, &ignored);
    while (text.length && text.data[text.length - 1] == '*')
        buffer_truncate(&text, text.length - 1);

    char *path = must_format("/%s/%s",
                             *pattern == '/' ? ""
                             : from_home     ? buffer_text(&report->home)
                                             : buffer_text(&report->workspace),
                             buffer_text(&text));
    path_normalize(path);
    return path;
}

static void take_allow(struct report *report, struct span rule, const char *pattern)
{
    struct expected *expected = &report->expected;
    struct span kind = scan_find(rule, "kind"), name = scan_find(rule, "rule");
    AUTO_BUFFER struct buffer text = {0};
    bool writes = scan_is_text(kind, "write");

    if (scan_is_text(kind, "connect") || scan_is_text(kind, "request")) {
        if (name.start && expected->hosts.count < MOST_RULES && !text_equal(pattern, "*") &&
            !text_after(pattern, "*:"))
            map_add(&expected->hosts, name.start, name.length);
        return;
    }
    /* A line such as "read.tool-settings" allows nothing of the file itself. */
    scan_text(scan_find(rule, "text"), &text);
    buffer_truncate(&text, strcspn(buffer_text(&text), "="));
    if (!(writes || scan_is_text(kind, "read") || scan_is_text(kind, "exec")) ||
        strstr(buffer_text(&text), "-settings"))
        return;

    AUTO_FREE char *path = named_by(report, pattern);
    if (place_secret(report, path).place)
        keep_pattern(&expected->secrets, pattern);
    if (writes && place_runs_later(report, path))
        keep_pattern(&expected->writes, pattern);
}

static void take_rule(struct report *report, struct span rule)
{
    struct span section = scan_find(rule, "section");
    AUTO_BUFFER struct buffer pattern = {0};
    bool allows = scan_is_text(section, "allow");

    if (!(allows || scan_is_text(section, "accept")) ||
        span_equal(scan_find(rule, "exception"), "true") ||
        !scan_text(scan_find(rule, "pattern"), &pattern) || !pattern.length)
        return;
    if (allows)
        take_allow(report, rule, pattern.data);
    for (enum finding_kind kind = 0; !allows && kind < FINDING_KINDS; kind++)
        if (scan_is_text(scan_find(rule, "finding"), finding_kind_names[kind]))
            keep_pattern(&report->expected.accepted[kind], pattern.data);
}

/* Those of the run's own workspace, if it is on this machine. */
static int load_present_rules(struct report *report, struct error *error)
{
    struct expected *expected = &report->expected;
    struct rule_request request = report->options.rules;
    const char *workspace = buffer_text(&report->workspace);

    request.workspace = *workspace == '/' && access(workspace, X_OK) == 0 ? workspace : ".";
    request.quiet = true;
    if (expected->rules && text_equal(expected->rules->workspace, workspace))
        return 0;

    int result = expected_check(report, error);
    if (result < 0)
        return result;
    ruleset_free(take_pointer(&expected->rules));
    result = ruleset_load(&request, &expected->rules, error);
    if (result == 0 || request.flag_count)
        return result;
    if (!expected->load_failed)
        report_notice(report, "only the run's own [accept] lines count: %s", error->text);
    expected->load_failed = true;
    return 0;
}

static void forget_run(struct expected *expected)
{
    buffer_free(&expected->secrets);
    buffer_free(&expected->writes);
    map_free(&expected->hosts);
    for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++)
        buffer_free(&expected->accepted[kind]);
}

int expected_start(struct report *report, struct error *error)
{
    struct cursor rules = scan_array(entry_get(&report->start, "rules"));

    forget_run(&report->expected);
    report->expected.hosts.value_size = 1;
    for (struct span rule; scan_next_element(&rules, &rule);)
        take_rule(report, rule);
    return load_present_rules(report, error);
}

void expected_free(struct expected *expected)
{
    forget_run(expected);
    ruleset_free(expected->rules);
}

/* The absolute path with its first link replaced by the target, or NULL if it has no link. */
static char *past_first_link(const char *path)
{
    for (const char *end = path; *end;) {
        const char *name = end + 1;
        char target[PATH_MAX] = "";

        end = strchrnul(name, '/');

        AUTO_FREE char *link = must_copy_bytes(path, (size_t)(end - path));
        if (readlink(link, target, sizeof target - 1) < 0)
            continue;

        char *next =
            must_format("%.*s%s%s", *target == '/' ? 0 : (int)(name - path), path, target, end);
        path_normalize(next);
        return next;
    }
    return NULL;
}

/* To replace any link on the way is as good as to write the file. */
static bool was_written_by_any_name(const struct report *report, const char *path)
{
    AUTO_FREE char *real = realpath(path, NULL);
    AUTO_FREE char *name = must_copy(path);

    for (int i = 0; real && name && i < MOST_LINKS; i++) {
        AUTO_FREE char *earlier = take_pointer(&name);

        if (subject_was_written(report, earlier))
            return true;
        name = past_first_link(earlier);
    }
    return real && subject_was_written(report, real);
}

int expected_check(const struct report *report, struct error *error)
{
    const struct ruleset *rules = report->expected.rules;

    for (size_t i = 0; report->expected.used_present && rules && i < rules->file_count; i++)
        if (was_written_by_any_name(report, rules->files[i]))
            return error_set(error, EPERM, "the run wrote %s, so that file can accept nothing",
                             rules->files[i]);
    return 0;
}

static bool is_named(const struct report *report, const struct buffer *patterns,
                     const struct event *event, const char *path)
{
    if (event->denied || event->would_stop || event_flag(event, "masked") ||
        event_flag(event, "would_mask"))
        return false;
    FOR_EACH_STRING(pattern, patterns)
        if (accept_covers_path(pattern, path, folders_of(report)))
            return true;
    return false;
}

bool expected_secret(const struct report *report, const struct event *event)
{
    return is_named(report, &report->expected.secrets, event, event_subject(event));
}

bool expected_write(const struct report *report, const struct event *event)
{
    return !event->obstacle && !entry_get(event->entry, "asked").start &&
           is_named(report, &report->expected.writes, event, event_target(event));
}

bool expected_host(const struct report *report, const struct event *event)
{
    struct span rule = entry_get(event->entry, "rule");

    return !event->denied && !event->would_stop && rule.start &&
           (scan_is_text(rule, "sysgate:own") || scan_is_text(rule, "sysgate:ssh") ||
            map_find(&report->expected.hosts, rule.start, rule.length));
}

bool expected_accepts(struct report *report, const struct finding_subject *subject)
{
    const struct ruleset *rules = report->expected.rules;

    FOR_EACH_STRING(pattern, &report->expected.accepted[subject->kind])
        if (accept_matches(pattern, subject, folders_of(report)))
            return true;
    for (size_t i = 0; rules && i < rules->acceptance_count; i++)
        if (rules->acceptances[i].kind == subject->kind &&
            accept_matches(rules->acceptances[i].pattern, subject, folders_of(report)))
            return report->expected.used_present = true;
    return false;
}

/* The line is meant for the project's sysgate.ini, whose patterns start at its own folder. */
bool expected_add_line(const struct report *report, const struct finding_subject *subject,
                       struct buffer *out)
{
    const struct ruleset *rules = report->expected.rules;
    struct accept_folders folders = folders_of(report);

    if (rules && rules->rules_folder && text_equal(rules->workspace, folders.start))
        folders.start = rules->rules_folder;
    return accept_add_line(out, subject, folders);
}
