/* Getting memory from the kernel ahead of its use. */
#include "base/heap.h"

#include <malloc.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/memory.h"

enum {
    KEPT = 2 << 20
};

void heap_expect(size_t size)
{
    if (size > KEPT / 2)
        return;
    /* Or the pages would go back to the kernel with the block. */
    mallopt(M_MMAP_THRESHOLD, KEPT);
    mallopt(M_TRIM_THRESHOLD, KEPT);

    AUTO_FREE char *block = must_resize(NULL, size, 1);
    madvise(block - (uintptr_t)block % (uintptr_t)getpagesize(), size, MADV_POPULATE_WRITE);
}
