/* Finds what looks like a credential: by a variable's name, or by its place in a command. */
#pragma once

#include "audit/scan.h"

struct seen;

bool credential_is_variable(struct span name);
/* The password in the URL whose "://" ends just before `authority`; empty if there is none. */
struct span credential_in_url(const char *authority);

/* Whether the value is, or holds, a URL with a password, a token of a known shape or a PEM key. */
bool credential_is_value(struct span value);
/* The first login of a URL that has a password or is a token, without its "@"; or an empty span. */
struct span credential_login(struct span text);
/* The first token of a known shape, or an empty span. */
struct span credential_token(struct span text);
bool credential_holds_key(struct span text);

/*
 * Sets `hidden` for each byte of a credential in `list`, whose arguments each end with a NUL, in
 * time that follows its length. Adds them to `seen`, and finds those that it has already, except
 * where they name a file in `folder`. Either may be NULL.
 */
void credential_find(struct span list, const char *folder, struct seen *seen, bool *hidden);
/* Adds to `seen` any credential in NAME=VALUE. */
void credential_note_variable(struct seen *seen, const char *variable);
