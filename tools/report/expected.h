/* What the user has said to expect: by a rule that names the thing, or by a line of [accept]. */
#pragma once

#include "tools/report/event.h"

#include "tools/report/accepting.h"

/* Takes the rules in a run's start record, and the [accept] lines of the rules as they are now. */
int expected_start(struct report *report, struct error *error);
/* Fails if a finding was accepted by the rules as they are now, and the run wrote one of them. */
int expected_check(const struct report *report, struct error *error);
void expected_free(struct expected *expected);

/* Whether the call went through, and an allow names that secret, or that file which runs later. */
bool expected_secret(const struct report *report, const struct event *event);
bool expected_write(const struct report *report, const struct event *event);
/* Whether the host is the run's own, or was allowed by a rule that is no catch-all. */
bool expected_host(const struct report *report, const struct event *event);

bool expected_accepts(struct report *report, const struct finding_subject *subject);
/* Adds the line of [accept] for the subject. False if there can be none. */
bool expected_add_line(const struct report *report, const struct finding_subject *subject,
                       struct buffer *out);
