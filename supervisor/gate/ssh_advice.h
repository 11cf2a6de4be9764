/* Points a denial that SSH met to the secret that would do without any key. */
#pragma once

#include "base/buffer.h"
#include "supervisor/gate/denials.h"

/* False, with nothing changed, if it is no such denial. Its new reason may lie in `text`. */
bool ssh_advise(struct denial *denial, struct buffer *text);
