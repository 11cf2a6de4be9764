/* Reads the binary tables in which git can keep its refs. */
#pragma once

#include "helpers/message.h"

/* Adds a field to `out`, in hex, for each object that a ref of the table names. */
void reftable_list(struct field table, struct buffer *out);
