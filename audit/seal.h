/*
 * The signature on a line of a log. It stands just before `prev`, and is over the line as it would
 * be without it. Through `prev` it covers every earlier line too.
 */
#pragma once

#include "audit/key.h"
#include "audit/scan.h"

#define SEAL_OPENING ",\"signature\":\""

enum {
    SEAL_EVERY = 1000, /* the most records in a row without one; verifiers rely on it */
    SEAL_LENGTH = sizeof ",\"signature\":\"\"" - 1 + 2 * SIGNATURE_SIZE,
};

/* Whether records of this operation are sealed in a signed log. */
bool seal_is_due(struct span op);
/* Lengthens a line by SEAL_LENGTH, for which it has room. The newline moves, but is not counted. */
void seal_add(const struct key *key, char *line, size_t length);
