/* The tools steps, diff and undo. */
#include "mcp/history.h"

#include "audit/session.h"
#include "mcp/settings.h"

/* Returns how many steps there are. */
static int begin_words(struct words *words, const char *command, struct error *error)
{
    AUTO_RUN_LIST struct run_list runs = {0};
    int result = session_runs(mcp_settings.session, &runs, error);

    if (result == -ENOENT || (result == 0 && !runs.count))
        return error_set(error, ENOENT, "this server has run nothing yet, so there are no steps");
    words_add(words, command);
    words_take(words, must_format(SESSION_PREFIX "%s", mcp_settings.session));
    return result < 0 ? result : (int)runs.count;
}

static int step_in(const json_t *arguments, const char *key)
{
    return (int)json_number_value(json_object_get(arguments, key));
}

int history_steps(json_t *arguments, enum elicit_way way, struct tool_task *task,
                  struct error *error)
{
    AUTO_WORDS struct words words = {0};
    int count = begin_words(&words, "steps", error);

    (void)arguments;
    (void)way;
    return count < 0 ? count : task_start_lookup(task, &words, error);
}

int history_diff(json_t *arguments, enum elicit_way way, struct tool_task *task,
                 struct error *error)
{
    AUTO_WORDS struct words words = {0};
    int count = begin_words(&words, "diff", error);

    (void)way;
    if (count < 0)
        return count;
    if (step_in(arguments, "step"))
        words_take(&words, must_format("--step=%d", step_in(arguments, "step")));
    if (!json_is_false(json_object_get(arguments, "patch")))
        words_add(&words, "--patch");
    return task_start_lookup(task, &words, error);
}

int history_undo(json_t *arguments, enum elicit_way way, struct tool_task *task,
                 struct error *error)
{
    AUTO_WORDS struct words words = {0};
    int count = begin_words(&words, "undo", error);

    (void)way;
    if (count < 0)
        return count;
    words_take(&words, must_format("--to=%d", step_in(arguments, "to") ?: count));
    words_add(&words, json_is_true(json_object_get(arguments, "dry_run")) ? "--dry-run" : "--yes");

    int result = task_start_lookup(task, &words, error);
    if (result == 0)
        task->job->is_undo = true;
    return result;
}
