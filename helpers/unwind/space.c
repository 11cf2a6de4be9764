/* In the unwinder: the address space of the process being traced. */
#include "helpers/unwind/space.h"

#include <string.h>
#include <sys/param.h>

#include "base/attachment.h"
#include "base/cleanup.h"

enum {
    MOST_READS = 200000,
    MOST_PIECES = 64,
    /* An index that the unwinder built is given an address that no process has. */
    OWN_TABLE_SHIFT = 56,
};

/* Version 1; the address of .eh_frame, the count and the table each in the usual 32 bits. */
static const unsigned char usual_index[] = {1, 0x1b, 0x03, 0x3b};

static struct region regions[MOST_FRAMES];
static struct piece pieces[MOST_PIECES];
static uint64_t piece_starts[MOST_PIECES];
static size_t region_count, piece_count, reads;

/* The bytes last looked at. libunwind reads a table one byte after another. */
static struct window {
    uint64_t start, length;
    const unsigned char *bytes;
} window;

void space_begin(void)
{
    region_count = piece_count = reads = window.length = 0;
    images_trim();
}

/* Returns the descriptor that came with the answer, or -1. */
static int ask(const struct unwinder_request *request, void *answer, size_t size)
{
    union attachment attachment;
    struct msghdr message = {.msg_iov = &(struct iovec){answer, size}, .msg_iovlen = 1};

    attachment_expect(&attachment, &message, 1);
    if (write(UNWINDER_SOCKET, request, sizeof *request) < 0 ||
        recvmsg(UNWINDER_SOCKET, &message, 0) <= 0)
        _exit(EXIT_OWN_FAILURE);
    return attachment_at(&attachment, 0);
}

static bool window_on(uint64_t start, uint64_t length, const void *bytes, uint64_t address)
{
    if (address - start >= length)
        return false;
    window = (struct window){start, length, bytes};
    return true;
}

static bool window_on_process(uint64_t address)
{
    uint64_t page = address - address % MEMORY_PAGE;

    for (size_t i = 0; i < piece_count; i++)
        if (window_on(piece_starts[i], pieces[i].length, pieces[i].bytes, address))
            return true;
    if (piece_count == MOST_PIECES)
        return false;

    struct piece *piece = &pieces[piece_count];
    piece_starts[piece_count++] = page;
    ask(&(struct unwinder_request){REQUEST_MEMORY, page}, piece, sizeof *piece);
    return window_on(page, piece->length, piece->bytes, address);
}

/* What the process cannot write is as it is in the file, which saves asking for it. */
static bool window_on_image(const struct region *region, uint64_t address)
{
    const struct image *image = region->image;

    if (image->descriptions &&
        window_on(region->table, region->table_length * sizeof *image->descriptions,
                  image->descriptions, address))
        return true;
    for (size_t i = 0; i < region->segment_count; i++) {
        const Elf64_Phdr *segment = &region->segments[i];

        if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) &&
            segment->p_offset < image->size &&
            window_on(region->bias + segment->p_vaddr,
                      MIN(segment->p_filesz, image->size - segment->p_offset),
                      image->bytes + segment->p_offset, address))
            return true;
    }
    return false;
}

static bool move_window(uint64_t address)
{
    if (address - window.start < window.length)
        return true;
    for (size_t i = 0; i < region_count; i++)
        if (regions[i].image && window_on_image(&regions[i], address))
            return true;
    return window_on_process(address);
}

bool space_read(uint64_t address, void *out, size_t length)
{
    for (size_t done = 0, part; done < length; done += part) {
        if (++reads > MOST_READS || !move_window(address + done))
            return false;

        uint64_t within = address + done - window.start;
        part = MIN(length - done, window.length - within);
        memcpy((char *)out + done, window.bytes + within, part);
    }
    return true;
}

/* Without the file, the headers that the process has mapped still lead to the unwind table. */
static bool read_headers(const struct region *region, uint64_t offset, void *out, size_t length)
{
    if (region->image)
        return image_read(region->image, offset, out, length);
    return region->code.base && space_read(region->code.base + offset, out, length);
}

static void find_segments(struct region *region, uint64_t address)
{
    uint64_t offset = address - region->code.start + region->code.offset;
    Elf64_Ehdr header;

    region->bias = address - offset;
    if (!read_headers(region, 0, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return;

    size_t count = MIN(header.e_phnum, MOST_SEGMENTS);
    if (read_headers(region, header.e_phoff, region->segments, count * sizeof(Elf64_Phdr)))
        region->segment_count = count;
    for (size_t i = 0; i < region->segment_count; i++) {
        const Elf64_Phdr *segment = &region->segments[i];

        if (segment->p_type == PT_LOAD && offset - segment->p_offset < segment->p_filesz)
            region->bias = address - (offset - segment->p_offset + segment->p_vaddr);
    }
}

static void find_table(struct region *region)
{
    struct {
        unsigned char format[sizeof usual_index];
        uint32_t frames, count;
    } index;

    if (region->image && region->image->descriptions) {
        region->table = (uint64_t)region_count << OWN_TABLE_SHIFT;
        region->table_length = region->image->description_count;
        region->table_origin = region->bias + region->image->frames_address;
        return;
    }
    for (size_t i = 0; i < region->segment_count; i++) {
        uint64_t start = region->bias + region->segments[i].p_vaddr;

        if (region->segments[i].p_type == PT_GNU_EH_FRAME &&
            space_read(start, &index, sizeof index) &&
            memcmp(index.format, usual_index, sizeof usual_index) == 0) {
            region->table = start + sizeof index;
            region->table_length = index.count;
            region->table_origin = start;
        }
    }
}

const struct region *space_region(uint64_t address)
{
    struct code code = {0};

    for (size_t i = 0; i < region_count; i++)
        if (regions[i].code.start <= address && address < regions[i].code.end)
            return &regions[i];
    if (region_count == MOST_FRAMES)
        return NULL;

    AUTO_CLOSE int fd = ask(&(struct unwinder_request){REQUEST_CODE, address}, &code, sizeof code);
    if (!code.end)
        return NULL;

    struct region *region = &regions[region_count++];
    *region = (struct region){code, .image = fd < 0 ? NULL : image_for(fd)};
    find_segments(region, address);
    find_table(region);
    return region;
}
