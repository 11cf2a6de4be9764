/* One search of an argument list: what the finders of each form share. */
#pragma once

#include "audit/credential/bytes.h"
#include "audit/credential/looks.h"
#include "audit/credential/name.h"

struct search {
    struct span list;  /* arguments that each end with a NUL */
    bool *hidden;      /* for each byte of it */
    struct seen *seen; /* or NULL */
    /*
     * Reading ahead for a value is paid from this, which starts at a multiple of the list's length.
     * A list that is built to be read again and again uses it up, and then has no more values.
     */
    int64_t credit;
    enum {
        OUTSIDE_KEY,
        AT_KEY,            /* just after the first line of a PEM block */
        IN_KEY,            /* since then, only its body */
        IN_INTERRUPTED_KEY /* other words too */
    } key;
};

struct argument {
    const char *start, *end;
    bool is_script; /* it follows -c */
    bool is_plain;  /* one value, which has been through the shell already */
};

static inline bool search_spend(struct search *search, struct span read)
{
    search->credit -= (int64_t)read.length;
    return search->credit > 0;
}

static inline char byte_before(const struct argument *argument, const char *at)
{
    return (char)(at > argument->start ? at[-1] : '\0');
}

/* Hides the bytes, and remembers them if they are fit for that. */
void search_hide(struct search *search, struct span value);
/* Hides the value of a name of that secrecy, unless it is plainly none. Returns whether it did. */
bool search_offer(struct search *search, struct span value, enum secrecy secrecy);

/* The finders. Each is given the arguments in order. */
void find_pairs(struct search *search, const struct argument *argument);
void find_urls(struct search *search, const struct argument *argument);
void find_key_blocks(struct search *search, const struct argument *argument);
/* `folder` is the command's working folder, or NULL. */
void find_repeats(struct search *search, const struct argument *argument, const char *folder);
void find_in_commands(struct search *search, const struct argument *arguments, size_t count);

/* USER:PASSWORD, with this byte for the colon. */
void offer_login(struct search *search, struct span login, char divider);
/* The password in the URL whose "://" ends at the start of `rest`; empty if there is none. */
struct span url_password(struct span rest);
/* The same for all that comes before its "@". */
struct span url_login(struct span rest);
