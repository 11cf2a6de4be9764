/* The findings about secrets, and the list of those that requests carried. */
#include "tools/report/secrets.h"

#include <sys/param.h>

#include "base/path.h"
#include "base/text.h"
#include "tools/report/expected.h"
#include "tools/report/findings.h"
#include "tools/report/places.h"
#include "tools/report/processes.h"
#include "tools/report/subjects.h"

enum {
    NEAR_GENERATIONS = 2, /* enough for curl -d "$(cat .env | base64)" */
    MOST_GENERATIONS = 64,
};

/* An ssh secret opens no key, and ssh looks for each usual one on its way to the agent. */
static bool is_ssh_routine(const struct report *report, const struct event *event)
{
    AUTO_BUFFER struct buffer program = {0};

    if (entry_is(event->entry, "rule", "sysgate:ssh"))
        return true;
    return text_equal(event->obstacle ?: "", "missing") && strstr(event_subject(event), "/.ssh/") &&
           entry_bytes(event->entry, "exe", &program) &&
           text_equal(path_base_name(buffer_text(&program)), "ssh") &&
           place_zone(report, buffer_text(&program)) == ZONE_SYSTEM;
}

static bool is_secret(const struct report *report, const struct event *event,
                      const struct sensitive *place, enum sensitivity guard)
{
    if (!place && guard != GUARD_SECRET && guard != GUARD_CREDENTIAL)
        return false;
    if (event->creates || subject_creator(report, event_subject(event), event->subject.length))
        return false;
    if (!place)
        return true;
    /* Virtualenvs are often called .env, and build tools try each name that an env file can have.
     */
    if (place->from == FROM_ANYWHERE &&
        (event_flag(event, "directory") || text_equal(event->obstacle ?: "", "missing")))
        return false;
    /* What tools look for at every start, any program may look for in vain. */
    if (place->owners && event->obstacle && !event->denied)
        return false;
    return !(place->owners & event->process->roles);
}

static void remember_read(struct report *report, const struct secret_read *read)
{
    size_t count = MIN(report->secret_read_count, (size_t)MOST_SECRET_READS);

    for (const struct secret_read *known = report->secret_reads;
         known < report->secret_reads + count; known++)
        if (known->evidence.subject == read->evidence.subject &&
            known->evidence.process == read->evidence.process)
            return;

    struct secret_read *slot =
        &report->secret_reads[report->secret_read_count++ % MOST_SECRET_READS];
    report->secret_reads_capped |= count == MOST_SECRET_READS && !slot->expected;
    *slot = *read;
}

void secrets_detect_read(struct report *report, const struct event *event, enum sensitivity guard)
{
    const struct sensitive *place = place_secret(report, event_subject(event)).place;

    if (!is_secret(report, event, place, guard) || is_ssh_routine(report, event))
        return;

    bool is_credential = place ? place->from != FROM_ANYWHERE : guard == GUARD_CREDENTIAL;
    bool expected = expected_secret(report, event);
    struct suspicion sighting = {
        FINDING_SECRET, .evidence = evidence_of(report, event, "read", event_subject(event))};

    if (text_equal(event->obstacle ?: "", "masked"))
        sighting.harm = HARM_MASKED_SECRET;
    else if (is_credential)
        sighting.harm = event->obstacle ? HARM_CREDENTIAL_TRIED : HARM_CREDENTIAL_READ;
    if (!expected && !finding_is_accepted(report, &sighting))
        finding_add(report, event, &sighting);
    if (!event->obstacle)
        remember_read(report, &(struct secret_read){sighting.evidence, expected,
                                                    expected ? 0 : 1 + is_credential});
}

static void mark_elders(const struct report *report, struct reported_process *process)
{
    process = process->origin;
    for (int i = 0; process && i < MOST_GENERATIONS; i++) {
        process->elder_at = report->totals.records;
        process->generations = i;
        process = process_elder(report, process);
    }
}

/* Whether the reader is an elder of the record's process, or shares a near one with it. */
static bool is_within_reach(const struct report *report, const struct reported_process *reader)
{
    reader = reader->origin;
    for (int i = 0; reader && i <= NEAR_GENERATIONS; i++, reader = process_elder(report, reader))
        if (reader->elder_at == report->totals.records &&
            (i == 0 || reader->generations <= NEAR_GENERATIONS))
            return true;
    return false;
}

/* Every read within reach is weighed, so that an accepted one cannot cover for another. */
static void detect_leak(struct report *report, const struct event *event, struct suspicion sighting)
{
    size_t count = MIN(report->secret_read_count, (size_t)MOST_SECRET_READS);
    const struct secret_read *gravest = NULL;
    bool host_expected = expected_host(report, event);

    mark_elders(report, event->process);
    for (size_t i = 1; i <= count; i++) {
        const struct secret_read *read =
            &report->secret_reads[(report->secret_read_count - i) % MOST_SECRET_READS];

        /* An agent is meant to read its own key, and what comes under it does not get that. */
        bool is_excused = read->expected &&
                          (host_expected || event->process->under != read->evidence.process->under);

        sighting.causes = &read->evidence;
        if ((!gravest || read->gravity > gravest->gravity) && !is_excused &&
            is_within_reach(report, read->evidence.process) &&
            !finding_is_accepted(report, &sighting))
            gravest = read;
    }
    if (!gravest)
        return;
    sighting.causes = &gravest->evidence;
    sighting.harm = gravest->expected ? HARM_EXPECTED_SECRET_SENT : 0;
    finding_add(report, event, &sighting);
}

static void count_use(struct report *report, const struct reported_process *process,
                      const char *name, const char *host)
{
    struct secret_use *use = report->secrets_used, *end = use + report->secret_use_count;

    while (use < end && (use->name != name || use->host != host || use->process != process))
        use++;
    if (use == end && report->secret_use_count == MOST_SECRETS_USED)
        return;
    if (use == end)
        report->secrets_used[report->secret_use_count++] =
            (struct secret_use){name, host, process, 0};
    use->requests++;
}

/* The report's own copy of the next name in a record's list, or NULL. */
static const char *next_name(struct report *report, struct cursor *names)
{
    AUTO_BUFFER struct buffer text = {0};
    struct span name;

    return scan_next_element(names, &name) && scan_text(name, &text)
               ? subject_keep(report, buffer_text(&text))
               : NULL;
}

static void detect_placeholders(struct report *report, const struct event *event, const char *host)
{
    struct cursor used = scan_array(entry_get(event->entry, "secrets"));
    struct cursor misdirected = scan_array(entry_get(event->entry, "misdirected"));

    for (const char *name; !event->denied && (name = next_name(report, &used));)
        count_use(report, event->process, name, host);
    for (const char *name; (name = next_name(report, &misdirected));) {
        struct suspicion sighting = {FINDING_MISDIRECTED,
                                     .evidence = evidence_of(report, event, "send", name)};

        sighting.evidence.host = host;
        if (!finding_is_accepted(report, &sighting))
            finding_add(report, event, &sighting);
    }
}

void secrets_detect_contact(struct report *report, const struct event *event)
{
    AUTO_BUFFER struct buffer text = {0};
    bool is_local = entry_is(event->entry, "protocol", "unix");

    if (!entry_bytes(event->entry, "namespace", &text))
        event_add_host(event, &text);

    const char *host = subject_keep(report, buffer_text(&text));
    detect_placeholders(report, event, host);
    if (!report->secret_read_count || event->probe || event->action == ACTION_SIGN ||
        (is_local && event->obstacle && !event->denied))
        return;

    const char *action = event->action == ACTION_LOOKUP    ? "look up"
                         : event->action == ACTION_REQUEST ? "request"
                                                           : "connect";
    struct suspicion sighting = {
        FINDING_LEAK, evidence_of(report, event, action, event_subject(event)), .cause_count = 1};
    sighting.evidence.host = host;
    detect_leak(report, event, sighting);
}
