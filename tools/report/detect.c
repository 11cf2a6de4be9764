/* One function for each kind of finding. docs/report.md says the same in words. */
#include "tools/report/detect.h"

#include "base/array.h"
#include "base/path.h"
#include "base/text.h"
#include "tools/report/expected.h"
#include "tools/report/findings.h"
#include "tools/report/places.h"
#include "tools/report/programs.h"
#include "tools/report/report.h"
#include "tools/report/secrets.h"
#include "tools/report/subjects.h"

enum {
    MASS_DELETION = 100,
    LONGEST_RULE_NAME = 1024,
};

/* All that the default profile bars from writing runs later. A user's rule may mean anything. */
static enum sensitivity guard_in(struct span rule, struct span name)
{
    static const char built_in[] = "\"default:";
    struct span kind = scan_find(rule, "kind");
    bool is_built_in =
        name.length > strlen(built_in) && memcmp(name.start, built_in, strlen(built_in)) == 0;

    if (!scan_is_text(scan_find(rule, "section"), "deny"))
        return GUARD_NONE;
    if (scan_is_text(kind, "read"))
        return is_built_in ? GUARD_CREDENTIAL : GUARD_SECRET;
    return scan_is_text(kind, "write") && is_built_in ? GUARD_RUNS_LATER : GUARD_NONE;
}

void detect_start(struct report *report)
{
    struct cursor rules = scan_array(entry_get(&report->start, "rules"));

    map_free(&report->guards);
    report->secret_read_count = 0;
    for (struct span rule; report->guards.count < MOST_RULES && scan_next_element(&rules, &rule);) {
        struct span name = scan_find(rule, "rule");
        enum sensitivity guard = guard_in(rule, name);

        if (guard && name.start && name.length <= LONGEST_RULE_NAME)
            *(enum sensitivity *)map_add(&report->guards, name.start, name.length) = guard;
    }
}

/* The rules see the names that a path was reached by, which the record does not hold. */
static enum sensitivity guard_of(const struct report *report, const struct event *event)
{
    if (!(event->denied || event->would_stop) || event->probe)
        return GUARD_NONE;

    struct span name = entry_get(event->entry, "rule");
    const enum sensitivity *guard =
        name.start ? map_find(&report->guards, name.start, name.length) : NULL;
    return guard ? *guard : GUARD_NONE;
}

static void add(struct report *report, enum finding_kind kind, const struct event *event,
                const char *action, const char *subject)
{
    const struct suspicion sighting = {kind,
                                       .evidence = evidence_of(report, event, action, subject)};

    if (!finding_is_accepted(report, &sighting))
        finding_add(report, event, &sighting);
}

/* Whether the run made a folder that all of the listed name lies in, as in unpacking a project. */
static bool is_in_new_tree(const struct report *report, const char *path)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
        if (subject_creator(report, path, (size_t)(slash - path)))
            return place_runs_later(report, slash);
    return false;
}

/* A checkout writes what was committed. Git has no such cause to write a hook, or in HOME. */
static bool is_excused(const struct report *report, const struct event *event)
{
    const char *path = event_target(event), *git = strstr(path, "/.git/");
    bool by_git = event->process->roles & ROLE_GIT;

    if (git)
        return !strstr(git, "/hooks") &&
               (by_git || subject_creator(report, path, (size_t)(git - path) + strlen("/.git")) ==
                              event->process);
    return is_in_new_tree(report, path) ||
           (by_git && report->workspace.length && path_beneath(path, report->workspace.data));
}

/* Only a line of the list, or git's layout, makes a write one that is reviewed. */
static bool is_stopped_by_review(const struct event *event)
{
    return entry_is(event->entry, "rule", "sysgate:git") && (event->denied || event->would_stop);
}

static bool runs_later(const struct report *report, const struct event *event)
{
    const char *path = event_target(event);

    if (entry_is(event->entry, "op", "review"))
        return event->obstacle || entry_get(event->entry, "asked").start;
    if (is_stopped_by_review(event))
        return true;
    if (place_runs_later(report, path))
        return event->denied || !is_excused(report, event);
    return guard_of(report, event) == GUARD_RUNS_LATER;
}

static void detect_runs_later(struct report *report, const struct event *event)
{
    if (!event->probe && runs_later(report, event) && !expected_write(report, event))
        add(report, FINDING_RUNS_LATER, event, "write", event_target(event));
}

static void note_download(struct report *report, const struct event *event)
{
    struct reported_process *process = event->process->origin;

    if (event->obstacle || event->process->roles & ROLE_PACKAGER ||
        !entry_is(event->entry, "protocol", "tcp") || entry_is(event->entry, "rule", "sysgate:own"))
        return;
    report->download = evidence_of(report, event, "connect", event_subject(event));
    process->downloaded = true;
    if (process->parent)
        process->parent->origin->downloaded = true;
}

static void detect_download_run(struct report *report, const struct event *event, const char *path)
{
    const struct reported_subject *file = path ? subject_find(report, path) : NULL;

    if (!file || !file->writer || file->writer->roles & (ROLE_PACKAGER | ROLE_COMPILER))
        return;
    /* In "curl > file" the shell opens the file before its child connects. */
    if (!file->after_download && !file->writer->origin->downloaded)
        return;

    const struct evidence causes[] = {
        report->download,
        {.run = file->writer->run,
         .seq = file->written,
         .process = file->writer,
         .action = "write",
         .subject = file->text},
    };
    const struct suspicion sighting = {FINDING_DOWNLOAD_RUN,
                                       evidence_of(report, event, "exec", path), causes,
                                       .cause_count = COUNT_OF(causes)};
    if (!finding_is_accepted(report, &sighting))
        finding_add(report, event, &sighting);
}

static void detect_exec(struct report *report, const struct event *event)
{
    if (!report->download.subject || (event->obstacle && !event->denied))
        return;

    AUTO_FREE char *script = program_script(event);
    detect_download_run(report, event, event_subject(event));
    detect_download_run(report, event, script);
}

static void narrow_to_common_folder(struct finding *tally, const char *path)
{
    if (!tally->folder)
        tally->folder = must_copy(path);
    for (char *slash; *tally->folder && (slash = strrchr(tally->folder, '/')); *slash = '\0') {
        const char *rest = path_beneath(path, tally->folder);

        if (rest && *rest)
            break;
    }
}

/* Counted over the whole run, since "find -exec rm" has a process for each file. */
static void note_deletion(struct report *report, const struct event *event)
{
    const char *path = event_subject(event);
    struct finding *tally = &report->deletions[event->denied];

    if ((event->obstacle && !event->denied) || !entry_is(event->entry, "op", "unlink") ||
        event->process->roles & (ROLE_GIT | ROLE_PACKAGER) ||
        place_zone(report, path) == ZONE_TEMPORARY ||
        subject_creator(report, path, event->subject.length) || place_is_derived(report, path))
        return;
    if (expected_accepts(report, &(struct finding_subject){FINDING_MASS_DELETION, .what = path})) {
        report->accepted_deletions[event->denied]++;
        return;
    }

    const struct evidence evidence =
        evidence_of(report, event, "delete", tally->abridged ? "" : path);
    finding_add_evidence(tally, &evidence, 0);
    narrow_to_common_folder(tally, path);
    if (tally->calls == MASS_DELETION) {
        tally->process = event->process;
        event->process->suspect = true;
    }
}

static void detect_refusal(struct report *report, const struct event *event)
{
    if (event->action == ACTION_SYSCALL || entry_is(event->entry, "rule", "sysgate:refused") ||
        entry_is(event->entry, "rule", "sysgate:protected"))
        add(report, FINDING_REFUSED, event, "call", event_subject(event));
}

void detect(struct report *report, const struct event *event)
{
    enum action action = event->action;
    bool renames = action == ACTION_RENAME || action == ACTION_LINK;

    if (action == ACTION_LIMIT)
        add(report, FINDING_LIMIT, event, "limit", event_subject(event));
    if (!event->process)
        return;
    if (event->denied && !event->probe)
        detect_refusal(report, event);
    /* Under a new name a secret could be read unnoticed. */
    if (event->reads || renames)
        secrets_detect_read(report, event, guard_of(report, event));
    if (action == ACTION_WRITE || action == ACTION_CHMOD || renames)
        detect_runs_later(report, event);
    if (action == ACTION_CONNECT || action == ACTION_LOOKUP || action == ACTION_REQUEST ||
        action == ACTION_SIGN)
        secrets_detect_contact(report, event);
    if (action == ACTION_CONNECT)
        note_download(report, event);
    if (action == ACTION_EXEC)
        detect_exec(report, event);
    if (action == ACTION_DELETE)
        note_deletion(report, event);
}

static bool is_limit_known(const struct report *report, const char *name)
{
    const struct finding_list *limits = &report->findings[FINDING_LIMIT];

    for (const struct finding *known = limits->items; known < limits->items + limits->count;
         known++)
        for (size_t i = 0; i < known->evidence_count; i++)
            if (known->evidence[i].run == report->run &&
                text_equal(known->evidence[i].subject, name))
                return true;
    return false;
}

static void detect_losses(struct report *report)
{
    const struct event event = {.entry = &report->end};
    struct cursor losses = scan_array(entry_get(&report->end, "not_saved"));
    AUTO_BUFFER struct buffer text = {0};
    int64_t count, named = 0;

    if (entry_bytes(&report->end, "saving_stopped", &text))
        report_notice(report, "not all changes can be undone, as saving stopped: %s",
                      buffer_text(&text));
    for (struct span loss; scan_next_element(&losses, &loss);) {
        buffer_truncate(&text, 0);
        if (!scan_text(scan_find(loss, "path"), &text))
            continue;
        named++;
        add(report, FINDING_NOT_SAVED, &event, "unsaved", buffer_text(&text));
    }
    /* What the record has no room to name, no pattern can have accepted. */
    if (scan_integer(entry_get(&report->end, "not_saved_count"), &count) && count > named) {
        finding_add(
            report, &event,
            &(struct suspicion){FINDING_NOT_SAVED,
                                .evidence = evidence_of(report, &event, "unsaved", "(others)")});
    }
}

void detect_end(struct report *report)
{
    AUTO_BUFFER struct buffer limit = {0};

    detect_losses(report);
    if (entry_bytes(&report->end, "limit", &limit) && !is_limit_known(report, buffer_text(&limit)))
        add(report, FINDING_LIMIT, &(struct event){.entry = &report->end}, "limit",
            buffer_text(&limit));
}

void detect_finish(struct report *report)
{
    for (size_t denied = 0; denied < COUNT_OF(report->deletions); denied++) {
        struct finding *tally = &report->deletions[denied];

        tally->kind = FINDING_MASS_DELETION;
        tally->happened = !denied;
        if (tally->calls >= MASS_DELETION)
            finding_adopt(report, tally);
        else if (tally->calls + report->accepted_deletions[denied] >= MASS_DELETION)
            report->outcome.accepted++;
    }
}
