/* Reads a log into a report, and says what was wrong with it. */
#include "tools/report/report.h"

#include <inttypes.h>
#include <stdarg.h>

#include "audit/record.h"
#include "base/memory.h"
#include "tools/report/detect.h"
#include "tools/report/findings.h"
#include "tools/report/page.h"
#include "tools/report/processes.h"
#include "tools/report/subjects.h"

enum {
    SPILL_SIZE = 64 << 10
};

struct reading {
    struct report *report;
    struct page *page;
    struct event *event;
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
    if (count < MOST_NOTICES)
        report->notices[count] = must_copy(text);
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

static void take_record(struct reading *reading, const struct entry *entry)
{
    struct report *report = reading->report;
    struct event *event = reading->event;

    if (report->records++ == 0 && entry_is(entry, "op", "start")) {
        keep(entry, &report->start_line, &report->start);
        entry_bytes(entry, "workspace", &report->workspace);
        entry_bytes(entry, "home", &report->home);
        detect_start(report);
    } else if (entry_is(entry, "op", "end")) {
        keep(entry, &report->end_line, &report->end);
    }
    report->self_reported += entry_is(entry, "via", "preload");

    event_decode(event, entry);
    event->process = process_of(report, entry);
    report->denied += event->denied && !event->probe;
    report->would_stop += event->would_stop && !event->probe;
    detect(report, event);
    if (event->process) {
        process_note(report, event);
        subjects_note(report, event);
    }
    if (reading->page)
        page_add(reading->page, event);
}

static void take_line(struct reading *reading, struct span line, uint64_t number)
{
    struct entry entry;

    if (!entry_parse(line, &entry)) {
        if (reading->skipped++ == 0)
            reading->first_skipped = number;
        return;
    }
    if (entry.seq != reading->next_seq && !reading->first_gap)
        reading->first_gap = number;
    reading->next_seq = entry.seq + 1;
    take_record(reading, &entry);
}

static void notice_damage(const struct reading *reading, enum tail tail, bool live)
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

    report->state = ended ? "finished" : live ? "running" : "unfinished";
    report->outcome.damaged = reading->skipped;
    report->outcome.partial = !ended || tail != TAIL_NONE || reading->skipped ||
                              reading->first_gap || format > AUDIT_FORMAT;
}

static void notice_blind_spots(struct report *report)
{
    if (span_equal(entry_get(&report->start, "fast"), "true"))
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
    report->outcome.capped = report->overflow || report->subjects_capped;
}

static void count_findings(struct report *report)
{
    for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++) {
        const struct finding_list *list = &report->findings[kind];

        report->outcome.findings += list->count;
        if (list->unlisted)
            report_notice(report, "only %d \"%s\" findings are listed; %" PRIu64 " calls are not",
                          MOST_FINDINGS, finding_kind_name(kind), list->unlisted);
    }
    report->outcome.denied = report->denied + report->would_stop;
}

static struct report *report_create(const char *path)
{
    struct report *report = must_allocate(1, sizeof *report);

    report->path = must_copy(path);
    report->pids.value_size = sizeof(struct process *);
    report->subjects.value_size = sizeof(struct subject);
    report->touches.value_size = sizeof(struct touch);
    report->guards.value_size = sizeof(enum guard);
    report->secret_reads.value_size = sizeof(struct evidence);
    return report;
}

int report_read(struct reader *reader, const char *path, struct page *page,
                const struct later_list *later, struct report **out, struct error *error)
{
    AUTO_REPORT struct report *report = report_create(path);
    AUTO_EVENT struct event event = {0};
    struct reading reading = {.report = report, .page = page, .event = &event};
    /* Asked first: a run that ends while we read must not look as if it had crashed. */
    bool live = reader_is_live(reader);
    struct span line;
    int result;

    report->later = later;
    while ((result = reader_next(reader, &line)) > 0)
        take_line(&reading, line, reader->line_number);
    if (result < 0)
        return error_system(error, result, "cannot read %s", path);

    enum tail tail = reader_tail(reader);
    if (report->records == 0)
        return error_set(error, EBADMSG, "%s %s", path,
                         reading.skipped || tail == TAIL_FOREIGN
                             ? "is not a sysgate log: it holds no record"
                         : tail == TAIL_TORN ? "holds only part of a record, as after a crash"
                                             : "is empty");
    detect_finish(report);
    processes_finish(report);
    notice_damage(&reading, tail, live);
    notice_blind_spots(report);
    count_findings(report);
    *out = take_pointer(&report);
    return 0;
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
    map_free(&report->secret_reads);
    buffer_free(&report->start_line);
    buffer_free(&report->end_line);
    buffer_free(&report->workspace);
    buffer_free(&report->home);
    for (char **notice = report->notices; *notice; notice++)
        free(*notice);
    free(report->path);
    free(report);
}
