/* Reads the files that hold little but credentials: git's store, and the JSON of agents. */
#include "helpers/secrets/listing.h"

void read_logins(struct listing *listing)
{
    for (const char *at = listing->text.start; *(at += strspn(at, BLANKS));) {
        struct span line = trimmed(between(at, line_end(at)));

        if (*at == '#') {
            at = listing_add_comment(listing, at);
        } else if (span_search(line, "://")) {
            listing_add(listing, TYPE_PAIR, between(at, at), line, line);
            at = span_end(line);
        } else {
            at = listing_fail(listing, at, "is not a URL");
        }
    }
}

void read_one_value(struct listing *listing)
{
    struct span text = listing->text;

    listing_add(listing, TYPE_PAIR, between(text.start, text.start), text, text);
}

/* Each string and number is a setting, in the section of the object around it. */
static void read_json_value(struct listing *listing, struct span section, struct member member)
{
    bool is_object = *member.value.start == '{';
    struct cursor cursor = is_object ? scan_object(member.value) : scan_array(member.value);

    if (is_object) {
        for (struct member inner; scan_next_member(&cursor, &inner);)
            read_json_value(listing, member.key, inner);
    } else if (*member.value.start == '[') {
        while (scan_next_element(&cursor, &member.value))
            read_json_value(listing, section, member);
    } else {
        listing->section = section;
        listing_add(listing, TYPE_PAIR, member.key, member.value,
                    between(member.key.start, span_end(member.value)));
        return;
    }
    if (cursor.failed)
        listing_fail(listing, member.value.start, "starts what is not JSON");
}

void read_json(struct listing *listing)
{
    struct span text = trimmed(listing->text), none = between(text.start, text.start);

    if (span_starts(text, "{"))
        read_json_value(listing, none, (struct member){none, text});
    else if (text.length)
        listing_fail(listing, text.start, "is not a JSON object");
}
