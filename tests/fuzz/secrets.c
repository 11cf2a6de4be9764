/*
 * Fuzzes the finding of secrets, and putting them back. An input is a file, and after any 0xff an
 * edit of its masked copy; each is tried in every format.
 */
#include "base/array.h"
#include "helpers/secrets/jobs.h"
#include "helpers/secrets/restore.h"
#include "supervisor/secrets/credentials.h"
#include "supervisor/secrets/placeholder.h"
#include "supervisor/secrets/stand_in.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

static void check(bool holds)
{
    if (!holds)
        abort();
}

static struct secrets find(const char *format, const struct buffer *text)
{
    AUTO_BUFFER struct buffer job = MESSAGE_EMPTY;
    struct secrets secrets = {0};
    struct field problem;
    size_t at = 0;

    message_add_text(&job, format);
    message_add(&job, buffer_text(text), text->length);
    message_add_text(&job, " A ");
    secrets_job_find(&job, 0, &secrets.reply);
    check(message_next(&secrets.reply, &at, &problem));
    check(secrets_take(&secrets, at, text->length));
    return secrets;
}

/* Whatever stands in for a credential must take up just its bytes. */
static void try_credentials(const char *format, const struct buffer *text,
                            const struct buffer *other)
{
    AUTO_BUFFER struct buffer job = MESSAGE_EMPTY;
    AUTO_CREDENTIALS struct credentials found = {0};
    struct field problem;
    size_t at = 0;

    message_add_text(&job, format);
    message_add(&job, buffer_text(text), text->length);
    message_add(&job, buffer_text(other), other->length);
    secrets_job_credentials(&job, 0, &found.reply);
    check(message_next(&found.reply, &at, &problem));
    credentials_take(&found, at, text);
    FOR_EACH_CREDENTIAL(each, &found)
    {
        AUTO_FREE char *placeholder = each->value ? placeholder_make(each->value) : NULL;
        AUTO_FREE char *shown =
            placeholder ? spelling_write(each->place.spelling, each->written, placeholder) : NULL;

        check(!shown || strlen(shown) == strlen(each->written));
    }
}

static void try_format(const char *format, const struct buffer *text, const struct buffer *edit)
{
    AUTO_SECRETS struct secrets secrets = find(format, text);
    AUTO_BUFFER struct buffer copy = {0}, restored = {0};

    try_credentials(format, text, edit);
    if (!secrets.count)
        return;
    stand_in_copy(text, &secrets, &copy);
    check(copy.length == text->length);
    if (strcmp(format, FORMAT_KEY) == 0)
        return;

    AUTO_LISTING struct listing real =
        listing_of(format, (struct span){text->data, text->length}, " A ");
    struct span shown = {copy.data, copy.length};
    free(restore_secrets(&real, shown,
                         edit->length ? (struct span){edit->data, edit->length} : shown, false,
                         &restored));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    static const char *const formats[] = {"env",    "values", "npm",    "yarn",           "yaml",
                                          "ini",    "toml",   "git",    "properties",     "curl",
                                          "wget",   "netrc",  "xml",    "nuget",          "bazel",
                                          "ssh",    "shell",  "script", FORMAT_KEY,       "gh",
                                          "logins", "claude", "codex",  FORMAT_ONE_VALUE, "blank"};
    const uint8_t *cut = length ? memchr(bytes, 0xff, length) : NULL;
    AUTO_BUFFER struct buffer text = {0}, edit = {0};

    buffer_add(&text, bytes, cut ? (size_t)(cut - bytes) : length);
    if (cut)
        buffer_add(&edit, cut + 1, length - text.length - 1);
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        try_format(formats[i], &text, &edit);

    /* The supervisor takes such a reply from a helper that may have been taken over. */
    AUTO_SECRETS struct secrets forged = {0};
    AUTO_BUFFER struct buffer copy = {0};
    buffer_add(&forged.reply, buffer_text(&edit), edit.length);
    if (secrets_take(&forged, 0, text.length))
        stand_in_copy(&text, &forged, &copy);
    return 0;
}
