/* The reader's jobs on the secrets in a settings file. Formats are named as in rules/masks.h. */
#pragma once

#include <stdint.h>

/*
 * Where are the secrets? Then come the format, the file's bytes, and the names of the variables
 * that the run is not given, each between spaces. The reply's first field is empty, or says why
 * the file cannot be parsed. Three fields follow for each secret: a `struct secret_place`, the name
 * of its setting, and the host that it belongs to, which is empty if the file does not say.
 */
#define JOB_SECRETS "secrets"
/*
 * Put the secrets back. Then come the same three, the copy that the run was shown, what it has
 * made of that, and a RESTORE_. The reply's first field is empty, or says why that cannot be done.
 * The second is the new file.
 */
#define JOB_RESTORE "restore"
/*
 * Which credentials can be bound? Then come the format, the file's bytes, and those of another file
 * that may name their hosts. The reply opens as for JOB_SECRETS. Three fields follow for each: a
 * `struct credential_place`, a name that no other has, and its hosts with spaces between.
 */
#define JOB_CREDENTIALS "credentials"

#define RESTORE_ALL "all"
#define RESTORE_SHOWN "shown" /* only where what stood for a secret is still there */

/* No settings file, but a private key if it has a secret. */
#define FORMAT_KEY "key"
/* No file, but the value of one variable. */
#define FORMAT_ONE_VALUE "value"
#define PLACEHOLDER_WORD "masked"

enum {
    LARGEST_MASKED = 1 << 20,
    MOST_SETTINGS = 20000,
    MOST_CREDENTIALS = 1000,
    PLACEHOLDER_FILL = 'x',
};

/* What the format lets be done about a secret. */
enum secret_form {
    SECRET_VALUE,   /* something must stand in its place */
    SECRET_LOGIN,   /* with the "@" after it, it can be cut from its URL */
    SECRET_SETTING, /* all the lines of its setting can be made comments */
    SECRET_ELEMENT, /* the same, in XML */
    SECRET_FORM_COUNT,
};

/* Offsets into the file. */
struct secret_place {
    uint32_t form;
    uint32_t start, end;                 /* of the secret itself */
    uint32_t setting_start, setting_end; /* of all that sets it */
    uint32_t slack;                      /* where spaces would mean nothing */
};

enum credential_use {
    USE_ACCESS, /* these three are OAuth's tokens */
    USE_REFRESH,
    USE_ID,
    USE_STATIC,
    USE_BY_NAME, /* a value in an env file that does not look like a credential */

    /* These are no secrets. */
    USE_EXPIRY,  /* of the access token, in milliseconds since 1970 */
    USE_RENEWAL, /* when the tokens were last renewed, as RFC 3339 has it */
    USE_HELPER,  /* git has a credential helper for the host */
    USE_COUNT,
};

enum secret_spelling {
    SPELLED_PLAINLY,
    SPELLED_IN_URL,
    SPELLED_IN_BASE64,
    SPELLED_AS_BASIC, /* USER:PASSWORD in base64 */
    SPELLING_COUNT,
};

struct credential_place {
    uint32_t use, spelling;
    uint32_t in_variable; /* the file has only the name of the variable that holds it */
    uint32_t start, end;
    uint32_t value_start, value_end; /* of its setting */
};

/* How a PEM key's first line ends in UTF-16 of either byte order, as PowerShell saves it. */
#define WIDE_KEY_LABEL "P\0R\0I\0V\0A\0T\0E\0 \0K\0E\0Y\0-\0-"
