/* The hook that filters the command's output, on a pipe and on the pty. */
#include <criterion/criterion.h>
#include <ctype.h>
#include <fcntl.h>
#include <pty.h>
#include <utmp.h>

#include "supervisor/limits/output.h"
#include "supervisor/limits/output_pipes.h"
#include "supervisor/limits/usage.h"
#include "supervisor/prompt/terminal.h"

/* Writes capitals, and always keeps the last byte back. */
static void pass(void *state, const char *bytes, size_t length, struct buffer *out)
{
    char *kept = state;

    for (size_t i = 0; i < length; i++) {
        buffer_add(out, kept, *kept != '\0');
        *kept = (char)toupper(bytes[i]);
    }
}

static void flush(void *state, bool ended, struct buffer *out)
{
    char *kept = state;

    buffer_format(out, "%.1s%s", kept, ended ? "<end>" : "<idle>");
    *kept = '\0';
}

static void set_up(void)
{
    static const struct output_filter shout = {1, pass, flush};

    cr_assert_not(output_is_relayed());
    output_set_filter(&shout);
    cr_assert(output_is_relayed());
    cr_assert_eq(usage_open(&(struct ruleset){0}), 0);
}

TestSuite(limits_filter, .init = set_up, .timeout = 60);

static void expect_next(int fd, const char *wanted)
{
    char text[32] = "";

    for (size_t i = 0; i < strlen(wanted); i++)
        cr_assert_eq(read(fd, &text[i], 1), 1);
    cr_assert_str_eq(text, wanted);
}

Test(limits_filter, a_pipe_is_flushed_when_idle_and_at_its_end)
{
    int ends[2];

    cr_assert(pipe(ends) == 0 && dup2(ends[1], STDOUT_FILENO) >= 0);
    cr_assert_eq(pipes_divert(STDOUT_FILENO), 0);

    AUTO_CLOSE int command = dup(pipes_stand_in(STDOUT_FILENO));
    cr_assert_eq(pipes_start(), 0);
    dprintf(command, "name?");
    expect_next(ends[0], "NAME?<idle>");
    cr_assert_eq(pipes_finish(false), 0);
    expect_next(ends[0], "<end>");
}

Test(limits_filter, so_is_the_pty)
{
    int screen, terminal, go[2];

    cr_assert_eq(openpty(&screen, &terminal, NULL, NULL, NULL), 0);
    cr_assert_eq(pipe(go), 0);
    if (fork() == 0) {
        close(go[1]);

        int command = login_tty(terminal) < 0 ? -1 : terminal_create(false);
        char key;

        if (command >= 0 && terminal_start(true) == 0 && dprintf(command, "name?") > 0 &&
            read(go[0], &key, 1) == 0)
            terminal_close();
        _exit(0);
    }
    close(terminal);
    expect_next(screen, "NAME?<idle>");
    close(go[1]);
    expect_next(screen, "<end>");
}

Test(limits_filter, the_limit_cuts_what_the_filter_has_made)
{
    AUTO_BUFFER struct buffer out = {0};
    struct stream stream = {0};

    cr_assert_eq(usage_open(&(struct ruleset){.limits[LIMIT_OUTPUT] = 5}), 0);
    stream_pass(&stream, "abc", 3, &out);
    cr_assert_not(usage_is_halted());
    stream_end(&stream, &out);
    cr_assert_str_eq(out.data, "ABC<e");
    cr_assert_eq(usage_outcome(), LIMIT_OUTPUT);
}
