/* --redact. */
#include "supervisor/run/redacting.h"

#include <string.h>
#include <unistd.h>

#include "supervisor/limits/output.h"
#include "supervisor/limits/redact.h"

static struct mask secrets;

static void pass(void *redaction, const char *bytes, size_t length, struct buffer *out)
{
    redact_pass(redaction, &secrets, bytes, length, out);
}

static void flush(void *redaction, bool ended, struct buffer *out)
{
    if (ended)
        redact_end(redaction, &secrets, out);
    else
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
