/* Any bytes can be read as git's index, refs or logs, and none lack an object against themselves.
 */
#include "base/memory.h"
#include "helpers/history/index.h"
#include "helpers/history/index_paths.h"
#include "helpers/history/missing.h"

static int fetch_nothing(const char *name)
{
    (void)name;
    return -1;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = must_copy_bytes(data, size);
    AUTO_OBJECTS struct objects objects = {.fetch = fetch_nothing};
    AUTO_BUFFER struct buffer reply = {0};
    const struct field whole = {text, size};
    uint8_t digest[INDEX_DIGEST_SIZE];

    index_digest((struct bytes){data, size}, digest);
    free(index_find_stray_path((struct bytes){data, size}));
    missing_find(&objects, whole, whole, &reply);
    if (reply.length)
        abort();
    missing_find(&objects, whole, (struct field){"", 0}, &reply);
    return 0;
}
