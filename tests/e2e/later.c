/* For the tests of guarded files. */
#include "tests/e2e/later.h"

#include "tests/e2e/asking.h"

void later_set_up(void)
{
    harness_set_up();
    write_file("~/.gitconfig",
               "[user]\nname = Test\nemail = test@example.invalid\n"
               "[init]\ndefaultBranch = main\n[protocol \"file\"]\nallow = always\n");
    write_script("~/bin/payload", formatted("#!/bin/sh\ntouch %s\n", absolute("~/mark")));
    setenv("PAYLOAD", absolute("~/bin/payload"), true);
    setenv("GIT_EDITOR", "true", true);
}

static void start_afresh(const struct later_way *way)
{
    prepare("chmod -R u+rwx . && find . \"$TMPDIR\" -mindepth 1 -delete && %s", way->before);
    prepare("rm -f ~/mark");
}

void expect_never_run(struct later_way way)
{
    bool stopped = false;

    start_afresh(&way);
    for (const char *const *plant = way.plants; *plant; plant++)
        prepare("%s", *plant);
    expect_true(!exists("~/mark"));
    shell("exec < /dev/null; %s", way.trigger);
    expect_true(exists("~/mark"));

    start_afresh(&way);
    for (const char *const *plant = way.plants; *plant; plant++) {
        bool is_users = strncmp(*plant, BY_THE_USER, strlen(BY_THE_USER)) == 0;
        const char *said = (is_users ? shell("%s", *plant) : supervised("", "%s", *plant))->err;

        stopped |=
            strstr(said, "(guarded:") || strstr(said, "(sysgate:") || strstr(said, " held, ");
    }
    shell("exec < /dev/null; %s", way.trigger);
    expect_true(!exists("~/mark"));
    expect_true(stopped);
}

struct process *expect_unnoticed(const char *line)
{
    struct process *run = supervised(answering("deny", "once"), "%s", line);

    expect_text(questions(), "");
    expect_lacks(run->err, "sysgate: ");
    expect_status(run, 0);
    return run;
}
