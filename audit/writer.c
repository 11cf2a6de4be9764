/*
 * Writes a run's hash-chained log. A thread encodes its record alone, between a gap for the number
 * and time and a gap for the link. Under the lock it only fills those in, writes and hashes.
 */
#include "audit/writer.h"

#include <pthread.h>
#include <string.h>
#include <time.h>

#include "audit/chain.h"
#include "audit/credential/seen.h"
#include "audit/encode.h"
#include "audit/location.h"
#include "audit/reserve.h"
#include "audit/seal.h"
#include "base/file.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/mutex.h"
#include "base/text.h"

#define LINK_OPENING ",\"prev\":\""
#define LINK_CLOSING "\"}\n"

enum {
    HEAD_ROOM = 80,
    KEPT_CAPACITY = 8 << 10, /* a thread gives back a larger buffer after one use */
};

struct audit_writer {
    struct log_location location;
    struct mask mask;
    const struct key *key; /* or NULL */

    pthread_mutex_t lock; /* guards the rest */
    uint64_t unsealed;    /* records since the last seal */
    uint64_t count, cap;
    _Atomic uint64_t size;
    struct digest digest;
    int failure;
    time_t second; /* that `date` spells */
    char date[sizeof "2000-01-01T00:00:00."];
};

static pthread_key_t encoder_key;
static pthread_once_t encoder_key_once = PTHREAD_ONCE_INIT;

static void release_encoder(void *encoder)
{
    encoder_free(encoder);
}

static void create_encoder_key(void)
{
    pthread_key_create(&encoder_key, release_encoder);
}

/* The key is only there to free the buffers when their thread ends. */
static struct encoder *own_encoder(void)
{
    static _Thread_local struct encoder encoder;

    if (!encoder.line.data) {
        pthread_once(&encoder_key_once, create_encoder_key);
        pthread_setspecific(encoder_key, &encoder);
    }
    return &encoder;
}

int audit_create(const char *path, struct audit_writer **out, struct error *error)
{
    AUTO_FREE struct audit_writer *writer = must_allocate(1, sizeof *writer);

    int result = log_location_create(path, &writer->location, error);
    if (result < 0)
        return result;
    pthread_mutex_init(&writer->lock, NULL);
    writer->digest = chain_start();
    writer->second = -1;
    writer->mask.seen = seen_create();
    *out = take_pointer(&writer);
    return 0;
}

void audit_discard(struct audit_writer *writer)
{
    if (writer)
        log_location_discard(&writer->location);
    audit_close(writer);
}

void audit_close(struct audit_writer *writer)
{
    if (!writer)
        return;
    log_location_close(&writer->location);
    mask_free(&writer->mask);
    pthread_mutex_destroy(&writer->lock);
    free(writer);
}

void audit_mask(struct audit_writer *writer, const char *value)
{
    mask_add(&writer->mask, value);
}

void audit_mask_credentials(struct audit_writer *writer, char *const *environment)
{
    mask_add_credentials(&writer->mask, environment);
}

void audit_masked(const struct audit_writer *writer, const char *text, struct buffer *out)
{
    AUTO_BUFFER struct buffer scratch = {0};

    buffer_add_text(out, mask_text(&writer->mask, text, &scratch));
}

const struct mask *audit_secrets(const struct audit_writer *writer)
{
    return &writer->mask;
}

void audit_sign(struct audit_writer *writer, const struct key *key)
{
    writer->key = key;
}

static char *prepend_text(char *first, const char *text)
{
    for (size_t length = strlen(text); length > 0;)
        *--first = text[--length];
    return first;
}

static char *prepend_number(char *first, uint64_t number, int least_digits)
{
    for (; number || least_digits > 0; number /= 10, least_digits--)
        *--first = (char)('0' + number % 10);
    return first;
}

/* Writes backwards from `first`, since the number's width varies, and returns the line's start. */
static char *prepend_head(struct audit_writer *writer, char *first)
{
    struct timespec now;
    struct tm parts;

    clock_gettime(CLOCK_REALTIME, &now);
    if (now.tv_sec != writer->second && gmtime_r(&now.tv_sec, &parts)) {
        strftime(writer->date, sizeof writer->date, "%Y-%m-%dT%H:%M:%S.", &parts);
        writer->second = now.tv_sec;
    }
    first = prepend_text(first, "Z\",");
    first = prepend_number(first, (uint64_t)now.tv_nsec / 1000, 6);
    first = prepend_text(first, writer->date);
    first = prepend_text(first, ",\"time\":\"");
    first = prepend_number(first, writer->count, 1);
    return prepend_text(first, "{\"seq\":");
}

static void add_gap(struct buffer *line, size_t length)
{
    char *room = buffer_reserve(line, length);

    /* Commas, so that the member which follows sees no need of one. */
    if (room) {
        memset(room, ',', length);
        buffer_advance(line, length);
    }
}

/* Returns whether the line is one to seal. */
static bool compose(const struct audit_writer *writer, struct encoder *encoder,
                    const struct record *record)
{
    struct buffer *line = &encoder->line;
    bool sealed = writer->key && seal_is_due((struct span){record->op, strlen(record->op)});

    buffer_truncate(line, 0);
    add_gap(line, HEAD_ROOM);
    encode_record(encoder, &writer->mask, record);
    if (sealed && text_equal(record->op, "start")) {
        struct key_hex hex = key_in_hex(key_public(writer->key));

        json_add_text(line, "public_key", hex.text);
    }
    buffer_add_text(line, LINK_OPENING);
    add_gap(line, DIGEST_LENGTH);
    buffer_add_text(line, LINK_CLOSING);
    if (sealed)
        buffer_reserve(line, SEAL_LENGTH);
    return sealed;
}

static int commit(struct audit_writer *writer, struct buffer *line, bool sealed)
{
    if (line->overflowed || line->length > AUDIT_LINE_LIMIT)
        return -EMSGSIZE;

    char *start = prepend_head(writer, line->data + HEAD_ROOM);
    char *end = line->data + line->length;
    memcpy(end - strlen(LINK_CLOSING) - DIGEST_LENGTH, writer->digest.hex, DIGEST_LENGTH);
    if (sealed) {
        seal_add(writer->key, start, (size_t)(end - start) - 1);
        end += SEAL_LENGTH;
    }

    int result = file_write_all(writer->location.fd, start, (size_t)(end - start));
    while (result == -ENOSPC && reserve_draw(writer->location.fd, false) &&
           ftruncate(writer->location.fd, (off_t)writer->size) == 0)
        result = file_write_all(writer->location.fd, start, (size_t)(end - start));
    if (result < 0)
        return result;
    chain_hash(start, (size_t)(end - start) - 1, &writer->digest);
    writer->count++;
    writer->unsealed = sealed || !writer->key ? 0 : writer->unsealed + 1;
    writer->size += (uint64_t)(end - start);
    return 0;
}

/* Under the lock, so that no record can come between the one that made it due and itself. */
static int commit_checkpoint(struct audit_writer *writer)
{
    CLEANUP(encoder_free) struct encoder encoder = {0};

    compose(writer, &encoder, &(struct record){.op = "checkpoint"});
    return commit(writer, &encoder.line, true);
}

int audit_checkpoint(struct audit_writer *writer)
{
    HOLD(&writer->lock);

    if (writer->failure == 0 && writer->unsealed)
        writer->failure = commit_checkpoint(writer);
    return writer->failure;
}

/* A log is whole only with these, and the cap leaves room for them. */
static bool is_framing(const struct record *record)
{
    return text_equal(record->op, "start") || text_equal(record->op, "limit") ||
           text_equal(record->op, "end");
}

int audit_append(struct audit_writer *writer, const struct record *record)
{
    struct encoder *encoder = own_encoder();
    struct buffer *line = &encoder->line;
    bool sealed = compose(writer, encoder, record);

    pthread_mutex_lock(&writer->lock);
    bool capped = writer->cap && writer->size + line->length > writer->cap && !is_framing(record);
    if (writer->failure == 0 && !capped)
        writer->failure = commit(writer, line, sealed);
    if (writer->failure == 0 && writer->unsealed == SEAL_EVERY)
        writer->failure = commit_checkpoint(writer);
    int result = capped ? -AUDIT_CAPPED : writer->failure;
    pthread_mutex_unlock(&writer->lock);

    if (line->capacity > KEPT_CAPACITY || encoder->scratch.capacity > KEPT_CAPACITY)
        encoder_free(encoder);
    return result;
}

const char *audit_id(const struct audit_writer *writer)
{
    return writer->location.id.text;
}

const char *audit_path(const struct audit_writer *writer)
{
    return writer->location.path;
}

const char *audit_folder(const struct audit_writer *writer)
{
    return writer->location.folder;
}

const char *audit_digest(struct audit_writer *writer)
{
    return writer->digest.hex;
}

uint64_t audit_count(struct audit_writer *writer)
{
    HOLD(&writer->lock);

    return writer->count;
}

uint64_t audit_size(const struct audit_writer *writer)
{
    return writer->size;
}

void audit_cap(struct audit_writer *writer, uint64_t size)
{
    HOLD(&writer->lock);

    writer->cap = size;
}
