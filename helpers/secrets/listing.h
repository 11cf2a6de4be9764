/*
 * A settings file, cut into settings, and the secrets among those. Every byte that is not syntax
 * lies in some setting, comments and headings too, so that no text goes unsearched.
 */
#pragma once

#include "audit/credential/bytes.h"
#include "base/buffer.h"
#include "helpers/secrets/protocol.h"

enum setting_type {
    TYPE_PAIR,
    TYPE_COMMENT,
    TYPE_HEADING,
};

struct listed_setting {
    enum setting_type type;
    struct span section; /* the heading, key or element that it is under */
    struct span name;
    struct span value; /* as written, with any quotes */
    struct span whole; /* without the line break after it */
    bool has_secret, is_left_out;
};

struct listed_secret {
    enum secret_form form;
    struct span text;
    struct span host;
    size_t setting;
};

struct listing;

/* How a kind of file is read. */
struct syntax {
    const char *format;
    void (*read)(struct listing *listing);
    const char *comments;     /* what starts one */
    const char *separators;   /* between a name and its value; a space stands for any blank */
    const char *secret_names; /* besides those that say so themselves */
    enum {
        CONTINUES_NEVER,
        CONTINUES_AFTER_BACKSLASH,
        CONTINUES_INDENTED,
        CONTINUES_IN_BRACKETS,
    } continues;
    bool has_headings;
    bool needs_separator;
    bool keeps_trailing_spaces;
    bool needs_values;  /* its tool fails where a credential is left out */
    bool is_all_secret; /* but for what is plainly harmless */
};

struct listing {
    const struct syntax *syntax;
    struct span text;     /* a NUL follows it */
    const char *withheld; /* NULL if every variable is */
    struct span section;  /* in force where the reading has got to */
    struct listed_setting *settings;
    struct listed_secret *secrets;
    size_t setting_count, secret_count;
    char *problem; /* why it cannot be parsed, or NULL */
};

#define AUTO_LISTING CLEANUP(listing_free)

/* `withheld` is as for JOB_SECRETS. The listing points into both. */
struct listing listing_of(const char *format, struct span text, const char *withheld);
void listing_free(struct listing *listing);

/* For the readers. */
void listing_add(struct listing *listing, enum setting_type type, struct span name,
                 struct span value, struct span whole);
/* From `start` to the end of its line, which it returns. */
const char *listing_add_comment(struct listing *listing, const char *start);
/* Notes the first problem. Returns the end of the text, where every reader stops. */
const char *listing_fail(struct listing *listing, const char *at, const char *problem);
void listing_add_secret(struct listing *listing, size_t setting, enum secret_form form,
                        struct span text, struct span host);

void read_env(struct listing *listing);
void read_lines(struct listing *listing);
void read_yaml(struct listing *listing);
void read_netrc(struct listing *listing);
void read_xml(struct listing *listing);
void read_bazelrc(struct listing *listing);
void read_ssh_config(struct listing *listing);
void read_script(struct listing *listing);
void read_blank(struct listing *listing);
void read_logins(struct listing *listing);
void read_json(struct listing *listing);
void read_one_value(struct listing *listing);
void read_key(struct listing *listing);

/* classify.c */
void classify_setting(struct listing *listing, size_t index);
/* The host that the setting's own name or section gives, or the first of a URL in `text`. */
struct span host_named_by(const struct listing *listing, const struct listed_setting *setting);
struct span host_in(struct span text);
/* The NAME of "${NAME}", or nothing. */
struct span reference_in(struct span value);

static inline const char *line_end(const char *at)
{
    return at + strcspn(at, "\r\n");
}

static inline const char *after_blanks(const char *at)
{
    return at + strspn(at, " \t");
}

static inline struct span trimmed(struct span text)
{
    while (text.length && is_one_of(*text.start, BLANKS))
        text = between(text.start + 1, span_end(text));
    while (text.length && is_one_of(span_end(text)[-1], BLANKS))
        text.length--;
    return text;
}

static inline struct span unquoted(struct span text)
{
    bool is_quoted =
        text.length >= 2 && is_one_of(*text.start, QUOTES "`") && span_end(text)[-1] == *text.start;

    return is_quoted ? between(text.start + 1, span_end(text) - 1) : text;
}

static inline bool same_text(struct span a, struct span b)
{
    return a.length == b.length && (!a.length || memcmp(a.start, b.start, a.length) == 0);
}

static inline const char *span_search(struct span text, const char *part)
{
    return text.length ? memmem(text.start, text.length, part, strlen(part)) : NULL;
}

/* In any case. */
static inline bool has_word(struct span text, const char *word)
{
    size_t length = strlen(word);

    for (size_t at = 0; at + length <= text.length; at++)
        if (strncasecmp(text.start + at, word, length) == 0)
            return true;
    return false;
}
