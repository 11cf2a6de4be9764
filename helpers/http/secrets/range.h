/*
 * A part of a response could begin or end within a value, which would then not be recognised. So
 * the server is asked for a margin on each side, and that is cut off once it has been scrubbed.
 */
#pragma once

#include "helpers/http/message.h"

/* Zeroed, the whole body is wanted. */
struct asked_range {
    bool asked;
    bool from_end;        /* the last `first` bytes are wanted */
    uint64_t first, last; /* as the client gave them */
    uint64_t margin;
    bool cuts;           /* the response is a part */
    uint64_t skip, left; /* of its body */
};

/* A request for several ranges becomes one for the whole, which a server may answer it with. */
void range_widen(struct asked_range *range, struct head *request, uint64_t margin);
/* Makes the head that of the part that the client asked for. Returns NULL, or the fault. */
const char *range_narrow(struct asked_range *range, struct head *response);
/* What is wanted of the body's next bytes. */
struct span range_cut(struct asked_range *range, struct span bytes);
