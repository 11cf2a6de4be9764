/* What the kernel will make of a program file. */
#include "supervisor/calls/exec/format.h"

#include <elf.h>
#include <string.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/memory.h"
#include "supervisor/tracee/registers.h"

enum {
    HEADER_SIZE = 256,   /* as much as the kernel looks at */
    OPENING_SIZE = 1024, /* nearly always holds the segment table and the loader's name too */
    LARGEST_SEGMENT_TABLE = 64 << 10,
};

struct opening {
    int fd;
    size_t length;
    union {
        char bytes[OPENING_SIZE];
        Elf64_Ehdr elf;
    };
};

static const char blanks[] = " \t";

static int read_script(const char header[HEADER_SIZE], struct format *format)
{
    char line[HEADER_SIZE + 1] = "";

    memcpy(line, header, HEADER_SIZE);
    char *name = line + 2 + strspn(line + 2, blanks);
    char *end = strchr(line, '\n');

    /* A line that is too long may lose part of its argument, but not of the interpreter's name. */
    if (!end && name + strcspn(name, blanks) >= line + HEADER_SIZE)
        return -ENOEXEC;
    for (end = end ? end : line + HEADER_SIZE - 1; end[-1] == ' ' || end[-1] == '\t';)
        end--;
    if (name >= end)
        return -ENOEXEC;
    *end = '\0';

    memcpy(format->interpreter, name, strlen(name) + 1);
    char *gap = format->interpreter + strcspn(format->interpreter, blanks);
    format->script = true;
    format->argument = *gap ? gap + strspn(gap, blanks) : NULL;
    *gap = '\0';
    return 0;
}

static bool read_part(const struct opening *file, uint64_t offset, void *out, size_t size)
{
    if (offset > file->length || size > file->length - offset)
        return pread(file->fd, out, size, (off_t)offset) == (ssize_t)size;
    memcpy(out, file->bytes + offset, size);
    return true;
}

static int read_loader(const struct opening *file, const Elf64_Phdr *segment, struct format *format)
{
    if (segment->p_filesz < 2 || segment->p_filesz > PATH_MAX)
        return -ENOEXEC;
    if (!read_part(file, segment->p_offset, format->interpreter, segment->p_filesz))
        return -EIO;
    return format->interpreter[segment->p_filesz - 1] ? -ENOEXEC : 0;
}

static int read_elf(const struct opening *file, struct format *format)
{
    const Elf64_Ehdr *header = &file->elf;
    AUTO_FREE Elf64_Phdr *segments = must_allocate(header->e_phnum + 1U, sizeof *segments);
    size_t size = header->e_phnum * sizeof *segments;

    if (header->e_machine == LEGACY_MACHINE)
        return -EPERM;
    if (header->e_machine != NATIVE_MACHINE || header->e_phentsize != sizeof *segments ||
        size > LARGEST_SEGMENT_TABLE || !read_part(file, header->e_phoff, segments, size))
        return -ENOEXEC;
    for (size_t i = 0; i < header->e_phnum; i++)
        if (segments[i].p_type == PT_INTERP)
            return read_loader(file, &segments[i], format);
    return 0;
}

int format_read(int fd, struct format *format)
{
    struct opening file = {.fd = fd};
    ssize_t length = pread(fd, file.bytes, OPENING_SIZE, 0);

    format->script = false;
    format->interpreter[0] = '\0';
    format->argument = NULL;
    if (length < 0)
        return negative_errno();
    file.length = (size_t)length;
    if (file.bytes[0] == '#' && file.bytes[1] == '!')
        return read_script(file.bytes, format);
    return memcmp(file.bytes, ELFMAG, SELFMAG) == 0 ? read_elf(&file, format) : -ENOEXEC;
}

const char *format_refusal(int fd, int result)
{
    if (fd == -EACCES)
        return "a program that cannot be read cannot be supervised";
    return fd >= 0 && result == -EPERM ? "32-bit programs cannot be supervised" : NULL;
}
