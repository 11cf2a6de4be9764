/* The masked copies that a run has been given: telling the user, and keeping them out of git. */
#pragma once

#include "supervisor/masked/masks.h"

/* Notes that the caller gets the sight's copy for the real path. The first time, an env file has a
 * notice. */
void copies_note(const struct inquiry *inquiry, const char *path, const char *format,
                 const char *rule, const struct sight *sight);
/* Says those that went to a process under a section, whose output the user may never see. */
void copies_repeat_notices(const struct gate *gate);
/* Whether the caller is git, at work on a command that stores what it reads. */
bool copies_would_be_committed(const struct thread *thread);
/* If the real path is where git keeps a copy's content, the file that it is a copy of; or NULL. */
const char *copies_stored_at(struct masks *masks, const char *path);
/* After a command that failed: names the settings files that it got without their credentials. */
void copies_summarize(const struct gate *gate);
/* Adds the member "masked" of --result. */
void copies_add_to_result(struct buffer *out, const struct gate *gate);
