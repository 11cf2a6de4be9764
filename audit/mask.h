/* Keeps secret values out of what is recorded and shown. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "audit/credential.h"
#include "base/buffer.h"

#define MASK_TEXT "[masked]"

enum {
    MASK_SHORTEST = 6 /* a shorter value would match all over the log by chance */
};

struct secret_set {
    char **values;
    size_t count;
    uint8_t openings[1 << 13]; /* a bit for each pair of bytes that a value starts with */
};

static inline unsigned secret_opening(const char *text)
{
    return (unsigned)(unsigned char)text[0] << 8 | (unsigned char)text[1];
}

/* By its first two bytes. */
static inline bool secret_may_start(const struct secret_set *set, const char *text)
{
    return set->openings[secret_opening(text) / 8] & 1U << secret_opening(text) % 8;
}

/* A zeroed mask hides nothing. */
struct mask {
    struct secret_set plain;
    struct secret_set escaped; /* the same values as JSON spells them */
    /* Credentials that the run itself has shown, or NULL. They are masked in arguments alone. */
    struct seen *seen;
};

void mask_add(struct mask *mask, const char *value);
/* Adds the values of credential-like variables, and the passwords in URLs in any variable. */
void mask_add_credentials(struct mask *mask, char *const *environment);
void mask_free(struct mask *mask);

/* Returns `text` itself if it holds no secret, else a masked copy that replaces `scratch`. */
const char *mask_text(const struct mask *mask, const char *text, struct buffer *scratch);
/*
 * Masks, in place, arguments that each end with a NUL: those values, and whatever looks like a
 * credential. `folder` is the command's working folder, or NULL.
 */
void mask_arguments(const struct mask *mask, struct buffer *arguments, const char *folder);
/* A request's path and query, masked as in an argument. The caller frees it. */
char *mask_url(const struct mask *mask, const char *host, const char *url);
/* Masks, in place, the credentials in the text of a rule about commands. */
void mask_rule(struct buffer *text);
/* Has the credentials in these variables, which each end with a NUL, masked in later arguments. */
void mask_note_variables(const struct mask *mask, struct span variables);
/* As mask_text(), for JSON. Only string values change, so it stays JSON with the same keys. */
const char *mask_json(const struct mask *mask, const char *json, struct buffer *scratch);
