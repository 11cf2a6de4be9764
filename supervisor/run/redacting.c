/* --redact. */
#include "supervisor/run/redacting.h"

#include <stdatomic.h>
#include <unistd.h>

#include "base/mutex.h"
#include "helpers/exchange.h"
#include "helpers/tty/protocol.h"
#include "supervisor/limits/output.h"
#include "supervisor/limits/redact.h"
#include "supervisor/tracee/identity.h"
#include "supervisor/workers/pool.h"

static struct mask secrets;
static pthread_mutex_t lock =
    PTHREAD_MUTEX_INITIALIZER; /* guards the helper, which streams share */
static struct helper finder = {.socket = -1};
static atomic_int failure;

static int ask(const struct buffer *job, struct buffer *reply)
{
    HOLD(&lock);
    int result = failure;

    if (result == 0 && !finder.pid) {
        AS_SUPERVISOR;

        result = helper_summon(&finder, TOKEN_FINDER_NAME, TTY_PATIENCE_SECONDS);
    }
    if (result == 0)
        result = helper_exchange(&finder, job, reply);
    /* Before the lock is let go, or a late reply could be taken for that to another stream's job.
     */
    if (result < 0)
        failure = result;
    return result;
}

static const struct redactor redactor = {&secrets.plain, ask};

static void note_result(int result)
{
    if (result == 0)
        return;
    failure = result;
    pool_ring();
}

static void pass(void *redaction, const char *bytes, size_t length, struct buffer *out)
{
    note_result(redact_pass(redaction, &redactor, bytes, length, out));
}

static void flush(void *redaction, bool ended, struct buffer *out)
{
    if (ended)
        note_result(redact_end(redaction, &redactor, out));
    else if (!failure)
        redact_pause(redaction, out);
}

/* A terminal puts a carriage return before each newline. */
static void add_as_on_a_terminal(const char *value)
{
    AUTO_BUFFER struct buffer shown = {0};

    for (; *value; value++) {
        if (*value == '\n')
            buffer_add_byte(&shown, '\r');
        buffer_add_byte(&shown, *value);
    }
    mask_add(&secrets, buffer_text(&shown));
}

void redacting_start(const struct environment *environment)
{
    static const struct output_filter filter = {sizeof(struct redaction), pass, flush};

    mask_add_credentials(&secrets, environ);
    mask_add_credentials(&secrets, environment->variables);
    for (char *const *withheld = environment->withheld_values; *withheld; withheld++)
        mask_add(&secrets, *withheld);
    for (size_t i = 0, count = secrets.plain.count; i < count; i++)
        if (strchr(secrets.plain.values[i], '\n'))
            add_as_on_a_terminal(secrets.plain.values[i]);
    output_set_filter(&filter);
}

bool redacting_has_failed(void)
{
    return failure;
}

int redacting_outcome(struct error *error)
{
    if (!failure)
        return 0;
    return error_set(
        error, -failure,
        "the helper of --redact failed (%s), so the output was cut and the run stopped",
        helper_failure(failure));
}

void redacting_stop(void)
{
    HOLD(&lock);

    helper_stop(&finder);
}
