/* Takes bound secrets out of a content that is saved, and puts them back. */
#include "undo/store/gaps.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sodium.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/memfd.h"
#include "base/memory.h"
#include "base/string_list.h"

enum {
    LARGEST_WITH_GAPS = 2 << 20,
    LARGEST_STORED = 32 << 20,
    BASE64_GROUP = 3, /* bytes; a value can start at any of them */
};

struct gap {
    uint64_t offset, length, key, digest;
};

void gap_filling_free(struct gap_filling *filling)
{
    buffer_free(&filling->values);
    buffer_free(&filling->sources);
}

static uint64_t digest_of(const struct gap *gap, const char *bytes)
{
    const uint64_t key[crypto_shorthash_KEYBYTES / sizeof(uint64_t)] = {gap->key};
    uint64_t digest;

    crypto_shorthash((unsigned char *)&digest, (const unsigned char *)bytes, gap->length,
                     (const unsigned char *)key);
    return digest;
}

static void add_gap(struct buffer *gaps, const struct gap *gap)
{
    buffer_format(gaps, "%" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64 "%c", gap->offset,
                  gap->length, gap->key, gap->digest, '\0');
}

static bool read_gap(const char *line, struct gap *gap)
{
    uint64_t *const members[] = {&gap->offset, &gap->length, &gap->key, &gap->digest};
    char *rest = (char *)line;

    for (size_t i = 0; i < sizeof members / sizeof *members; i++)
        *members[i] = strtoull(rest, &rest, 16);
    return !*rest && gap->length;
}

static void cut_out(struct buffer *text, const char *value, struct buffer *gaps)
{
    struct gap gap = {.length = strlen(value)};

    randombytes_buf(&gap.key, sizeof gap.key);
    gap.digest = digest_of(&gap, value);
    for (char *at = text->data;
         at && (at = memmem(at, text->length - (size_t)(at - text->data), value, gap.length));
         at += gap.length) {
        memset(at, '\0', gap.length);
        gap.offset = (uint64_t)(at - text->data);
        add_gap(gaps, &gap);
    }
}

/* The longest goes first, or what is left of it would stay when one that lies within it is cut. */
static int compare_lengths(const void *a, const void *b)
{
    return (int)strlen(*(char *const *)b) - (int)strlen(*(char *const *)a);
}

int gaps_make(int from, const struct gap_filling *filling, off_t *size)
{
    AUTO_BUFFER struct buffer text = {.limit = LARGEST_WITH_GAPS}, gaps = {0};
    AUTO_FREE char **values = string_list_words(&filling->values);
    size_t count = 0;
    int result = file_read_all(from, &text);

    if (result < 0)
        return result;
    while (values[count])
        count++;
    qsort(values, count, sizeof *values, compare_lengths);
    for (size_t i = 0; i < count; i++)
        cut_out(&text, values[i], &gaps);
    *size = (off_t)text.length;
    text.limit = LARGEST_STORED;
    if (gaps.length) {
        buffer_add(&text, buffer_text(&filling->sources), filling->sources.length);
        buffer_add(&text, gaps.data, gaps.length);
    }
    return text.overflowed || gaps.overflowed
               ? -EFBIG
               : memfd_holding("content", buffer_text(&text), text.length);
}

static const char *find_value(const struct gap *gap, const struct buffer *places)
{
    size_t printable = 0;

    for (size_t i = 0; i < places->length; i++) {
        printable = (unsigned char)places->data[i] < ' ' ? 0 : printable + 1;
        if (printable >= gap->length &&
            digest_of(gap, places->data + i + 1 - gap->length) == gap->digest)
            return places->data + i + 1 - gap->length;
    }
    return NULL;
}

/* Only the digits that the text alone decides, whatever stands before and after it. */
static void spell_in_base64(const char *text, size_t length, size_t before, struct buffer *out)
{
    size_t room = sodium_base64_encoded_len(before + length, sodium_base64_VARIANT_ORIGINAL);
    size_t first = (8 * before + 5) / 6, end = 8 * (before + length) / 6;
    AUTO_FREE unsigned char *bytes = must_allocate(before + length + 1, 1);
    AUTO_FREE char *digits = must_allocate(room, 1);

    memcpy(bytes + before, text, length);
    sodium_bin2base64(digits, room, bytes, before + length, sodium_base64_VARIANT_ORIGINAL);
    if (first < end)
        buffer_add(out, digits + first, end - first);
}

static void spell_in_url(const char *text, size_t length, struct buffer *out)
{
    for (const char *at = text; at < text + length; at++) {
        if (isalnum((unsigned char)*at) || (*at && strchr("-._~", *at)))
            buffer_add_byte(out, *at);
        else
            buffer_format(out, "%%%02X", (unsigned char)*at);
    }
}

/* Makes a string list of the text's spellings. Those of any part of the text lie within them. */
static void list_spellings(const char *text, size_t length, struct buffer *out)
{
    for (size_t before = 0; before < BASE64_GROUP; before++) {
        spell_in_base64(text, length, before, out);
        buffer_add_byte(out, '\0');
    }
    spell_in_url(text, length, out);
    buffer_add_byte(out, '\0');
}

static void add_source(struct buffer *places, const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct stat status;

    if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
        status.st_size <= LARGEST_WITH_GAPS)
        file_read_all(fd, places);
    buffer_add_byte(places, '\0');
}

static int fill_one(const char *line, const struct buffer *places, char *text, uint64_t size,
                    struct buffer *values)
{
    AUTO_BUFFER struct buffer spellings = {0};
    struct gap gap;

    if (!read_gap(line, &gap) || gap.offset > size || gap.length > size - gap.offset)
        return -EBADMSG;

    const char *found = find_value(&gap, values) ?: find_value(&gap, places);
    if (!found) {
        list_spellings(buffer_text(places), places->length, &spellings);
        found = find_value(&gap, &spellings);
    }
    if (!found)
        return -ENOKEY;

    AUTO_FREE char *value = must_copy_bytes(found, gap.length);
    memcpy(text + gap.offset, value, gap.length);
    string_list_add_once(values, value);
    return 0;
}

int gaps_fill(int stored, off_t size, struct gap_filling *filling)
{
    AUTO_BUFFER struct buffer text = {.limit = LARGEST_STORED}, places = {0};
    int result = file_read_all(stored, &text), filled = 0;

    if (result < 0 || text.length <= (size_t)size || text.data[text.length - 1])
        return -EBADMSG;
    string_list_add_all(&places, environ);
    FOR_EACH_STRING_IN(line, text.data + size, text.length - (size_t)size) {
        if (*line == '/') {
            string_list_add(&filling->sources, line);
            add_source(&places, line);
        } else if (result == 0) {
            result = fill_one(line, &places, text.data, (uint64_t)size, &filling->values);
            filled++;
        }
    }
    return result ?: filled ? memfd_holding("content", text.data, (size_t)size) : -EBADMSG;
}

static void add_mark(struct buffer *marks, uint64_t key, const char *value)
{
    struct gap gap = {.length = strlen(value), .key = key};

    gap.digest = digest_of(&gap, value);
    add_gap(marks, &gap);
}

/* A file that the run never opens may spell a value in a way that the run has not seen. */
void gaps_mark(const struct gap_filling *filling, const char *salt, struct buffer *marks)
{
    uint64_t key = digest_of(&(struct gap){.length = strlen(salt)}, salt);

    buffer_add(marks, buffer_text(&filling->sources), filling->sources.length);
    FOR_EACH_STRING(value, &filling->values) {
        AUTO_BUFFER struct buffer spellings = {0};

        add_mark(marks, key, value);
        list_spellings(value, strlen(value), &spellings);
        FOR_EACH_STRING(spelling, &spellings)
            if (*spelling && strcmp(spelling, value) != 0)
                add_mark(marks, key, spelling);
    }
}

/* A file that is too large to have gaps is also too large to be masked. */
void gaps_recognize(int fd, const struct buffer *marks, struct gap_filling *filling)
{
    AUTO_BUFFER struct buffer text = {.limit = LARGEST_WITH_GAPS};
    struct stat status;
    struct gap gap;

    if (!marks->length || fstat(fd, &status) < 0 || status.st_size >= LARGEST_WITH_GAPS)
        return;
    file_read_all(fd, &text);
    lseek(fd, 0, SEEK_SET);
    FOR_EACH_STRING(mark, marks) {
        const char *found = *mark != '/' && read_gap(mark, &gap) ? find_value(&gap, &text) : NULL;
        AUTO_FREE char *value = found ? must_copy_bytes(found, gap.length) : NULL;

        if (value)
            string_list_add_once(&filling->values, value);
        if (*mark == '/')
            string_list_add_once(&filling->sources, mark);
    }
}
