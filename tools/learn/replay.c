/* sysgate check --replay: judges each recorded call again, and lists the verdicts that differ. */
#include "tools/learn/replay.h"

#include <inttypes.h>

#include "base/array.h"
#include "base/json.h"
#include "base/text.h"
#include "tools/learn/recall.h"
#include "tools/log/run_logs.h"

enum {
    MOST_LINES = 100,
    MOST_CHANGES = 100000,
};

struct verdict_change {
    enum verdict was, now;
    enum kind kind;
    const char *rule;
    char *pattern;
    char *program;
    const char *under; /* of the section that now decides, or NULL */
    uint64_t calls;
    bool probe; /* none of the calls would get a notice */
};

struct replay {
    bool met_rewrites;
    const struct policy *policy;
    struct map seen; /* both verdicts, the kind and the subject -> struct verdict_change */
    struct verdict_change **changes;
    size_t count;
    struct buffer key;
    uint64_t calls, stricter, looser, unlisted;
};

static void replay_free(struct replay *replay)
{
    for (size_t i = 0; i < replay->count; i++) {
        free(replay->changes[i]->pattern);
        free(replay->changes[i]->program);
    }
    free(replay->changes);
    map_free(&replay->seen);
    buffer_free(&replay->key);
}

static void note_change(struct replay *replay, enum verdict was, const struct need *need,
                        const struct ruling *ruling)
{
    struct buffer *key = &replay->key;
    const char facts[] = {(char)was, (char)ruling->verdict, (char)need->kind};

    /* A path is its own key, as making its pattern takes longer than judging it. */
    buffer_truncate(key, 0);
    buffer_add(key, facts, sizeof facts);
    if (need->path && need->kind != KIND_COMMAND)
        buffer_add_text(key, need->path);
    else
        need_pattern(replay->policy, need, key);

    struct verdict_change *change = replay->count < MOST_CHANGES
                                        ? map_add(&replay->seen, key->data, key->length)
                                        : map_find(&replay->seen, key->data, key->length);
    if (!change) {
        replay->unlisted++;
        return;
    }
    if (!change->pattern) {
        struct buffer pattern = {0};

        need_pattern(replay->policy, need, &pattern);
        *change = (struct verdict_change){was,
                                          ruling->verdict,
                                          need->kind,
                                          ruling->rule,
                                          buffer_take(&pattern),
                                          must_copy(need->program),
                                          ruling->statement ? ruling->statement->under : NULL,
                                          0,
                                          true};
        replay->changes =
            array_grow(replay->changes, replay->count, sizeof(struct verdict_change *));
        replay->changes[replay->count++] = change;
    }
    change->calls++;
    change->probe &= need->probe || ruling->quiet;
}

static void replay_call(struct replay *replay, const struct recalled *call)
{
    const struct need *decisive = &call->needs[0];
    struct ruling strictest = need_judge(replay->policy, decisive);

    for (size_t i = 1; i < call->count; i++) {
        struct ruling ruling = need_judge(replay->policy, &call->needs[i]);

        if (ruling.verdict > strictest.verdict) {
            strictest = ruling;
            decisive = &call->needs[i];
        }
    }
    replay->calls++;
    if (strictest.verdict == call->verdict)
        return;
    ++*(strictest.verdict > call->verdict ? &replay->stricter : &replay->looser);
    note_change(replay, call->verdict, decisive, &strictest);
}

/* What would stop working comes first. */
static int compare_changes(const void *one, const void *other)
{
    const struct verdict_change *a = *(struct verdict_change *const *)one,
                                *b = *(struct verdict_change *const *)other;
    int order[] = {a->probe - b->probe, (int)b->now - (int)a->now, (int)a->was - (int)b->was,
                   (int)a->kind - (int)b->kind};

    for (size_t i = 0; i < COUNT_OF(order); i++)
        if (order[i])
            return order[i];
    return strcmp(a->pattern, b->pattern);
}

static void add_text(struct buffer *out, const struct replay *replay)
{
    for (size_t i = 0; i < replay->count && i < MOST_LINES; i++) {
        const struct verdict_change *change = replay->changes[i];

        buffer_format(out, "%-5s -> %-5s  %s %s  (", verdict_name(change->was),
                      verdict_name(change->now), kind_name(change->kind), change->pattern);
        text_escape(out, change->rule);
        buffer_add_text(out, ", for ");
        text_escape(out, change->program);
        if (change->under) {
            buffer_add_text(out, " under ");
            text_escape(out, change->under);
        }
        if (change->calls > 1)
            buffer_format(out, ", %" PRIu64 " calls", change->calls);
        buffer_add_text(out, change->probe ? ", a probe)\n" : ")\n");
    }
    if (replay->count > MOST_LINES)
        buffer_format(out, "and %s%zu more, which --json lists\n", replay->unlisted ? "over " : "",
                      replay->count - MOST_LINES);
    if (replay->count)
        buffer_format(out,
                      "%" PRIu64 " of %" PRIu64 " calls would change: %" PRIu64
                      " stricter, %" PRIu64 " looser\n",
                      replay->stricter + replay->looser, replay->calls, replay->stricter,
                      replay->looser);
    else
        buffer_format(out, "no change in %" PRIu64 " calls\n", replay->calls);
}

static void add_json(struct buffer *out, const struct replay *replay, const char *log)
{
    json_begin_object(out, NULL);
    json_add_boolean(out, "ok", true);
    json_add_text(out, "log", log);
    json_add_integer(out, "calls", (int64_t)replay->calls);
    json_add_integer(out, "stricter", (int64_t)replay->stricter);
    json_add_integer(out, "looser", (int64_t)replay->looser);
    json_add_integer(out, "unlisted", (int64_t)replay->unlisted);
    json_begin_array(out, "changes");
    for (size_t i = 0; i < replay->count; i++) {
        const struct verdict_change *change = replay->changes[i];

        json_begin_object(out, NULL);
        json_add_text(out, "was", verdict_name(change->was));
        json_add_text(out, "now", verdict_name(change->now));
        json_add_text(out, "kind", kind_name(change->kind));
        json_add_text(out, "pattern", change->pattern);
        json_add_text(out, "rule", change->rule);
        json_add_text(out, "program", change->program);
        if (change->under)
            json_add_text(out, "under", change->under);
        json_add_integer(out, "calls", (int64_t)change->calls);
        json_add_boolean(out, "probe", change->probe);
        json_end_object(out);
    }
    buffer_add_text(out, "]}\n");
}

static bool denies_by_name(const struct ruleset *ruleset)
{
    for (const struct statement *rule = ruleset->rules; rule < ruleset->rules + ruleset->rule_count;
         rule++)
        if (kind_goes_by_name(rule->kind) && rule->verdict == VERDICT_DENY && !rule->exception &&
            !ruleset->sources[rule->source].built_in)
            return true;
    return false;
}

/* Returns an exit status, or a negative errno. The first log says where the rules are found. */
static int replay_log(struct replay *replay, const char *log, const struct rule_request *request,
                      struct rules *rules, struct error *error)
{
    AUTO_RECALL struct recall recall = {.traversal = TRAVERSAL_CLOSED, .as_run = true};
    int result = recall_open(&recall, log, request, rules, error);

    if (result < 0)
        return result;
    replay->policy = rules->policy;
    for (struct recalled call; recall_next(&recall, &call);)
        replay_call(replay, &call);
    replay->met_rewrites |= recall.rewritten != 0;
    return recall_conclude(&recall);
}

int check_replay(const char *run, const struct rule_request *request, bool json,
                 struct error *error)
{
    AUTO_RULES struct rules rules = {0};
    AUTO_RUN_LOGS struct run_logs logs = {0};
    AUTO_BUFFER struct buffer out = {0};
    CLEANUP(replay_free) struct replay replay = {.seen.value_size = sizeof(struct verdict_change)};
    int status = run_logs_open(run, &logs, error);

    while (status >= 0 && status != EXIT_OWN_FAILURE && run_logs_next(&logs))
        status = replay_log(&replay, logs.path, request, &rules, error) ?: status;
    if (status < 0 || status == EXIT_OWN_FAILURE)
        return status;
    if (!rules.ruleset)
        return error_set(error, ENOENT, "no log of %s is kept", run);
    if (replay.met_rewrites || rules.ruleset->rewrite_count)
        say("rewrites are not replayed: calls that one redirected are left out, and none is "
            "applied");
    if (denies_by_name(rules.ruleset))
        say("a log names only the variables and system calls that were denied, so env and syscall "
            "rules are tried on no others");
    if (replay.count)
        qsort(replay.changes, replay.count, sizeof(struct verdict_change *), compare_changes);
    if (json)
        add_json(&out, &replay, logs.session ? run : logs.path);
    else
        add_text(&out, &replay);
    return view_print(&out, status);
}
