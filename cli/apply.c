/* sysgate apply: shows the changes that a run had held, asks, and lands them. */
#include <fcntl.h>

#include "audit/session.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/reach.h"
#include "base/text.h"
#include "cli/changed_run.h"
#include "tools/ruleset/view.h"

enum {
    EXIT_INCOMPLETE = 1
};

struct held_change {
    const struct held *held;
    struct version old, now, new; /* read once, so that what lands is what was shown */
    bool conflicts;               /* the file has changed since the run wrote its version */
    const char *status;
    int failure;
};

struct held_changes {
    struct changed_run run;
    struct held_change *items;
    size_t count;
};

static void job_free(struct held_changes *job)
{
    for (size_t i = 0; i < job->count; i++) {
        version_free(&job->items[i].old);
        version_free(&job->items[i].now);
        version_free(&job->items[i].new);
    }
    free(job->items);
    changed_run_close(&job->run);
}

static int load(struct held_changes *job, bool force, struct error *error)
{
    const struct held_list *list = &job->run.held;

    job->items = must_allocate(list->count + 1, sizeof *job->items);
    for (const struct held *held = list->items; held < list->items + list->count; held++) {
        if (!changed_run_asks_for(&job->run, held->path))
            continue;

        struct held_change *item = &job->items[job->count++];
        int result = held_read(job->run.folder, held, &item->old, &item->new);
        if (result == 0)
            result = version_read_path(held->path, &item->now);
        if (result < 0)
            return error_system(error, result, "cannot read the change to %s", held->path);
        item->held = held;
        item->conflicts = !version_same_content(&item->old, &item->now) &&
                          !version_same_content(&item->new, &item->now);
        item->status = item->conflicts && !force ? "conflict" : "due";
    }
    return 0;
}

static size_t count_with(const struct held_changes *job, const char *status)
{
    size_t count = 0;

    for (size_t i = 0; i < job->count; i++)
        count += text_equal(job->items[i].status, status);
    return count;
}

static void add_diff(struct buffer *out, const struct held_change *item)
{
    version_diff(out, &(struct comparison){item->held->path, item->held->mask, &item->now,
                                           &item->new, &item->old});
}

static void add_item(struct buffer *out, const struct held_changes *job,
                     const struct held_change *item)
{
    AUTO_BUFFER struct buffer diff = {.limit = LARGEST_LISTING};

    changed_run_show_held(out, &job->run, item->held);
    if (item->conflicts)
        buffer_add_text(out, "# the file has changed since; this is against it as it is now\n");
    add_diff(&diff, item);
    text_escape_lines(out, buffer_text(&diff));
    buffer_add_byte(out, '\n');
}

static void print_diffs(const struct held_changes *job, FILE *stream)
{
    for (size_t i = 0; i < job->count; i++) {
        AUTO_BUFFER struct buffer out = {.limit = LARGEST_LISTING};

        add_item(&out, job, &job->items[i]);
        fputs(buffer_text(&out), stream);
    }
    fflush(stream);
}

static int print_json(const struct held_changes *job, int status)
{
    AUTO_BUFFER struct buffer out = {.limit = LARGEST_LISTING};

    json_begin_object(&out, NULL);
    json_add_text(&out, "run", job->run.id.text);
    json_begin_array(&out, "held");
    for (const struct held_change *item = job->items; item < job->items + job->count; item++) {
        AUTO_BUFFER struct buffer diff = {.limit = LARGEST_LISTING};

        add_diff(&diff, item);
        json_begin_object(&out, NULL);
        held_add_members(&out, item->held);
        json_add_text(&out, "change", buffer_text(&diff));
        json_add_text(&out, "status", item->status);
        json_end_object(&out);
    }
    json_end_array(&out);
    json_end_object(&out);
    buffer_add_byte(&out, '\n');
    return view_print(&out, status);
}

/* Follows no link, since a run may have put one where a folder was. */
// NOLINTNEXTLINE(misc-no-recursion): once for each missing folder
static int make_parent(const char *path)
{
    int folder = open_parent(path);

    if (folder != -ENOENT)
        return folder;

    AUTO_FREE char *missing = parent_of(path);
    AUTO_CLOSE int above = make_parent(missing);
    if (above < 0 || mkdirat(above, path_base_name(missing), ACCESSPERMS) < 0)
        return above < 0 ? above : negative_errno();
    return open_parent(path);
}

static int put(const struct held_change *item)
{
    const char *name = path_base_name(item->held->path);
    AUTO_FREE char *copy = version_spare_name();
    AUTO_VERSION struct version now = {0};
    AUTO_CLOSE int folder = make_parent(item->held->path);
    int result = folder < 0 ? folder : version_read_at(folder, name, &now);

    /* It may have been edited while the question stood. */
    if (result == 0 && !version_same_content(&now, &item->now))
        return -ESTALE;
    if (result == 0)
        result = version_write(folder, copy, &item->new);
    if (result == 0 && (result = or_errno(renameat(folder, copy, folder, name))) < 0)
        unlinkat(folder, copy, 0);
    return result;
}

static void land_all(struct held_changes *job)
{
    for (struct held_change *item = job->items; item < job->items + job->count; item++) {
        if (!text_equal(item->status, "due"))
            continue;
        item->new.modified.tv_nsec = UTIME_NOW;
        item->failure = put(item);
        item->status = item->failure ? "failed" : "done";
        if (item->failure)
            say("cannot write %s: %s", item->held->path,
                item->failure == -ESTALE  ? "it has changed since it was shown"
                : item->failure == -ELOOP ? "a folder on the way is now a link"
                                          : strerror(-item->failure));
        else
            held_mark_applied(job->run.folder, item->held);
    }
}

static bool confirm(const struct held_changes *job, size_t count)
{
    AUTO_FREE char *question = must_format("Apply %zu change%s of run %s?", count,
                                           count == 1 ? "" : "s", job->run.id.text);

    return changed_run_confirm(question, "apply");
}

static void summarize(const struct held_changes *job)
{
    size_t done = count_with(job, "done"), conflicts = count_with(job, "conflict");

    if (!job->count)
        say("run %s holds no change%s", job->run.id.text, *job->run.paths ? " there" : "");
    if (done)
        say("applied %zu change%s of run %s", done, done == 1 ? "" : "s", job->run.id.text);
    if (conflicts)
        say("%zu file%s changed since the run; --force overwrites %s", conflicts,
            conflicts == 1 ? " has" : "s have", conflicts == 1 ? "it" : "them");
}

static int apply_run(const struct invocation *invocation)
{
    CLEANUP(job_free) struct held_changes job = {.run = CHANGED_RUN_EMPTY};
    bool json = option_given(invocation, "json"), dry = option_given(invocation, "dry-run");
    struct error error;

    if (changed_run_open_held(invocation, &job.run, &error) < 0 ||
        load(&job, option_given(invocation, "force"), &error) < 0)
        return error_report(&error);

    size_t due = count_with(&job, "due");
    bool asks = due && !dry && !option_given(invocation, "yes");
    if (!json || asks)
        print_diffs(&job, json ? stderr : stdout);
    if (!dry && (!asks || confirm(&job, due)))
        land_all(&job);

    int status = count_with(&job, dry ? "due" : "done") == job.count ? 0 : EXIT_INCOMPLETE;
    if (json)
        return print_json(&job, status);
    summarize(&job);
    return status;
}

static bool holds_changes(const struct run_id *id)
{
    AUTO_FREE char *folder = store_folder(id);
    AUTO_HELD_LIST struct held_list held = {0};

    /* One that cannot be read is reported in its turn. */
    return access(folder, F_OK) == 0 &&
           (held_read_list(folder, &held, &(struct error){0}) < 0 || held.count);
}

/* The latest first: of two changes to one file, it is the earlier that then conflicts. */
static int apply_session(const struct invocation *invocation, const char *session)
{
    AUTO_RUN_LIST struct run_list runs = {0};
    AUTO_FREE char **operands = must_allocate(invocation->operand_count + 1, sizeof *operands);
    struct invocation of_run = *invocation;
    struct error error;
    int status = 0;
    bool found = false, reverses = option_given(invocation, "force");

    if (session_runs(session, &runs, &error) < 0)
        return error_report(&error);
    of_run.operands =
        memcpy(operands, invocation->operands, invocation->operand_count * sizeof *operands);
    for (size_t i = 0; i < runs.count && status != EXIT_OWN_FAILURE; i++) {
        /* Under --force nothing conflicts, and it is the last to land that stays. */
        struct run_id *id = &runs.ids[reverses ? i : runs.count - 1 - i];

        if (!holds_changes(id))
            continue;
        found = true;
        operands[0] = id->text;
        status = apply_run(&of_run) ?: status;
    }
    if (!found && option_given(invocation, "json"))
        puts("{\"run\":null,\"held\":[]}");
    else if (!found)
        say("session %s holds no change", session);
    return status;
}

static int apply(const struct invocation *invocation)
{
    const char *session = session_named_by(invocation->operands[0]);

    return session ? apply_session(invocation, session) : apply_run(invocation);
}

static const struct option_row options[] = {
    {"yes", 'y', NULL, "do not ask first"},
    {"dry-run", 'n', NULL, "show the changes and land none"},
    {"force", 0, NULL, "also overwrite files that have changed since the run"},
    {"json", 0, NULL, "print the outcome as an object"},
    {0},
};

const struct command command_apply = {
    .name = "apply",
    .operands = "[RUN] [PATH...]",
    .summary = "review and land the changes that a run had held: exit 0 all, 1 not all",
    .example = "sysgate apply --dry-run last",
    .options = options,
    .most_operands = SIZE_MAX,
    .run = apply,
};
