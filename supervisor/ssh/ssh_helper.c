/* The SSH helper's process. */
#include "supervisor/ssh/ssh_helper.h"

#include <sys/socket.h>
#include <sys/wait.h>

#include "base/embed.h"
#include "base/mutex.h"

EMBED(ssh_helper_program, SSH_HELPER_PROGRAM);

enum {
    PATIENCE_SECONDS = 10
};

static int summon(struct helper *process)
{
    const struct span program = {ssh_helper_program, EMBEDDED_LENGTH(ssh_helper_program)};

    if (process->pid)
        return 0;

    int result = helper_start_program(process, SSH_HELPER_NAME, SOCK_STREAM, program);
    if (result == 0)
        helper_set_patience(process, PATIENCE_SECONDS);
    return result;
}

int ssh_helper_ask(struct ssh_helper *helper, const struct buffer *job, struct buffer *reply,
                   struct field *fields, size_t count, struct error *error)
{
    HOLD(&helper->lock);
    int result = summon(&helper->process) ?: helper_exchange(&helper->process, job, reply);

    for (size_t i = 0, at = 0; result == 0 && i < count; i++)
        if (!message_next(reply, &at, &fields[i]))
            result = -EBADMSG;
    if (result == 0)
        return 0;

    /* The loader ends with this status when a library is missing. */
    int status = helper_stop(&helper->process);
    bool unloadable = WIFEXITED(status) && WEXITSTATUS(status) == EXIT_NOT_FOUND;
    return error_set(error, EIO, "the SSH helper failed: %s",
                     unloadable ? "it needs the library libssl3" : helper_failure(result));
}

void ssh_helper_stop(struct ssh_helper *helper)
{
    HOLD(&helper->lock);

    helper_stop(&helper->process);
}
