/* What the kernel will make of a program file. */
#include "supervisor/calls/exec/format.h"

#include <elf.h>
#include <string.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/memory.h"
#include "supervisor/tracee/registers.h"

/* As much as the kernel looks at. */
enum {
    HEADER_SIZE = 256,
    LARGEST_SEGMENT_TABLE = 64 << 10,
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

static int read_loader(int fd, const Elf64_Phdr *segment, struct format *format)
{
    if (segment->p_filesz < 2 || segment->p_filesz > PATH_MAX)
        return -ENOEXEC;
    if (pread(fd, format->interpreter, segment->p_filesz, (off_t)segment->p_offset) !=
        (ssize_t)segment->p_filesz)
        return -EIO;
    return format->interpreter[segment->p_filesz - 1] ? -ENOEXEC : 0;
}

static int read_elf(int fd, const Elf64_Ehdr *header, struct format *format)
{
    AUTO_FREE Elf64_Phdr *segments = must_allocate(header->e_phnum + 1U, sizeof *segments);
    size_t size = header->e_phnum * sizeof *segments;

    if (header->e_machine == LEGACY_MACHINE)
        return -EPERM;
    if (header->e_machine != NATIVE_MACHINE || header->e_phentsize != sizeof *segments ||
        size > LARGEST_SEGMENT_TABLE ||
        pread(fd, segments, size, (off_t)header->e_phoff) != (ssize_t)size)
        return -ENOEXEC;
    for (size_t i = 0; i < header->e_phnum; i++)
        if (segments[i].p_type == PT_INTERP)
            return read_loader(fd, &segments[i], format);
    return 0;
}

int format_read(int fd, struct format *format)
{
    union {
        char bytes[HEADER_SIZE];
        Elf64_Ehdr elf;
    } header = {0};

    format->script = false;
    format->interpreter[0] = '\0';
    format->argument = NULL;
    if (pread(fd, header.bytes, HEADER_SIZE, 0) < 0)
        return negative_errno();
    if (header.bytes[0] == '#' && header.bytes[1] == '!')
        return read_script(header.bytes, format);
    return memcmp(header.bytes, ELFMAG, SELFMAG) == 0 ? read_elf(fd, &header.elf, format)
                                                      : -ENOEXEC;
}

const char *format_refusal(int fd, int result)
{
    if (fd == -EACCES)
        return "a program that cannot be read cannot be supervised";
    return fd >= 0 && result == -EPERM ? "32-bit programs cannot be supervised" : NULL;
}
