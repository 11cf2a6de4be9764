/* Whether a repository has a file's very content. */
#pragma once

#include "helpers/history/objects.h"
#include "helpers/message.h"

/* As it is, or with the line ends that git stores. */
bool objects_hold_content(struct objects *objects, struct field content);
