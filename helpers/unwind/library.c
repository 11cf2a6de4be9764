/* In the unwinder: loads libunwind, from the system or from the copy in a standalone build. */
#include "helpers/unwind/library.h"

#include <dlfcn.h>

#ifdef STANDALONE

#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/embed.h"
#include "base/file.h"
#include "base/memory.h"

/* Debian's archives of libunwind cannot go into a position-independent program. */
EMBED(lzma_library, LZMA);
EMBED(unwind_library, UNWIND);
EMBED(remote_unwind_library, REMOTE_UNWIND);

/* The loader knows a library by its path, so `*file` must keep its number until the last is in. */
static void *load(int *file, const char *name, const char *bytes, size_t length)
{
    *file = memfd_create(name, MFD_CLOEXEC);
    if (*file < 0 || file_write_all(*file, bytes, length) < 0)
        return dlopen(name, RTLD_NOW);

    AUTO_FREE char *path = must_format("/proc/self/fd/%d", *file);
    return dlopen(path, RTLD_NOW);
}

/* Each finds those before it loaded already, and so looks for none on the disk. */
void *library_open(const char *name)
{
    AUTO_CLOSE int lzma = -1;
    AUTO_CLOSE int unwind = -1;
    AUTO_CLOSE int remote = -1;

    if (!load(&lzma, "liblzma.so.5", lzma_library, EMBEDDED_LENGTH(lzma_library)) ||
        !load(&unwind, "libunwind.so.8", unwind_library, EMBEDDED_LENGTH(unwind_library)))
        return NULL;
    return load(&remote, name, remote_unwind_library, EMBEDDED_LENGTH(remote_unwind_library));
}

#else

void *library_open(const char *name)
{
    return dlopen(name, RTLD_NOW);
}

#endif
