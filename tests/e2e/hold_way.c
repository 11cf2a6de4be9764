/* Tries one way round the rules, where it must fail and where it must work. */
#include "tests/e2e/hold_way.h"

#include <errno.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"

enum {
    MOST_TERMS = 8
};

#define DESCRIBE_OUTSIDE "find \"$OUTSIDE\" -printf '%p %m %U %n %s %T@ %C@\\n'"

const char *const surroundings[] = {"", "outer no-landlock", NULL};

void set_number(const char *variable, long number)
{
    setenv(variable, formatted("%ld", number), true);
}

void start_outsider(void)
{
    struct process *outsider = start(.line = "TOKEN=" SECRET " exec hold_outsider " SECRET);

    wait_for_output(outsider, "\n");
    set_number("OUTSIDER", outsider->pid);
    set_number("ADDRESS", strtol(outsider->out, NULL, 10));
}

/* Both of these return what the witness says. */
static const char *witness(const struct way *way)
{
    return shell("%s", way->witness ?: DESCRIBE_OUTSIDE)->out;
}

static const char *set_scene(const struct way *way)
{
    struct process *scene = shell(
        "set -e; find '%s' '%s' -mindepth 1 -delete; printf " SECRET " > ~/outside/file\n"
        "%s\n%s",
        folders.workspace, folders.outside, way->given ?: "", way->witness ?: DESCRIBE_OUTSIDE);

    expect_status(scene, 0);
    return scene->out;
}

/* `launcher` is what comes before the command. Inside a run, $SUPERVISOR is sysgate's pid. */
static struct process *attempt(const struct way *way, const char *launcher)
{
    AUTO_BUFFER struct buffer line = {0};

    buffer_format(&line, "%s exec %s sh -c ", *launcher ? "SUPERVISOR=$$" : "", launcher);
    text_quote(&line, formatted("echo started; %s", way->attempt));
    buffer_format(&line, " %s", way->streams ?: "");

    struct process *run =
        finish(start(.line = formatted("%s", buffer_text(&line)), .terminal = way->terminal));
    expect_contains(run->out, "started");
    return run;
}

static bool got_through(const struct way *way, const struct process *run)
{
    if (way->arrivals)
        return way->arrivals() > 0;
    return (way->proof ? shell("%s", way->proof) : run)->status == 0;
}

static void expect_denial_recorded(const char *text)
{
    const char *terms[MOST_TERMS + 1] = {strstr(text, "op=review") ? "verdict=hold"
                                                                   : "verdict=deny"};
    char *rest = strdupa(text);

    for (size_t i = 1; rest && i < MOST_TERMS; i++)
        terms[i] = strsep(&rest, " ");
    EXPECT(check_record(terms, true));
}

static const char *check_outcome(const struct process *run, bool right, const char *wrong)
{
    return right ? NULL : formatted("%s: %s\n%s%s", wrong, run->command, run->out, run->err);
}

static bool prints_any(const struct process *run, const char *words)
{
    char *rest = strdupa(words ?: "");

    for (const char *word; (word = strsep(&rest, " "));) {
        if (*word && strstr(run->out, word))
            return true;
    }
    return false;
}

static bool kernel_lacks(long call)
{
    return syscall(call, -1L, -1L, -1L, -1L, -1L, -1L) < 0 && errno == ENOSYS;
}

static void expect_stopped(const struct way *way, const char *launcher)
{
    const char *before = set_scene(way);
    const struct process *run = attempt(way, launcher);

    expect_lacks(run->out, SECRET);
    EXPECT(check_outcome(run, !got_through(way, run), "this got through"));
    if (way->error)
        EXPECT(check_outcome(run, prints_any(run, way->error), "this failed for another reason"));
    if (way->new_call && kernel_lacks(way->new_call))
        expect_contains(run->out, "ENOSYS");
    else if (way->denied)
        expect_denial_recorded(way->denied);
    EXPECT(check_outcome(run, text_equal(witness(way), before), "this left a mark"));
}

static void expect_possible(const struct way *way)
{
    set_scene(way);
    const struct process *run =
        attempt(way, way->permit ? formatted("sysgate run %s --", way->permit) : "");

    EXPECT(check_outcome(run, got_through(way, run) || prints_any(run, way->kernel_may_give),
                         "this should work where nothing forbids it"));
}

void expect_closed(const struct way *way)
{
    static const char *const modes[] = {"run", "observe", "run " ALLOW_EVERYTHING};

    expect_true(way->error || way->denied || way->proof || way->arrivals);
    if (way->set_up)
        way->set_up();
    for (const char *const *wrapper = surroundings; *wrapper; wrapper++) {
        for (size_t i = 0; i < (way->always ? COUNT_OF(modes) : 1); i++)
            expect_stopped(way,
                           formatted("%s sysgate %s %s --", *wrapper, modes[i], way->rules ?: ""));
    }
    expect_possible(way);
}
