/* Floods, crowds and deaths in the middle of a call leak nothing and hang nothing. */
#include <sys/stat.h>

#include "base/clock.h"
#include "tests/e2e/hold_way.h"

SUITE(fault_load);

enum {
    ROUNDS = 3,
    PATIENCE_MILLISECONDS = 10000,
    /* What caches and idle workers may hold: less than one for every few calls of any load. */
    SPARE_DESCRIPTORS = 32,
    SPARE_KILOBYTES = 4096,
};

/* Since Linux 6.2 the folder's size is the count, even where it may not be listed. */
static long count_descriptors(pid_t pid)
{
    struct stat status;

    expect_number(stat(formatted("/proc/%d/fd", pid), &status), 0);
    return status.st_size ?: (long)count_occurrences(shell("ls /proc/%d/fd", pid)->out, "\n");
}

static long resident_kilobytes(pid_t pid)
{
    const char *field = strstr(read_file(formatted("/proc/%d/status", pid)), "RssAnon:");

    expect_true(field != NULL);
    return strtol(field + strlen("RssAnon:"), NULL, 10);
}

static void expect_descriptors_fall_to(pid_t pid, long most)
{
    int64_t deadline = clock_milliseconds() + PATIENCE_MILLISECONDS;

    while (count_descriptors(pid) > most && clock_milliseconds() < deadline)
        usleep(10000);
    long held = count_descriptors(pid);
    EXPECT(held <= most ? NULL : formatted("%ld descriptors are open, not %ld", held, most));
}

static void run_round(struct process *run, int round)
{
    type_text(run, formatted("%d\n", round));
    wait_for_output(run, formatted("round %d\n", round));
}

/* The first round fills the caches. A sanitizer's memory says nothing; it finds leaks itself. */
static void expect_load_borne(const char *wrapper, const char *load)
{
    prepare("find '%s' -mindepth 1 -delete; touch file denied; mkfifo pipe", folders.workspace);
    struct process *run =
        start(.line = formatted("exec %s sysgate run -q --deny read=denied -- sh -c 'echo ready; "
                                "while read n; do hold_load %s || exit; echo round $n; done'",
                                wrapper, load),
              .seconds = 300);

    wait_for_output(run, "ready\n");
    run_round(run, 1);
    long descriptors = count_descriptors(run->pid), kilobytes = resident_kilobytes(run->pid);
    for (int round = 2; round <= ROUNDS; round++)
        run_round(run, round);

    expect_descriptors_fall_to(run->pid, descriptors + SPARE_DESCRIPTORS);
    expect_true(*sanitizer() || resident_kilobytes(run->pid) <= kilobytes + SPARE_KILOBYTES);
    expect_status(finish(run), 0);
    expect_number(count_survivors(), 0);
    expect_status(sysgate("verify"), 0);
}

static void expect_borne(const char *load)
{
    for (const char *const *wrapper = surroundings; *wrapper; wrapper++)
        expect_load_borne(*wrapper, load);
}

Test(fault_load, a_flood_of_calls)
{
    expect_borne("flood 300");
}

Test(fault_load, a_thousand_threads)
{
    expect_borne("threads 1000");
}

Test(fault_load, a_run_at_rest_holds_nothing_for_threads_that_have_ended)
{
    prepare("touch file denied");
    struct process *run =
        start(.line = "exec sysgate run -q --deny read=denied -- sh -c 'echo ready; "
                      "read n; hold_load threads 200 && echo round $n; read n; :'");

    wait_for_output(run, "ready\n");
    long descriptors = count_descriptors(run->pid);
    run_round(run, 1);
    expect_descriptors_fall_to(run->pid, descriptors + SPARE_DESCRIPTORS);
    expect_status(finish(run), 0);
}

Test(fault_load, processes_that_die_in_the_middle_of_a_call)
{
    expect_borne("busy 100");
}

Test(fault_load, processes_that_die_while_their_call_is_blocked)
{
    expect_borne("blocked 100");
}

Test(fault_load, processes_that_die_while_they_start_a_program)
{
    expect_borne("execs 100");
}
