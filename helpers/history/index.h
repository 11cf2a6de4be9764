/* Reads git's index, as gitformat-index(5) describes it. */
#pragma once

#include "helpers/history/cursor.h"

enum {
    INDEX_DIGEST_SIZE = 16
};

typedef void object_visitor(struct bytes id, void *context);

/* Of the paths, modes and objects, and of nothing that git only caches. False if it is no index. */
bool index_digest(struct bytes index, uint8_t out[INDEX_DIGEST_SIZE]);
/* Visits each object that must be there for the index to be sound. */
void index_visit_objects(struct bytes index, object_visitor *visit, void *context);
