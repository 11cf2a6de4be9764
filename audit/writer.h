/* Writes a run's hash-chained log. Any thread may append. */
#pragma once

#include <stdint.h>

#include "audit/record.h"
#include "base/error.h"

struct audit_writer;
struct key;
struct mask;

enum {
    AUDIT_CAPPED = E2BIG
};

/*
 * Gives the run an id and a folder in the state folder, and creates the log there, or at `path`
 * if that is not NULL. The run is listed either way.
 */
int audit_create(const char *path, struct audit_writer **out, struct error *error);
/* Takes back what audit_create() made, for a run that never started. Frees the writer. */
void audit_discard(struct audit_writer *writer);
void audit_close(struct audit_writer *writer);

/* From now on `value` is masked wherever a record would hold it. Call it before threads start. */
void audit_mask(struct audit_writer *writer, const char *value);
/* Masks the values of the credential-like variables in `environment`. */
void audit_mask_credentials(struct audit_writer *writer, char *const *environment);
/* Adds `text` to `out` with those values masked, for what is shown or stored beside the log. */
struct buffer;
void audit_masked(const struct audit_writer *writer, const char *text, struct buffer *out);
const struct mask *audit_secrets(const struct audit_writer *writer);

/*
 * Seals the start record, the end record and a checkpoint after every SEAL_EVERY others. Call it
 * before the first record, with a private key that outlives the writer.
 */
void audit_sign(struct audit_writer *writer, const struct key *key);
/* Adds a checkpoint if the log is signed and a record is not yet under a seal. */
int audit_checkpoint(struct audit_writer *writer);

/*
 * Numbers, dates, chains and writes the record. Once this returns 0 the line survives the death
 * of the process. After one failure, a negative errno, every later call fails the same way.
 */
int audit_append(struct audit_writer *writer, const struct record *record);

const char *audit_id(const struct audit_writer *writer);
/* Absolute. */
const char *audit_path(const struct audit_writer *writer);
/* The run's own folder in the state folder; NULL if it has none. */
const char *audit_folder(const struct audit_writer *writer);
/* The hash of the last line, in hex; valid until the next append. */
const char *audit_digest(struct audit_writer *writer);
uint64_t audit_count(struct audit_writer *writer);
uint64_t audit_size(const struct audit_writer *writer);
/* Past `size`, all but start, limit and end records get -AUDIT_CAPPED, and the log goes on. */
void audit_cap(struct audit_writer *writer, uint64_t size);
