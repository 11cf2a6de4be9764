/* What the name of a field, option or variable says about its value. */
#pragma once

#include "audit/scan.h"

enum secrecy {
    SECRECY_NONE,
    SECRECY_POSSIBLE, /* "key": a secret if the value looks generated */
    SECRECY_LIKELY,   /* "auth": a secret, but also a word that prose puts before a colon */
    SECRECY_CERTAIN,  /* "token" */
    SECRECY_PHRASE,   /* "password": certain, and it may have several words */
};

/* Takes constant time, as only the end of a long name counts. */
enum secrecy name_secrecy(struct span name);
