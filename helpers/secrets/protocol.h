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

#define RESTORE_ALL "all"
#define RESTORE_SHOWN "shown" /* only where what stood for a secret is still there */

/* No settings file, but a private key if it has a secret. */
#define FORMAT_KEY "key"
#define PLACEHOLDER_WORD "masked"

enum {
    LARGEST_MASKED = 1 << 20,
    MOST_SETTINGS = 20000,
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

/* How a PEM key's first line ends in UTF-16 of either byte order, as PowerShell saves it. */
#define WIDE_KEY_LABEL "P\0R\0I\0V\0A\0T\0E\0 \0K\0E\0Y\0-\0-"
