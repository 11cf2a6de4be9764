/* The reader's process. */
#include <sodium.h>

#include "base/error.h"
#include "base/text.h"
#include "helpers/exchange.h"
#include "helpers/history/holds.h"
#include "helpers/history/index.h"
#include "helpers/history/missing.h"
#include "helpers/history/reftable.h"
#include "helpers/history/search.h"
#include "helpers/reader/protocol.h"
#include "helpers/secrets/jobs.h"
#include "helpers/settings/java_store.h"
#include "helpers/settings/rules_file.h"
#include "helpers/settings/settings.h"

static int fetch(const char *name)
{
    AUTO_BUFFER struct buffer message = {0};
    int fd = -1;

    message_add_text(&message, READER_WANTS);
    message_add_text(&message, name);
    if (message_send(HELPER_SOCKET, &message, -1) < 0 ||
        message_receive(HELPER_SOCKET, &message, &fd) < 0)
        _exit(EXIT_OWN_FAILURE);
    return fd;
}

static void search_history(const struct buffer *job, size_t at, struct buffer *reply)
{
    AUTO_OBJECTS struct objects objects = {.fetch = fetch};
    struct commit_search search;

    if (!message_next(job, &at, &search.path) || !message_next(job, &at, &search.mode) ||
        !message_next(job, &at, &search.content) || !message_next(job, &at, &search.present) ||
        !message_next(job, &at, &search.marks))
        return;
    for (struct field pack; message_next(job, &at, &pack);)
        objects_add_pack(&objects, pack.data);

    const char *found = history_search(&objects, &search);
    if (found)
        message_add_text(reply, found);
}

static void digest_index(struct field index, struct buffer *reply)
{
    uint8_t digest[INDEX_DIGEST_SIZE];
    char hex[2 * sizeof digest + 1];

    if (index_digest((struct bytes){(const uint8_t *)index.data, index.length}, digest))
        message_add_text(reply, sodium_bin2hex(hex, sizeof hex, digest, sizeof digest));
}

static void find_missing(const struct buffer *job, size_t at, struct buffer *reply)
{
    AUTO_OBJECTS struct objects objects = {.fetch = fetch};
    struct field old, present;

    if (!message_next(job, &at, &old) || !message_next(job, &at, &present))
        return;
    for (struct field pack; message_next(job, &at, &pack);)
        objects_add_pack(&objects, pack.data);
    missing_find(&objects, old, present, reply);
}

static void find_content(const struct buffer *job, size_t at, struct buffer *reply)
{
    AUTO_OBJECTS struct objects objects = {.fetch = fetch};
    struct field content;

    if (!message_next(job, &at, &content))
        return;
    for (struct field pack; message_next(job, &at, &pack);)
        objects_add_pack(&objects, pack.data);
    if (objects_hold_content(&objects, content))
        message_add_text(reply, FOUND_SAME);
}

static void extend_java_store(const struct buffer *job, size_t at, struct buffer *reply)
{
    AUTO_BUFFER struct buffer store = {0}, pem = {0};
    struct field old, certificate;

    if (!message_next(job, &at, &old) || !message_next(job, &at, &certificate))
        return;
    buffer_add(&store, old.data, old.length);
    buffer_add(&pem, certificate.data, certificate.length);
    if (java_store_add(&store, &pem))
        message_add(reply, store.data, store.length);
}

static void work(const struct buffer *job, struct buffer *reply)
{
    struct field kind, first, second;
    size_t at = 0;

    message_add_text(reply, READER_DONE);
    if (!message_next(job, &at, &kind))
        return;
    if (text_equal(kind.data, JOB_HISTORY))
        search_history(job, at, reply);
    else if (text_equal(kind.data, JOB_CONTENT))
        find_content(job, at, reply);
    else if (text_equal(kind.data, JOB_SECRETS))
        secrets_job_find(job, at, reply);
    else if (text_equal(kind.data, JOB_CREDENTIALS))
        secrets_job_credentials(job, at, reply);
    else if (text_equal(kind.data, JOB_RESTORE))
        secrets_job_restore(job, at, reply);
    else if (text_equal(kind.data, JOB_MISSING))
        find_missing(job, at, reply);
    else if (text_equal(kind.data, JOB_JAVA_STORE))
        extend_java_store(job, at, reply);
    else if (text_equal(kind.data, JOB_INDEX) && message_next(job, &at, &first))
        digest_index(first, reply);
    else if (text_equal(kind.data, JOB_RULES) && message_next(job, &at, &first))
        rules_file_list(first, reply);
    else if (text_equal(kind.data, JOB_REFTABLE) && message_next(job, &at, &first))
        reftable_list(first, reply);
    else if (message_next(job, &at, &first) && message_next(job, &at, &second))
        settings_review(first.data, second, reply);
}

int reader_main(void)
{
    return helper_serve(READER_NAME, work);
}
