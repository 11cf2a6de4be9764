/* What a run destroyed without its having been saved, for people and for programs. */
#pragma once

#include "supervisor/gate/gate.h"
#include "undo/store/changes.h"

/* In both, `failure` is why changes went unrecorded, or NULL. */

void unsaved_say(const struct gate *gate, const struct changes *changes, const char *failure);
/* Adds no member if nothing was lost. The list ends once it has taken about `room` bytes. */
void unsaved_add_json(struct buffer *out, const struct gate *gate, const struct changes *changes,
                      const char *failure, size_t room);
