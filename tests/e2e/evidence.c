/* What the tests of signing, syslog and events share. */
#include "tests/e2e/evidence.h"

#include <poll.h>
#include <stdint.h>
#include <sys/uio.h>

#include "base/memory.h"

enum {
    PAUSE_MS = 20,
    LARGEST_MAPPING = 16 << 20, /* a sanitizer's shadow is larger */
};

__asm__(".pushsection .rodata\n"
        "evidence_manual: .incbin \"docs/evidence.md\"\n"
        ".byte 0\n"
        ".popsection");
extern const char evidence_manual[];

const char *manual_example(const char *text)
{
    for (const char *fence = evidence_manual; (fence = strstr(fence, "\n```"));) {
        const char *start = strchr(fence + 1, '\n') + 1, *end = strstr(start, "\n```");
        const char *example = formatted("%.*s", (int)(end - start), start);

        if (strstr(example, text))
            return example;
        fence = end + 1;
    }
    EXPECT(formatted("the manual has no example with %s", text));
    return NULL;
}

void wait_for_text(const char *path, const char *text)
{
    wait_for_file(path);
    for (int left = DEFAULT_SECONDS * 1000; left > 0 && !strstr(read_file(path), text);
         left -= PAUSE_MS)
        poll(NULL, 0, PAUSE_MS);
    expect_contains(read_file(path), text);
}

bool memory_holds(pid_t pid, const void *bytes, size_t length)
{
    AUTO_FREE char *copy = must_allocate(1, LARGEST_MAPPING);
    const char *line = read_file(formatted("/proc/%d/maps", pid));

    for (; *line; line = strchr(line, '\n') + 1) {
        char *rest;
        uintptr_t first = strtoul(line, &rest, 16), size = strtoul(rest + 1, &rest, 16) - first;
        struct iovec there = {(void *)first, size}; // NOLINT(performance-no-int-to-ptr)

        if (size > LARGEST_MAPPING || rest[2] != 'w')
            continue;

        ssize_t got = process_vm_readv(pid, &(struct iovec){copy, size}, 1, &there, 1, 0);
        if (got > 0 && memmem(copy, (size_t)got, bytes, length))
            return true;
    }
    return false;
}
