/* Where well-known programs take a credential, when no option's name says so. */
#pragma once

#include <stddef.h>

enum taking {
    TAKES_SECRET,   /* as the option's value */
    TAKES_ATTACHED, /* only in the option's own word; alone, the option asks at the terminal */
    TAKES_LOGIN,    /* USER:PASSWORD as the option's value */
    TAKES_SMB,      /* USER%PASSWORD likewise */
    TAKES_COMMA,    /* USER,PASSWORD likewise */
    TAKES_COOKIES,  /* NAME=VALUE; ... likewise */
    TAKES_ORACLE,   /* USER/PASSWORD@HOST as an operand */
    TAKES_ASSIGNED, /* every NAME=VALUE */
    TAKES_LAST,     /* as the last operand, if the option is given */
    TAKES_INPUT,    /* on standard input, if the option is given */
};

/* `subcommand` and `options` are lists of alternatives, which spaces divide. */
struct credential_tool {
    const char *program;    /* one name, which may end in "*" */
    const char *subcommand; /* a word that must come first; or NULL */
    const char *options;    /* or NULL, where none is needed */
    enum taking taking;
};

extern const struct credential_tool tools[];
extern const size_t tool_count;
