/* A hash table of (parent, name) pairs, with open addressing. */
#include "rules/match/names.h"

#include <string.h>

#include "base/array.h"
#include "base/fold.h"

enum {
    FIRST_SLOT_COUNT = 256
};

static uint64_t mix(uint64_t state, uint64_t word)
{
    state = (state ^ word) * 0x9e3779b97f4a7c15;
    return state ^ state >> 32;
}

static uint64_t load_four(const char *bytes)
{
    uint32_t word;

    memcpy(&word, bytes, sizeof(word));
    return word;
}

/* Up to eight bytes as one word. The loads overlap, which saves a loop over the bytes. */
static uint64_t load_tail(const char *bytes, size_t length)
{
    const unsigned char *in = (const unsigned char *)bytes;

    if (length >= 4)
        return load_four(bytes) << 32 | load_four(bytes + length - 4);
    return length ? (uint64_t)in[0] << 16 | (uint64_t)in[length / 2] << 8 | in[length - 1] : 0;
}

/* Setting this bit of every byte makes an ASCII letter lower case. */
static uint32_t hash_ignoring_case(const char *bytes, size_t length)
{
    const uint64_t case_bits = 0x2020202020202020;
    uint64_t state = (uint64_t)length << 24;
    size_t done = 0;

    for (; length - done > 8; done += 8)
        state = mix(state, load_tail(bytes + done, 8) | case_bits);
    state = mix(state, load_tail(bytes + done, length - done) | case_bits);
    return (uint32_t)mix(state, 0);
}

struct name name_of(const char *bytes, size_t length)
{
    char folded[FOLDED_SIZE];

    if (fold_is_simple(bytes, length))
        return (struct name){bytes, length, hash_ignoring_case(bytes, length), true};
    return (struct name){bytes, length,
                         hash_ignoring_case(folded, fold_name(bytes, length, folded)), false};
}

bool name_next_component(const char **path, struct name *out)
{
    const char *start = *path;

    while (*start == '/')
        start++;
    if (!*start)
        return false;
    *path = strchrnul(start, '/');
    *out = name_of(start, (size_t)(*path - start));
    return true;
}

static bool ends_component(const char *at)
{
    return (*at == '/' || !*at) && at[-1] != '/';
}

uint32_t name_trail_follow(const struct name_trail *trail, const char **path, uint32_t root)
{
    size_t length = 0;

    while (trail->path[length] && trail->path[length] == (*path)[length])
        length++;
    while (length && !(ends_component(trail->path + length) && ends_component(*path + length)))
        length--;
    *path += length;
    return length ? trail->ids[length] : root;
}

void name_trail_extend(struct name_trail *trail, const char *path, const char *end, uint32_t id)
{
    size_t length = (size_t)(end - path);

    if (length >= TRAIL_LENGTH)
        return;
    *(char *)mempcpy(trail->path, path, length) = '\0';
    trail->ids[length] = id;
}

static uint32_t pair_hash(uint32_t parent, const struct name *name)
{
    return name->hash + parent * 0x9e3779b1;
}

/* The slot that holds the pair, or the empty one where it belongs. */
static struct name_slot *find_slot(const struct name_table *table, uint32_t parent,
                                   const struct name *name)
{
    uint32_t hash = pair_hash(parent, name);

    for (uint32_t at = hash;; at++) {
        struct name_slot *slot = &table->slots[at & (table->slot_count - 1)];

        if (!slot->id_plus_one)
            return slot;
        if (slot->hash != hash)
            continue;

        const struct name_record *record = &table->records[slot->id_plus_one - 1];
        if (record->parent == parent && record->length == name->length &&
            memcmp(table->text.data + record->offset, name->bytes, name->length) == 0)
            return slot;
    }
}

uint32_t name_table_find(const struct name_table *table, uint32_t parent, const struct name *name)
{
    return table->count ? find_slot(table, parent, name)->id_plus_one - 1 : NO_ID;
}

uint32_t name_table_next_alike(const struct name_table *table, uint32_t parent,
                               const struct name *name, uint32_t *cursor)
{
    uint32_t hash = pair_hash(parent, name);

    while (table->count) {
        const struct name_slot *slot =
            &table->slots[(hash + (*cursor)++) & (table->slot_count - 1)];

        if (!slot->id_plus_one)
            break;
        if (slot->hash == hash && table->records[slot->id_plus_one - 1].parent == parent)
            return slot->id_plus_one - 1;
    }
    return NO_ID;
}

static void grow_slots(struct name_table *table)
{
    uint32_t count = table->slot_count ? table->slot_count * 4 : FIRST_SLOT_COUNT;
    struct name_slot *slots = must_allocate(count, sizeof(*slots));

    for (uint32_t i = 0; i < table->slot_count; i++) {
        uint32_t at = table->slots[i].hash;

        if (!table->slots[i].id_plus_one)
            continue;
        while (slots[at & (count - 1)].id_plus_one)
            at++;
        slots[at & (count - 1)] = table->slots[i];
    }
    free(table->slots);
    table->slots = slots;
    table->slot_count = count;
}

uint32_t name_table_add(struct name_table *table, uint32_t parent, const struct name *name)
{
    if (table->count >= table->slot_count / 2)
        grow_slots(table);

    struct name_slot *slot = find_slot(table, parent, name);
    if (slot->id_plus_one)
        return slot->id_plus_one - 1;

    table->records = array_grow(table->records, table->count, sizeof(*table->records));
    table->records[table->count] =
        (struct name_record){parent, (uint32_t)name->length, table->text.length};
    /* Callers cap what they add; a name cut short here would be a rule lost. */
    table->text.limit = SIZE_MAX / 2;
    buffer_add(&table->text, name->bytes, name->length);
    buffer_add_byte(&table->text, '\0');
    *slot = (struct name_slot){pair_hash(parent, name), table->count + 1};
    return table->count++;
}

void name_table_free(struct name_table *table)
{
    free(table->records);
    free(table->slots);
    buffer_free(&table->text);
    *table = (struct name_table){0};
}
