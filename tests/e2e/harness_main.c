/* Chooses the suites to run. Those left out are removed, so that none is reported as skipped. */
#include "tests/e2e/harness_internal.h"

#include <criterion/internal/ordered-set.h>

#include "base/text.h"

/* These spend their time in other programs or in repetition, and show a sanitizer little more. */
static bool is_bulky(const char *suite)
{
    const char *const *starts =
        WORDS("hold_races", "hold_outsiders", "hold_under", "later_git", "tools", "native_tools",
              "hosts_clients", "manual", "cli_", "agents_", "fault_load");

    while (*starts && !text_after(suite, *starts))
        starts++;
    return *starts;
}

static bool is_chosen(const char *suite, const char *choice)
{
    bool slow = text_after(suite, "slow_");

    if (text_after(suite, "root_") && getenv("TEST_ROOT_DROPPED"))
        return false;
    if (text_equal(choice, "core") || text_equal(choice, "bulky"))
        return !slow && is_bulky(suite) == text_equal(choice, "bulky");
    return text_equal(choice, "all") || slow == text_equal(choice, "slow");
}

static void keep_chosen(struct criterion_test_set *tests, const char *choice)
{
    for (struct criterion_ordered_set_node **link = &tests->suites->first; *link;) {
        const struct criterion_suite_set *suite = (const void *)(*link + 1);

        if (is_chosen(suite->suite.name, choice)) {
            link = &(*link)->next;
            continue;
        }
        tests->tests -= suite->tests ? suite->tests->size : 0;
        tests->suites->size--;
        *link = (*link)->next;
    }
}

/* TEST_SUITES is "quick", which is "core" and "bulky" together, "slow" or "all". */
int main(int argc, char **argv)
{
    struct criterion_test_set *tests = criterion_initialize();
    bool passed = true;

    keep_chosen(tests, getenv("TEST_SUITES") ?: "all");
    if (criterion_handle_args(argc, argv, true))
        passed = criterion_run_all_tests(tests);
    criterion_finalize(tests);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
