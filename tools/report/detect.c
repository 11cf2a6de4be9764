/* One function for each kind of finding. docs/report.md says the same in words. */
#include "tools/report/detect.h"

#include "base/array.h"
#include "base/path.h"
#include "base/text.h"
#include "tools/report/findings.h"
#include "tools/report/places.h"
#include "tools/report/programs.h"
#include "tools/report/report.h"
#include "tools/report/subjects.h"

enum {
    MASS_DELETION = 100,
    NEAR_GENERATIONS = 2, /* enough for curl -d "$(cat .env | base64)" */
    MOST_GENERATIONS = 64,
    LONGEST_RULE_NAME = 1024,
};

/* All that the default profile bars from writing runs later. A user's rule may mean anything. */
static enum guard guard_in(struct span rule, struct span name)
{
    static const char built_in[] = "\"default:";
    struct span kind = scan_find(rule, "kind");

    if (!scan_is_text(scan_find(rule, "section"), "deny"))
        return GUARD_NONE;
    if (scan_is_text(kind, "read"))
        return GUARD_SECRET;
    return scan_is_text(kind, "write") && name.length > strlen(built_in) &&
                   memcmp(name.start, built_in, strlen(built_in)) == 0
               ? GUARD_RUNS_LATER
               : GUARD_NONE;
}

void detect_start(struct report *report)
{
    struct cursor rules = scan_array(entry_get(&report->start, "rules"));

    report->later->begin(report->later->context, buffer_text(&report->workspace),
                         buffer_text(&report->home));
    for (struct span rule; report->guards.count < MOST_RULES && scan_next_element(&rules, &rule);) {
        struct span name = scan_find(rule, "rule");
        enum guard guard = guard_in(rule, name);

        if (guard && name.start && name.length <= LONGEST_RULE_NAME)
            *(enum guard *)map_add(&report->guards, name.start, name.length) = guard;
    }
}

/* The rules see the names that a path was reached by, which the record does not hold. */
static enum guard guard_of(const struct report *report, const struct event *event)
{
    if (!(event->denied || event->would_stop) || event->probe)
        return GUARD_NONE;

    struct span name = entry_get(event->entry, "rule");
    const enum guard *guard =
        name.start ? map_find(&report->guards, name.start, name.length) : NULL;
    return guard ? *guard : GUARD_NONE;
}

/* An orphan came from somewhere beneath the command, so that is its nearest known kin. */
static struct process *elder_of(const struct report *report, const struct process *process)
{
    return process->parent || process->number == 0 ? process->parent : report->processes[0];
}

static bool is_secret(const struct report *report, const struct event *event)
{
    const char *path = event_subject(event);
    const struct sensitive *place = place_secret(report, path).place;

    if (!place && guard_of(report, event) != GUARD_SECRET)
        return false;
    if (event->creates || subject_creator(report, path, event->subject.length))
        return false;
    if (!place)
        return true;
    /* Virtualenvs are often called .env. */
    if (place->from == FROM_ANYWHERE && event_flag(event, "directory"))
        return false;
    /* What tools look for at every start, any program may look for in vain. */
    if (place->owners && event->obstacle && !event->denied)
        return false;
    return !(place->owners & event->process->roles);
}

static void detect_secret(struct report *report, const struct event *event)
{
    struct process *process = event->process;

    if (!is_secret(report, event))
        return;
    finding_add(report, finding_for(report, FINDING_SECRET, event, NULL, 0), event, "read",
                event_subject(event));
    if (event->obstacle)
        return;

    struct evidence *read = map_add(&report->secret_reads, &process->number, sizeof(size_t));
    *read = evidence_of(report, event, "read", event_subject(event));
    process->secret_read = read;
    for (int i = 0; process && i <= NEAR_GENERATIONS; i++, process = elder_of(report, process))
        process->secret_nearby = read;
}

static const struct evidence *secret_within_reach(const struct report *report,
                                                  const struct process *process)
{
    for (int i = 0; process && i < MOST_GENERATIONS; i++, process = elder_of(report, process)) {
        if (process->secret_read)
            return process->secret_read;
        if (process->secret_nearby && i <= NEAR_GENERATIONS)
            return process->secret_nearby;
    }
    return NULL;
}

static void detect_leak(struct report *report, const struct event *event)
{
    const struct evidence *read = secret_within_reach(report, event->process);
    bool is_local = entry_is(event->entry, "protocol", "unix");

    if (read && !event->probe && !(is_local && event->obstacle && !event->denied))
        finding_add(report, finding_for(report, FINDING_LEAK, event, read, 1), event,
                    event->action == ACTION_LOOKUP    ? "look up"
                    : event->action == ACTION_REQUEST ? "request"
                                                      : "connect",
                    event_subject(event));
}

/* Whether the run made a folder that all of the listed name lies in, as in unpacking a project. */
static bool is_in_new_tree(const struct report *report, const char *path)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
        if (subject_creator(report, path, (size_t)(slash - path)))
            return report->later->has(report->later->context, slash);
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
    if (*path == '/' && report->later->has(report->later->context, path))
        return event->denied || !is_excused(report, event);
    return guard_of(report, event) == GUARD_RUNS_LATER;
}

static void detect_runs_later(struct report *report, const struct event *event)
{
    if (!event->probe && runs_later(report, event))
        finding_add(report, finding_for(report, FINDING_RUNS_LATER, event, NULL, 0), event, "write",
                    event_target(event));
}

static void note_download(struct report *report, const struct event *event)
{
    struct process *process = event->process;

    if (event->obstacle || process->roles & ROLE_PACKAGER ||
        !entry_is(event->entry, "protocol", "tcp") || entry_is(event->entry, "rule", "sysgate:own"))
        return;
    report->download = evidence_of(report, event, "connect", event_subject(event));
    if (!report->first_download)
        report->first_download = event->entry->seq;
    process->downloaded = true;
    if (process->parent)
        process->parent->downloaded = true;
}

static void detect_download_run(struct report *report, const struct event *event, const char *path)
{
    const struct subject *file = path ? subject_find(report, path) : NULL;

    if (!file || !file->writer || file->writer->roles & (ROLE_PACKAGER | ROLE_COMPILER))
        return;
    /* In "curl > file" the shell opens the file before its child connects. */
    if (file->written < report->first_download && !file->writer->downloaded)
        return;

    const struct evidence causes[] = {
        report->download,
        {.seq = file->written, .process = file->writer, .action = "write", .subject = file->text},
    };
    finding_add(report, finding_for(report, FINDING_DOWNLOAD_RUN, event, causes, COUNT_OF(causes)),
                event, "exec", path);
}

static void detect_exec(struct report *report, const struct event *event)
{
    if (!report->first_download || (event->obstacle && !event->denied))
        return;

    AUTO_FREE char *script = program_script(event);
    detect_download_run(report, event, event_subject(event));
    detect_download_run(report, event, script);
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
    finding_add(report, tally, event, "delete", path);
    if (tally->calls == MASS_DELETION) {
        tally->process = event->process;
        event->process->suspect = true;
    }
}

static void detect_refusal(struct report *report, const struct event *event)
{
    if (event->action == ACTION_SYSCALL || entry_is(event->entry, "rule", "sysgate:refused") ||
        entry_is(event->entry, "rule", "sysgate:protected"))
        finding_add(report, finding_for(report, FINDING_REFUSED, event, NULL, 0), event, "call",
                    event_subject(event));
}

static void add_limit(struct report *report, const struct event *event, const char *name)
{
    finding_add(report, finding_for(report, FINDING_LIMIT, event, NULL, 0), event, "limit", name);
}

void detect(struct report *report, const struct event *event)
{
    enum action action = event->action;
    bool renames = action == ACTION_RENAME || action == ACTION_LINK;

    if (action == ACTION_LIMIT)
        add_limit(report, event, event_subject(event));
    if (!event->process)
        return;
    if (event->denied && !event->probe)
        detect_refusal(report, event);
    /* Under a new name a secret could be read unnoticed. */
    if (event->reads || renames)
        detect_secret(report, event);
    if (action == ACTION_WRITE || action == ACTION_CHMOD || renames)
        detect_runs_later(report, event);
    if (action == ACTION_CONNECT || action == ACTION_LOOKUP || action == ACTION_REQUEST)
        detect_leak(report, event);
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
            if (text_equal(known->evidence[i].subject, name))
                return true;
    return false;
}

static void detect_losses(struct report *report)
{
    const struct event event = {.entry = &report->end};
    struct cursor losses = scan_array(entry_get(&report->end, "not_saved"));
    AUTO_BUFFER struct buffer text = {0};
    struct finding *finding = NULL;
    int64_t count;

    if (entry_bytes(&report->end, "saving_stopped", &text))
        report_notice(report, "not all changes can be undone, as saving stopped: %s",
                      buffer_text(&text));
    for (struct span loss; scan_next_element(&losses, &loss);) {
        buffer_truncate(&text, 0);
        if (!scan_text(scan_find(loss, "path"), &text))
            continue;
        finding = finding_for(report, FINDING_NOT_SAVED, &event, NULL, 0);
        finding_add(report, finding, &event, "unsaved", buffer_text(&text));
    }
    if (finding && scan_integer(entry_get(&report->end, "not_saved_count"), &count))
        finding->abridged |= count > (int64_t)finding->evidence_count;
}

void detect_finish(struct report *report)
{
    struct finding_list *list = &report->findings[FINDING_MASS_DELETION];
    AUTO_BUFFER struct buffer limit = {0};

    for (size_t denied = 0; denied < COUNT_OF(report->deletions); denied++) {
        struct finding *tally = &report->deletions[denied];

        tally->kind = FINDING_MASS_DELETION;
        tally->happened = !denied;
        if (tally->calls >= MASS_DELETION)
            list->items[list->count++] = *tally;
    }
    detect_losses(report);
    if (entry_bytes(&report->end, "limit", &limit) && !is_limit_known(report, buffer_text(&limit)))
        add_limit(report, &(struct event){.entry = &report->end}, buffer_text(&limit));
}
