/* What a run says of the limits that it hits. */
#include "supervisor/run/limit_notices.h"

#include "base/memory.h"
#include "supervisor/limits/usage.h"

static char *place_of(const struct ruleset *ruleset, enum limit limit)
{
    struct origin origin = ruleset->limit_origins[limit];

    return must_format("%s:%u", ruleset->sources[origin.source].name, origin.line);
}

/* Whether the limit has been hit and is not yet in the set, which it then joins. */
static bool is_new(unsigned *set, enum limit limit)
{
    unsigned bit = usage_hits() & ~*set & 1U << limit;

    *set |= bit;
    return bit;
}

/* If the log fails here it fails for the end record too, and is reported then. */
void limit_notices_record(const struct run *run)
{
    static unsigned recorded;

    /* The exits of the last processes are recorded when the run is no longer watched. */
    if (run->gate.failure == -AUDIT_CAPPED)
        usage_hit(LIMIT_LOG);
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
        if (!is_new(&recorded, limit))
            continue;

        AUTO_FREE char *place = place_of(run->gate.ruleset, limit);
        AUTO_BUFFER struct buffer value = {0};

        limit_format(&value, run->gate.ruleset, limit);
        audit_append(run->gate.audit, &(struct record){.op = "limit",
                                                       .name = limit_name(limit),
                                                       .rule = place,
                                                       .value = buffer_text(&value)});
    }
}

void limit_notices_announce(const struct run *run, bool ended)
{
    static unsigned announced;

    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
        if ((limit_exit_status(limit) && !ended) || !is_new(&announced, limit))
            continue;

        AUTO_FREE char *place = place_of(run->gate.ruleset, limit);
        AUTO_BUFFER struct buffer value = {0};

        limit_format(&value, run->gate.ruleset, limit);
        say("reached the %s limit of %s (%s): %s", limit_name(limit), buffer_text(&value), place,
            limit_consequence(limit));
    }
}
