/* The ways in which the web spells a byte: in a query or a form, in JSON, in HTML and in base64. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/span.h"

enum {
    LONGEST_ESCAPE = 9 /* \\\\u002B */
};

static inline bool escape_may_start(char byte)
{
    return byte == '%' || byte == '\\' || byte == '&';
}

/* Reads one byte in whichever spelling the text starts with, and returns that spelling's width. */
size_t escape_read(struct span text, char *byte);
/* Puts another letter or digit in the place of a spelling, and keeps its width. */
void escape_overwrite(char *spelling, size_t width, char byte);

struct parameter {
    struct span name, value; /* with their escapes */
};

/* Takes the next of a query or a form from `rest`. False at the end. */
bool parameter_next(struct span *rest, const char *separators, struct parameter *out);
void parameter_decode(struct span text, struct buffer *out);
void parameter_encode(const char *text, struct buffer *out);
/* What follows the "?" of a target or a URL. */
struct span query_of(const char *url);

/* With padding. */
void base64_encode(struct span bytes, struct buffer *out);
bool base64_decode(const char *text, struct buffer *out);
/* Of either alphabet; or -1. */
int base64_digit_value(char digit);
char base64_digit(int value);
