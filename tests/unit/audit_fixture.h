/* What the tests of the log share: a scratch folder that is also HOME, and small logs. */
#pragma once

#include <jansson.h>

#include "audit/writer.h"
#include "tools/log/verify.h"

#define AUTO_JSON CLEANUP(release_json)
#define APPEND(writer, ...) cr_assert_eq(audit_append(writer, &(struct record){__VA_ARGS__}), 0)

void enter_scratch(void);
void leave_scratch(void);

/* A log at `path`, or in the state folder, that holds a start record. */
struct audit_writer *begin_log(const char *path);
/* Adds an end record and closes. */
void end_log(struct audit_writer *writer);
/* Line `number`, from 1, as an independent parser reads it. */
json_t *parsed_line(const char *path, size_t number);
const char *text_in(const json_t *record, const char *key);
struct verification verified(const char *path);

static inline void release_json(json_t **json)
{
    json_decref(*json);
}
