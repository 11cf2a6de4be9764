/* Puts one act to the rules, as a run would, without doing it. */
#pragma once

#include "supervisor/gate/gate.h"
#include "tools/ruleset/view.h"

/* One act takes several checks. The finding is the first of those with the strictest verdict. */
struct explanation {
    struct rules rules;
    struct self_protection *guard;
    struct gate gate;     /* that of a run, with no log and nobody to ask */
    struct thread caller; /* this process, which stands in for the run's */
    struct label label;   /* and is under what this says */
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
};

/* Makes the finding, once `rules` is set. Only once in a process. */
int explanation_find(struct explanation *explanation, enum kind kind, char **words);
/* Takes the decision as the finding if it is the strictest yet. The caller then adds `pattern`. */
bool explanation_consider(struct explanation *explanation, enum kind kind,
                          struct decision decision);
void explanation_free(struct explanation *explanation);
