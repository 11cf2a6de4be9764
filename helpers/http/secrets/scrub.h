/*
 * Overwrites real values with their placeholders, in place, so that no length or framing changes.
 *
 * A run can have a server echo its guesses, and watch what arrives and when. So neither the bytes
 * that are held back nor the work that is done may depend on how much of a value they share. Bytes
 * are held back by their kind and by the prefix that the placeholder shows anyway, and a value is
 * found by a keyed hash of its whole length.
 */
#pragma once

#include "helpers/http/secrets/escapes.h"

enum {
    BASE64_SHIFTS = 3 /* a value has another spelling for each offset within a group */
};

/* The spellings of one value. Zeroed, there are none. */
struct secret_forms {
    struct sought_form *items;
    size_t count;
    uint64_t key;
    bool wide; /* the value has a byte that tokens do not */
    bool nested[BASE64_SHIFTS];
};

/* The two are of one length, and their first `known` bytes are no secret. */
void forms_make(struct secret_forms *forms, const char *value, const char *placeholder,
                size_t known);
/* A server may quote this part of the value alone. `cover` is at least as long. */
void forms_add_part(struct secret_forms *forms, const char *part, const char *cover);
/* The value has been sent in base64, after `offset` bytes, and that text may be encoded in turn. */
void forms_nest(struct secret_forms *forms, size_t offset);
void forms_free(struct secret_forms *forms);

/* Zeroed, it looks for nothing. */
struct scrubber {
    const struct secret_forms **sought;
    size_t count;
    bool joins_lines; /* a value may run over a line break, so the end of a line may be held back */
    bool found;       /* something has been overwritten */
};

void scrubber_add(struct scrubber *scrubber, const struct secret_forms *forms);
void scrubber_free(struct scrubber *scrubber);
/* The most bytes that any spelling can take. */
size_t scrubber_reach(const struct scrubber *scrubber);
/*
 * Returns how many of the bytes may be passed on, which is all unless `more` are to come. The rest
 * must be given again, before those.
 */
size_t scrub(struct scrubber *scrubber, char *bytes, size_t length, bool more);
