/* Puts one act to the rules, as a run would, without doing it. */
#pragma once

#include "supervisor/gate/self_protection.h"
#include "tools/ruleset/view.h"

/* One act takes several checks. The finding is the first of those with the strictest verdict. */
struct inquiry {
    struct rules rules;
    struct self_protection *guard;
    struct error error;
    struct buffer subject; /* as resolved */

    struct ruling ruling;
    enum kind checked;
    struct buffer object;  /* what that check was of: the subject, an alias or an interpreter */
    struct buffer pattern; /* names the object in a rule */
    const char *reason;    /* set if no rule decided, but sysgate's protection of itself */

    const char *note_label; /* of one more thing to say, or NULL */
    struct buffer note;
    struct buffer guarded_by; /* the rule, where the ruling is that of a guarded file */

    const char *rewritten_by; /* the rule, if one redirects the subject */
    struct buffer to;
    const char *granted_by; /* set while a host's target is checked, which needs no allow */
};

/* Makes the finding, once `rules` and `guard` are set. */
int inquiry_check(struct inquiry *inquiry, enum kind kind, char **words);
void inquiry_free(struct inquiry *inquiry);
