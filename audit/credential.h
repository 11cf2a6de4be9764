/* Finds what looks like a credential: by a variable's name, or by its place in a command. */
#pragma once

#include "audit/scan.h"

struct seen;

bool credential_is_variable(struct span name);
/* The password in the URL whose "://" ends just before `authority`; empty if there is none. */
struct span credential_in_url(const char *authority);

/*
 * Sets `hidden` for each byte of a credential in `list`, whose arguments each end with a NUL, in
 * time that follows its length. Adds them to `seen`, and finds those that it has already, except
 * where they name a file in `folder`. Either may be NULL.
 */
void credential_find(struct span list, const char *folder, struct seen *seen, bool *hidden);
/* Adds to `seen` any credential in NAME=VALUE. */
void credential_note_variable(struct seen *seen, const char *variable);
