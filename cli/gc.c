/* sysgate gc: removes old runs, and what crashed runs left behind. */
#include "base/disk.h"
#include "base/folder.h"
#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/command.h"
#include "rules/load/amount.h"
#include "rules/load/duration.h"
#include "tools/gc/cache_garbage.h"
#include "tools/gc/garbage.h"
#include "tools/ruleset/view.h"
#include "undo/only_copies.h"

#define DEFAULT_AGE "30d"
#define DEFAULT_SIZE "1G"

enum {
    MILLISECONDS_A_DAY = 24 * 60 * 60 * 1000,
    MOST_NAMED = 3,
};

static const struct {
    const char *name;
    const char *words;
} reasons[] = {
    [FATE_TOO_OLD] = {"age", "too old"},
    [FATE_NO_ROOM] = {"size", "over the size limit"},
    [FATE_LEFT_OVER] = {"leftover", "left by a crashed run"},
    [FATE_ORPHANED] = {"orphaned", "the project is gone"},
    [FATE_EMPTIED] = {"emptied", "no run of it is left"},
};

struct gc_totals {
    bool json, dry;
    struct buffer out;
    size_t removed, kept, live, failed;
    uint64_t removed_bytes, kept_bytes;
};

/* A bare number would be bytes, and so remove every run. */
static int parse_size(const char *text, int64_t *bytes, struct error *error)
{
    if (*text && !text[strspn(text, "0123456789.")])
        return error_set(error, EINVAL,
                         "'%.60s' is too bare; give a number and its unit, as in 512M or 2G", text);
    return size_parse(text, bytes, error);
}

static int parse_limit(const struct invocation *invocation, const char *option,
                       const char *fallback, int (*parse)(const char *, int64_t *, struct error *),
                       int64_t *out, struct error *error)
{
    const char *text =
        option_given(invocation, option) ? option_value(invocation, option) : fallback;

    if (text_equal(text, "none") || text_equal(text, "0")) {
        *out = *text == '0' ? 0 : GARBAGE_NO_LIMIT;
        return 0;
    }

    int result = parse(text, out, error);
    return result < 0 ? error_wrap(error, result, "--%s", option) : 0;
}

static void add_only_copies(struct gc_totals *tally, const struct only_copies *copies)
{
    struct buffer *out = &tally->out;
    const char *holds = tally->dry ? "holds" : "held";

    for (size_t i = 0; i < copies->count && i < MOST_NAMED; i++) {
        buffer_format(out, "  it %s the only copy of ", holds);
        text_escape(out, copies->paths[i]);
        buffer_add_text(out, ", which it removed\n");
    }
    if (copies->count > MOST_NAMED)
        buffer_format(out, "  and of %zu more\n", copies->count - MOST_NAMED);
    if (copies->holds_changes)
        buffer_format(out, "  it %s the only copy of its held changes\n", holds);
}

static void add_removal(struct gc_totals *tally, const struct stored *item,
                        const struct only_copies *copies)
{
    struct buffer *out = &tally->out;

    tally->removed++;
    tally->removed_bytes += item->bytes;
    if (tally->json) {
        json_begin_object(out, NULL);
        json_add_text(out, "id", item->is_run ? path_base_name(item->path) : NULL);
        json_add_text(out, "path", item->path);
        if (item->project)
            json_add_text(out, "project", item->project);
        if (item->fate == FATE_EMPTIED)
            json_add_text(out, "session", path_base_name(item->path));
        json_add_integer(out, "bytes", (int64_t)item->bytes);
        json_add_text(out, "reason", reasons[item->fate].name);
        json_add_texts(out, "only_copies", copies->paths);
        json_add_integer(out, "only_copy_count", (int64_t)copies->count);
        json_add_boolean(out, "held", copies->holds_changes);
        json_end_object(out);
        return;
    }
    buffer_format(out, "%s %s", tally->dry ? "would remove" : "removed",
                  item->is_run                 ? "run "
                  : item->fate == FATE_EMPTIED ? "session "
                  : item->project              ? "the package caches of "
                                               : "");
    text_escape(out, item->project ?: path_base_name(item->path));
    buffer_add_text(out, " (");
    disk_add_size(out, item->bytes);
    buffer_format(out, ", %s)\n", reasons[item->fate].words);
    add_only_copies(tally, copies);
}

static void dispose_of(struct gc_totals *tally, const struct stored *item)
{
    bool stays = item->fate == FATE_KEPT || item->fate == FATE_LIVE;
    AUTO_ONLY_COPIES struct only_copies copies = {0};

    if (!stays && item->is_run)
        only_copies_find(item->path, &copies);

    int result = stays || tally->dry
                     ? 0
                     : (item->project ? cache_garbage_remove : folder_remove)(item->path);
    if (item->project && (result == -EBUSY || (result == 0 && item->is_empty)))
        return;
    if (result < 0) {
        say("cannot remove all of %s: %s", item->path, strerror(-result));
        tally->failed++;
    } else if (stays) {
        tally->kept++;
        tally->live += item->fate == FATE_LIVE;
        tally->kept_bytes += item->bytes;
    } else {
        add_removal(tally, item, &copies);
    }
}

static void add_totals(struct gc_totals *tally)
{
    struct buffer *out = &tally->out;

    if (tally->json) {
        json_end_array(out);
        json_add_boolean(out, "dry_run", tally->dry);
        json_add_integer(out, "removed_bytes", (int64_t)tally->removed_bytes);
        json_add_integer(out, "kept", (int64_t)tally->kept);
        json_add_integer(out, "kept_bytes", (int64_t)tally->kept_bytes);
        json_add_integer(out, "live", (int64_t)tally->live);
        json_add_integer(out, "failed", (int64_t)tally->failed);
        buffer_add_text(out, "}\n");
        return;
    }
    if (tally->removed) {
        buffer_add_text(out, tally->dry ? "would free " : "freed ");
        disk_add_size(out, tally->removed_bytes);
    } else {
        buffer_add_text(out, tally->failed ? "nothing removed" : "nothing to remove");
    }
    buffer_format(out, "; %zu run%s kept (", tally->kept, tally->kept == 1 ? "" : "s");
    disk_add_size(out, tally->kept_bytes);
    if (tally->live)
        buffer_format(out, ", %zu still running", tally->live);
    buffer_add_text(out, ")\n");
}

static int run_gc(const struct invocation *invocation)
{
    struct gc_totals tally = {.json = option_given(invocation, "json"),
                              .dry = option_given(invocation, "dry-run")};
    AUTO_SURVEY struct stored_runs survey = {0};
    struct garbage_limits limits = {
        .spared_milliseconds = option_given(invocation, "max-size") ? 0 : MILLISECONDS_A_DAY};
    struct error error;

    if (parse_limit(invocation, "older-than", DEFAULT_AGE, duration_parse, &limits.milliseconds,
                    &error) < 0 ||
        parse_limit(invocation, "max-size", DEFAULT_SIZE, parse_size, &limits.bytes, &error) < 0 ||
        garbage_survey(&limits, &survey, &error) < 0)
        return error_report(&error);

    buffer_add_text(&tally.out, tally.json ? "{\"removed\":[" : "");
    for (size_t i = 0; i < survey.count; i++)
        dispose_of(&tally, &survey.items[i]);
    add_totals(&tally);

    int status = view_print(&tally.out, tally.failed ? EXIT_FAILURE : 0);
    buffer_free(&tally.out);
    return status;
}

const struct command command_gc = {
    .name = "gc",
    .operands = "",
    .summary = "remove old runs, with their logs and what undo needs",
    .example = "sysgate gc --older-than 7d --dry-run",
    .options =
        (const struct option_row[]){
            {"older-than", 0, "AGE",
             "remove runs older than this, or none (default: " DEFAULT_AGE ")"},
            {"max-size", 0, "SIZE",
             "then the oldest, until the rest fit in this, or none (default: " DEFAULT_SIZE
             ", sparing the last day's)"},
            {"dry-run", 'n', NULL, "tell what would be removed, and remove nothing"},
            {"json", 0, NULL, "print JSON"},
            {0},
        },
    .run = run_gc,
};
