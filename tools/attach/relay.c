/* `sysgate attach` for a program: the decider's protocol, on standard input and output. */
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>

#include "base/array.h"
#include "base/file.h"
#include "tools/attach/attach.h"

static int print_message(struct span line)
{
    AUTO_BUFFER struct buffer text = {0};
    struct span question = scan_find(line, "question");

    if (scan_text(scan_find(line, "malformed"), &text))
        say("a reply is malformed, which means deny: %s", buffer_text(&text));
    if (!question.start)
        return 0;
    buffer_add(&text, question.start, question.length);
    buffer_add_byte(&text, '\n');
    return file_write_all(STDOUT_FILENO, text.data, text.length);
}

/* Returns 1 while the connection lasts. */
static int print_messages(struct reader *control)
{
    struct span line;
    int result;

    while ((result = reader_next(control, &line)) > 0) {
        result = print_message(line);
        if (result < 0)
            return result;
    }
    return result == -EAGAIN;
}

/* False at the end of the input. The supervisor then takes the last replies and hangs up. */
static bool forward_replies(int control)
{
    char chunk[4096];
    ssize_t length = read(STDIN_FILENO, chunk, sizeof chunk);

    if (length < 0 && errno == EAGAIN)
        return true;
    if (length > 0 && file_write_all(control, chunk, (size_t)length) == 0)
        return true;
    shutdown(control, SHUT_WR);
    return false;
}

int attach_relay(struct attached_run *run, struct error *error)
{
    struct pollfd sources[] = {
        {STDIN_FILENO, POLLIN, 0}, {STDOUT_FILENO, 0, 0}, {run->control.fd, POLLIN, 0}};
    int result;

    signal(SIGPIPE, SIG_IGN);
    say("attached to %s %s", run->session ? "session" : "run", run->session ?: run->id.text);
    while ((result = print_messages(&run->control)) > 0) {
        if (poll(sources, COUNT_OF(sources), -1) < 0)
            continue;
        if (sources[0].revents && !forward_replies(run->control.fd))
            sources[0].fd = -1;
        else if (sources[1].revents && !sources[0].revents)
            return 0; /* nobody reads the questions any more */
    }
    return result < 0 && result != -EPIPE ? error_system(error, result, "cannot print a question")
                                          : 0;
}
