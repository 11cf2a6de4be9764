/* Masks: the rules that go by what is in a file, and the formats that such a file is read in. */
#pragma once

#include "base/error.h"
#include "rules/policy.h"

#define MASKED_TARGET ":masked"
#define MASK_FORMAT_GIT "git"
#define MASK_FORMAT_BLANK "blank" /* the copy is one comment */

/* Fails, and names those that there are, unless `name` is a format. */
int mask_format_check(const char *name, struct error *error);
/* The format that a file's name tells, or NULL. */
const char *mask_format_by_name(const char *path);
/* The same, for a file whose credentials are to be bound. NULL, with the error set, if unknown. */
const char *mask_format_of_credentials(const char *path, struct error *error);
/* Whether it is that of an agent's login, whose tokens are renewed. */
bool mask_format_is_oauth(const char *format);
/* That in which a file is read under this mask. It lasts as long as the statement. */
const char *mask_format(const struct statement *mask, const char *path);
/* The format of the mask on writing the real path, or NULL if it has none. */
const char *mask_format_at(const struct policy *policy, const char *path);
/* Whether every value counts as a secret, as in an env file, and not only the credentials. */
bool mask_format_hides_all(const char *format);
/* Whether a run may not remove such a file, since it could make it anew only from the copy. */
bool mask_format_bars_removal(const char *format);
