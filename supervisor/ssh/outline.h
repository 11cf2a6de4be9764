/*
 * What the supervisor sees of a request for itself. The helper reads all of it, and with these a
 * helper that was taken over still cannot pass one kind of request off as another.
 */
#pragma once

#include "base/buffer.h"

bool outline_is_binding(const struct buffer *request);
bool outline_is_login(const struct buffer *request);
bool outline_is_git_signature(const struct buffer *request);
