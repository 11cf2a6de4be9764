/* Inside the gate: turning a ruling into what happens to the call. */
#pragma once

#include "supervisor/gate/gate.h"

#define ASKED_EARLIER "earlier"

/* New content for a guarded file. */
struct proposed {
    const char *change; /* a diff, or the settings that it adds */
    const char *reason; /* why the file is guarded */
    const void *fingerprint;
    size_t fingerprint_size;
    const struct question *origin; /* from ask_describe_caller(), if the writer may have gone */
};

/* What a ruling is about. */
struct matter {
    enum kind kind;
    const char *subject;
    const char *pattern;             /* that names the subject in a rule */
    const struct endpoint *endpoint; /* for connect and listen */
    const struct proposed *proposed; /* or NULL; only with the names lock let go */
};

/* What stands for the subject wherever it is shown, or NULL if it can stand for itself. */
static inline const char *settle_shown(const struct inquiry *inquiry, const struct matter *matter)
{
    return matter->kind == KIND_COMMAND || matter->kind == KIND_REQUEST ? inquiry->command : NULL;
}

/* Whether the server is one that the run has started, and the caller may count as its own. */
bool contact_is_own(const struct inquiry *inquiry, const struct contact *contact);

/* For a ruling that is not an allow. */
int settle(struct inquiry *inquiry, const struct matter *matter, const struct ruling *ruling);
/* For any ruling on a path. */
int settle_path(struct inquiry *inquiry, enum kind kind, const char *path,
                const struct ruling *ruling);
/* For any ruling on an endpoint. */
int settle_endpoint(struct inquiry *inquiry, enum kind kind, const struct endpoint *endpoint,
                    const struct ruling *ruling);
/* Says in the record that the resolved path is another program's, in a temp folder. */
void settle_note_foreign(struct inquiry *inquiry, const struct resolved_path *resolved);
/* For moving a temp folder of the run's own, in which other programs may have put things. */
int settle_temp_contents(struct inquiry *inquiry, const struct resolved_path *folder);
/* For a decision that has a reason. */
int settle_refusal(struct inquiry *inquiry, const struct decision *decision);

/* Denies writing the path, for a reason that no line of the rules gives. Takes the last two. */
int settle_objection(struct inquiry *inquiry, const char *path, const char *rule, char *reason,
                     char *remedy);

/* A question that has only the members on who is calling. */
struct question *ask_describe_caller(const struct inquiry *inquiry);
/* For a ruling of ask: 0 if the answer, given now or earlier, is to allow. */
int ask(struct inquiry *inquiry, const struct matter *matter, const struct ruling *ruling);
void asking_free(struct asking *asking);
/* A copy of `text` with credentials masked, or NULL for NULL. */
char *gate_masked(const struct gate *gate, const char *text);
