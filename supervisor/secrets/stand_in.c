/* What stands in the place of a file's secrets. */
#include "supervisor/secrets/stand_in.h"

#include "base/memory.h"

enum {
    SHORTEST_COVERED = 4
};

/* What becomes of one byte of the file. */
struct fate_of_byte {
    uint32_t spaces_before;
    bool is_cut;
};

static void put_placeholder(char *at, size_t length, char fill)
{
    memset(at, fill, length);
    if (length >= strlen(PLACEHOLDER_WORD))
        memcpy(at, PLACEHOLDER_WORD, sizeof PLACEHOLDER_WORD - 1);
}

/* With no blank in it, for a netrc's reader that knows no comments skips it as one word. */
static void put_comment(char *at, size_t length)
{
    *at = '#';
    put_placeholder(at + 1, length - 1, '#');
}

static void put_xml_comment(char *at, size_t length)
{
    static const char opening[] = "<!--", closing[] = "-->";
    const size_t before = sizeof(opening) - 1, after = sizeof(closing) - 1;

    memset(at, ' ', length);
    if (length < before + after)
        return;
    memcpy(at, opening, before);
    put_placeholder(at + before, length - before - after, '#');
    memcpy(at + length - after, closing, after);
}

static void cover(char *text, const struct secret_place *place, struct fate_of_byte *fates)
{
    size_t setting_length = place->setting_end - place->setting_start;

    if (place->form == SECRET_VALUE)
        put_placeholder(text + place->start, place->end - place->start, PLACEHOLDER_FILL);
    else if (place->form == SECRET_SETTING)
        put_comment(text + place->setting_start, setting_length);
    else if (place->form == SECRET_ELEMENT)
        put_xml_comment(text + place->setting_start, setting_length);
    for (size_t at = place->start; place->form == SECRET_LOGIN && at <= place->end; at++) {
        fates[place->slack].spaces_before += !fates[at].is_cut;
        fates[at].is_cut = true;
    }
}

void stand_in_copy(const struct buffer *text, const struct secrets *secrets, struct buffer *out)
{
    AUTO_FREE char *copy = must_copy_bytes(buffer_text(text), text->length);
    AUTO_FREE struct fate_of_byte *fates = must_allocate(text->length + 1, sizeof *fates);

    for (size_t i = 0; i < secrets->count; i++)
        cover(copy, &secrets->items[i].place, fates);
    for (size_t at = 0; at <= text->length; at++) {
        if (fates[at].spaces_before)
            buffer_format(out, "%*s", (int)fates[at].spaces_before, "");
        if (at < text->length && !fates[at].is_cut)
            buffer_add_byte(out, copy[at]);
    }
}

static void cover_each(struct buffer *text, const char *secret, size_t length)
{
    for (char *at = text->data;
         at && (at = memmem(at, text->length - (size_t)(at - text->data), secret, length));
         at += length)
        put_placeholder(at, length, PLACEHOLDER_FILL);
}

/* What the run wrote is shown as it is, even if it looks like a secret: it may be a command. */
void stand_in_for_diff(const char *format, const struct buffer *source, struct buffer *old,
                       struct buffer *new)
{
    const char *real = buffer_text(source);
    AUTO_SECRETS struct secrets secrets = secrets_find(&(struct secret_file){format, source, ""});

    for (const struct found_secret *each = secrets.items; each < secrets.items + secrets.count;
         each++) {
        size_t length = each->place.end - each->place.start;

        if (length < SHORTEST_COVERED)
            continue;
        cover_each(old, real + each->place.start, length);
        cover_each(new, real + each->place.start, length);
    }
}
