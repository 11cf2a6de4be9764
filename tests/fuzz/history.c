/* Fuzzes the readers of git's objects and reftables. The input serves as every file that is asked
 * for. */
#include <sys/mman.h>

#include "base/file.h"
#include "base/lines.h"
#include "base/memory.h"
#include "helpers/history/merge.h"
#include "helpers/history/reftable.h"
#include "helpers/history/search.h"
#include "helpers/reader/protocol.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

enum {
    INDEX_IDS = 8 + 256 * 4
};

static struct field input;

/* An input is an index and then its pack, which starts at the first "PACK". */
static int fetch(const char *name)
{
    const char *pack = memmem(input.data, input.length, "PACK", 4);
    const char *start = pack && strstr(name, ".pack") ? pack : input.data;
    int fd = memfd_create("object", MFD_CLOEXEC);

    file_write_all(fd, start, input.length - (size_t)(start - input.data));
    return fd;
}

static void merge_thirds(void)
{
    AUTO_BUFFER struct buffer merged = {0}, ours = {0}, theirs = {0};
    size_t third = input.length / 3;

    buffer_add(&merged, input.data, third);
    buffer_add(&ours, input.data + third, third);
    buffer_add(&theirs, input.data + 2 * third, third);
    is_merge_of(&merged, &ours, &theirs);
    if (!lines_are_mixed(&ours, &ours, &ours))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    AUTO_FREE char *text = must_copy_bytes(bytes, length);
    AUTO_OBJECTS struct objects objects = {.fetch = fetch, .id_size = SHA1_SIZE};
    AUTO_BUFFER struct buffer out = {0}, marks = {0};

    input = (struct field){text, length};
    reftable_list(input, &out);
    merge_thirds();
    objects_add_pack(&objects, "x");
    for (size_t at = INDEX_IDS; at + SHA1_SIZE <= length && at < INDEX_IDS + 16 * SHA1_SIZE;
         at += SHA1_SIZE) {
        buffer_add_byte(&marks, '+');
        for (size_t i = 0; i < SHA1_SIZE; i++)
            buffer_format(&marks, "%02x", bytes[at + i]);
        buffer_add_byte(&marks, '\n');
    }
    object_read(&objects, &(struct object_id){{0}}, &out);
    history_search(&objects, &(struct commit_search){{"a/b", 3},
                                                     {MODE_PLAIN, 6},
                                                     {"x\n", 2},
                                                     {"y\n", 2},
                                                     {buffer_text(&marks), marks.length}});
    return 0;
}
