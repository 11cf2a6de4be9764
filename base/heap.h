/* Getting memory from the kernel ahead of its use. */
#pragma once

#include <stddef.h>

/*
 * Says that about `size` bytes are going to be allocated and written. The kernel gives pages far
 * faster in one call than by a fault for each. It is only a hint.
 */
void heap_expect(size_t size);
