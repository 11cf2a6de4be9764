/* What a session's runs are doing. */
#include "tools/attach/steps.h"

#include "audit/overview.h"
#include "audit/session_life.h"
#include "base/memory.h"
#include "base/string_list.h"
#include "tools/steps/unwrap.h"

static void add_heading(struct buffer *out, size_t step, const struct entry *start, size_t columns)
{
    AUTO_BUFFER struct buffer text = {0};

    buffer_format(&text, "step %zu: ", step);
    unwrap_command(start, &text);
    view_add_within(out, text.data, columns);
    buffer_add_text(out, "\r\n");
}

/* False if the run has yet to write its start record. */
static bool add_run(struct followed_steps *steps, const struct run_list *runs,
                    struct activity *activity, size_t columns, struct buffer *out)
{
    AUTO_OVERVIEW struct overview run = {0};
    struct reader log = READER_CLOSED;
    struct span start;

    overview_read(runs, &runs->ids[steps->seen], &run);
    if (!run.start.member_count || reader_open(&log, run.path, &(struct error){0}) < 0)
        return run.start.member_count || run.state != RUN_RUNNING;
    add_heading(out, steps->seen + 1, &run.start, columns);
    view_start(&activity->view, &run.start);
    if (steps->has_begun)
        reader_next(&log, &start);
    else
        activity_recall(activity, &log, columns, out);
    if (activity_follow(activity, &log, columns, out) == PROGRESS_ENDED) {
        reader_close(&log);
        return true;
    }
    steps->logs = must_resize(steps->logs, steps->count + 1, sizeof *steps->logs);
    steps->logs[steps->count++] = log;
    return true;
}

static void add_new_runs(struct followed_steps *steps, struct activity *activity, size_t columns,
                         struct buffer *out)
{
    AUTO_RUN_LIST struct run_list runs = {0};
    AUTO_BUFFER struct buffer live = {0};

    session_runs(steps->session, &runs, &(struct error){0});
    if (!steps->has_begun)
        session_live_runs(steps->session, &live);
    for (; steps->seen < runs.count; steps->seen++)
        if ((steps->has_begun || string_list_has(&live, runs.ids[steps->seen].text)) &&
            !add_run(steps, &runs, activity, columns, out))
            break;
    steps->has_begun = true;
}

enum progress followed_steps_advance(struct followed_steps *steps, struct activity *activity,
                                     size_t columns, struct buffer *out)
{
    /* Asked first, so that what the last run wrote is still read. */
    bool has_ended = session_state(steps->session) == SESSION_ENDED;
    bool is_behind = false;
    size_t kept = 0;

    for (size_t i = 0; i < steps->count; i++) {
        enum progress progress = activity_follow(activity, &steps->logs[i], columns, out);

        is_behind |= progress == PROGRESS_BEHIND;
        if (progress == PROGRESS_ENDED)
            reader_close(&steps->logs[i]);
        else
            steps->logs[kept++] = steps->logs[i];
    }
    steps->count = kept;
    add_new_runs(steps, activity, columns, out);
    return is_behind ? PROGRESS_BEHIND : has_ended ? PROGRESS_ENDED : PROGRESS_CURRENT;
}

void followed_steps_free(struct followed_steps *steps)
{
    for (size_t i = 0; i < steps->count; i++)
        reader_close(&steps->logs[i]);
    free(steps->logs);
}
