/* What a request's body must not hold. */
#include "helpers/http/secrets/upload.h"

#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"
#include "helpers/http/secrets/issued.h"
#include "helpers/http/secrets/names.h"

enum {
    LONGEST_AWAITED = 64 << 10,
    LONGEST_NAME = 512,
    SHORTEST_STRAY = 12, /* a shorter placeholder could be there by chance */
    SHORTEST_CREDENTIAL = 6,
};

struct upload {
    const struct secret_table *table;
    uint64_t searched;

    size_t *strays, stray_count; /* the numbers of the secrets that are for other hosts */
    size_t longest;              /* of their placeholders; 0 if they count only as a whole field */
    uint32_t misdirected;        /* as in a report */
    struct queue window;

    /* For a form, or the members of a JSON object; else NULL. Returns whether a field has ended. */
    bool (*read)(struct upload *upload, char byte);
    bool is_bound_host, has_secret;
    struct queue name, value;
    bool in_value;
    bool has_name, in_line;          /* of parts */
    bool in_string, after_backslash; /* of JSON */
    uint64_t depth;
};

static void keep(struct upload *upload, char byte)
{
    struct queue *text = upload->in_value ? &upload->value : &upload->name;

    if (text->length < (upload->in_value ? LONGEST_TOKEN : LONGEST_NAME))
        queue_add(text, &byte, 1);
}

static bool read_form(struct upload *upload, char byte)
{
    if (byte == '=' && !upload->in_value)
        upload->in_value = true;
    else if (byte != '&')
        keep(upload, byte);
    return byte == '&';
}

static bool read_json(struct upload *upload, char byte)
{
    if (byte == '"' && !upload->after_backslash) {
        upload->in_string = !upload->in_string;
    } else if (upload->in_string) {
        upload->after_backslash = byte == '\\' && !upload->after_backslash;
        if (upload->depth == 1)
            keep(upload, byte);
    } else {
        upload->in_value |= byte == ':';
        upload->depth += byte == '{' || byte == '[';
        upload->depth -= upload->depth > 0 && (byte == '}' || byte == ']');
        return (byte == ',' && upload->depth == 1) || (byte == '}' && upload->depth == 0);
    }
    return false;
}

/* Leaves of a header's line only the name of its part, if it gives one. */
static bool narrow_to_name(struct queue *line)
{
    AUTO_FREE char *text = must_copy_bytes(queue_front(line), line->length);
    const char *name =
        strcasestr(text, "content-disposition:") == text ? strcasestr(text, "name=") : NULL;

    queue_drop(line, line->length);
    if (name)
        queue_add(line, name + strlen("name="), strcspn(name + strlen("name="), ";"));
    return name;
}

/* Of a part's content only the first line counts, so the boundary need not be known. */
static bool read_parts(struct upload *upload, char byte)
{
    bool ends_line = byte == '\n', ends_value = ends_line && upload->in_value;

    if (byte == '\r')
        return false;
    if (!ends_line && (upload->in_value || !upload->has_name))
        keep(upload, byte);
    else if (ends_value)
        upload->has_name = false;
    else if (ends_line && upload->has_name)
        upload->in_value = !upload->in_line;
    else if (ends_line)
        upload->has_name = narrow_to_name(&upload->name);
    upload->in_line = !ends_line;
    return ends_value;
}

static bool is_bound(const struct secret_table *table, const struct terms *terms, size_t number)
{
    for (size_t i = 0; i < terms->count; i++)
        if (text_equal(table->items[terms->items[i].secret]->placeholder,
                       table->items[number]->placeholder))
            return true;
    return false;
}

static void list_strays(struct upload *upload, const struct terms *terms, bool anywhere)
{
    const struct secret_table *table = upload->table;

    upload->strays = must_allocate(table->count, sizeof *upload->strays);
    for (size_t i = 0; i < table->count; i++) {
        if (table->items[i]->length >= SHORTEST_STRAY && !is_bound(table, terms, i)) {
            upload->strays[upload->stray_count++] = i;
            upload->longest = anywhere ? MAX(upload->longest, table->items[i]->length) : 0;
        }
    }
}

/* The forms in which an agent sends its model all that it has seen, with each request. */
static bool may_be_transcript(const char *type)
{
    return strcasestr(type, "json") || strcasestr(type, "proto") || strcasestr(type, "grpc");
}

struct upload *upload_create(const struct secret_table *table, struct span bytes,
                             const struct http_message *request)
{
    if (!table || table->count == 0 || (request->ended && request->body.length == 0))
        return NULL;

    struct upload *upload = must_allocate(1, sizeof *upload);
    struct terms terms = terms_read(bytes);
    const char *declared = fields_find(&request->head.fields, "content-type") ?: "";
    AUTO_FREE char *type = must_copy_bytes(declared, strcspn(declared, ";,"));
    unsigned places = 0;

    for (size_t i = 0; i < terms.count; i++)
        places |= terms.items[i].places;
    upload->table = table;
    upload->has_secret = places & (PLACE_HEADER | PLACE_NAMED | PLACE_BODY);
    upload->is_bound_host = terms.count > 0;
    if (!upload->has_secret)
        list_strays(upload, &terms, !may_be_transcript(type));
    if (upload->is_bound_host ? !(places & PLACE_BODY) : !upload->longest && upload->stray_count)
        upload->read = strcasestr(type, "x-www-form-urlencoded") ? read_form
                       : strcasestr(type, "multipart/form-data") ? read_parts
                       : strcasestr(type, "json")                ? read_json
                                                                 : NULL;
    free(terms.items);
    return upload;
}

void upload_free(struct upload *upload)
{
    if (!upload)
        return;
    free(upload->strays);
    queue_free(&upload->window);
    queue_free(&upload->name);
    queue_free(&upload->value);
    free(upload);
}

static uint32_t find_stray(struct upload *upload, struct span bytes)
{
    struct queue *window = &upload->window;

    if (upload->longest == 0 || bytes.length == 0)
        return 0;
    queue_add(window, bytes.start, bytes.length);
    for (size_t i = 0; i < upload->stray_count; i++) {
        const struct lent_secret *secret = upload->table->items[upload->strays[i]];

        if (memmem(queue_front(window), window->length, secret->placeholder, secret->length))
            return (uint32_t)upload->strays[i] + 1;
    }
    queue_drop(window, window->length - MIN(window->length, upload->longest));
    return 0;
}

static void take_unescaped(struct queue *text, struct buffer *out)
{
    for (char byte; text->length > 0; buffer_add_byte(out, byte))
        queue_drop(text, escape_read((struct span){queue_front(text), text->length}, &byte));
}

static uint32_t find_whole_stray(const struct upload *upload)
{
    const struct queue *value = &upload->value;

    for (size_t i = 0; i < upload->stray_count; i++) {
        const struct lent_secret *secret = upload->table->items[upload->strays[i]];

        if (value->length == secret->length &&
            memcmp(queue_front(value), secret->placeholder, secret->length) == 0)
            return (uint32_t)upload->strays[i] + 1;
    }
    return 0;
}

/* Returns whether the field that has ended is a stray, or someone else's credential. */
static bool end_field(struct upload *upload)
{
    AUTO_BUFFER struct buffer name = {0}, value = {0};

    upload->in_value = false;
    upload->misdirected = find_whole_stray(upload);
    if (upload->misdirected)
        return true;
    take_unescaped(&upload->name, &name);
    if (!upload->is_bound_host || !field_is_credential(buffer_text(&name), upload->has_secret)) {
        queue_drop(&upload->value, upload->value.length);
        return false;
    }
    take_unescaped(&upload->value, &value);
    for (size_t i = 0; i < upload->table->count; i++)
        if (strstr(buffer_text(&value), upload->table->items[i]->placeholder))
            return false;
    return value.length >= SHORTEST_CREDENTIAL &&
           !issued_find(upload->table, (struct span){value.data, value.length});
}

static bool search_fields(struct upload *upload, struct span bytes, bool is_last)
{
    if (!upload->read)
        return false;
    for (size_t i = 0; i < bytes.length; i++) {
        char byte = bytes.start[i];
        /* Most of what a model is sent is text deep in JSON. */
        bool is_idle = upload->in_string && upload->depth > 1 && !upload->after_backslash &&
                       byte != '"' && byte != '\\';

        if (!is_idle && upload->read(upload, byte) && end_field(upload))
            return true;
    }
    return is_last && upload->in_value && end_field(upload);
}

const char *upload_search(struct upload *upload, const struct http_message *request,
                          uint32_t *misdirected)
{
    size_t seen = MIN(upload->searched - request->moved, request->body.length);
    struct span bytes = {queue_front(&request->body) + seen, request->body.length - seen};
    const struct head *head = &request->head;

    upload->searched += bytes.length;
    upload->misdirected = find_stray(upload, bytes);

    bool is_last = request->ended || (head->has_length && upload->searched == head->length);
    bool is_refused = upload->misdirected || search_fields(upload, bytes, is_last);
    *misdirected = upload->misdirected;
    if (*misdirected)
        return "its body has the placeholder of a secret that is not bound to this host";
    return is_refused ? "a secret is bound to this host, and its body has another credential"
                      : NULL;
}

bool upload_is_awaited(const struct http_message *request)
{
    const struct head *head = &request->head;

    return head->has_length && head->length <= LONGEST_AWAITED && !head->expects &&
           request->moved + request->body.length < head->length;
}
