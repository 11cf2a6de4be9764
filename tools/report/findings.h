/* Collects findings, and has the words for them. */
#pragma once

#include "tools/report/event.h"

/* The event as a piece of evidence about `subject`. */
struct evidence evidence_of(struct report *report, const struct event *event, const char *action,
                            const char *subject);
/*
 * The finding of that kind for the event's process, or NULL if there is no room. A new one starts
 * with the `cause_count` pieces of evidence at `causes`.
 */
struct finding *finding_for(struct report *report, enum finding_kind kind,
                            const struct event *event, const struct evidence *causes,
                            size_t cause_count);
/* Counts the call, and keeps it if its subject is new. Takes NULL for a finding. */
void finding_add(struct report *report, struct finding *finding, const struct event *event,
                 const char *action, const char *subject);
void findings_free(struct report *report);

const char *finding_kind_name(enum finding_kind kind);
/* What was done, to go before its subjects: "read a secret". */
void finding_add_title(const struct finding *finding, struct buffer *out);
