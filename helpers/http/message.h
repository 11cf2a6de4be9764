/*
 * A request or a response, in the one form that it has between the two sides, whichever version of
 * HTTP carries it: a head, a body that streams through, and trailers. Nothing of the sender's
 * framing is kept but the length that it declared.
 */
#pragma once

#include <stdint.h>
#include <strings.h>

#include "base/buffer.h"
#include "base/span.h"
#include "helpers/http/queue.h"

/* Zeroed, there are none. */
struct fields {
    struct buffer text; /* each name and each value, with a NUL */
    size_t count;
};

// NOLINTBEGIN(bugprone-macro-parentheses): `name` and `value` are being declared
#define FOR_EACH_FIELD(name, value, fields)                       \
    for (const char *name = buffer_text(&(fields)->text), *value, \
                    *name##_end = name + (fields)->text.length;   \
         name < name##_end && (value = name + strlen(name) + 1); name = value + strlen(value) + 1)
// NOLINTEND(bugprone-macro-parentheses)

struct head {
    char *method, *scheme, *authority, *target; /* of a request; NULL if absent */
    int status;                                 /* of a response */
    char *phrase;
    struct fields fields;
    bool has_length, chunked;
    uint64_t length;
    bool old;       /* HTTP/1.0 */
    bool closes;    /* the connection ends after this exchange */
    bool websocket; /* it asks for that upgrade, or grants it */
    bool expects;   /* the client waits for a 100 */
};

struct http_message {
    struct head head;
    struct queue body; /* what has been read and not yet written */
    struct fields trailers;
    bool has_head, ended;   /* by the side that reads it */
    bool started, finished; /* by the side that writes it */
    uint64_t moved;
};

static inline bool same_word(const char *a, const char *b)
{
    return strcasecmp(a, b) == 0;
}

static inline struct span span_of(const char *text)
{
    return (struct span){text, strlen(text)};
}

bool is_token(struct span text);
struct span trimmed(struct span text);

/* Returns NULL, or what is wrong with the field or the number of them. */
const char *fields_add(struct fields *fields, struct span name, struct span value);
/* For a field that is known to be sound. */
void fields_append(struct fields *fields, struct span name, struct span value);
/* The same, in the place of all that have the name. */
void fields_set(struct fields *fields, const char *name, const char *value);
size_t fields_count(const struct fields *fields, const char *name);
/* The first value, or NULL. */
const char *fields_find(const struct fields *fields, const char *name);
/* Whether a field of that name has `word` in its list. */
bool fields_list(const struct fields *fields, const char *name, const char *word);
/* Whether Content-Type is this, with any parameters. */
bool fields_have_type(const struct fields *fields, const char *type);
/* `names` ends with a NULL. */
void fields_remove(struct fields *fields, const char *const *names);
#define FIELD_NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Takes Content-Length and Transfer-Encoding out of the fields. Returns NULL, or the fault. */
const char *head_take_framing(struct head *head);
void head_clear(struct head *head);
/* The memory that it holds. */
size_t http_message_size(const struct http_message *message);
void http_message_clear(struct http_message *message);
