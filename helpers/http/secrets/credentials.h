/*
 * The credentials in a request's head. One walk both describes them for the verdict and puts the
 * real values in after it, so the two cannot disagree.
 */
#pragma once

#include "helpers/http/message.h"
#include "helpers/http/secrets/table.h"

/* Adds TEXT_PLACES and TEXT_FOREIGN, each with its NUL. The head is canonical. */
void credentials_describe(struct secret_table *table, struct head *head, struct buffer *texts);
void credentials_put_in(struct secret_table *table, struct head *head, const struct terms *terms);
