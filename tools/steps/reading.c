/* Reads the steps out of one log. */
#include "tools/steps/reading.h"

#include "audit/reader.h"
#include "base/array.h"
#include "tools/steps/tally.h"
#include "tools/steps/unwrap.h"

enum {
    SIGNAL_STATUS = 128
};

struct log_reading {
    struct step_list *list;
    struct run_id run;
    bool is_divided; /* into the steps that it names; else it is the list's last */
    bool is_saved;
    bool has_started, has_ended;
};

/* The members that every line starts with. */
struct line_head {
    int64_t seq, step;
    struct span time, op;
};

struct listed_step *reading_add_step(struct step_list *list, const struct run_id *run)
{
    list->steps = array_grow(list->steps, list->count, sizeof *list->steps);

    struct listed_step *step = &list->steps[list->count++];
    *step = (struct listed_step){.number = list->count, .run = *run, .state = STEP_RUNNING};
    return step;
}

static bool read_head(struct span line, struct line_head *out)
{
    struct cursor cursor = scan_object(line);

    *out = (struct line_head){.seq = -1};
    for (struct member member; scan_next_member(&cursor, &member);) {
        if (span_equal(member.key, "seq"))
            scan_integer(member.value, &out->seq);
        else if (span_equal(member.key, "time"))
            out->time = member.value;
        else if (span_equal(member.key, "op"))
            out->op = member.value;
        else if (span_equal(member.key, "step"))
            scan_integer(member.value, &out->step);
        else if (!span_equal(member.key, "pid") && !span_equal(member.key, "ppid"))
            break;
    }
    return out->seq >= 0 && out->op.start;
}

/* Nearly all of a start record is its rules, which come last and are not needed. */
static void parse_start(struct span line, struct entry *out)
{
    static const char rules[] = ",\"rules\":[";
    const char *end = memmem(line.start, line.length, rules, strlen(rules));
    struct cursor cursor =
        end ? scan_members((struct span){line.start + 1, (size_t)(end - line.start) - 1})
            : scan_object(line);

    *out = (struct entry){.line = line};
    while (out->member_count < ENTRY_MEMBER_LIMIT &&
           scan_next_member(&cursor, &out->members[out->member_count]))
        out->member_count++;
}

static void copy_string(struct span value, char *out, size_t size)
{
    if (value.length >= 2 && value.length - 2 < size && value.start[0] == '"')
        *(char *)mempcpy(out, value.start + 1, value.length - 2) = '\0';
}

/* Within a log, records are in order whatever the clock did. Between logs there is only the time.
 */
static int64_t moment_of(const struct log_reading *reading, const struct line_head *head)
{
    int64_t digits = 0;

    if (reading->is_divided)
        return head->seq + 1;
    for (size_t i = strlen("\"20"); i < head->time.length && digits < INT64_MAX / 100; i++)
        if (head->time.start[i] >= '0' && head->time.start[i] <= '9')
            digits = digits * 10 + head->time.start[i] - '0';
    return digits;
}

static struct listed_step *begin_step(struct log_reading *reading, const struct line_head *head,
                                      const struct entry *entry)
{
    struct listed_step *step = reading_add_step(reading->list, &reading->run);
    AUTO_BUFFER struct buffer command = {.limit = AUDIT_LINE_LIMIT};

    unwrap_command(entry, &command);
    step->command = buffer_take(&command);
    step->is_saved = reading->is_saved;
    step->first = step->last = moment_of(reading, head);
    copy_string(head->time, step->started, sizeof step->started);
    return step;
}

static char *text_of(const struct entry *entry, const char *key)
{
    AUTO_BUFFER struct buffer text = {0};

    return entry_bytes(entry, key, &text) ? buffer_take(&text) : NULL;
}

static void take_start(struct log_reading *reading, const struct line_head *head, struct span line)
{
    struct step_list *list = reading->list;
    struct entry entry;

    parse_start(line, &entry);
    entry_notice_format(&entry, "the log");
    copy_string(entry_get(&entry, "id"), reading->run.text, sizeof reading->run.text);
    if (!store_is_id(reading->run.text))
        reading->run = (struct run_id){0};
    if (!list->workspace) {
        list->workspace = text_of(&entry, "workspace");
        free(list->home);
        list->home = text_of(&entry, "home");
        list->rest.run = reading->run;
    }
    reading->has_started = true;
    reading->is_saved = *reading->run.text && !span_equal(entry_get(&entry, "undo"), "false");
    reading->is_divided = !list->is_session && span_equal(entry_get(&entry, "steps"), "true");
    if (!reading->is_divided)
        begin_step(reading, head, &entry)->kind =
            entry_get(&entry, "housekeeping").start ? STEP_HOUSEKEEPING : STEP_COMMAND;
}

static void take_step(struct log_reading *reading, const struct line_head *head,
                      const struct entry *entry)
{
    if (!reading->is_divided || head->step != (int64_t)reading->list->count + 1)
        return;

    struct listed_step *step = begin_step(reading, head, entry);
    step->in_run = (uint32_t)step->number;
    for (enum step_kind kind = STEP_OWN; kind <= STEP_HOUSEKEEPING; kind++)
        if (entry_is(entry, "name", step_kind_name(kind)))
            step->kind = kind;
    if (step->kind != STEP_COMMAND)
        step->state = STEP_FINISHED;
    if (step->kind == STEP_OWN) {
        AUTO_FREE char *name = step->command;

        step->command = must_format("(%s itself)", name);
    }
}

/* Of a command that returns before its run ends, the first ending counts. */
static void take_ending(struct listed_step *step, const struct line_head *head,
                        const struct entry *entry)
{
    if (*step->ended)
        return;
    step->state = STEP_FINISHED;
    step->exit.is_set = scan_integer(entry_get(entry, "exit"), &step->exit.value);
    step->signal.is_set = scan_integer(entry_get(entry, "signal"), &step->signal.value);
    if (step->signal.is_set && !step->exit.is_set)
        step->exit = stated(SIGNAL_STATUS + step->signal.value);
    copy_string(head->time, step->ended, sizeof step->ended);
}

static struct listed_step *step_of(struct log_reading *reading, const struct line_head *head)
{
    struct step_list *list = reading->list;

    if (!reading->is_divided)
        return &list->steps[list->count - 1];
    return head->step >= 1 && (size_t)head->step <= list->count ? &list->steps[head->step - 1]
                                                                : &list->rest;
}

static void take_record(struct log_reading *reading, const struct line_head *head, struct span line)
{
    struct listed_step *step = step_of(reading, head);
    bool is_end = scan_is_text(head->op, "end"), begins = scan_is_text(head->op, "step");
    bool ends = reading->is_divided ? scan_is_text(head->op, "step_end")
                                    : is_end || scan_is_text(head->op, "return");
    struct entry entry;

    reading->has_ended |= is_end;
    /* Housekeeping was at work only when it had an effect, and a run only until its processes end.
     */
    if (!ends || step->state == STEP_RUNNING)
        step->last = moment_of(reading, head);
    if (!(begins || ends || tally_may_need(head->op, line)) || !entry_parse(line, &entry))
        return;
    if (begins)
        take_step(reading, head, &entry);
    else if (ends)
        take_ending(step, head, &entry);
    else
        tally_add(step, &entry);
}

static void settle(const struct log_reading *reading, size_t from, bool is_live)
{
    struct step_list *list = reading->list;

    list->is_live |= is_live && !reading->has_ended;
    for (struct listed_step *step = list->steps + from; step < list->steps + list->count; step++) {
        if (step->state != STEP_RUNNING)
            continue;
        if (reading->has_ended)
            step->state = STEP_FINISHED;
        else if (is_live)
            step->last = INT64_MAX;
        else
            step->state = STEP_CRASHED;
    }
}

int reading_add_log(struct step_list *list, const char *path, struct error *error)
{
    AUTO_READER struct reader reader = READER_CLOSED;
    struct log_reading reading = {.list = list};
    size_t from = list->count;
    struct span line;
    int result = reader_open(&reader, path, error);

    if (result < 0)
        return result;

    /* Asked first: a run that ends while we read must not look as if it had crashed. */
    bool is_live = reader_is_live(&reader);
    for (struct line_head head; (result = reader_next(&reader, &line)) > 0;) {
        if (line.length && line.start[line.length - 1] == '\r')
            line.length--;
        if (!read_head(line, &head))
            list->damaged_lines++;
        else if (reading.has_started)
            take_record(&reading, &head, line);
        else if (scan_is_text(head.op, "start"))
            take_start(&reading, &head, line);
    }
    if (list->count > from)
        settle(&reading, from, is_live);
    else
        list->is_live |= is_live;
    if (result < 0)
        return error_system(error, result, "cannot read %s", path);
    if (!reading.has_started)
        return error_set(error, is_live ? EAGAIN : EBADMSG,
                         is_live ? "the run of %s is only starting"
                                 : "%s is not a sysgate log: it has no start record",
                         path);
    return 0;
}
