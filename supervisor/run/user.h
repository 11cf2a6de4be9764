/* The user that --user names. */
#pragma once

#include "base/error.h"
#include "supervisor/tracee/identity.h"

struct login {
    struct identity identity;
    bool is_other; /* than the one who started sysgate, or in other groups */
    char *name;
    char *home; /* NULL if it is the starter's own */
};

/* Takes NAME or UID, and perhaps ":GROUP" or ":GID". Fails unless this process can become that. */
int user_find(const char *typed, struct login *user, struct error *error);
/* Makes the folder and all in it the user's. Nobody else may be able to change it meanwhile. */
int user_give_tree(const struct login *user, const char *path);
