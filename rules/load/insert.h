/* Adds a line to the text of a rules file, and leaves every other byte as it is. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/*
 * Puts "KEY = VALUE" after the last line of `section`, which is added if need be. Does nothing if
 * the section has that line already. `section` is all that stands in the brackets: "ask under
 * make".
 */
int insert_line(struct buffer *text, const char *section, const char *key, const char *value,
                struct error *error);
