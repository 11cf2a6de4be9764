/* Reads XML as Maven and NuGet use it: a setting is an element that holds only text, or an <add>.
 */
#include "base/text.h"
#include "helpers/secrets/listing.h"

enum {
    DEEPEST_XML = 64
};

struct xml {
    struct listing *listing;
    struct {
        struct span tag, name, id;
        bool has_children;
    } open[DEEPEST_XML];
    size_t depth;
};

static const char *after(const char *at, const char *closing)
{
    at = strstr(at, closing);
    return at ? at + strlen(closing) : NULL;
}

static const char *after_tag(const char *at)
{
    while (at && *at && *at != '>')
        at = is_one_of(*at, QUOTES) ? after(at + 1, (char[]){*at, '\0'}) : at + 1;
    return at && *at ? at + 1 : NULL;
}

/* A comment often holds settings that were once in force, so each line is searched by itself. */
static void add_remark(struct listing *listing, struct span text)
{
    for (const char *at = text.start; at < span_end(text);) {
        const char *end = span_find(between(at, span_end(text)), '\n') ?: span_end(text);
        struct span line = trimmed(between(at, end));

        if (line.length)
            listing_add(listing, TYPE_COMMENT, between(at, at), line, line);
        at = end + 1;
    }
}

/* What stands between the quotes, or nothing at all. */
static struct span attribute(struct span tag, const char *wanted)
{
    for (const char *at = tag.start; (at = span_find(between(at, span_end(tag)), '='));) {
        struct span before = trimmed(between(tag.start, at));
        const char *name = span_end(before), *value = at + 1 + strspn(at + 1, BLANKS);

        while (name > before.start && is_name_byte(name[-1]))
            name--;
        at =
            is_one_of(*value, QUOTES) ? span_find(between(value + 1, span_end(tag)), *value) : NULL;
        if (!at)
            break;
        if (is_listed(between(name, span_end(before)), wanted))
            return between(value + 1, at);
    }
    return (struct span){0};
}

/* <add key="NAME" value="VALUE">. Under <apikeys> the name is a server's, and "%X%" is a variable.
 */
static bool add_pair(struct xml *xml, struct span tag)
{
    struct span key = attribute(tag, "key"), value = attribute(tag, "value");

    if (!key.start || !value.start || !xml->depth)
        return false;

    struct span parent = xml->listing->section = xml->open[xml->depth - 1].name;
    if (value.length > 1 && *value.start == '%' && span_end(value)[-1] == '%')
        value.length = 0;
    listing_add(xml->listing, TYPE_PAIR, is_listed(parent, "apikeys") ? parent : key, value, tag);
    return true;
}

static const char *open_element(struct xml *xml, struct span tag)
{
    struct span name = {tag.start + 1, strcspn(tag.start + 1, BLANKS "/>")};

    if (xml->depth)
        xml->open[xml->depth - 1].has_children = true;
    if (span_find(tag, '=') && !(is_listed(name, "add") && add_pair(xml, tag)))
        listing_add(xml->listing, TYPE_HEADING, name, tag, tag);
    if (span_end(tag)[-2] == '/')
        return span_end(tag);
    if (xml->depth == DEEPEST_XML)
        return listing_fail(xml->listing, tag.start, "is nested too deeply");
    xml->open[xml->depth++] = (typeof(xml->open[0])){tag, .name = name};
    return span_end(tag);
}

static const char *close_element(struct xml *xml, struct span tag)
{
    struct span name = trimmed(between(tag.start + 2, span_end(tag) - 1));

    if (!xml->depth || !same_text(name, xml->open[xml->depth - 1].name))
        return listing_fail(xml->listing, tag.start, "closes an element that is not open");

    typeof(xml->open[0]) *element = &xml->open[--xml->depth];
    struct span value = trimmed(between(span_end(element->tag), tag.start));
    if (element->has_children || !xml->depth)
        return span_end(tag);
    /* <name>Authorization</name> says what the <value> beside it is. */
    if (is_listed(name, "id name"))
        element[-1].id = value;
    xml->listing->section = element[-1].id;
    if (is_listed(name, "value") && element[-1].id.length)
        name = element[-1].id;
    listing_add(xml->listing, TYPE_PAIR, name, value, between(element->tag.start, span_end(tag)));
    return span_end(tag);
}

static const char *read_markup(struct xml *xml, const char *at)
{
    bool is_remark = text_after(at, "<!--");
    const char *end = is_remark                     ? after(at + strlen("<!--"), "-->")
                      : text_after(at, "<![CDATA[") ? after(at, "]]>")
                                                    : after_tag(at);

    if (!end)
        return listing_fail(xml->listing, at, "opens a tag that is never closed");
    if (text_after(at, "<!ENTITY") ||
        (text_after(at, "<!DOCTYPE") && span_find(between(at, end), '[')))
        return listing_fail(xml->listing, at, "defines entities");
    if (is_remark)
        add_remark(xml->listing, between(at + strlen("<!--"), end - strlen("-->")));
    if (is_one_of(at[1], "!?"))
        return end;
    return at[1] == '/' ? close_element(xml, between(at, end))
                        : open_element(xml, between(at, end));
}

void read_xml(struct listing *listing)
{
    struct xml xml = {.listing = listing};

    for (const char *at = listing->text.start; *(at += strspn(at, BLANKS));) {
        bool is_in_leaf = xml.depth > 1 && !xml.open[xml.depth - 1].has_children;

        at = *at == '<'   ? read_markup(&xml, at)
             : is_in_leaf ? strchrnul(at, '<')
                          : listing_fail(listing, at, "has text outside a setting");
    }
    if (xml.depth)
        listing_fail(listing, xml.open[xml.depth - 1].tag.start,
                     "opens an element that is never closed");
}
