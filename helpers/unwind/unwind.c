/* In the unwinder: walks a stack with libunwind. */
#include "helpers/unwind/unwind.h"

#include <dlfcn.h>
#include <libunwind.h>
#include <string.h>

#include "base/array.h"
#include "helpers/unwind/library.h"
#include "helpers/unwind/space.h"

#define SPELL(name) #name
#define EXPAND(name) SPELL(name)
#define LIBRARY "libunwind-" EXPAND(UNW_TARGET) ".so.8"

#ifdef __aarch64__
#define FRAME_RECORD 29 /* the register that points to it */
#else
#define FRAME_RECORD 0
#endif

static struct {
    typeof(unw_create_addr_space) *create_addr_space;
    typeof(unw_init_remote) *init_remote;
    typeof(unw_step) *step;
    typeof(unw_get_reg) *get_reg;
    typeof(unw_set_caching_policy) *set_caching_policy;
    typeof(unw_flush_cache) *flush_cache;
    /* Exported for remote unwinders, but in no installed header. */
    int (*dwarf_search_unwind_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *,
                                     unw_proc_info_t *, int, void *);
} library;

static unw_addr_space_t address_space;

/* The code that libunwind's cache may hold rules for. */
static struct studied {
    struct code code;
    ino_t inode;
    struct timespec changed;
} studied[MOST_FRAMES];
static size_t studied_count;

static int find_procedure(unw_addr_space_t space, unw_word_t address, unw_proc_info_t *procedure,
                          int need_unwind_info, void *registers)
{
    const struct region *region = space_region(address);

    if (!region || !region->table_length)
        return -UNW_ENOINFO;

    unw_dyn_info_t table = {
        .start_ip = region->code.start,
        .end_ip = region->code.end,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = region->table_origin,
                  .table_data = region->table,
                  .table_len = region->table_length * sizeof(struct description) / sizeof address},
    };
    return library.dwarf_search_unwind_table(space, address, &table, procedure, need_unwind_info,
                                             registers);
}

static int find_no_dynamic_code(unw_addr_space_t space, unw_word_t *list, void *registers)
{
    (void)space, (void)list, (void)registers;
    return -UNW_ENOINFO;
}

static void release_nothing(unw_addr_space_t space, unw_proc_info_t *procedure, void *registers)
{
    (void)space, (void)procedure, (void)registers;
}

static int read_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int writing,
                       void *registers)
{
    (void)space, (void)registers;
    return !writing && space_read(address, value, sizeof *value) ? 0 : -UNW_EINVAL;
}

static int read_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value,
                         int writing, void *context)
{
    const struct frame_registers *registers = context;

    (void)space;
    if (writing || number < 0 || number > FRAME_PC)
        return -UNW_EBADREG;
    *value = registers->values[number];
    return 0;
}

int unwind_prepare(struct error *error)
{
#define IMPORT(name) (library.name = (typeof(library.name))dlsym(handle, EXPAND(UNW_OBJ(name))))
    static unw_accessors_t accessors = {
        .find_proc_info = find_procedure,
        .put_unwind_info = release_nothing,
        .get_dyn_info_list_addr = find_no_dynamic_code,
        .access_mem = read_memory,
        .access_reg = read_register,
    };
    void *handle = library_open(LIBRARY);

    if (!handle || !IMPORT(create_addr_space) || !IMPORT(init_remote) || !IMPORT(step) ||
        !IMPORT(get_reg) || !IMPORT(set_caching_policy) || !IMPORT(flush_cache) ||
        !IMPORT(dwarf_search_unwind_table))
        return error_set(error, ENOENT, "libunwind (Debian's libunwind8) is needed: %s", dlerror());
    address_space = library.create_addr_space(&accessors, 0);
    if (!address_space || library.set_caching_policy(address_space, UNW_CACHE_PER_THREAD) < 0)
        return error_set(error, ENOMEM, "libunwind could not start");
    return 0;
}

/* That cache goes by address alone, and the next process may have other code at the same one. */
static void study(const struct region *region)
{
    const struct stat *file = region->image ? &region->image->status : &(struct stat){0};
    const struct studied now = {region->code, file->st_ino, file->st_ctim};
    bool stale = studied_count == COUNT_OF(studied);

    for (const struct studied *each = studied; each < studied + studied_count; each++) {
        if (memcmp(each, &now, sizeof now) == 0)
            return;
        stale |= each->code.start < now.code.end && now.code.start < each->code.end;
    }
    if (stale) {
        library.flush_cache(address_space, 0, 0);
        studied_count = 0;
    }
    studied[studied_count++] = now;
}

/* `address` is that of the instruction after the call, which may be in the next function. */
static bool add_frame(struct backtrace *trace, uint64_t address)
{
    const struct region *region = space_region(address - 1);
    struct found_frame *frame = &trace->frames[trace->count];
    uint64_t start = 0;

    if (!region)
        return false;
    study(region);
    *frame = (struct found_frame){.address = address - 1};
    if (region->image)
        image_function(region->image, frame->address - region->bias, frame->function,
                       sizeof frame->function, &start);
    frame->offset = address - region->bias - start;
    return ++trace->count < MOST_FRAMES;
}

/*
 * libunwind stops at a function that signs its return address, as all do in newer systems for
 * aarch64. Such a function also keeps a record of that address and of its caller's record.
 */
static void follow_frame_records(struct backtrace *trace, uint64_t at)
{
    const uint64_t unsigned_part = (UINT64_C(1) << 47) - 1;
    struct {
        uint64_t caller, return_address;
    } record;

    while (at && trace->count < MOST_FRAMES && space_read(at, &record, sizeof record)) {
        /* An address has 47 or 48 bits, by the size of a page. */
        uint64_t address = record.return_address & (unsigned_part << 1 | 1);

        if (!add_frame(trace, space_region(address - 1) ? address : address & unsigned_part))
            return;
        at = record.caller > at ? record.caller : 0;
    }
}

void unwind(struct frame_registers *registers, struct backtrace *trace)
{
    unw_word_t address, stack, last_address = 0, last_stack = 0, record = 0;
    unw_cursor_t cursor;

    space_begin();
    if (library.init_remote(&cursor, address_space, registers) < 0)
        return;
    while (library.get_reg(&cursor, UNW_REG_IP, &address) == 0 &&
           library.get_reg(&cursor, UNW_REG_SP, &stack) == 0 &&
           (address != last_address || stack != last_stack) && add_frame(trace, address)) {
        if (!FRAME_RECORD || library.get_reg(&cursor, FRAME_RECORD, &record) != 0)
            record = 0;
        if (library.step(&cursor) <= 0)
            break;
        last_address = address;
        last_stack = stack;
    }
    follow_frame_records(trace, record);
}
