/* One pass over the records of a run. */
#include "tools/log/traversal.h"

#include <inttypes.h>

#include "audit/store.h"

int traversal_open(struct traversal *traversal, const char *run, struct error *error)
{
    int result = store_find(run, &traversal->path, error);

    if (result == 0)
        result = reader_open(&traversal->reader, traversal->path, error);
    traversal->live = result == 0 && reader_is_live(&traversal->reader);
    return result;
}

bool traversal_next(struct traversal *traversal, struct entry *out)
{
    struct span line;

    while ((traversal->failure = reader_next(&traversal->reader, &line)) > 0) {
        if (entry_parse(line, out)) {
            if (traversal->records++ == 0) {
                entry_notice_format(out, traversal->path);
                traversal->fast = span_equal(entry_get(out, "fast"), "true");
            }
            traversal->self_reported += traversal->fast && entry_is(out, "via", "preload");
            return true;
        }
        if (traversal->skipped++ == 0)
            traversal->first_skipped = traversal->reader.line_number;
    }
    return false;
}

int traversal_report_damage(const struct traversal *traversal)
{
    const char *path = traversal->path;
    enum tail tail = reader_tail(&traversal->reader);

    if (traversal->failure < 0) {
        say("cannot read %s: %s", path, strerror(-traversal->failure));
        return EXIT_OWN_FAILURE;
    }
    if (traversal->records == 0 && (traversal->skipped || tail == TAIL_FOREIGN)) {
        say("%s is not a sysgate log: it holds no record", path);
        return EXIT_OWN_FAILURE;
    }
    if (tail != TAIL_NONE && !traversal->live)
        say("the last line of %s is incomplete, as after a crash, and was left out", path);
    else if (traversal->records == 0 && !traversal->live)
        say("%s is empty", path);
    if (traversal->skipped)
        say("left out %" PRIu64 " %s, from line %" PRIu64 " of %s; see \"sysgate verify\"",
            traversal->skipped,
            traversal->skipped == 1 ? "line that is not a record" : "lines that are not records",
            traversal->first_skipped, path);
    return traversal->skipped ? EXIT_INCOMPLETE : 0;
}

int traversal_conclude(const struct traversal *traversal)
{
    int status = traversal_report_damage(traversal);

    if (status == EXIT_OWN_FAILURE)
        return status;
    if (traversal->live)
        say("the run of %s is not over; this is what it has done so far", traversal->path);
    if (traversal->fast)
        say("%s was recorded with --fast, so reads may be missing from it", traversal->path);
    if (traversal->self_reported)
        say("records that the program reported of itself, which it could forge: %" PRIu64,
            traversal->self_reported);
    return status;
}

void traversal_close(struct traversal *traversal)
{
    reader_close(&traversal->reader);
    free(take_pointer(&traversal->path));
}
