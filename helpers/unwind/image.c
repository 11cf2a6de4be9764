/* In the unwinder: an ELF file. Every offset in it is checked, and it may change at any time. */
#include "helpers/unwind/image.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"
#include "helpers/unwind/protocol.h"

enum {
    KEPT_IMAGES = 128,
    MOST_INDEXED = 1 << 20, /* functions or descriptions of one file */
};

struct function {
    uint64_t address, size;
    uint64_t name; /* its offset in the file */
    bool internal; /* an alias such as __libc_open, beside open */
};

static struct image images[KEPT_IMAGES + MOST_FRAMES];
static size_t image_count;

bool image_read(const struct image *image, uint64_t offset, void *out, size_t length)
{
    if (offset > image->size || length > image->size - offset)
        return false;
    memcpy(out, image->bytes + offset, length);
    return true;
}

static bool read_section(const struct image *image, const Elf64_Ehdr *header, size_t number,
                         Elf64_Shdr *section)
{
    return number < header->e_shnum &&
           image_read(image, header->e_shoff + number * sizeof *section, section, sizeof *section);
}

/* Of several names for one address, the best comes last. */
static int compare_functions(const void *left, const void *right)
{
    const struct function *a = left, *b = right;

    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    return b->internal - a->internal;
}

static void add_functions(struct image *image, const Elf64_Shdr *table, const Elf64_Shdr *names)
{
    Elf64_Sym symbol;
    char initial;

    for (size_t i = 0; i < MIN(table->sh_size / sizeof symbol, MOST_INDEXED); i++) {
        if (image->function_count == MOST_INDEXED ||
            !image_read(image, table->sh_offset + i * sizeof symbol, &symbol, sizeof symbol))
            return;
        if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || !symbol.st_shndx || !symbol.st_size ||
            !image_read(image, names->sh_offset + symbol.st_name, &initial, 1))
            continue;
        image->functions =
            array_grow(image->functions, image->function_count, sizeof *image->functions);
        image->functions[image->function_count++] = (struct function){
            symbol.st_value, symbol.st_size, names->sh_offset + symbol.st_name, initial == '_'};
    }
}

static int compare_descriptions(const void *left, const void *right)
{
    const struct description *a = left, *b = right;

    return (a->code > b->code) - (a->code < b->code);
}

/* Compilers give each function's address as 32 bits from that field. libunwind checks each hit. */
static void add_descriptions(struct image *image, const Elf64_Shdr *frames)
{
    struct {
        uint32_t length, common, code;
    } entry;

    image->frames_address = frames->sh_addr;
    for (uint64_t at = 0; at < frames->sh_size; at += sizeof entry.length + entry.length) {
        if (image->description_count == MOST_INDEXED ||
            !image_read(image, frames->sh_offset + at, &entry, sizeof entry) || !entry.length)
            break;
        if (!entry.common)
            continue;
        image->descriptions =
            array_grow(image->descriptions, image->description_count, sizeof *image->descriptions);
        image->descriptions[image->description_count++] = (struct description){
            (int32_t)(at + offsetof(typeof(entry), code) + entry.code), (int32_t)at};
    }
    if (image->descriptions)
        qsort(image->descriptions, image->description_count, sizeof *image->descriptions,
              compare_descriptions);
}

static void index_sections(struct image *image)
{
    Elf64_Shdr section, names, titles, frames = {0};
    Elf64_Ehdr header;
    bool indexed = false;

    if (!image_read(image, 0, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        !read_section(image, &header, header.e_shstrndx, &titles))
        return;
    for (size_t i = 0; read_section(image, &header, i, &section); i++) {
        char title[sizeof ".eh_frame_hdr" + 1] = "";

        if ((section.sh_type == SHT_SYMTAB || section.sh_type == SHT_DYNSYM) &&
            read_section(image, &header, section.sh_link, &names))
            add_functions(image, &section, &names);
        image_read(image, titles.sh_offset + section.sh_name, title, sizeof title - 1);
        indexed |= text_equal(title, ".eh_frame_hdr");
        if (text_equal(title, ".eh_frame"))
            frames = section;
    }
    if (image->functions)
        qsort(image->functions, image->function_count, sizeof *image->functions, compare_functions);
    if (!indexed)
        add_descriptions(image, &frames);
}

static bool is_unchanged(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

const struct image *image_for(int fd)
{
    struct stat status;

    /* The C library's fstat() is a call that takes a path, which the unwinder may not make. */
    if (syscall(SYS_fstat, fd, &status) < 0)
        return NULL;
    for (size_t i = 0; i < image_count; i++)
        if (is_unchanged(&images[i].status, &status))
            return &images[i];
    if (image_count == COUNT_OF(images))
        return NULL;

    const void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED)
        return NULL;

    struct image *image = &images[image_count++];
    *image = (struct image){status, bytes, .size = (size_t)status.st_size};
    index_sections(image);
    return image;
}

void images_trim(void)
{
    if (image_count <= KEPT_IMAGES)
        return;
    while (image_count > 0) {
        struct image *image = &images[--image_count];

        munmap((void *)image->bytes, image->size);
        free(image->functions);
        free(image->descriptions);
    }
}

bool image_function(const struct image *image, uint64_t address, char *name, size_t size,
                    uint64_t *start)
{
    size_t low = 0;

    for (size_t high = image->function_count; low < high;) {
        size_t middle = (low + high) / 2;

        if (image->functions[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }

    const struct function *function = low ? &image->functions[low - 1] : NULL;
    if (!function || address - function->address >= function->size)
        return false;

    const char *text = (const char *)image->bytes + function->name;
    size_t length = strnlen(text, MIN(size - 1, image->size - function->name));
    memcpy(name, text, length);
    name[length] = '\0';
    *start = function->address;
    return true;
}
