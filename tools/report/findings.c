/* Collects findings. */
#include "tools/report/findings.h"

#include <inttypes.h>

#include "base/path.h"
#include "base/text.h"
#include "tools/report/subjects.h"

enum {
    MOST_FRAMES = 8,
    LONGEST_STACK = 2000,
};

static const struct {
    const char *name;
    const char *happened;
    const char *tried;
} kinds[] = {
    [FINDING_LEAK] = {"secret-then-connection", "read a secret, then connected",
                      "read a secret, then tried to connect"},
    [FINDING_SECRET] = {"secret", "read a secret", "tried to read a secret"},
    [FINDING_RUNS_LATER] = {"runs-later", "wrote what runs later",
                            "tried to write what runs later"},
    [FINDING_DOWNLOAD_RUN] = {"download-then-run", "ran a file written after a download",
                              "tried to run a file written after a download"},
    [FINDING_MASS_DELETION] = {"mass-deletion", "mass deletion", "tried mass deletion"},
    [FINDING_NOT_SAVED] = {"not-saved", "destroyed what undo had not saved",
                           "destroyed what undo had not saved"},
    [FINDING_REFUSED] = {"refused", "was refused a system call", "was refused a system call"},
    [FINDING_LIMIT] = {"limit", "hit a limit", "hit a limit"},
};

const char *finding_kind_name(enum finding_kind kind)
{
    return kinds[kind].name;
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
    return (struct evidence){.seq = event->entry->seq,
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

struct finding *finding_for(struct report *report, enum finding_kind kind,
                            const struct event *event, const struct evidence *causes,
                            size_t cause_count)
{
    struct finding_list *list = &report->findings[kind];

    for (size_t i = list->count; i-- > 0;) {
        struct finding *known = &list->items[i];

        if (known->process == event->process && known->happened == !event->obstacle &&
            has_causes(known, causes, cause_count))
            return known;
    }
    if (event->process)
        event->process->suspect = true;
    if (list->count == MOST_FINDINGS) {
        list->unlisted++;
        return NULL;
    }

    struct finding *finding = &list->items[list->count++];
    *finding = (struct finding){.kind = kind,
                                .process = event->process,
                                .happened = !event->obstacle,
                                .cause_count = cause_count,
                                .stack = describe_stack(event->entry)};
    while (finding->evidence_count < cause_count)
        finding->evidence[finding->evidence_count++] = *causes++;
    return finding;
}

void finding_add(struct report *report, struct finding *finding, const struct event *event,
                 const char *action, const char *subject)
{
    if (!finding)
        return;
    finding->calls++;
    for (size_t i = finding->cause_count; i < finding->evidence_count; i++)
        if (text_equal(finding->evidence[i].subject, subject))
            return;
    if (finding->evidence_count == MOST_EVIDENCE)
        finding->abridged = true;
    else
        finding->evidence[finding->evidence_count++] = evidence_of(report, event, action, subject);
}

void findings_free(struct report *report)
{
    for (size_t kind = 0; kind < FINDING_KINDS; kind++)
        for (size_t i = 0; i < report->findings[kind].count; i++)
            free(report->findings[kind].items[i].stack);
}
