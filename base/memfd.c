/* Files in memory. */
#include "base/memfd.h"

#include <sys/mman.h>

#include "base/error.h"
#include "base/file.h"
#include "base/kernel.h"

static int make(const char *name, unsigned flags, const void *bytes, size_t length)
{
    AUTO_CLOSE int file = or_errno(memfd_create(name, MFD_CLOEXEC | flags));
    int result = file < 0 ? file : file_write_all(file, bytes, length);

    return result ?: or_errno((int)lseek(file, 0, SEEK_SET)) ?: take_descriptor(&file);
}

int memfd_holding(const char *name, const void *bytes, size_t length)
{
    return make(name, 0, bytes, length);
}

/* Before Linux 6.3 the flag is unknown, and every such file may be run. */
int memfd_holding_program(const char *name, const void *bytes, size_t length)
{
    int file = make(name, MFD_EXEC, bytes, length);

    return file < 0 ? make(name, 0, bytes, length) : file;
}
