/*
 * Feeds arbitrary bytes to everything that reads a log, with jansson as a second opinion on what
 * is JSON, and checks that the same bytes survive being written as a record and read back.
 */
#include <jansson.h>
#include <sys/mman.h>

#include "audit/encode.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "tools/log/filter.h"
#include "tools/log/verify.h"
#include "tools/log/view.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
    if (!condition)
        abort();
}

/* jansson has limits of its own: on numbers, on NULs in keys and on lone surrogates. */
static void require_json(struct span line)
{
    json_error_t error;
    json_t *parsed = json_loadb(line.start, line.length, JSON_ALLOW_NUL, &error);

    require(parsed || json_error_code(&error) == json_error_numeric_overflow ||
            json_error_code(&error) == json_error_null_byte_in_key ||
            strstr(error.text, "invalid Unicode"));
    json_decref(parsed);
}

static void require_one_visible_line(const struct buffer *text)
{
    uint32_t character;
    size_t size;

    for (size_t i = 0; i + 1 < text->length; i += size) {
        size = text_decode(text->data + i, text->length - i, &character);
        require(size && text_is_visible(character));
    }
}

static void show(struct span line)
{
    AUTO_VIEW struct log_view view = {0};
    AUTO_FILTER struct filter filter = {0};
    AUTO_BUFFER struct buffer text = {0};
    struct entry entry;

    /* A copy of the exact size, so that reading past the line is caught. */
    AUTO_FREE char *copy = memcpy(must_allocate(line.length, 1), line.start, line.length);
    if (!entry_parse((struct span){copy, line.length}, &entry))
        return;
    require_json(line);
    filter_add(&filter.paths, "*.js");
    filter_passes(&filter, &entry);
    view_start(&view, &entry);
    view_add(&view, &entry, &text);
    require_one_visible_line(&text);
}

static void read_as_log(const uint8_t *data, size_t size)
{
    AUTO_READER struct reader reader = {.fd = memfd_create("log", MFD_CLOEXEC)};
    struct verification found;
    struct span line;

    require(file_write_all(reader.fd, data, size) == 0);
    require(reader_seek_last(&reader, (off_t)size) == 0);
    require(verify_log(&reader, "input", NULL, &found) == 0);
    require(reader_seek_last(&reader, (off_t)size) == 0);
    while (reader_next(&reader, &line) > 0)
        show(line);
}

static void write_as_path(const char *path)
{
    static const struct mask nothing;
    CLEANUP(encoder_free) struct encoder encoder = {0};
    AUTO_BUFFER struct buffer back = {0};
    struct entry entry;

    buffer_add_text(&encoder.line, "{\"seq\":0,\"prev\":\"\"");
    encode_record(&encoder, &nothing, &(struct record){.op = "open", .path = path});
    buffer_add_byte(&encoder.line, '}');
    require(entry_parse((struct span){encoder.line.data, encoder.line.length}, &entry));
    require(entry_bytes(&entry, "path", &back));
    require(strncmp(buffer_text(&back), path, AUDIT_TEXT_LIMIT) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = must_copy_bytes(data, size);

    read_as_log(data, size);
    write_as_path(text);
    return 0;
}
