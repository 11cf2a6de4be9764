/* In the unwinder: an ELF file, with its functions and its frame descriptions indexed. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

/* As in .eh_frame_hdr, but counted from the start of .eh_frame. */
struct description {
    int32_t code, entry;
};

struct image {
    struct stat status;
    const unsigned char *bytes;
    size_t size;

    struct function *functions; /* by address */
    size_t function_count;

    /* Only for a file that has no index of its own, as a static program has not. */
    uint64_t frames_address;
    struct description *descriptions;
    size_t description_count;
};

/* The image of an open file, or NULL. It is kept for later traces. */
const struct image *image_for(int fd);
/* Between traces: lets go of all images if there are too many. */
void images_trim(void);

bool image_read(const struct image *image, uint64_t offset, void *out, size_t length);
/* Copies the name of the function at a link-time address, and gives its start. */
bool image_function(const struct image *image, uint64_t address, char *name, size_t size,
                    uint64_t *start);
