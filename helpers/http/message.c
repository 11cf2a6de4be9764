/* A request or a response between the two sides. */
#include "helpers/http/message.h"

#include <ctype.h>
#include <malloc.h>

#include "helpers/http/protocol.h"

enum {
    LONGEST_LENGTH = 18 /* digits, which cannot overflow */
};

bool is_token(struct span text)
{
    for (size_t i = 0; i < text.length; i++)
        if (!isalnum((unsigned char)text.start[i]) &&
            !(text.start[i] && strchr("!#$%&'*+-.^_`|~", text.start[i])))
            return false;
    return text.length > 0;
}

struct span trimmed(struct span text)
{
    while (text.length > 0 && isspace((unsigned char)text.start[0]))
        text = (struct span){text.start + 1, text.length - 1};
    while (text.length > 0 && isspace((unsigned char)text.start[text.length - 1]))
        text.length--;
    return text;
}

void fields_append(struct fields *fields, struct span name, struct span value)
{
    buffer_add(&fields->text, name.start, name.length);
    buffer_add_byte(&fields->text, '\0');
    buffer_add(&fields->text, value.start, value.length);
    buffer_add_byte(&fields->text, '\0');
    fields->count++;
}

const char *fields_add(struct fields *fields, struct span name, struct span value)
{
    if (!is_token(name))
        return "a header's name is malformed";
    for (size_t i = 0; i < value.length; i++)
        if (iscntrl((unsigned char)value.start[i]) && value.start[i] != '\t')
            return "a header holds a control character";
    if (fields->count >= MOST_FIELDS)
        return "it has more than 256 headers";
    if (fields->text.length + name.length + value.length > LONGEST_HEAD)
        return "its head is longer than 64 KiB";
    fields_append(fields, name, trimmed(value));
    return NULL;
}

size_t fields_count(const struct fields *fields, const char *name)
{
    size_t count = 0;

    FOR_EACH_FIELD(each, value, fields)
    count += same_word(each, name);
    return count;
}

const char *fields_find(const struct fields *fields, const char *name)
{
    FOR_EACH_FIELD(each, value, fields)
    if (same_word(each, name))
        return value;
    return NULL;
}

static bool list_has(const char *list, const char *word)
{
    for (size_t length; *list; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");

        struct span item = trimmed((struct span){list, length});
        if (item.length == strlen(word) && strncasecmp(item.start, word, item.length) == 0)
            return true;
    }
    return false;
}

bool fields_list(const struct fields *fields, const char *name, const char *word)
{
    FOR_EACH_FIELD(each, value, fields)
    if (same_word(each, name) && list_has(value, word))
        return true;
    return false;
}

static bool is_among(const char *name, const char *const *names)
{
    while (*names && !same_word(name, *names))
        names++;
    return *names;
}

void fields_remove(struct fields *fields, const char *const *names)
{
    struct fields kept = {0};

    FOR_EACH_FIELD(name, value, fields)
    if (!is_among(name, names))
        fields_append(&kept, span_of(name), span_of(value));
    buffer_free(&fields->text);
    *fields = kept;
}

void fields_set(struct fields *fields, const char *name, const char *value)
{
    fields_remove(fields, FIELD_NAMES(name));
    fields_append(fields, span_of(name), span_of(value));
}

bool fields_have_type(const struct fields *fields, const char *type)
{
    const char *value = fields_find(fields, "content-type") ?: "";

    return strcspn(value, "; \t") == strlen(type) && strncasecmp(value, type, strlen(type)) == 0;
}

static const char *read_length(struct head *head, const char *text)
{
    size_t digits = strspn(text, "0123456789");
    uint64_t length = strtoull(text, NULL, 10);

    if (digits == 0 || digits > LONGEST_LENGTH || text[digits])
        return "its Content-Length is not a number";
    if (head->has_length && (head->length != length || !head->status))
        return "it states two lengths";
    head->has_length = true;
    head->length = length;
    return NULL;
}

const char *head_take_framing(struct head *head)
{
    const char *fault = NULL;

    FOR_EACH_FIELD(name, value, &head->fields)
    {
        if (same_word(name, "content-length"))
            fault = fault ?: read_length(head, value);
        if (!same_word(name, "transfer-encoding"))
            continue;
        if (head->chunked || head->old || !same_word(value, "chunked"))
            fault = "its Transfer-Encoding is not a plain \"chunked\"";
        head->chunked = true;
    }
    /* In a response the chunks count, as they do for every client. */
    if (head->chunked && head->has_length && !head->status)
        fault = "it states both a length and chunks";
    head->has_length &= !head->chunked;
    fields_remove(&head->fields, FIELD_NAMES("content-length", "transfer-encoding"));
    return fault;
}

void head_clear(struct head *head)
{
    free(head->method);
    free(head->scheme);
    free(head->authority);
    free(head->target);
    free(head->phrase);
    buffer_free(&head->fields.text);
    *head = (struct head){0};
}

size_t http_message_size(const struct http_message *message)
{
    const struct head *head = &message->head;

    return malloc_usable_size(head->method) + malloc_usable_size(head->scheme) +
           malloc_usable_size(head->authority) + malloc_usable_size(head->target) +
           malloc_usable_size(head->phrase) + head->fields.text.capacity + message->body.capacity +
           message->trailers.text.capacity;
}

void http_message_clear(struct http_message *message)
{
    head_clear(&message->head);
    queue_free(&message->body);
    buffer_free(&message->trailers.text);
    *message = (struct http_message){0};
}
