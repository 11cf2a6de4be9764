/*
 * Fuzzes the canonical form of a request's target. It must be its own canonical form, fit in a
 * request line, and hold nothing that the rules' own reader would find a ".." in.
 */
#include <ctype.h>

#include "base/memory.h"
#include "base/text.h"
#include "helpers/http/target.h"
#include "rules/request.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

static void require(bool condition)
{
    if (!condition)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    AUTO_FREE char *target = must_format("/%.*s", (int)length, (const char *)bytes);
    AUTO_BUFFER struct buffer once = {0}, twice = {0};

    if (target_make_canonical(target, &once))
        return 0;
    require(!target_make_canonical(once.data, &twice) && text_equal(once.data, twice.data));
    for (size_t i = 0; i < once.length; i++)
        require(isgraph((unsigned char)once.data[i]));
    once.data[strcspn(once.data, "?")] = '\0';
    require(!request_path_climbs(once.data));
    return 0;
}
