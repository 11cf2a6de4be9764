/* What a run is told about saving. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct saver_caps {
    int64_t file; /* bytes of one copy */
    int64_t run;  /* bytes of all copies and links */
};

struct undo_options {
    bool off;
    bool may_lose; /* a change goes ahead unasked even if its file cannot be saved */
    bool reverts;  /* when the command fails */
    struct saver_caps caps;
};
