/* sysgate log: prints the records of a run. */
#include <poll.h>

#include "audit/session_life.h"
#include "base/array.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/command.h"
#include "tools/log/filter.h"
#include "tools/log/run_logs.h"
#include "tools/log/traversal.h"
#include "tools/log/view.h"
#include "tools/steps/list.h"

enum {
    FOLLOW_PAUSE_MS = 50
};

static const char *const known_ops[] = {
    "start",  "end",        "exec",     "open",      "access",   "mkdir",       "mknod",
    "unlink", "rmdir",      "rename",   "link",      "symlink",  "truncate",    "chmod",
    "chown",  "utimes",     "getxattr", "listxattr", "setxattr", "removexattr", "chattr",
    "watch",  "connect",    "bind",     "listen",    "send",     "dns",         "syscall",
    "limit",  "checkpoint", "fork",     "exit",      "transfer", "stat",        "readlink",
    "chdir",  "undo",       "review",   "request",   "step",     "step_end",    "return",
    "sign",   "agent",
};

struct log_listing {
    bool as_json;
    struct filter *filter;
    struct log_view *view;
    struct buffer *text;
    uint64_t shown;
    bool follows;
    struct traversal *open; /* the logs that may have more */
    size_t open_count;
    int status;
};

static int add_pid(struct filter *filter, const char *pid, struct error *error)
{
    if (pid[0] < '1' || pid[strspn(pid, "0123456789")])
        return error_set(error, EINVAL, "--pid takes a process id, not \"%s\"", pid);
    filter_add(&filter->pids, pid);
    return 0;
}

static int add_op(struct filter *filter, const char *op, struct error *error)
{
    if (!*op)
        return error_set(error, EINVAL, "--op takes an operation, such as open, exec or connect");
    filter_add(&filter->ops, op);
    return 0;
}

/* Records hold real paths, so a path that exists is also looked for by its real name. */
static int add_path(struct filter *filter, const char *typed, struct error *error)
{
    size_t dots = strspn(typed, ".");
    bool from_here = dots >= 1 && dots <= 2 && (!typed[dots] || typed[dots] == '/');
    AUTO_FREE char *here = from_here ? getcwd(NULL, 0) : must_copy("");

    if (!*typed)
        return error_set(error, EINVAL, "--path takes a path, a name or a glob");
    if (!here)
        return error_system(error, negative_errno(), "cannot tell where %s is", typed);

    AUTO_FREE char *pattern = must_format("%s/%s", here, typed);
    AUTO_FREE char *real = realpath(typed, NULL);
    path_normalize(pattern);
    filter_add(&filter->paths, from_here || typed[0] == '/' ? pattern : pattern + 1);
    if (real)
        filter_add(&filter->paths, real);
    return 0;
}

static int add_each(struct filter *filter, const char *values, struct error *error,
                    int (*add)(struct filter *, const char *, struct error *))
{
    AUTO_FREE char *copy = must_copy(values);
    int result = 0;

    for (char *rest = copy; rest && result == 0;)
        result = add(filter, strsep(&rest, ","), error);
    return result;
}

static int build_filter(const struct invocation *invocation, struct filter *filter,
                        struct error *error)
{
    int result = 0;

    filter->denied = option_given(invocation, "denied");
    filter->probes = option_given(invocation, "probes");
    for (size_t i = 0; i < invocation->option_count && result == 0; i++) {
        const struct rule_flag *option = &invocation->options[i];

        if (text_equal(option->name, "op"))
            result = add_each(filter, option->value, error, add_op);
        else if (text_equal(option->name, "pid"))
            result = add_each(filter, option->value, error, add_pid);
        else if (text_equal(option->name, "path"))
            result = add_path(filter, option->value, error);
    }
    return result;
}

static void print_record(struct log_listing *listing, const struct entry *entry)
{
    if (!filter_passes(listing->filter, entry))
        return;

    buffer_truncate(listing->text, 0);
    if (listing->as_json) {
        buffer_add(listing->text, entry->line.start, entry->line.length);
        buffer_add_byte(listing->text, '\n');
    } else {
        buffer_add_text(listing->text, listing->shown ? "" : VIEW_HEADING);
        view_add(listing->view, entry, listing->text);
    }
    fwrite(listing->text->data, 1, listing->text->length, stdout);
    listing->shown++;
}

/* Returns false if the output has failed. */
static bool print_records(struct log_listing *listing, struct traversal *traversal)
{
    /* Asked first, so that what a run wrote just before it ended is still read. */
    traversal->live = reader_is_live(&traversal->reader);
    for (struct entry entry; !ferror(stdout) && traversal_next(traversal, &entry);) {
        if (traversal->records == 1)
            view_start(listing->view, &entry);
        print_record(listing, &entry);
    }
    return fflush(stdout) == 0 && !ferror(stdout);
}

/* Returns false if whoever reads our output has left, as "| grep -m1" does. */
static bool pause_for_more(void)
{
    return poll(&(struct pollfd){.fd = STDOUT_FILENO}, 1, FOLLOW_PAUSE_MS) <= 0;
}

/* A newer log may hold operations that we do not know, so only an empty result is questioned. */
static void question_ops(const struct filter_list *ops)
{
    for (size_t i = 0; i < ops->count; i++) {
        const char *meant = text_suggest(ops->items[i], known_ops, COUNT_OF(known_ops));

        if (!meant)
            say("no operation is called \"%s\"; common ones are open, exec and connect",
                ops->items[i]);
        else if (!text_equal(meant, ops->items[i]))
            say("no operation is called \"%s\"; did you mean \"%s\"?", ops->items[i], meant);
    }
}

/* Prints what each open log has by now, and closes those that will have no more. */
static void print_open(struct log_listing *listing)
{
    size_t kept = 0;

    for (size_t i = 0; i < listing->open_count; i++) {
        struct traversal *traversal = &listing->open[i];

        /* main() reports a failure to write. */
        if (listing->status == EXIT_OWN_FAILURE || !print_records(listing, traversal)) {
            listing->status = EXIT_OWN_FAILURE;
        } else if (listing->follows && traversal->live && !traversal->failure) {
            listing->open[kept++] = *traversal;
            continue;
        } else {
            listing->status = traversal_report_damage(traversal) ?: listing->status;
        }
        traversal_close(traversal);
    }
    listing->open_count = kept;
}

/* Returns whether more may come. */
static bool print_news(struct log_listing *listing, struct run_logs *logs)
{
    bool expects_runs =
        listing->follows && logs->session && session_state(logs->session) != SESSION_ENDED;

    print_open(listing);
    while (listing->status != EXIT_OWN_FAILURE && run_logs_next(logs)) {
        AUTO_TRAVERSAL struct traversal traversal = TRAVERSAL_CLOSED;
        struct error error;

        if (traversal_open(&traversal, logs->path, &error) < 0) {
            listing->status = error_report(&error);
            break;
        }
        listing->open = must_resize(listing->open, listing->open_count + 1, sizeof traversal);
        listing->open[listing->open_count++] = traversal;
        traversal = (struct traversal)TRAVERSAL_CLOSED;
        print_open(listing);
    }
    return listing->status != EXIT_OWN_FAILURE && (listing->open_count || expects_runs);
}

static bool wants_colour(void)
{
    const char *refusal = getenv("NO_COLOR");

    return isatty(STDOUT_FILENO) && (!refusal || !*refusal);
}

static int print_log(const struct invocation *invocation)
{
    AUTO_FILTER struct filter filter = {0};
    AUTO_VIEW struct log_view view = {.colour = wants_colour()};
    AUTO_BUFFER struct buffer text = {.limit = VIEW_LINE_LIMIT};
    AUTO_RUN_LOGS struct run_logs logs = {0};
    const char *run = invocation->operands[0], *step = option_value(invocation, "step");
    AUTO_FREE char *holder = NULL;
    struct error error;

    if (build_filter(invocation, &filter, &error) < 0 ||
        (step && step_locate(run, step, &holder, &filter.step, &error) < 0) ||
        run_logs_open(holder ?: run, &logs, &error) < 0)
        return error_report(&error);

    struct log_listing listing = {.as_json = option_given(invocation, "json"),
                                  .filter = &filter,
                                  .view = &view,
                                  .text = &text,
                                  .follows = option_given(invocation, "follow")};
    while (print_news(&listing, &logs) && pause_for_more())
        continue;
    for (size_t i = 0; i < listing.open_count; i++)
        traversal_close(&listing.open[i]);
    free(listing.open);
    if (listing.status != EXIT_OWN_FAILURE && listing.shown == 0)
        question_ops(&filter.ops);
    return listing.status;
}

static const struct option_row options[] = {
    {"denied", 0, NULL, "only what was denied, or under observe would be stopped"},
    {"probes", 0, NULL, "only routine probes that were denied; with --denied, both"},
    {"op", 0, "OP,...", "only these operations: open, exec, connect, ..."},
    {"pid", 0, "PID,...", "only these processes"},
    {"path", 0, "PATH", "only this path, name or glob, and what is beneath it; may repeat"},
    {"step", 0, "N", "only this step, as \"sysgate steps\" numbers them"},
    {"follow", 'f', NULL, "keep printing until the run or the session ends"},
    {"json", 0, NULL, "print the log's own lines"},
    {0},
};

const struct command command_log = {
    .name = "log",
    .operands = "[RUN]",
    .summary = "print what a run did, one record a line",
    .example = "sysgate log --denied --op open,connect",
    .options = options,
    .most_operands = 1,
    .run = print_log,
};
