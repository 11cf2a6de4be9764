/*
 * The result of a tool call. A command can print anything, sysgate's own phrases included, so all
 * that sysgate has to say comes before the first byte of output.
 */
#include "mcp/outcome.h"

#include <inttypes.h>

#include "base/path.h"
#include "base/text.h"
#include "mcp/settings.h"
#include "rules/load/duration.h"

enum {
    MOST_DENIALS_SHOWN = 20,
    MOST_CHANGES_SHOWN = 50,
    LONGEST_FIELD = 1000,
};

struct tool_result {
    struct buffer words;
    json_t *data;
};

static json_t *result_of(const char *text, json_t *data, bool failed)
{
    return json_pack("{s[{ss so}] so* sb}", "content", "type", "text", "text", value_of_text(text),
                     "structuredContent", data, "isError", failed);
}

json_t *outcome_of_error(const char *text)
{
    return result_of(text, NULL, true);
}

char *outcome_failure(struct mcp_job *job)
{
    AUTO_BUFFER struct buffer said = {0};

    if (job->other_rules)
        return must_copy("the rules are no longer those that this server started with, so it runs "
                         "nothing; the user must restart it");
    if (job->stopped)
        return must_copy("the run was stopped, and left no result");
    capture_take(&job->child.err, &said);
    if (said.length && said.data[said.length - 1] == '\n')
        buffer_truncate(&said, said.length - 1);
    if (!said.length)
        return must_format("the supervisor ended with status %d", job->child.status);
    return must_copy(text_after(said.data, "sysgate: ") ?: said.data);
}

/* Copies of those members that are strings, each cut to length and on one line. */
static json_t *pick(const json_t *from, const char *const *keys)
{
    json_t *picked = json_object();

    for (; *keys; keys++) {
        const char *text = value_text(from, *keys);
        AUTO_BUFFER struct buffer line = {0};

        if (!text)
            continue;

        AUTO_FREE char *start = must_copy_bytes(text, strnlen(text, LONGEST_FIELD));
        text_escape(&line, start);
        buffer_add_text(&line, strlen(text) > LONGEST_FIELD ? "..." : "");
        json_object_set_new(picked, *keys, value_of_text(buffer_text(&line)));
    }
    return picked;
}

static void say_path(struct tool_result *outcome, const char *path)
{
    const char *inside = *path == '/' ? path_beneath(path, mcp_settings.workspace) : NULL;

    buffer_format(&outcome->words, "%s%s", inside ? "./" : "", inside ?: path);
}

static void say_member(struct tool_result *outcome, const char *before, const json_t *object,
                       const char *key)
{
    if (value_text(object, key))
        buffer_format(&outcome->words, "%s%s", before, value_text(object, key));
}

static void add_status(struct tool_result *outcome, const struct mcp_job *job)
{
    struct buffer *words = &outcome->words;
    json_int_t signal_number = json_integer_value(json_object_get(job->result, "signal"));

    for (const char *const *key = (const char *[]){"exit", "signal", "limit", NULL}; *key; key++)
        json_object_set(outcome->data, *key, json_object_get(job->result, *key));
    buffer_format(words, "Run %s %s with exit status %lld", job->id.text,
                  job->stopped ? "was stopped" : "ended",
                  json_integer_value(json_object_get(job->result, "exit")));
    if (signal_number)
        buffer_format(words, " (%s)", strsignal((int)signal_number));
    if (value_is(job->result, "limit", "time")) {
        buffer_add_text(words, ". It reached its time limit of ");
        duration_format(words, job->time_limit);
        buffer_add_text(words, job->time_limit == mcp_settings.time_limit
                                   ? ", which only the user can raise"
                                   : "; give a larger timeout_seconds, or use start_process");
    } else {
        say_member(outcome, ". It reached a limit that only the user can raise: ", job->result,
                   "limit");
    }
    say_member(outcome, ". sysgate failed: ", job->result, "failure");
    buffer_add_text(words, ".\n");
}

static void add_leftovers(struct tool_result *outcome, const json_t *result)
{
    json_t *count = json_object_get(result, "background_ended");

    if (!count)
        return;
    json_object_set(outcome->data, "background_ended", count);
    buffer_format(&outcome->words,
                  "Background processes that were ended with it: %lld. To keep one running, give "
                  "it to start_process, without \"&\".\n",
                  json_integer_value(count));
}

static void say_rest(struct tool_result *outcome, const char *key, size_t count, size_t shown)
{
    json_object_set_new(outcome->data, key, json_integer((json_int_t)count));
    if (count > shown)
        buffer_format(&outcome->words, "- and %zu more; see the report tool\n", count - shown);
}

static void add_denials(struct tool_result *outcome, const json_t *result)
{
    static const char *const keys[] = {"kind",   "subject", "rule", "program",
                                       "remedy", "reason",  NULL};
    const json_t *denials = json_object_get(result, "denied");
    json_int_t calls =
        json_integer_value(json_object_get(json_object_get(result, "totals"), "denied"));
    json_int_t unshown = calls;
    size_t count = json_array_size(denials);
    json_t *shown = json_array();

    if (count)
        buffer_add_text(&outcome->words, "Denied:\n");
    for (size_t i = 0; i < count && i < MOST_DENIALS_SHOWN; i++) {
        json_t *denial = pick(json_array_get(denials, i), keys);
        json_int_t times = json_integer_value(json_object_get(json_array_get(denials, i), "count"));

        buffer_format(&outcome->words, "- %s ", value_text(denial, "kind"));
        say_path(outcome, value_text(denial, "subject") ?: "");
        if (times > 1)
            buffer_format(&outcome->words, ", %" JSON_INTEGER_FORMAT " times", times);
        say_member(outcome, ", for ", denial, "program");
        say_member(outcome, ", by rule ", denial, "rule");
        say_member(outcome, "; ", denial, "reason");
        say_member(outcome, "; to permit it: ", denial, "remedy");
        buffer_add_byte(&outcome->words, '\n');
        unshown -= times;
        json_object_set_new(denial, "count", json_integer(times));
        json_array_append_new(shown, denial);
    }
    json_object_set_new(outcome->data, "denied", shown);
    say_rest(outcome, "denied_count", (size_t)calls, (size_t)(calls - unshown));
    if (count)
        buffer_add_text(&outcome->words,
                        "No tool can change the rules. If the task needs one of these, ask the "
                        "user to restart this server with the option that permits it.\n");
}

static void add_losses(struct tool_result *outcome, const json_t *result)
{
    static const char *const keys[] = {"path", "reason", NULL};
    const json_t *losses = json_object_get(result, "not_saved");
    AUTO_JSON json_t *stop = pick(result, (const char *[]){"saving_stopped", NULL});

    json_object_update(outcome->data, stop);
    say_member(outcome, "Not all of its changes can be undone, as saving stopped: ", stop,
               "saving_stopped");
    buffer_add_text(&outcome->words, json_object_size(stop) ? "\n" : "");
    if (!losses)
        return;

    json_t *shown = json_array();
    buffer_add_text(&outcome->words, "Not saved, so undo cannot bring these back:\n");
    for (size_t i = 0; i < json_array_size(losses) && i < MOST_CHANGES_SHOWN; i++) {
        json_t *loss = pick(json_array_get(losses, i), keys);

        buffer_add_text(&outcome->words, "- ");
        say_path(outcome, value_text(loss, "path") ?: "");
        say_member(outcome, ": ", loss, "reason");
        buffer_add_byte(&outcome->words, '\n');
        json_array_append_new(shown, loss);
    }
    say_rest(outcome, "not_saved_count",
             (size_t)json_integer_value(json_object_get(result, "not_saved_count")),
             json_array_size(shown));
    json_object_set_new(outcome->data, "not_saved", shown);
}

static void add_held(struct tool_result *outcome, const struct mcp_job *job)
{
    static const char *const keys[] = {"path", "rule", "reason", NULL};
    const json_t *held = json_object_get(job->result, "held");
    size_t count = json_array_size(held);

    if (!count)
        return;

    json_t *shown = json_array();
    buffer_add_text(&outcome->words, "Held, so these files are as they were:\n");
    for (size_t i = 0; i < count && i < MOST_CHANGES_SHOWN; i++) {
        json_t *change = pick(json_array_get(held, i), keys);

        buffer_add_text(&outcome->words, "- ");
        say_path(outcome, value_text(change, "path") ?: "");
        say_member(outcome, ": ", change, "reason");
        buffer_add_byte(&outcome->words, '\n');
        json_array_append_new(shown, change);
    }
    say_rest(outcome, "held_count", count, MOST_CHANGES_SHOWN);
    json_object_set_new(outcome->data, "held", shown);
    buffer_format(&outcome->words,
                  "No tool can land them. Ask the user to review them with: sysgate apply %s\n",
                  job->id.text);
}

static void add_masked(struct tool_result *outcome, const struct mcp_job *job)
{
    static const char *const keys[] = {"path", "rule", "remedy", NULL};
    json_t *masked = json_object_get(job->result, "masked");

    if (!json_array_size(masked))
        return;

    json_t *shown = json_array();
    buffer_add_text(&outcome->words, "Masked, so the command did not get the secrets in:\n");
    for (size_t i = 0; i < json_array_size(masked) && i < MOST_CHANGES_SHOWN; i++) {
        json_t *file = pick(json_array_get(masked, i), keys);

        buffer_add_text(&outcome->words, "- ");
        say_path(outcome, value_text(file, "path") ?: "");
        say_member(outcome, "; the user can give them with: ", file, "remedy");
        buffer_add_byte(&outcome->words, '\n');
        json_array_append_new(shown, file);
    }
    json_object_set_new(outcome->data, "masked", shown);
}

static json_t *say_change(struct tool_result *outcome, struct span text)
{
    static const char *const keys[] = {"change", "path", "from", "type", "shared", NULL};
    AUTO_JSON json_t *whole = json_loadb(text.start, text.length, 0, NULL);
    json_t *change = pick(whole, keys);

    say_member(outcome, "- ", change, "change");
    buffer_add_byte(&outcome->words, ' ');
    if (value_text(change, "from")) {
        say_path(outcome, value_text(change, "from"));
        buffer_add_text(&outcome->words, " -> ");
    }
    say_path(outcome, value_text(change, "path") ?: "");
    buffer_add_text(&outcome->words, value_is(change, "type", "directory") ? "/" : "");
    say_member(outcome, ", but not by this run alone: ", change, "shared");
    buffer_add_byte(&outcome->words, '\n');
    return change;
}

/* The list may have a hundred thousand entries, so only those that are shown become values. */
static void add_changes(struct tool_result *outcome, const struct mcp_job *job)
{
    const struct capture *diff = &job->diff.out;
    const char *line = diff->total > diff->limit ? "" : buffer_text(&diff->kept);
    struct span whole = {line, strcspn(line, "\n")};
    struct cursor cursor = scan_array(scan_find(whole, "changes"));
    size_t count = 0;

    if (cursor.failed) {
        buffer_add_text(&outcome->words, "Its changes to files could not be listed.\n");
        return;
    }

    json_t *shown = json_array();
    for (struct span change; scan_next_element(&cursor, &change); count++) {
        if (!count)
            buffer_add_text(&outcome->words, "Changed:\n");
        if (count < MOST_CHANGES_SHOWN)
            json_array_append_new(shown, say_change(outcome, change));
    }
    json_object_set_new(outcome->data, "changed", shown);
    say_rest(outcome, "changed_count", count, MOST_CHANGES_SHOWN);
    if (count && mcp_settings.reverts_failures && job->child.status != 0) {
        bool reverted = json_is_true(json_object_get(job->result, "reverts"));

        json_object_set_new(outcome->data, "reverted", json_boolean(reverted));
        buffer_add_text(&outcome->words,
                        reverted ? "As it failed, these changes were then reverted, unless "
                                   "sysgate says otherwise at the end of stderr.\n"
                                 : "It failed, but none of these changes was reverted, as not all "
                                   "could be. The end of stderr says why.\n");
    }
    if (!span_equal(scan_find(whole, "stopped"), "null"))
        buffer_add_text(&outcome->words, "It may have changed more: sysgate lost track.\n");
}

static void add_stream(struct tool_result *outcome, const char *name, struct capture *capture)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_FREE char *key = must_format("%s_omitted", name);
    uint64_t omitted = capture_take(capture, &text);

    json_object_set_new(outcome->data, name, value_of_text(buffer_text(&text)));
    json_object_set_new(outcome->data, key, json_integer((json_int_t)omitted));
    if (text.length)
        buffer_format(&outcome->words, "--- %s ---\n%s%s", name, text.data,
                      text.data[text.length - 1] == '\n' ? "" : "\n");
}

static void add_running(struct tool_result *outcome, const struct mcp_job *job, bool cut_short)
{
    buffer_format(&outcome->words, "Process %s is running.", job->id.text);
    if (cut_short)
        buffer_add_text(&outcome->words, " The text to wait for has not come yet.");
    else if (!job->child.out.kept.length && !job->child.err.kept.length)
        buffer_add_text(&outcome->words, " It has no new output.");
    if (json_object_size(job->forms.waiting))
        buffer_add_text(&outcome->words, " It waits for the user to answer a question.");
    buffer_add_byte(&outcome->words, '\n');
}

static json_t *outcome_of_run(struct mcp_job *job, bool cut_short)
{
    bool over = job_is_over(job);
    struct tool_result outcome = {.data =
                                      json_pack("{ss sb}", "run", job->id.text, "running", !over)};

    if (over) {
        add_status(&outcome, job);
        add_leftovers(&outcome, job->result);
        add_denials(&outcome, job->result);
        add_held(&outcome, job);
        add_masked(&outcome, job);
        add_losses(&outcome, job->result);
        if (mcp_settings.lists_changes)
            add_changes(&outcome, job);
    } else {
        add_running(&outcome, job, cut_short);
    }
    add_stream(&outcome, "stdout", &job->child.out);
    add_stream(&outcome, "stderr", &job->child.err);

    AUTO_FREE char *words = buffer_take(&outcome.words);
    bool as_asked = job->stopped && job->kind == JOB_PROCESS;
    return result_of(words, outcome.data, over && job->child.status != 0 && !as_asked);
}

/* The statuses below sysgate's own are findings, such as the "deny" of explain. */
static json_t *outcome_of_lookup(struct mcp_job *job)
{
    AUTO_BUFFER struct buffer text = {0};
    bool failed = job->child.status >= EXIT_OWN_FAILURE;

    if (!failed || job->is_undo)
        capture_take(&job->child.out, &text);
    /* What undo did, and that a diff has nothing, are told on standard error. */
    if (failed || job->is_undo || !text.length)
        capture_take(&job->child.err, &text);
    return result_of(text.length ? text.data
                     : failed    ? "it was stopped"
                                 : "There is nothing to show.",
                     NULL, failed || (job->is_undo && job->child.status != 0));
}

json_t *outcome_of_job(struct mcp_job *job, bool cut_short)
{
    if (job->kind == JOB_LOOKUP)
        return outcome_of_lookup(job);
    if (job->result || !job_is_over(job))
        return outcome_of_run(job, cut_short);

    AUTO_FREE char *failure = outcome_failure(job);
    return outcome_of_error(failure);
}

json_t *outcome_schema(void)
{
    static const struct {
        const char *name, *type;
        bool may_be_null;
    } members[] = {
        {"run", "string", false},
        {"running", "boolean", false},
        {"exit", "integer", false},
        {"signal", "integer", true},
        {"limit", "string", true},
        {"background_ended", "integer", false},
        {"denied", "array", false},
        {"denied_count", "integer", false},
        {"changed", "array", false},
        {"changed_count", "integer", false},
        {"held", "array", false},
        {"held_count", "integer", false},
        {"masked", "array", false},
        {"not_saved", "array", false},
        {"not_saved_count", "integer", false},
        {"saving_stopped", "string", false},
        {"reverted", "boolean", false},
        {"stdout", "string", false},
        {"stdout_omitted", "integer", false},
        {"stderr", "string", false},
        {"stderr_omitted", "integer", false},
    };
    json_t *properties = json_object();

    for (size_t i = 0; i < COUNT_OF(members); i++)
        json_object_set_new(properties, members[i].name,
                            members[i].may_be_null
                                ? json_pack("{s[ss]}", "type", members[i].type, "null")
                                : json_pack("{ss}", "type", members[i].type));
    return json_pack("{ss so s[ssss]}", "type", "object", "properties", properties, "required",
                     "run", "running", "stdout", "stderr");
}
