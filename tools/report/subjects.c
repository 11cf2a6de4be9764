/* Keeps each name once, and each effect once for a process and a name. */
#include "tools/report/subjects.h"

#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"
#include "tools/report/places.h"

enum {
    SPARE_SUBJECTS = 10000,
    SPARE_BYTES = 4 << 20,
};

struct reported_subject *subject_find(const struct report *report, const char *text)
{
    return map_find(&report->subjects, text, strlen(text) + 1);
}

static struct reported_subject *add_within(struct report *report, const char *text, size_t most,
                                           size_t most_bytes)
{
    size_t size = strlen(text) + 1;

    if (report->subjects.count >= most || report->subject_bytes + size > most_bytes) {
        struct reported_subject *known = subject_find(report, text);

        report->subjects_capped |= !known;
        return known;
    }

    struct reported_subject *subject = map_add(&report->subjects, text, size);
    if (!subject->text) {
        subject->text = map_key(&report->subjects, subject);
        report->subject_bytes += size;
    }
    return subject;
}

struct reported_subject *subject_add(struct report *report, const char *text)
{
    return add_within(report, text, MOST_SUBJECTS, MOST_SUBJECT_BYTES);
}

const char *subject_keep(struct report *report, const char *text)
{
    const struct reported_subject *subject =
        add_within(report, text, MOST_SUBJECTS + SPARE_SUBJECTS, MOST_SUBJECT_BYTES + SPARE_BYTES);

    return subject ? subject->text : "(name not kept)";
}

/* A renamed folder takes its contents along, and no record names them. */
const struct reported_process *subject_creator(const struct report *report, const char *path,
                                               size_t length)
{
    AUTO_FREE char *name = must_copy_bytes(path, strnlen(path, MIN(length, PATH_MAX)));

    for (char *slash; (slash = strrchr(name, '/')); *slash = '\0') {
        const struct reported_subject *file = subject_find(report, name);

        if (file && (file->creator || file->moved_in))
            return file->creator;
    }
    return NULL;
}

bool subject_was_written(const struct report *report, const char *path)
{
    AUTO_FREE char *name = must_copy(path);

    for (char *slash; (slash = strrchr(name, '/')); *slash = '\0') {
        const struct reported_subject *file = subject_find(report, name);

        if (file && (file->writer || file->moved_in || file->creator || file->linked))
            return true;
    }
    return false;
}

static void count(struct reported_process *process, enum effect effect)
{
    if (process->counts[effect] < UINT32_MAX)
        process->counts[effect]++;
}

/* Past a cap a repeat cannot be told from a new subject, so the count is then of calls. */
static void credit(struct report *report, struct reported_process *process, enum effect effect,
                   const char *text)
{
    const struct reported_subject *subject =
        effect < LISTED_EFFECTS ? subject_add(report, text) : NULL;
    const uint64_t key[] = {process->number * EFFECT_KINDS + effect, (uintptr_t)subject};

    if (subject && map_find(&report->touches, key, sizeof key))
        return;
    count(process, effect);
    if (!subject)
        return;
    if (report->touches.count >= MOST_TOUCHES) {
        report->touches_capped = true;
        return;
    }

    struct touch *touch = map_add(&report->touches, key, sizeof key);
    *touch = (struct touch){.subject = subject->text, .effect = effect};
    *(process->last_touch ? &process->last_touch->next : &process->first_touch) = touch;
    process->last_touch = touch;
}

static void credit_path(struct report *report, struct reported_process *process, enum effect effect,
                        const char *path)
{
    enum zone zone = place_zone(report, path);
    struct reported_subject *file =
        effect != EFFECT_READ && zone != ZONE_TEMPORARY && zone != ZONE_DEVICE
            ? subject_add(report, path)
            : NULL;

    if (file)
        file->changer = process;
    if (zone == ZONE_TEMPORARY)
        effect = EFFECT_TEMPORARY;
    else if (zone == ZONE_DEVICE || (zone == ZONE_SYSTEM && effect == EFFECT_READ))
        effect = EFFECT_SYSTEM;
    credit(report, process, effect, path);
}

void subjects_credit_exec(struct report *report, struct reported_process *process, const char *path)
{
    credit(report, process, EFFECT_RAN, path);
}

void subjects_forget_changes(struct report *report, struct reported_process *process)
{
    process->changes_known = true;
    process->counts[EFFECT_CHANGED] = process->counts[EFFECT_DELETED] = 0;
    process->last_touch = NULL;
    for (struct touch **link = &process->first_touch, *touch; (touch = *link);) {
        if (touch->effect != EFFECT_CHANGED && touch->effect != EFFECT_DELETED) {
            process->last_touch = touch;
            link = &touch->next;
            continue;
        }

        uint64_t key[2];
        memcpy(key, map_key(&report->touches, touch), sizeof key);
        *link = touch->next;
        map_remove(&report->touches, key, sizeof key);
    }
}

void subjects_credit_change(struct report *report, struct reported_process *process,
                            const char *from, const char *to)
{
    const struct touch *last = process->last_touch;

    credit(report, process, to ? EFFECT_CHANGED : EFFECT_DELETED, to ?: from);
    if (from && to && !text_equal(from, to) && process->last_touch != last)
        process->last_touch->from = subject_keep(report, from);
}

static void note_writer(struct report *report, const struct event *event)
{
    struct reported_subject *file = subject_add(report, event_subject(event));

    if (file && event->creates)
        file->creator = event->process;
    if (file && event->action == ACTION_WRITE) {
        file->writer = event->process;
        file->written = event->entry->seq;
        file->after_download = report->download.subject;
    }
}

/* A file keeps its history under a new name. */
static void note_new_name(struct report *report, const struct event *event)
{
    struct reported_subject *old = event->action == ACTION_LINK
                                       ? subject_add(report, event_subject(event))
                                       : subject_find(report, event_subject(event));
    struct reported_subject *new = subject_add(report, event_target(event));
    struct reported_subject history = old ? *old : (struct reported_subject){0};

    history.creator = subject_creator(report, event_subject(event), event->subject.length);
    history.moved_in = !history.creator;
    if (old && event->action == ACTION_RENAME)
        *old = (struct reported_subject){.text = old->text};
    else if (old)
        old->linked = true;
    if (new) {
        history.text = new->text;
        *new = history;
    }
}

static void note_success(struct report *report, const struct event *event)
{
    const char *subject = event_subject(event);
    struct reported_process *process = event->process;

    switch (event->action) {
    case ACTION_READ:
        credit_path(report, process, EFFECT_READ, subject);
        break;
    case ACTION_WRITE:
    case ACTION_MKDIR:
        note_writer(report, event);
        credit_path(report, process, EFFECT_CHANGED, subject);
        break;
    case ACTION_RENAME:
    case ACTION_LINK:
        note_new_name(report, event);
        credit_path(report, process, EFFECT_CHANGED, event_target(event));
        break;
    case ACTION_CHMOD:
    case ACTION_METADATA:
        credit_path(report, process, EFFECT_CHANGED, subject);
        break;
    case ACTION_DELETE:
        credit_path(report, process, EFFECT_DELETED, subject);
        break;
    case ACTION_CONNECT:
    case ACTION_LOOKUP:
        credit(report, process, event->probe ? EFFECT_SYSTEM : EFFECT_CONTACTED, subject);
        break;
    case ACTION_REQUEST:
        credit(report, process, EFFECT_REQUESTED, subject);
        break;
    case ACTION_LISTEN:
        credit(report, process, EFFECT_LISTENED, subject);
        break;
    default:
        break;
    }
}

void subjects_note(struct report *report, const struct event *event)
{
    if ((event->denied || event->would_stop) && !event->probe)
        credit(report, event->process, event->denied ? EFFECT_DENIED : EFFECT_WOULD_STOP,
               event_target(event));
    if (!event->obstacle)
        note_success(report, event);
    else if (!event->denied || event->probe)
        count(event->process, EFFECT_FAILED);
}
