/* Has the reader parse a rules file that nobody has trusted, and checks what comes back. */
#pragma once

#include "base/buffer.h"
#include "rules/syntax/syntax.h"

/*
 * Calls `visit` as syntax_parse() would, until it fails. A line that could not be parsed comes as
 * an entry with no section. Any other failure is the reader's, for helper_failure() to put in
 * words. The reader is left running.
 */
int listing_visit(const struct buffer *text, entry_visitor *visit, void *context);
