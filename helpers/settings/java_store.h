/* Java's store of trusted certificates, "cacerts", with one more in it. */
#pragma once

#include "base/buffer.h"

/* `pem` holds one certificate. False, with the store as it was, if that has no known form. */
bool java_store_add(struct buffer *store, const struct buffer *pem);
