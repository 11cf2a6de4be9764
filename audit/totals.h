/*
 * What the counts of a run mean, for every view of it. Each record counts, repeats too. A routine
 * probe, a masked read and a held change are not denials.
 */
#pragma once

#include "audit/overview.h"

struct totals {
    int64_t records;
    int64_t calls;      /* records that have a verdict */
    int64_t denied;     /* by a rule, by an answer, or for want of one */
    int64_t would_stop; /* went through under observe, and would be denied or asked about */
    int64_t probes;     /* routine denials */
};

/* Whether the rules objected to the call, be it a routine probe or only observed. */
static inline bool entry_met_objection(const struct entry *entry)
{
    return entry_is(entry, "verdict", "deny") || entry_is(entry, "would", "deny") ||
           entry_is(entry, "would", "ask");
}

static inline bool entry_is_probe(const struct entry *entry)
{
    return span_equal(entry_get(entry, "probe"), "true");
}

static inline bool entry_is_denied(const struct entry *entry)
{
    return entry_is(entry, "verdict", "deny") && !entry_is_probe(entry);
}

static inline bool entry_would_stop(const struct entry *entry)
{
    return (entry_is(entry, "would", "deny") || entry_is(entry, "would", "ask")) &&
           !entry_is_probe(entry);
}

void totals_add(struct totals *totals, const struct entry *entry);
/* From the end record; or where that does not have them all, from the whole log. */
bool totals_of_run(const struct overview *run, struct totals *out);
