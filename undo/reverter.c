/* The process that carries out --revert-on-failure. */
#include "undo/reverter.h"

#include <signal.h>
#include <stdarg.h>
#include <sys/prctl.h>

#include "audit/key.h"
#include "audit/mask.h"
#include "base/memory.h"
#include "base/string_list.h"
#include "helpers/message.h"
#include "helpers/process.h"
#include "undo/show.h"
#include "undo/undo.h"

enum {
    MOST_NAMED = 8
};

struct revert_order {
    struct run_id run;
    bool quiet;
    struct mask secrets;
    struct key *key;
    const char *version;
    struct buffer message; /* in which the version and the environment lie */
};

struct revert_report {
    struct buffer lines;
    size_t obstacles;
};

static bool take_order(struct revert_order *order)
{
    struct field version, run, quiet, has_key, variables, secrets;
    struct field *const fields[] = {&version, &run, &quiet, &has_key, &variables, &secrets, NULL};
    size_t at = 0;

    if (message_receive(HELPER_SOCKET, &order->message, NULL) < 0)
        return false;
    for (struct field *const *field = fields; *field; field++)
        if (!message_next(&order->message, &at, *field))
            return false;
    order->version = version.data;
    order->quiet = quiet.length;
    snprintf(order->run.text, sizeof order->run.text, "%s", run.data);
    FOR_EACH_STRING_IN(variable, variables.data, variables.length)
        putenv((char *)variable);
    FOR_EACH_STRING_IN(secret, secrets.data, secrets.length)
        mask_add(&order->secrets, secret);
    return !has_key.length || key_receive(HELPER_SOCKET, &order->key) == 0;
}

static void add_line(struct revert_report *answer, char *line)
{
    message_add_text(&answer->lines, line);
    free(line);
}

static void name_obstacle(const char *line, void *context)
{
    struct revert_report *answer = context;

    if (++answer->obstacles <= MOST_NAMED)
        add_line(answer, must_format("  %.*s", (int)strlen(line) - 1, line));
}

/* What stays changed is said even under --quiet, since a script goes on as if nothing had. */
static void explain_staying(const struct revert_order *order, const struct undo_plan *plan,
                            const char *what, struct revert_report *answer)
{
    add_line(answer, must_format("the command failed, but %s was reverted, as not all of it could "
                                 "be:",
                                 what));
    show_plan(plan, SHOW_OBSTACLES, name_obstacle, answer);
    add_line(answer,
             must_format("to see the whole plan, and how to go on: sysgate undo --dry-run %s",
                         order->run.text));
}

static void revert(const struct revert_order *order, struct undo_plan *plan,
                   struct revert_report *answer)
{
    const struct undo_logging logging = {order->version, &order->secrets, .key = order->key};
    bool works = !undo_is_blocked(plan) && undo_has_work(plan);
    struct run_id undo;
    struct error error;

    if (works && undo_perform(plan, &order->run, &logging, &undo, &error) < 0) {
        add_line(answer, must_format("cannot revert: %s", error.text));
        return;
    }

    struct undo_tally tally = undo_count(plan);
    if (tally.left)
        explain_staying(order, plan, works && !plan->rolled_back ? "only a part" : "nothing",
                        answer);
    else if (works && tally.due && !order->quiet)
        add_line(answer, must_format("the command failed, so %zu change%s reverted; to have %s "
                                     "back: sysgate undo %s",
                                     tally.due, tally.due == 1 ? " was" : "s were",
                                     tally.due == 1 ? "it" : "them", undo.text));
}

static void settle_in(void)
{
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL); /* half an undo is worse than none */
    prctl(PR_SET_DUMPABLE, 0);
    prctl(PR_SET_NAME, REVERTER_NAME);
    dup2(HELPER_EXTRA, STDERR_FILENO);
    umask(S_IRWXG | S_IRWXO);
}

int reverter_main(void)
{
    static struct revert_order order = {.message.limit = LARGEST_MESSAGE};
    static struct changes changes;
    static struct undo_plan plan;
    static struct revert_report answer;
    AUTO_BUFFER struct buffer message = {0};
    struct error error;

    settle_in();
    if (!take_order(&order))
        return EXIT_OWN_FAILURE;

    AUTO_FREE char *folder = store_folder(&order.run);
    int result = changes_load(folder, true, &changes, &error);
    if (result == 0)
        undo_plan_make(&plan, &changes, &(struct plan_options){.paths = (char *[]){NULL}});
    if (result == 0 && !undo_is_blocked(&plan))
        message_add_text(&message, "yes");
    if (message_send(HELPER_SOCKET, &message, -1) < 0 ||
        message_receive(HELPER_SOCKET, &message, NULL) < 0)
        return EXIT_OWN_FAILURE;
    if (result == 0)
        revert(&order, &plan, &answer);
    else
        add_line(&answer, must_format("cannot revert: %s", error.text));
    return message_send(HELPER_SOCKET, &answer.lines, -1) < 0 ? EXIT_OWN_FAILURE : 0;
}
