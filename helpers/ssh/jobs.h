/* The SSH helper's work; protocol.h describes each job. */
#pragma once

#include "base/buffer.h"

void ssh_work(const struct buffer *message, struct buffer *reply);
