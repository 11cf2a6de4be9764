/* The supervisor's side of --revert-on-failure. */
#include "supervisor/run/revert.h"

#include <sys/socket.h>

#include "audit/key.h"
#include "audit/mask.h"
#include "base/string_list.h"
#include "helpers/exchange.h"
#include "supervisor/gate/settle.h"
#include "supervisor/limits/output.h"
#include "undo/store/revert_protocol.h"

static struct {
    struct helper process;
    bool is_asked, is_possible;
    int failure;
} reverter = {.process.socket = -1};

static void add_list(struct buffer *message, char *const *texts, size_t count)
{
    AUTO_BUFFER struct buffer list = {0};

    for (size_t i = 0; i < count && texts[i]; i++)
        string_list_add(&list, texts[i]);
    message_add(message, buffer_text(&list), list.length);
}

static int give_order(const struct run *run)
{
    const struct secret_set *secrets = &audit_secrets(run->gate.audit)->plain;
    const struct key *key = evidence_key();
    AUTO_BUFFER struct buffer order = MESSAGE_EMPTY;

    message_add_text(&order, run->options->version);
    message_add_text(&order, audit_id(run->gate.audit));
    message_add_text(&order, run->options->quiet ? "quiet" : "");
    message_add_text(&order, key ? "key" : "");
    add_list(&order, environ, SIZE_MAX);
    add_list(&order, secrets->values, secrets->count);

    int result = message_send(reverter.process.socket, &order, -1);
    return result == 0 && key ? key_send(key, reverter.process.socket) : result;
}

bool revert_is_possible(const struct run *run)
{
    AUTO_BUFFER struct buffer answer = {0};

    if (reverter.is_asked)
        return reverter.is_possible;
    reverter.is_asked = true;
    reverter.failure = helper_start(&reverter.process, REVERTER_NAME, SOCK_STREAM, STDERR_FILENO)
                           ?: give_order(run)
                           ?: message_receive(reverter.process.socket, &answer, NULL);
    return reverter.is_possible = !reverter.failure && answer.length;
}

void revert_perform(const struct run *run)
{
    AUTO_BUFFER struct buffer lines = {0};
    struct field line;

    revert_is_possible(run);

    int result = reverter.failure
                     ?: message_send(reverter.process.socket, &lines, -1)
                     ?: message_receive(reverter.process.socket, &lines, NULL);
    helper_stop(&reverter.process);
    if (result < 0)
        say("cannot revert, as the process for that failed: %s; to try again: sysgate undo %s",
            helper_failure(result), audit_id(run->gate.audit));
    for (size_t at = 0; result == 0 && message_next(&lines, &at, &line);) {
        AUTO_FREE char *masked = gate_masked(&run->gate, line.data);
        AUTO_FREE char *text = output_filtered(masked);

        say("%s", text);
    }
}
