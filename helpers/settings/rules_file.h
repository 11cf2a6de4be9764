/* Lists the entries of a rules file that nobody has trusted. */
#pragma once

#include "helpers/message.h"

/* Adds the reply to JOB_RULES. */
void rules_file_list(struct field file, struct buffer *reply);
