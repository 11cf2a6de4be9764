/* The answers given so far in a run, and what each covers. */
#pragma once

#include "supervisor/gate/settle.h"
#include "supervisor/prompt/question.h"

/*
 * What an answer may cover, narrowest first: a file, its folder, the parent; a host, its domain; a
 * command, its subcommand.
 */
struct covers {
    char *texts[MOST_WIDTHS];
    size_t count;
};

void answers_covers(const struct matter *matter, struct covers *covers);
void covers_clear(struct covers *covers);

/* A text that two questions share only if one answer may serve both. The caller frees it. */
char *answers_key(const struct matter *matter, const struct ruling *ruling,
                  const struct inquiry *inquiry);
/* `once` holds what has been approved for the call in hand alone, and may be NULL. */
bool answers_recall(const struct matter *matter, const struct ruling *ruling,
                    const struct inquiry *inquiry, const struct buffer *once, enum choice *choice);
/* Returns whether this is news to the run. */
bool answers_remember(const struct matter *matter, const struct ruling *ruling,
                      const struct inquiry *inquiry, struct buffer *once,
                      const struct answer *answer);
/* If the ruling is a section's: the folder in which the caller came under that. Else NULL. */
const char *answers_folder(const struct gate *gate, const struct thread *caller,
                           const struct ruling *ruling);
