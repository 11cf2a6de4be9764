/* What a child is given, and what it is not. */
#include <criterion/criterion.h>
#include <fcntl.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/subprocess.h"

static int run_shell(const struct subprocess *how, const char *script)
{
    pid_t pid =
        subprocess_start(how, "/bin/sh", (char *[]){"sh", "-c", (char *)script, NULL}, environ);
    int status;

    cr_assert(pid > 0 && waitpid(pid, &status, 0) == pid);
    return subprocess_exit_code(status);
}

Test(base_subprocess, descriptors_may_change_places_and_no_other_goes_along)
{
    AUTO_BUFFER struct buffer said = {0};
    int ours, theirs;

    cr_assert_eq(subprocess_pipe(&ours, &theirs, false), 0);
    cr_assert(dup2(theirs, 0) == 0 && dup2(theirs, 99) == 99);

    const struct subprocess how = {{open("/dev/null", O_RDONLY), 0}, .descriptor_count = 2};
    cr_assert_eq(run_shell(&how, "cat; echo out; test ! -e /proc/$$/fd/99"), 0);
    file_read_all(ours, &said);
    cr_assert_str_eq(buffer_text(&said), "out\n");
}

Test(base_subprocess, an_ignored_signal_stays_so_only_on_request)
{
    sigset_t none;

    sigemptyset(&none);
    signal(SIGTERM, SIG_IGN);
    cr_assert_eq(run_shell(&(struct subprocess){0}, "kill $$"), 128 + SIGTERM);
    cr_assert_eq(run_shell(&(struct subprocess){.inherited_mask = &none}, "kill $$"), 0);
}

Test(base_subprocess, a_program_that_cannot_start_leaves_its_errno_and_no_child)
{
    char *const words[] = {"missing", NULL};

    cr_assert_eq(subprocess_start(&(struct subprocess){0}, "/dev/null/missing", words, environ),
                 -ENOTDIR);
    cr_assert_eq(waitpid(-1, NULL, WNOHANG), -1);
}
