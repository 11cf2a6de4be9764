/* Overwrites real values with their placeholders. */
#include "helpers/http/secrets/scrub.h"

#include <sodium.h>
#include <sys/param.h>
#include <sys/random.h>

#include "base/array.h"
#include "base/text.h"

enum {
    LONGEST_BREAK = 4 /* \r\n, as JSON spells it */
};

struct sought_form {
    char *text, *cover;
    char *folded; /* the text, as it is compared */
    size_t length, known;
    uint64_t hash, power;
    /* In base64, the digit after the text has the value's last bits. These are the cover's. */
    int edge_mask, edge_bits;
    int lead_mask, lead_bits; /* likewise for the digit before it, and the first bits */
};

/* A stretch of the bytes that a value can be made of, in one reading. */
struct scrubbed_text {
    char *bytes;
    size_t length;
    bool open; /* more of it may come */
    bool unescaped;
    char *folded;
    size_t *places; /* where each of those is spelled in `bytes`, and where the last ends */
    size_t count;
};

/* What base64 for URLs, and a form's "+", have in the place of another byte counts as that. */
static char fold(char byte)
{
    return (char)(byte == '-' || byte == ' ' ? '+' : byte == '_' ? '/' : byte);
}

/* Those of tokens, of base64 and of escapes. */
static bool is_narrow(char byte)
{
    static const bool narrow[UINT8_MAX + 1] = {
        ['0' ... '9'] = 1, ['A' ... 'Z'] = 1, ['a' ... 'z'] = 1, ['+'] = 1, ['/'] = 1,
        ['='] = 1,         ['-'] = 1,         ['_'] = 1,         ['.'] = 1, ['~'] = 1,
        ['%'] = 1,         ['\\'] = 1,        ['&'] = 1,         ['#'] = 1, [';'] = 1};

    return narrow[(unsigned char)byte];
}

static uint64_t extend(uint64_t hash, uint64_t key, char byte)
{
    return hash * key + (unsigned char)byte;
}

static struct sought_form *add_form(struct secret_forms *forms, struct span text, const char *cover,
                                    size_t known)
{
    struct sought_form form = {must_copy_bytes(text.start, text.length),
                               must_copy_bytes(cover, text.length),
                               must_allocate(text.length + 1, 1),
                               text.length,
                               MIN(known, text.length),
                               .power = 1};

    for (size_t i = 0; i < text.length; i++) {
        form.folded[i] = fold(text.start[i]);
        form.hash = extend(form.hash, forms->key, form.folded[i]);
        form.power *= forms->key;
    }
    forms->items = array_grow(forms->items, forms->count, sizeof form);
    forms->items[forms->count] = form;
    return &forms->items[forms->count++];
}

static char *encode_shifted(const char *text, size_t shift)
{
    AUTO_BUFFER struct buffer bytes = {0};
    struct buffer encoded = {0};

    buffer_add(&bytes, "\0\0", shift);
    buffer_add_text(&bytes, text);
    base64_encode((struct span){bytes.data, bytes.length}, &encoded);
    return buffer_take(&encoded);
}

/* The digits that owe nothing to the bytes before or after. */
static void add_base64(struct secret_forms *forms, struct sought_form plain)
{
    for (size_t shift = 0; shift < BASE64_SHIFTS; shift++) {
        AUTO_FREE char *text = encode_shifted(plain.text, shift);
        AUTO_FREE char *cover = encode_shifted(plain.cover, shift);
        size_t bits = 8 * (shift + plain.length), first = (8 * shift + 5) / 6, end = bits / 6;
        size_t known = MAX(8 * (shift + plain.known) / 6, first) - first;
        struct sought_form *form =
            add_form(forms, (struct span){text + first, end - first}, cover + first, known);

        form->edge_mask = 0x3f & ~(0x3f >> bits % 6);
        form->edge_bits = base64_digit_value(cover[end]) & form->edge_mask;
        if (shift > 0 && plain.known == 0) {
            form->lead_mask = 0x3f >> 8 * shift % 6;
            form->lead_bits = base64_digit_value(cover[first - 1]) & form->lead_mask;
        }
    }
}

static char *encode_hex(const char *text, bool in_capitals)
{
    struct buffer encoded = {0};

    for (; *text; text++)
        buffer_format(&encoded, in_capitals ? "%02X" : "%02x", (unsigned char)*text);
    return buffer_take(&encoded);
}

static void add_hex(struct secret_forms *forms, struct sought_form plain, bool in_capitals)
{
    AUTO_FREE char *text = encode_hex(plain.text, in_capitals);
    AUTO_FREE char *cover = encode_hex(plain.cover, in_capitals);

    add_form(forms, (struct span){text, 2 * plain.length}, cover, 2 * plain.known);
}

/* A value may itself look escaped, and JSON gives a character beyond ASCII one escape. */
static void add_reread(struct secret_forms *forms, struct sought_form plain, bool by_character)
{
    AUTO_BUFFER struct buffer text = {0};

    for (size_t at = 0; at < plain.length;) {
        struct span rest = {plain.text + at, plain.length - at};
        uint32_t character = 0;
        size_t width = by_character ? text_decode(rest.start, rest.length, &character) : 0;
        char byte = (char)character;

        at += width ?: escape_read(rest, &byte);
        buffer_add_byte(&text, byte);
    }
    if (text.length < plain.length)
        add_form(forms, (struct span){text.data, text.length}, plain.cover, plain.known);
}

void forms_make(struct secret_forms *forms, const char *value, const char *placeholder,
                size_t known)
{
    if (getrandom(&forms->key, sizeof forms->key, 0) != sizeof forms->key)
        abort();
    forms->key |= 1;
    for (const char *at = value; *at; at++)
        forms->wide |= !is_narrow(*at);

    struct sought_form plain =
        *add_form(forms, (struct span){value, strlen(value)}, placeholder, known);
    add_base64(forms, plain);
    add_hex(forms, plain, false);
    add_hex(forms, plain, true);
    add_reread(forms, plain, false);
    add_reread(forms, plain, true);
}

void forms_add_part(struct secret_forms *forms, const char *part, const char *cover)
{
    for (const char *at = part; *at; at++)
        forms->wide |= !is_narrow(*at);
    add_form(forms, (struct span){part, strlen(part)}, cover, 0);
}

void forms_nest(struct secret_forms *forms, size_t offset)
{
    size_t shift = offset % BASE64_SHIFTS;

    if (!forms->nested[shift])
        add_base64(forms, forms->items[1 + shift]);
    forms->nested[shift] = true;
}

void forms_free(struct secret_forms *forms)
{
    for (size_t i = 0; i < forms->count; i++) {
        free(forms->items[i].text);
        free(forms->items[i].cover);
        free(forms->items[i].folded);
    }
    free(forms->items);
}

void scrubber_add(struct scrubber *scrubber, const struct secret_forms *forms)
{
    scrubber->sought = array_grow(scrubber->sought, scrubber->count, sizeof(struct secret_forms *));
    scrubber->sought[scrubber->count++] = forms;
}

void scrubber_free(struct scrubber *scrubber)
{
    free(scrubber->sought);
}

struct bounds {
    size_t shortest, longest;
    bool wide, joins_lines;
};

static struct bounds bounds_of(const struct scrubber *scrubber)
{
    struct bounds bounds = {.shortest = SIZE_MAX, .joins_lines = scrubber->joins_lines};

    for (size_t i = 0; i < scrubber->count; i++) {
        const struct secret_forms *forms = scrubber->sought[i];

        bounds.wide |= forms->wide;
        for (size_t k = 0; k < forms->count; k++) {
            bounds.shortest = MIN(bounds.shortest, forms->items[k].length);
            bounds.longest = MAX(bounds.longest, forms->items[k].length);
        }
    }
    return bounds;
}

size_t scrubber_reach(const struct scrubber *scrubber)
{
    return (bounds_of(scrubber).longest + 1) * (LONGEST_ESCAPE + LONGEST_BREAK);
}

/* Of the line break that the text starts with, as it is or as JSON spells it; or 0. */
static size_t break_width(struct span text)
{
    static const char *const breaks[] = {"\r\n", "\n", "\r", "\\r\\n", "\\n"};

    for (size_t i = 0; (*text.start < ' ' || *text.start == '\\') && i < COUNT_OF(breaks); i++)
        if (text.length >= strlen(breaks[i]) &&
            memcmp(text.start, breaks[i], strlen(breaks[i])) == 0)
            return strlen(breaks[i]);
    return 0;
}

/*
 * It stops at an escape that what is to come could lengthen. Base64 is often broken into lines, so
 * unescaping also passes over one line break after a byte.
 */
static void read_stretch(struct scrubbed_text *reading, bool unescaping)
{
    size_t at = 0;

    reading->unescaped = unescaping;
    reading->count = 0;
    for (bool may_break = false; at < reading->length;) {
        struct span rest = {reading->bytes + at, reading->length - at};
        char byte = *rest.start;
        bool is_escape = unescaping && escape_may_start(byte);

        if (is_escape && reading->open && rest.length < LONGEST_ESCAPE)
            break;

        size_t skipped = may_break ? break_width(rest) : 0;
        may_break = unescaping && skipped == 0;
        at += skipped;
        if (skipped > 0)
            continue;
        reading->places[reading->count] = at;
        at += is_escape ? escape_read(rest, &byte) : 1;
        reading->folded[reading->count++] = fold(byte);
    }
    reading->places[reading->count] = at;
}

static void put(const struct scrubbed_text *reading, size_t at, char byte)
{
    char *spelling = reading->bytes + reading->places[at], old;
    struct span with_break = {spelling, reading->places[at + 1] - reading->places[at]};

    escape_overwrite(spelling, reading->unescaped ? escape_read(with_break, &old) : 1, byte);
}

static void put_bits(const struct scrubbed_text *reading, size_t at, int mask, int bits)
{
    int digit = base64_digit_value(reading->folded[at]);

    if (digit >= 0 && (digit & mask) != bits)
        put(reading, at, base64_digit((digit & ~mask) | bits));
}

static void overwrite(const struct scrubbed_text *reading, const struct sought_form *form,
                      size_t start)
{
    size_t end = start + form->length;

    for (size_t i = 0; i < form->length; i++)
        if (form->cover[i] != form->text[i])
            put(reading, start + i, form->cover[i]);
    if (start > 0)
        put_bits(reading, start - 1, form->lead_mask, form->lead_bits);
    if (end < reading->count)
        put_bits(reading, end, form->edge_mask, form->edge_bits);
}

/* How many bytes of an open reading it takes to tell whether the form is there, and to cover it. */
static size_t needs(const struct sought_form *form)
{
    return form->length + (form->edge_mask != 0);
}

static bool seek(const struct scrubbed_text *reading, const struct sought_form *form, uint64_t key)
{
    size_t needed = reading->open ? needs(form) : form->length;
    const char *text = reading->folded;
    uint64_t hash = 0;
    bool found = false;

    if (reading->count < needed || !memmem(text, reading->count, form->folded, form->known))
        return false;
    for (size_t i = 0; i + 1 < form->length; i++)
        hash = extend(hash, key, text[i]);
    for (size_t at = 0; at + needed <= reading->count; at++) {
        hash = extend(hash, key, text[at + form->length - 1]);
        hash -= at ? form->power * (unsigned char)text[at - 1] : 0;
        if (hash == form->hash && sodium_memcmp(text + at, form->folded, form->length) == 0) {
            overwrite(reading, form, at);
            found = true;
        }
    }
    return found;
}

/* Where the form could start and run past the end, for all that anyone may know of it. */
static size_t first_doubt(const struct scrubbed_text *reading, const struct sought_form *form)
{
    size_t at = reading->count - MIN(reading->count, needs(form) - 1);

    while (memcmp(reading->folded + at, form->folded, MIN(form->known, reading->count - at)) != 0)
        at++;
    return reading->places[at - (at > 0 && form->lead_mask)];
}

static size_t scrub_reading(struct scrubber *scrubber, const struct scrubbed_text *reading)
{
    size_t cleared = reading->length;

    for (size_t i = 0; i < scrubber->count; i++) {
        const struct secret_forms *forms = scrubber->sought[i];

        for (const struct sought_form *form = forms->items; form < forms->items + forms->count;
             form++) {
            size_t doubt = reading->open ? first_doubt(reading, form) : cleared;

            scrubber->found |= seek(reading, form, forms->key);
            cleared = MIN(cleared, doubt);
        }
    }
    return cleared;
}

static size_t scrub_stretch(struct scrubber *scrubber, struct scrubbed_text reading)
{
    AUTO_FREE char *folded = must_resize(NULL, reading.length + 1, 1);
    AUTO_FREE size_t *places = must_resize(NULL, reading.length + 1, sizeof *places);
    bool has_escape = false;

    reading.folded = folded;
    reading.places = places;
    read_stretch(&reading, false);

    size_t cleared = scrub_reading(scrubber, &reading);
    for (size_t i = 0; i < reading.length; i++)
        has_escape |= escape_may_start(reading.bytes[i]) || reading.bytes[i] == '\n' ||
                      reading.bytes[i] == '\r';
    if (!has_escape)
        return cleared;
    read_stretch(&reading, true);

    size_t unescaped = scrub_reading(scrubber, &reading);
    return MIN(cleared, unescaped);
}

static bool belongs(const struct bounds *bounds, char byte)
{
    return (bounds->wide ? (unsigned char)byte >= ' ' : is_narrow(byte)) ||
           (bounds->joins_lines && (byte == '\n' || byte == '\r'));
}

static size_t scrub_piece(struct scrubber *scrubber, const struct bounds *bounds, char *bytes,
                          size_t length, bool more)
{
    for (size_t at = 0, end; at < length; at = end + 1) {
        end = at + bounds->shortest - 1;
        if (end < length && !belongs(bounds, bytes[end]))
            continue;
        for (end = at; end < length && belongs(bounds, bytes[end]);)
            end++;

        struct scrubbed_text stretch = {bytes + at, end - at, .open = more && end == length};
        if (stretch.open)
            return at + scrub_stretch(scrubber, stretch);
        if (stretch.length >= bounds->shortest)
            scrub_stretch(scrubber, stretch);
    }
    return length;
}

/* In pieces, since a reading takes several times the memory of its bytes. */
size_t scrub(struct scrubber *scrubber, char *bytes, size_t length, bool more)
{
    const struct bounds bounds = bounds_of(scrubber);
    size_t piece = (256 << 10) + 2 * scrubber_reach(scrubber), done = 0;

    if (scrubber->count == 0 || length == 0)
        return length;
    while (length - done > piece)
        done += scrub_piece(scrubber, &bounds, bytes + done, piece, true);
    return done + scrub_piece(scrubber, &bounds, bytes + done, length - done, more);
}
