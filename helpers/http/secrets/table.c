/* The helper's copy of the run's bound secrets. */
#include "helpers/http/secrets/table.h"

#include "base/array.h"

enum {
    SHORTEST_PART = 8
};

static bool is_login(const struct buffer *decoded)
{
    for (size_t i = 0; i < decoded->length; i++)
        if (decoded->data[i] < ' ' || decoded->data[i] > '~')
            return false;
    return strchr(buffer_text(decoded), ':');
}

/* Of "USER:PASSWORD" or "Bearer TOKEN", a server keeps the second part. */
static void add_second_part(struct lent_secret *secret)
{
    AUTO_BUFFER struct buffer decoded = {0};

    secret->is_login = base64_decode(secret->value, &decoded) && is_login(&decoded);

    const char *text = secret->is_login ? decoded.data : secret->value;
    const char *divider = strchr(text, ':') ?: strchr(text, ' ');
    if (divider && strlen(divider + 1) >= SHORTEST_PART)
        forms_add_part(&secret->forms, divider + 1, secret->placeholder + (divider + 1 - text));
}

void table_add(struct secret_table *table, size_t known, struct span texts)
{
    struct lent_secret *secret = must_allocate(1, sizeof *secret);
    size_t length = strlen(texts.start), taken = 2 * (length + 1);

    *secret = (struct lent_secret){must_copy(texts.start), must_copy(texts.start + length + 1),
                                   length, .known = known};
    buffer_add(&secret->parameters, texts.start + taken, texts.length - taken);
    forms_make(&secret->forms, secret->value, secret->placeholder, known);
    add_second_part(secret);
    table->items = array_grow(table->items, table->count, sizeof(struct lent_secret *));
    table->items[table->count++] = secret;
    table->issued[0].value_size = table->issued[1].value_size = sizeof(size_t);
}

void table_free(struct secret_table *table)
{
    for (size_t i = 0; i < table->count; i++) {
        struct lent_secret *secret = table->items[i];

        free(secret->value);
        free(secret->placeholder);
        buffer_free(&secret->parameters);
        forms_free(&secret->forms);
        free(secret);
    }
    free(table->items);
    map_free(&table->issued[0]);
    map_free(&table->issued[1]);
}

struct terms terms_read(struct span bytes)
{
    struct terms terms = {.count = bytes.length / sizeof(struct term)};

    terms.items = must_allocate(terms.count + 1, sizeof *terms.items);
    if (terms.count > 0)
        memcpy(terms.items, bytes.start, terms.count * sizeof *terms.items);
    return terms;
}

const struct term *terms_find(const struct terms *terms, const struct secret_table *table,
                              struct span placeholder, unsigned place)
{
    for (const struct term *term = terms->items; term < terms->items + terms->count; term++)
        if (term->places & place &&
            span_equal(placeholder, table->items[term->secret]->placeholder))
            return term;
    return NULL;
}

const struct term *terms_find_named(const struct terms *terms, const struct secret_table *table,
                                    struct span placeholder, struct span parameter)
{
    for (const struct term *term = terms->items; term < terms->items + terms->count; term++) {
        const struct lent_secret *secret = table->items[term->secret];

        if (term->places & PLACE_NAMED && span_equal(placeholder, secret->placeholder) &&
            span_equal(parameter, buffer_text(&secret->parameters) + term->parameter))
            return term;
    }
    return NULL;
}
