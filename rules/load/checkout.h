/* Which repository a git work tree belongs to, as far as that can be confirmed. */
#pragma once

#include "base/project.h"

enum checkout_kind {
    CHECKOUT_MAIN,
    CHECKOUT_LINKED,
    CHECKOUT_SUBMODULE,
};

/* All paths are real. */
struct checkout {
    enum checkout_kind kind;
    const char *top;  /* lies in the project's way */
    char *git_folder; /* has this work tree's HEAD and index */
    char *repository; /* has the objects and refs; only for a linked work tree is it another */
};

#define AUTO_CHECKOUT CLEANUP(checkout_free)

/* For the work tree that holds `folder`. False if there is none, or it cannot be confirmed. */
bool checkout_find(const struct project *project, const char *folder, struct checkout *out);
void checkout_free(struct checkout *checkout);
