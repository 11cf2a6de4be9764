/* Puts the jobs on secrets to the reader, and checks its replies. */
#include "supervisor/secrets/secrets.h"

#include "audit/credential.h"
#include "base/array.h"
#include "base/text.h"
#include "helpers/reader/client.h"
#include "rules/masks.h"
#include "supervisor/tracee/identity.h"

enum {
    LONGEST_PROBLEM = 300
};

/* Git reads its settings at every start, and few have anything that is worth starting a helper. */
static bool is_plainly_clean(const struct secret_file *file)
{
    static const char *const signs[] = {"pass",   "pw",   "token", "secret", "header",
                                        "auth",   "cred", "key",   "proxy",  "cookie",
                                        "bearer", "\\\n", "\\\r"};
    const char *text = buffer_text(file->text);

    if (!file->text->length)
        return true;
    if (!text_equal(file->format, MASK_FORMAT_GIT) || strlen(text) != file->text->length)
        return false;
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strcasestr(text, signs[i]))
            return false;
    for (const char *url = text; (url = strstr(url, "://")); url++)
        if (url[strcspn(url, "@\n")] == '@')
            return false;
    return !credential_is_value((struct span){text, file->text->length});
}

static void start_job(struct buffer *job, const char *name, const struct secret_file *file)
{
    message_add_text(job, name);
    message_add_text(job, file->format);
    message_add(job, buffer_text(file->text), file->text->length);
    message_add_text(job, file->withheld);
}

char *secrets_put_job(const struct buffer *job, struct buffer *reply, size_t *at)
{
    AS_SUPERVISOR;
    int result = reader_request(job, NULL, NULL, reply);
    struct field problem;

    if (result < 0 || !message_next(reply, at, &problem))
        return must_format("the reader failed: %s", strerror(result < 0 ? -result : EBADMSG));
    return problem.length ? must_format("%.*s", LONGEST_PROBLEM, problem.data) : NULL;
}

static bool is_sound(const struct secret_place *place, size_t length)
{
    return place->form < SECRET_FORM_COUNT && place->setting_start <= place->start &&
           place->start < place->end && place->end <= place->setting_end &&
           place->setting_end <= length && place->slack <= length &&
           (place->form != SECRET_LOGIN || place->end < place->setting_end);
}

static bool take_secret(struct secrets *secrets, size_t *at, size_t length)
{
    struct field place, name, host;

    if (!message_next(&secrets->reply, at, &place) || place.length != sizeof(struct secret_place) ||
        !message_next(&secrets->reply, at, &name) || !message_next(&secrets->reply, at, &host))
        return false;

    struct found_secret secret = {.name = name.data, .host = host.data};
    memcpy(&secret.place, place.data, place.length);
    secrets->items = array_grow(secrets->items, secrets->count, sizeof *secrets->items);
    secrets->items[secrets->count++] = secret;
    return secrets->count <= length && is_sound(&secret.place, length);
}

bool secrets_take(struct secrets *secrets, size_t at, size_t length)
{
    while (at < secrets->reply.length)
        if (!take_secret(secrets, &at, length))
            return false;
    return true;
}

struct secrets secrets_find(const struct secret_file *file)
{
    struct secrets secrets = {0};
    AUTO_BUFFER struct buffer job = MESSAGE_EMPTY;
    size_t at = 0;

    if (file->text->length > LARGEST_MASKED)
        return (struct secrets){.problem = must_copy("it is larger than 1 MiB")};
    if (is_plainly_clean(file))
        return secrets;
    start_job(&job, JOB_SECRETS, file);
    secrets.problem = secrets_put_job(&job, &secrets.reply, &at);
    if (!secrets.problem && !secrets_take(&secrets, at, file->text->length))
        secrets.problem = must_copy("the reader's reply makes no sense");
    if (secrets.problem)
        secrets.count = 0;
    return secrets;
}

void secrets_free(struct secrets *secrets)
{
    free(secrets->items);
    free(secrets->problem);
    buffer_free(&secrets->reply);
}

char *secrets_restore(const struct secret_file *file, const struct buffer *shown,
                      struct buffer *edited, const char *manner)
{
    AUTO_BUFFER struct buffer job = MESSAGE_EMPTY, reply = {0};
    struct field restored;
    size_t at = 0;

    if (edited->length > LARGEST_MASKED)
        return must_copy("it would be larger than 1 MiB");
    start_job(&job, JOB_RESTORE, file);
    message_add(&job, buffer_text(shown), shown->length);
    message_add(&job, buffer_text(edited), edited->length);
    message_add_text(&job, manner);

    char *problem = secrets_put_job(&job, &reply, &at);
    if (problem || !message_next(&reply, &at, &restored))
        return problem ?: must_copy("the reader's reply makes no sense");
    buffer_truncate(edited, 0);
    buffer_add(edited, restored.data, restored.length);
    return NULL;
}
