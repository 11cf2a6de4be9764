/* Counts the records of a run. */
#include "audit/totals.h"

#include "audit/reader.h"

void totals_add(struct totals *totals, const struct entry *entry)
{
    totals->records++;
    totals->calls += entry_get(entry, "verdict").start != NULL;
    totals->denied += entry_is_denied(entry);
    totals->would_stop += entry_would_stop(entry);
    totals->probes += entry_is(entry, "verdict", "deny") && entry_is_probe(entry);
}

/* An end record that does not state `probes` has them among its `denied`. */
static bool take_stated(struct span stated, struct totals *out)
{
    return scan_integer(scan_find(stated, "records"), &out->records) &&
           scan_integer(scan_find(stated, "calls"), &out->calls) &&
           scan_integer(scan_find(stated, "denied"), &out->denied) &&
           scan_integer(scan_find(stated, "would_stop"), &out->would_stop) &&
           scan_integer(scan_find(stated, "probes"), &out->probes);
}

bool totals_of_run(const struct overview *run, struct totals *out)
{
    AUTO_READER struct reader reader = READER_CLOSED;
    struct error ignored;
    struct entry entry;
    struct span line;
    int result;

    if (take_stated(entry_get(&run->end, "totals"), out))
        return true;
    *out = (struct totals){0};
    if (!run->start.member_count || reader_open(&reader, run->path, &ignored) < 0)
        return false;
    while ((result = reader_next(&reader, &line)) > 0)
        if (entry_parse(line, &entry))
            totals_add(out, &entry);
    return result == 0;
}
