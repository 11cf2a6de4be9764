/* Collects findings, and has the words for them. */
#pragma once

#include "tools/report/event.h"

/* The event as a piece of evidence about `subject`. */
struct evidence evidence_of(struct report *report, const struct event *event, const char *action,
                            const char *subject);
/* One call that bears on a finding. */
struct suspicion {
    enum finding_kind kind;
    struct evidence evidence;
    const struct evidence *causes; /* what led up to it */
    size_t cause_count;
    int harm; /* 0 for what is usual for the kind */
};

/* How grave it is to read a secret, where that depends on which. */
enum {
    HARM_MASKED_SECRET = 20,
    HARM_EXPECTED_SECRET_SENT = 45,
    HARM_CREDENTIAL_TRIED = 70,
    HARM_CREDENTIAL_READ = 85,
};

/* Whether [accept] takes the sighting out of the report. If so, it is counted as accepted. */
bool finding_is_accepted(struct report *report, const struct suspicion *sighting);
/* Adds it to its program's finding of that kind. */
void finding_add(struct report *report, const struct event *event,
                 const struct suspicion *sighting);
/* Counts the call, and keeps it if its subject is new. */
void finding_add_evidence(struct finding *finding, const struct evidence *evidence, int harm);
/* Adds a finding that has been put together already. */
void finding_adopt(struct report *report, struct finding *finding);
/* Ranks the findings. */
void findings_finish(struct report *report);
void findings_free(struct report *report);

/* What was done, to go before its subjects: "read a secret". */
void finding_add_title(const struct finding *finding, struct buffer *out);
