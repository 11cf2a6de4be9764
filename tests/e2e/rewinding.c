/* A stand-in for an agent, and random work that is rewound. */
#include "tests/e2e/rewinding.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_STEPS = 64
};

#define STEP_DONE "--done--\n"

struct process *start_stepper(const char *verb, const char *options)
{
    return start(.line = formatted("exec sysgate %s -q --steps %s -- sh -c 'while read -r line; do "
                                   "sh -c \"$line\"; echo --done--; done'",
                                   verb, options),
                 .seconds = 600);
}

const char *take_step(struct process *agent, const char *format, ...)
{
    size_t start = strlen(agent->out ?: "");
    char line[4096];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    type_text(agent, formatted("%s\n", line));
    while (!agent->out || !strstr(agent->out + start, STEP_DONE))
        wait_for_more(agent);

    const char *printed = agent->out + start;
    return formatted("%.*s", (int)(strstr(printed, STEP_DONE) - printed), printed);
}

struct work {
    unsigned seed, chance;
    struct process *agent; /* NULL in a session */
    const char *tree;
    size_t step_count;
    struct {
        const char *tree_before, *diff;
    } steps[MOST_STEPS + 1];
};

static size_t below(struct work *work, size_t limit)
{
    return (size_t)rand_r(&work->chance) % limit;
}

/* A comment may give another reason for the same gap, and renames may come in another order. */
static const char *diff_of(size_t step)
{
    struct process *diff = shell(
        "sysgate diff --step %zu && sysgate diff -p --step %zu | sed '/^# /d' | sort", step, step);

    expect_status(diff, 0);
    return diff->out;
}

static void add_step(struct work *work)
{
    size_t step = ++work->step_count;
    unsigned seed = work->seed * MOST_STEPS + (unsigned)step;
    const char *line = formatted(
        "export CHURN_TEMP=$TMPDIR/%u; mkdir $CHURN_TEMP; exec churn change %u", seed, seed);

    work->steps[step].tree_before = work->tree;
    if (work->agent) {
        work->tree = take_step(work->agent, "%s", line);
    } else {
        struct process *run = sysgate("observe", "-q", "--session", "work", "--", "sh", "-c", line);

        expect_status(run, 0);
        work->tree = run->out;
    }
}

static void expect_same(const struct work *work, const char *found, const char *wanted,
                        const char *after)
{
    if (strcmp(found, wanted) == 0)
        return;
    write_file("~/wanted", wanted);
    write_file("~/found", found);
    EXPECT(formatted("seed %u, after %s:\n%s", work->seed, after,
                     shell("diff ~/wanted ~/found")->out));
}

/* A FIFO gets a new time from whatever passes through it, and that is no change. */
static const char *without_times_of_fifos(const char *tree)
{
    struct buffer kept = {0};

    for (const char *line = tree; *line; line = strchr(line, '\n') + 1) {
        const char *time = strstr(line, " time ");
        bool is_fifo = S_ISFIFO(strtoul(strstr(line, " mode ") + strlen(" mode "), NULL, 8));
        const char *rest = is_fifo ? strstr(time, " file ") : time;

        buffer_add(&kept, line, (size_t)(time - line));
        buffer_add(&kept, rest, strcspn(rest, "\n") + 1);
    }
    tree = formatted("%s", buffer_text(&kept));
    buffer_free(&kept);
    return tree;
}

static void expect_tree(struct work *work, const char *wanted, const char *after)
{
    work->tree = tree();
    expect_same(work, without_times_of_fifos(work->tree), without_times_of_fifos(wanted), after);
}

/* Returns the undo's id, or NULL if there was nothing to do. */
static const char *undo(const struct work *work, const char *operands)
{
    struct process *done = shell("sysgate undo --yes --json %s", operands);

    if (done->status != 0)
        EXPECT(formatted("seed %u, undo %s:\n%s%s", work->seed, operands, done->err,
                         shell("sysgate undo -n %s | grep -v '^re\\|^move'", operands)->out));
    return json_string_value(json_object_get(parse_json(done->out), "undo"));
}

static void rewind_somewhere(struct work *work)
{
    size_t step = 1 + below(work, work->step_count), other = 1 + below(work, work->step_count);
    const char *before = work->tree, *operands = formatted("--to %zu", step);

    work->steps[other].diff = work->steps[other].diff ?: diff_of(other);

    const char *id = undo(work, operands);
    expect_tree(work, work->steps[step].tree_before, operands);
    if (id && !below(work, 3)) {
        undo(work, id);
        expect_tree(work, before, formatted("undoing %s", operands));
    }
    if (!below(work, 2))
        expect_same(work, diff_of(other), work->steps[other].diff,
                    formatted("%s, in the diff of step %zu", operands, other));
}

static void work_and_rewind(enum setting setting, unsigned seed, unsigned rewinds)
{
    struct work work = {seed, .chance = seed};

    prepare("%s churn plant %u", native_wrapper(), seed);
    work.tree = tree();
    work.agent = setting == IN_A_SESSION ? NULL : start_stepper("observe", "");
    for (size_t more = 2 + below(&work, 5); more > 0; more--)
        add_step(&work);
    if (setting == IN_AN_ENDED_RUN)
        expect_status(finish(work.agent), 0);
    while (rewinds--) {
        rewind_somewhere(&work);
        while (setting != IN_AN_ENDED_RUN && work.step_count < MOST_STEPS && !below(&work, 3))
            add_step(&work);
    }
    if (setting == IN_A_LIVE_RUN)
        expect_status(finish(work.agent), 0);
}

/* The workspace is the tree itself, in a folder of its own for each seed. */
void expect_exact_rewinds(enum setting setting, unsigned first_seed, unsigned seeds,
                          unsigned rewinds)
{
    for (unsigned seed = first_seed; seed < first_seed + seeds; seed++) {
        prepare("mkdir -p $WORKSPACE/%u/tree", seed);
        expect_number(chdir(formatted("%s/%u/tree", folders.workspace, seed)), 0);
        work_and_rewind(setting, seed, rewinds);
        expect_number(chdir(folders.workspace), 0);
        prepare("chmod -R u+rwx %u $TMPDIR; rm -rf %u $TMPDIR/* ~/.local/state/sysgate", seed,
                seed);
    }
}
