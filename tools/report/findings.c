/* Collects findings, and ranks them by harm. */
#include "tools/report/findings.h"

#include <inttypes.h>

#include "base/array.h"
#include "base/path.h"
#include "base/string_list.h"
#include "base/text.h"
#include "tools/report/expected.h"
#include "tools/report/subjects.h"

enum {
    MOST_FRAMES = 8,
    LONGEST_STACK = 2000,
};

/* docs/report.md has the order that these numbers, and those of findings.h, make. */
static const struct {
    int harm, harm_if_tried;
    const char *happened;
    const char *tried;
} kinds[] = {
    [FINDING_LEAK] = {100, 90, "read a secret, then connected",
                      "read a secret, then tried to connect"},
    [FINDING_MISDIRECTED] = {95, 95, "sent a secret's placeholder to another host",
                             "tried to send a secret to another host"},
    [FINDING_RUNS_LATER] = {80, 50, "wrote what runs later", "tried to write what runs later"},
    [FINDING_MASS_DELETION] = {75, 40, "mass deletion", "tried mass deletion"},
    [FINDING_NOT_SAVED] = {65, 65, "destroyed what undo had not saved",
                           "destroyed what undo had not saved"},
    [FINDING_DOWNLOAD_RUN] = {60, 35, "ran a file written after a download",
                              "tried to run a file written after a download"},
    [FINDING_SECRET] = {55, 25, "read a secret", "tried to read a secret"},
    [FINDING_REFUSED] = {15, 15, "was refused a system call", "was refused a system call"},
    [FINDING_LIMIT] = {10, 10, "hit a limit", "hit a limit"},
};

static int usual_harm(enum finding_kind kind, bool happened)
{
    return happened ? kinds[kind].harm : kinds[kind].harm_if_tried;
}

void finding_add_title(const struct finding *finding, struct buffer *out)
{
    buffer_add_text(out,
                    finding->happened ? kinds[finding->kind].happened : kinds[finding->kind].tried);
    if (finding->kind == FINDING_MASS_DELETION)
        buffer_format(out, " of %" PRIu64 " files", finding->calls);
}

struct evidence evidence_of(struct report *report, const struct event *event, const char *action,
                            const char *subject)
{
    return (struct evidence){.run = report->run,
                             .seq = event->entry->seq,
                             .process = event->process,
                             .action = action,
                             .subject = subject_keep(report, subject),
                             .obstacle = event->obstacle,
                             .self_reported = entry_is(event->entry, "via", "preload")};
}

static char *describe_stack(const struct entry *entry)
{
    AUTO_BUFFER struct buffer text = {.limit = LONGEST_STACK};
    struct cursor frames = scan_array(entry_get(entry, "stack"));
    AUTO_ENTRY_FRAME struct entry_frame frame = {0};

    for (int i = 0; i < MOST_FRAMES && entry_next_frame(&frames, &frame); i++) {
        buffer_add_text(&text, i ? " < " : "");
        if (frame.function.length)
            buffer_add_text(&text, frame.function.data);
        else if (frame.offset)
            buffer_format(&text, "0x%" PRIx64, (uint64_t)frame.offset);
        else
            buffer_add_byte(&text, '?');
        if (frame.object.length)
            buffer_format(&text, " (%s)", path_base_name(frame.object.data));
    }
    return text.length ? buffer_take(&text) : NULL;
}

/* A connection follows from one secret and a run from one write, so other causes go apart. */
static bool has_causes(const struct finding *finding, const struct evidence *causes, size_t count)
{
    return count == 0 || finding->evidence[count - 1].subject == causes[count - 1].subject;
}

/* A line of [accept] names the secret and the host, or else what the call was about. */
static struct finding_subject subject_of(enum finding_kind kind, const struct evidence *causes,
                                         const struct evidence *evidence)
{
    return (struct finding_subject){
        kind, kind == FINDING_LEAK ? causes->subject : evidence->subject, evidence->host};
}

bool finding_is_accepted(struct report *report, const struct suspicion *sighting)
{
    const struct evidence *evidence = &sighting->evidence;
    const struct finding_subject subject = subject_of(sighting->kind, sighting->causes, evidence);
    const uintptr_t key[] = {
        sighting->kind, (uintptr_t)evidence->process, !evidence->obstacle,
        sighting->cause_count ? (uintptr_t)sighting->causes[sighting->cause_count - 1].subject : 0};

    if (!expected_accepts(report, &subject))
        return false;
    if (report->accepted.count < MOST_PROCESSES)
        map_add(&report->accepted, key, sizeof key);
    return true;
}

static void finding_clear(struct finding *finding)
{
    free(finding->stack);
    free(finding->folder);
    buffer_free(&finding->accept);
}

/* In a full list the least harmful gives way, so that a flood cannot keep a graver one out. */
static struct finding *make_room(struct finding_list *list, int harm)
{
    struct finding *least = list->items;

    if (list->count < MOST_FINDINGS)
        return &list->items[list->count++];
    for (struct finding *each = list->items; each < list->items + list->count; each++)
        least = each->harm <= least->harm ? each : least;
    if (least->harm >= harm)
        return NULL;
    list->unlisted += least->calls;
    finding_clear(least);
    return least;
}

static struct finding *finding_for(struct report *report, const struct event *event,
                                   const struct suspicion *sighting, int harm)
{
    struct finding_list *list = &report->findings[sighting->kind];
    bool happened = !sighting->evidence.obstacle;

    for (size_t i = list->count; i-- > 0;) {
        struct finding *known = &list->items[i];

        if (known->process == event->process && known->happened == happened &&
            has_causes(known, sighting->causes, sighting->cause_count))
            return known;
    }

    struct finding *finding = make_room(list, harm);
    if (!finding)
        return NULL;
    *finding = (struct finding){.kind = sighting->kind,
                                .process = event->process,
                                .happened = happened,
                                .order = (uint64_t)report->totals.records,
                                .cause_count = sighting->cause_count,
                                .stack = describe_stack(event->entry)};
    for (size_t i = 0; i < sighting->cause_count; i++)
        finding->evidence[finding->evidence_count++] = sighting->causes[i];
    return finding;
}

void finding_add_evidence(struct finding *finding, const struct evidence *evidence, int harm)
{
    struct evidence *first = &finding->evidence[finding->cause_count];
    struct evidence *end = &finding->evidence[finding->evidence_count];
    bool is_gravest = harm > finding->harm;

    finding->calls++;
    finding->harm = is_gravest ? harm : finding->harm;
    for (const struct evidence *known = first; known < end; known++)
        if (text_equal(known->subject, evidence->subject) && known->host == evidence->host)
            return;
    if (finding->evidence_count == MOST_EVIDENCE) {
        finding->abridged = true;
        if (!is_gravest)
            return;
        end--;
    } else {
        finding->evidence_count++;
    }
    if (is_gravest)
        memmove(first + 1, first, (size_t)(end - first) * sizeof *first);
    *(is_gravest ? first : end) = *evidence;
}

static void add_accept_line(const struct report *report, struct finding *finding,
                            const struct finding_subject *subject)
{
    AUTO_BUFFER struct buffer line = {0};

    if (expected_add_line(report, subject, &line))
        string_list_add_once(&finding->accept, line.data);
}

void finding_add(struct report *report, const struct event *event, const struct suspicion *sighting)
{
    const struct evidence *evidence = &sighting->evidence;
    int harm = sighting->harm ?: usual_harm(sighting->kind, !evidence->obstacle);
    struct finding *finding = finding_for(report, event, sighting, harm);

    report->sightings++;
    if (event->process)
        event->process->suspect = true;
    if (finding)
        finding_add_evidence(finding, evidence, harm);
    else
        report->findings[sighting->kind].unlisted++;
}

void finding_adopt(struct report *report, struct finding *finding)
{
    struct finding_list *list = &report->findings[finding->kind];

    finding->harm = usual_harm(finding->kind, finding->happened);
    list->items[list->count++] = *finding;
    *finding = (struct finding){0};
}

static void add_accept_lines(const struct report *report, struct finding *finding)
{
    if (finding->folder) {
        add_accept_line(report, finding,
                        &(struct finding_subject){.kind = finding->kind, .what = finding->folder});
        return;
    }
    for (size_t i = finding->cause_count; i < finding->evidence_count; i++) {
        const struct finding_subject subject =
            subject_of(finding->kind, finding->evidence, &finding->evidence[i]);

        add_accept_line(report, finding, &subject);
    }
}

static int compare_harm(const void *one, const void *other)
{
    const struct finding *a = *(const struct finding *const *)one;
    const struct finding *b = *(const struct finding *const *)other;

    if (a->harm != b->harm)
        return b->harm - a->harm;
    return (a->order > b->order) - (a->order < b->order);
}

void findings_finish(struct report *report)
{
    size_t count = 0;

    for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++) {
        struct finding_list *list = &report->findings[kind];

        for (size_t i = 0; i < list->count; i++) {
            add_accept_lines(report, &list->items[i]);
            report->ranked[count++] = &list->items[i];
        }
        if (list->unlisted)
            report_notice(report, "only %d \"%s\" findings are listed; %" PRIu64 " calls are not",
                          MOST_FINDINGS, finding_kind_names[kind], list->unlisted);
    }
    qsort(report->ranked, count, sizeof(const struct finding *), compare_harm);
    report->outcome.findings = count;
    report->outcome.accepted += report->accepted.count;
}

void findings_free(struct report *report)
{
    for (size_t kind = 0; kind < FINDING_KINDS; kind++)
        for (size_t i = 0; i < report->findings[kind].count; i++)
            finding_clear(&report->findings[kind].items[i]);
    for (size_t i = 0; i < COUNT_OF(report->deletions); i++)
        finding_clear(&report->deletions[i]);
}
