/* Shows a report to a person: the run, its findings, and then the tree. */
#include <inttypes.h>
#include <sys/param.h>

#include "base/string_list.h"
#include "tools/report/findings.h"
#include "tools/report/screen.h"

enum {
    SCREEN_FINDINGS = 7,
    SCREEN_SECRETS = 3,
    CULPRIT_WIDTH = 40,
};

static bool add_member(struct report_text *screen, const char *before, struct span value)
{
    int64_t number;
    size_t length = screen->line->length;

    buffer_add_text(screen->line, before);
    if (scan_integer(value, &number))
        buffer_format(screen->line, "%" PRId64, number);
    else if (!scan_text(value, screen->line))
        buffer_truncate(screen->line, length);
    return screen->line->length > length;
}

static void add_run(struct report_text *screen)
{
    const struct report *report = screen->report;
    int64_t wall;

    /* An undo's command is sysgate's own. */
    if (!entry_is(&report->start, "mode", "undo")) {
        add_member(screen, "sysgate ", entry_get(&report->start, "mode"));
        buffer_add_text(screen->line, report->start.member_count ? " -- " : "(no start record)");
    }
    entry_command(&report->start, screen->line);
    screen_end_line(screen, BOLD);

    if (add_member(screen, "", entry_get(&report->start, "id")))
        buffer_add_text(screen->line, ": ");
    if (!add_member(screen, "signal ", entry_get(&report->end, "signal")) &&
        !add_member(screen, "exit ", entry_get(&report->end, "exit")))
        buffer_add_text(screen->line, report->state);
    if (scan_integer(scan_find(entry_get(&report->end, "usage"), "wall_ms"), &wall))
        buffer_format(screen->line, " after %.2f s", (double)wall / 1000);
}

static void add_session(struct report_text *screen)
{
    buffer_format(screen->line, "session:%s", screen->report->options.session);
    screen_end_line(screen, BOLD);
    screen_add_count(screen, screen->report->run_count, "run", "runs");
}

static void add_step(struct report_text *screen)
{
    const struct listed_step *step = screen->report->options.step;

    buffer_format(screen->line, "step %zu: %s", step->number, step->command ?: "");
    screen_end_line(screen, BOLD);
    buffer_format(screen->line, "%s: ", step->run.text);
    if (step->exit.is_set)
        buffer_format(screen->line, "exit %" PRId64, step->exit.value);
    else
        buffer_add_text(screen->line, step_state_name(step->state));
}

static void add_counts(struct report_text *screen)
{
    const struct report *report = screen->report;
    const struct totals *totals = &report->totals;

    buffer_add_text(screen->line, "; ");
    screen_add_count(screen, (uint64_t)totals->records, "record, ", "records, ");
    screen_add_count(screen, report->process_count - report->exec_count, "process", "processes");
    if (report->change_count) {
        buffer_add_text(screen->line, ", ");
        screen_add_count(screen, report->change_count, "change", "changes");
    }
    if (totals->denied)
        buffer_format(screen->line, ", %" PRId64 " denied", totals->denied);
    if (totals->would_stop)
        buffer_format(screen->line, ", %" PRId64 " that the rules would stop", totals->would_stop);
    screen_end_line(screen, NULL);
}

static void add_notices(struct report_text *screen)
{
    const struct report *report = screen->report;
    struct cursor withheld = scan_array(entry_get(&report->start, "withheld"));

    if (add_member(screen, "sysgate stopped the run: ", entry_get(&report->end, "failure")))
        screen_end_line(screen, YELLOW);
    for (char *const *notice = report->notices; *notice; notice++) {
        buffer_format(screen->line, "note: %s", *notice);
        screen_end_line(screen, YELLOW);
    }
    for (struct span name; scan_next_element(&withheld, &name);)
        add_member(screen, screen->line->length ? ", " : "variables withheld: ", name);
    if (screen->line->length)
        screen_end_line(screen, DIM);
}

static void add_secrets(struct report_text *screen)
{
    const struct report *report = screen->report;
    size_t count = report->secret_use_count;
    size_t shown = screen->style->all ? count : MIN(count, (size_t)SCREEN_SECRETS);

    for (size_t i = 0; i < shown; i++) {
        const struct secret_use *use = &report->secrets_used[i];

        buffer_format(screen->line, "secret used: %s -> %s, ", use->name, use->host);
        screen_add_count(screen, use->requests, "time", "times");
        buffer_add_text(screen->line, ", by ");
        screen_add_title(screen, use->process, CULPRIT_WIDTH / 2);
        if (i + 1 == shown && shown < count)
            buffer_format(screen->line, "; and %zu more", count - shown);
        screen_end_line(screen, DIM);
    }
}

static void add_headline(struct report_text *screen, const struct finding *finding)
{
    const struct evidence *first = &finding->evidence[finding->cause_count];
    size_t next = finding->cause_count + 1;

    buffer_add_text(screen->line, "  ! ");
    finding_add_title(finding, screen->line);
    buffer_add_text(screen->line, ": ");
    if (finding->cause_count) {
        screen_add_name(screen, finding->evidence[0].subject);
        buffer_add_text(screen->line, " -> ");
    }
    screen_add_name(screen, first->subject);
    if (finding->kind == FINDING_MISDIRECTED)
        buffer_format(screen->line, " -> %s", first->host);
    if (first->obstacle && finding->kind < FINDING_MASS_DELETION)
        buffer_format(screen->line, " (%s)", first->obstacle);
    while (next < finding->evidence_count &&
           screen_try_name(screen, ", ", finding->evidence[next].subject))
        next++;
    if (next < finding->evidence_count || finding->abridged)
        buffer_add_text(screen->line, " and more");
    screen_end_line(screen, finding->happened ? RED : YELLOW);
}

static void add_culprit(struct report_text *screen, const struct finding *finding)
{
    const struct reported_process *process = finding->process;

    buffer_add_text(screen->line, "      ");
    if (process) {
        buffer_add_text(screen->line, "by ");
        screen_add_title(screen, process, CULPRIT_WIDTH);
        if (process->pid)
            buffer_format(screen->line, " [%" PRId64 "]", process->pid);
        if (process->cwd && strcmp(process->cwd, buffer_text(&screen->report->workspace)) != 0) {
            buffer_add_text(screen->line, " in ");
            screen_add_name(screen, process->cwd);
        }
        buffer_add_text(screen->line, "; ");
    }
    if (screen->report->options.session)
        buffer_format(screen->line, "run %s, ", finding->evidence[finding->cause_count].run ?: "?");
    buffer_add_text(screen->line, finding->evidence_count == 1 ? "record" : "records");
    for (size_t i = 0; i < finding->evidence_count; i++)
        buffer_format(screen->line, "%s %" PRId64 "%s", i ? "," : "", finding->evidence[i].seq,
                      finding->evidence[i].self_reported ? " (self-reported)" : "");
    buffer_add_text(screen->line, finding->abridged ? " and more" : "");
    screen_end_line(screen, NULL);
}

static void add_evidence(struct report_text *screen, const struct evidence *evidence)
{
    buffer_format(screen->line, "      %7" PRId64 "  %-7s ", evidence->seq, evidence->action);
    screen_add_name(screen, evidence->subject);
    if (evidence->obstacle)
        buffer_format(screen->line, " (%s)", evidence->obstacle);
    if (evidence->process && evidence->process->pid)
        buffer_format(screen->line, " [%" PRId64 "]", evidence->process->pid);
    screen_end_line(screen, DIM);
}

/* A line that is cut would accept something else, so one that does not fit is not shown. */
static void add_accept_lines(struct report_text *screen, const struct finding *finding)
{
    static const char lead[] = "      under [accept]: ", more[] = "  ; and more: see --all";
    const struct buffer *lines = &finding->accept;

    FOR_EACH_STRING(line, lines) {
        bool is_cut = !screen->style->all && strlen(line) + 1 < lines->length;

        buffer_format(screen->line, "%s%s%s", lead, line, is_cut ? more : "");
        if (!screen->style->all && screen->line->length > SCREEN_WIDTH) {
            buffer_truncate(screen->line, strlen(lead));
            buffer_add_text(screen->line, "; the line is long: see --all");
        }
        screen_end_line(screen, DIM);
        if (is_cut)
            break;
    }
}

static void add_finding(struct report_text *screen, const struct finding *finding)
{
    add_headline(screen, finding);
    add_culprit(screen, finding);
    if (finding->stack) {
        buffer_format(screen->line, "      at %s", finding->stack);
        screen_end_line(screen, DIM);
    }
    for (size_t i = 0; screen->style->all && i < finding->evidence_count; i++)
        add_evidence(screen, &finding->evidence[i]);
    add_accept_lines(screen, finding);
}

/* The gravest of each kind goes first, so that a flood of one cannot hide another. */
static size_t choose_findings(const struct report_text *screen, bool *shown)
{
    const struct report *report = screen->report;
    size_t count = report->outcome.findings, given = 0;
    size_t room = screen->style->all ? count : MIN(count, (size_t)SCREEN_FINDINGS);
    bool has_place[FINDING_KINDS] = {0};

    for (size_t i = 0; i < count && given < room; i++) {
        shown[i] = !has_place[report->ranked[i]->kind];
        has_place[report->ranked[i]->kind] = true;
        given += shown[i];
    }
    for (size_t i = 0; given < room; i++) {
        given += !shown[i];
        shown[i] = true;
    }
    return room;
}

static void add_findings(struct report_text *screen)
{
    const struct report *report = screen->report;
    bool shown[FINDING_KINDS * MOST_FINDINGS] = {0};
    size_t total = choose_findings(screen, shown);

    if (total)
        screen_add_count(screen, report->outcome.findings, "finding", "findings");
    else
        buffer_add_text(screen->line, "No findings");
    if (report->outcome.accepted)
        buffer_format(screen->line, " (%" PRIu64 " accepted)", report->outcome.accepted);
    if (total < report->outcome.findings)
        buffer_format(screen->line, "; these are %zu, and --all shows the rest", total);
    screen_end_line(screen, BOLD);
    for (size_t i = 0; i < report->outcome.findings; i++)
        if (shown[i])
            add_finding(screen, report->ranked[i]);
}

void report_text(const struct report *report, const struct report_style *style, struct buffer *out)
{
    AUTO_BUFFER struct buffer line = {0};
    struct report_text screen = {.report = report, .style = style, .out = out, .line = &line};

    if (report->options.session)
        add_session(&screen);
    else if (report->options.step)
        add_step(&screen);
    else
        add_run(&screen);
    add_counts(&screen);
    add_notices(&screen);
    add_secrets(&screen);
    screen_end_line(&screen, NULL);
    add_findings(&screen);
    if (report->process_count) {
        screen_end_line(&screen, NULL);
        screen_add_tree(&screen);
    }
}
