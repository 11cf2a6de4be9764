/* Reads a log into a report, and says what was wrong with it. */
#include "tools/report/report.h"

#include <inttypes.h>
#include <stdarg.h>

#include "audit/record.h"
#include "base/memory.h"
#include "base/string_list.h"
#include "base/text.h"
#include "rules/guarded.h"
#include "tools/report/detect.h"
#include "tools/report/expected.h"
#include "tools/report/findings.h"
#include "tools/report/page.h"
#include "tools/report/processes.h"
#include "tools/report/subjects.h"

enum {
    SPILL_SIZE = 64 << 10
};

struct report_reading {
    struct report *report;
    struct event *event;
    uint64_t records;
    int64_t next_seq;
    uint64_t skipped, first_skipped; /* a count, and a line number */
    uint64_t first_gap;              /* a line number */
};

void report_notice(struct report *report, const char *format, ...)
{
    char text[256];
    size_t count = 0;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    while (report->notices[count])
        count++;
    if (count == MOST_NOTICES - 1)
        report->notices[count] = must_copy("there are more notes than these");
    else if (count < MOST_NOTICES)
        report->notices[count] = report->options.session && report->run
                                     ? must_format("run %.20s: %s", report->run, text)
                                     : must_copy(text);
}

void report_spill(const struct report_style *style, struct buffer *out)
{
    if (!style->stream || out->length < SPILL_SIZE)
        return;
    fwrite(out->data, 1, out->length - 1, style->stream);
    out->data[0] = out->data[out->length - 1];
    buffer_truncate(out, 1);
}

static void keep(const struct entry *entry, struct buffer *line, struct entry *out)
{
    buffer_truncate(line, 0);
    buffer_add(line, entry->line.start, entry->line.length);
    entry_parse((struct span){line->data, line->length}, out);
}

/* Reading the list of files that run later takes a while, so a session's runs share it. */
static void take_folders(struct report *report)
{
    AUTO_FREE char *old_workspace = buffer_take(&report->workspace);
    AUTO_FREE char *old_home = buffer_take(&report->home);
    struct error error;

    entry_bytes(&report->start, "workspace", &report->workspace);
    entry_bytes(&report->start, "home", &report->home);

    const char *workspace = buffer_text(&report->workspace), *home = buffer_text(&report->home);
    if (report->later && text_equal(workspace, old_workspace) && text_equal(home, old_home))
        return;
    guarded_list_free(take_pointer(&report->later));
    if (guarded_list_create(*workspace == '/' ? workspace : "/", *home == '/' ? home : NULL,
                            &report->later, &error) < 0)
        report_notice(report, "files that run later may be missed: %s", error.text);
}

static int begin_run(struct report *report, const struct entry *first, struct error *error)
{
    AUTO_BUFFER struct buffer id = {0};

    report->start.member_count = report->end.member_count = 0;
    if (entry_is(first, "op", "start"))
        keep(first, &report->start_line, &report->start);
    report->run =
        entry_bytes(&report->start, "id", &id) ? subject_keep(report, buffer_text(&id)) : NULL;
    string_list_add(&report->runs, buffer_text(&id));
    if (report->run_count++ == 0)
        entry_bytes(&report->start, "time", &report->started);
    report->fast |= span_equal(entry_get(&report->start, "fast"), "true");
    take_folders(report);
    processes_start(report);
    detect_start(report);
    return expected_start(report, error);
}

static bool is_wanted(const struct listed_step *step, const struct entry *entry)
{
    int64_t number;

    return !step || !step->in_run ||
           (scan_integer(entry_get(entry, "step"), &number) && number == step->in_run);
}

static void take_record(struct report_reading *reading, const struct entry *entry)
{
    struct report *report = reading->report;
    const struct report_options *options = &report->options;
    struct event *event = reading->event;

    if (entry_is(entry, "op", "end"))
        keep(entry, &report->end_line, &report->end);
    if (!is_wanted(options->step, entry)) {
        if (options->page && entry_is(entry, "op", "start")) {
            event_decode(event, entry);
            event->process = NULL;
            page_add(options->page, event, false);
        }
        return;
    }
    totals_add(&report->totals, entry);
    report->self_reported += entry_is(entry, "via", "preload");

    uint64_t sightings = report->sightings;
    event_decode(event, entry);
    event->process = process_of(report, entry);
    detect(report, event);
    if (event->process) {
        process_note(report, event);
        subjects_note(report, event);
    }
    if (options->page)
        page_add(options->page, event, report->sightings > sightings);
}

static int take_line(struct report_reading *reading, struct span line, uint64_t number,
                     struct error *error)
{
    struct entry entry;

    if (!entry_parse(line, &entry)) {
        if (reading->skipped++ == 0)
            reading->first_skipped = number;
        return 0;
    }
    if (entry.seq != reading->next_seq && !reading->first_gap)
        reading->first_gap = number;
    reading->next_seq = entry.seq + 1;

    int result = reading->records++ ? 0 : begin_run(reading->report, &entry, error);
    if (result == 0)
        take_record(reading, &entry);
    return result;
}

static void notice_damage(const struct report_reading *reading, enum tail tail, bool live)
{
    struct report *report = reading->report;
    bool ended = report->end.member_count;
    int64_t format = AUDIT_FORMAT;

    scan_integer(entry_get(&report->start, "format"), &format);
    if (format > AUDIT_FORMAT)
        report_notice(report,
                      "the log is in format %" PRId64 " and this sysgate knows format %d; "
                      "it read what it could",
                      format, AUDIT_FORMAT);
    if (reading->skipped)
        report_notice(
            report, "left out %" PRIu64 " %s, from line %" PRIu64 "; see \"%s\"", reading->skipped,
            reading->skipped == 1 ? "line that is not a record" : "lines that are not records",
            reading->first_skipped, "sysgate verify");
    else if (reading->first_gap)
        report_notice(report,
                      "records are missing or out of order at line %" PRIu64
                      "; see \"sysgate verify\"",
                      reading->first_gap);
    if (tail != TAIL_NONE && !live)
        report_notice(report, "the last line is incomplete, as after a crash, and was left out");
    else if (!ended)
        report_notice(report, live ? "the run is still going" : "the log has no end record");

    if (!ended)
        report->state = live ? "running" : "unfinished";
    report->outcome.damaged |= reading->skipped > 0;
    report->outcome.partial |= !ended || tail != TAIL_NONE || reading->skipped ||
                               reading->first_gap || format > AUDIT_FORMAT;
}

static bool has_guessed_changes(const struct report *report)
{
    for (size_t i = 0; i < report->process_count; i++) {
        const struct reported_process *process = report->processes[i];

        if (!process->changes_known &&
            (process->counts[EFFECT_CHANGED] || process->counts[EFFECT_DELETED]))
            return true;
    }
    return false;
}

static void notice_blind_spots(struct report *report)
{
    if (report->fast)
        report_notice(report, "the run used --fast, so reads may be missing");
    if (report->self_reported)
        report_notice(report,
                      "records that the program reported of itself, which it could forge: %" PRIu64,
                      report->self_reported);
    if (report->overflow)
        report_notice(report, "processes after the first %d are counted as one", MOST_PROCESSES);
    if (report->subjects_capped)
        report_notice(report,
                      "names past %d (or %d MiB) were not kept, so findings may be missed or false",
                      MOST_SUBJECTS, MOST_SUBJECT_BYTES >> 20);
    if (report->touches_capped)
        report_notice(report, "the tree lists %d names at most; later ones are only counted",
                      MOST_TOUCHES);
    if (report->secret_reads_capped)
        report_notice(report, "only the last %d reads of secrets are tied to a connection",
                      MOST_SECRET_READS);
    if (report->changes_capped)
        report_notice(report, "not all changes are listed; see \"sysgate diff\"");
    if (report->secret_use_count == MOST_SECRETS_USED)
        report_notice(report, "only the first %d uses of secrets are listed", MOST_SECRETS_USED);
    if (has_guessed_changes(report))
        report_notice(report, "there is no undo store to tell what changed; \"wrote to\" is what "
                              "the calls suggest");
    report->outcome.capped =
        report->overflow || report->subjects_capped || report->secret_reads_capped;
}

struct report *report_create(const struct report_options *options)
{
    struct report *report = must_allocate(1, sizeof *report);

    report->options = *options;
    report->state = "finished";
    report->pids.value_size = sizeof(struct reported_process *);
    report->subjects.value_size = sizeof(struct reported_subject);
    report->touches.value_size = sizeof(struct touch);
    report->guards.value_size = sizeof(enum sensitivity);
    report->accepted.value_size = 1;
    return report;
}

int report_add_log(struct report *report, struct reader *reader, const char *path,
                   struct error *error)
{
    AUTO_EVENT struct event event = {0};
    struct report_reading reading = {.report = report, .event = &event};
    /* Asked first: a run that ends while we read must not look as if it had crashed. */
    bool live = reader_is_live(reader);
    struct span line;
    int result;

    while ((result = reader_next(reader, &line)) > 0)
        if ((result = take_line(&reading, line, reader->line_number, error)) < 0)
            return result;
    if (result < 0)
        return error_system(error, result, "cannot read %s", path);

    enum tail tail = reader_tail(reader);
    if (reading.records == 0)
        return error_set(error, EBADMSG, "%s %s", path,
                         reading.skipped || tail == TAIL_FOREIGN
                             ? "is not a sysgate log: it holds no record"
                         : tail == TAIL_TORN ? "holds only part of a record, as after a crash"
                                             : "is empty");
    free(report->path);
    report->path = must_copy(path);
    if (is_wanted(report->options.step, &report->end))
        detect_end(report);
    notice_damage(&reading, tail, live);
    return 0;
}

void report_add_gap(struct report *report, const char *why)
{
    report->run = NULL;
    report->outcome.partial = true;
    report_notice(report, "a run is left out: %s", why);
}

int report_finish(struct report *report, struct error *error)
{
    report->run = NULL;
    detect_finish(report);
    processes_finish(report);
    notice_blind_spots(report);
    findings_finish(report);
    report->outcome.denied = (uint64_t)(report->totals.denied + report->totals.would_stop);
    return expected_check(report, error);
}

const struct entry *report_start(const struct report *report)
{
    return &report->start;
}

struct report_outcome report_outcome(const struct report *report)
{
    return report->outcome;
}

void report_free(struct report **owner)
{
    struct report *report = take_pointer(owner);

    if (!report)
        return;
    findings_free(report);
    processes_free(report);
    map_free(&report->subjects);
    map_free(&report->touches);
    map_free(&report->guards);
    map_free(&report->accepted);
    expected_free(&report->expected);
    guarded_list_free(report->later);
    buffer_free(&report->runs);
    buffer_free(&report->started);
    buffer_free(&report->changes);
    buffer_free(&report->start_line);
    buffer_free(&report->end_line);
    buffer_free(&report->workspace);
    buffer_free(&report->home);
    for (char **notice = report->notices; *notice; notice++)
        free(*notice);
    free(report->path);
    free(report);
}
