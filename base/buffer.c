/* A growing byte buffer with a cap. */
#include "base/buffer.h"

#include <stdarg.h>
#include <string.h>

#include "base/memory.h"

enum {
    FIRST_CAPACITY = 256
};

char *buffer_reserve(struct buffer *buffer, size_t length)
{
    size_t limit = buffer->limit ? buffer->limit : BUFFER_DEFAULT_LIMIT;

    if (length > limit - buffer->length) {
        buffer->overflowed = true;
        return NULL;
    }
    if (!buffer->data || buffer->length + length >= buffer->capacity) {
        size_t capacity = buffer->capacity ? buffer->capacity : FIRST_CAPACITY;

        while (capacity <= buffer->length + length)
            capacity *= 2;
        buffer->data = must_resize(buffer->data, capacity, 1);
        buffer->data[buffer->length] = '\0';
        buffer->capacity = capacity;
    }
    return buffer->data + buffer->length;
}

void buffer_advance(struct buffer *buffer, size_t length)
{
    buffer->length += length;
    buffer->data[buffer->length] = '\0';
}

static inline char *room_for(struct buffer *buffer, size_t length)
{
    bool fits = !buffer->limit && length < buffer->capacity - buffer->length &&
                buffer->capacity <= BUFFER_DEFAULT_LIMIT;

    return fits ? buffer->data + buffer->length : buffer_reserve(buffer, length);
}

void buffer_add(struct buffer *buffer, const void *bytes, size_t length)
{
    char *room = room_for(buffer, length);

    if (room && length) {
        memcpy(room, bytes, length);
        buffer_advance(buffer, length);
    }
}

void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

void buffer_add_byte(struct buffer *buffer, char byte)
{
    char *room = room_for(buffer, 1);

    if (room) {
        *room = byte;
        buffer_advance(buffer, 1);
    }
}

void buffer_format(struct buffer *buffer, const char *format, ...)
{
    char first_try[FIRST_CAPACITY];
    va_list arguments;

    va_start(arguments, format);
    int length = vsnprintf(first_try, sizeof first_try, format, arguments);
    va_end(arguments);
    if (length >= 0 && (size_t)length < sizeof first_try) {
        buffer_add(buffer, first_try, (size_t)length);
        return;
    }

    char *room = length < 0 ? NULL : buffer_reserve(buffer, (size_t)length);
    if (!room)
        return;
    va_start(arguments, format);
    vsnprintf(room, (size_t)length + 1, format, arguments);
    va_end(arguments);
    buffer_advance(buffer, (size_t)length);
}

void buffer_truncate(struct buffer *buffer, size_t length)
{
    buffer->overflowed = false;
    if (length < buffer->length) {
        buffer->length = length;
        buffer->data[length] = '\0';
    }
}

void buffer_drop_front(struct buffer *buffer, size_t length)
{
    if (length)
        memmove(buffer->data, buffer->data + length, buffer->length - length);
    buffer_truncate(buffer, buffer->length - length);
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

char *buffer_take(struct buffer *buffer)
{
    char *text = buffer->data ? take_pointer(&buffer->data) : must_copy("");

    buffer_free(buffer);
    return text;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){.limit = buffer->limit};
}
