/* The request and the response by which an OAuth token is refreshed. */
#include "helpers/http/secrets/refresh.h"

#include "audit/scan.h"
#include "base/array.h"
#include "base/json.h"
#include "base/string_list.h"
#include "base/text.h"

#define FIELD "refresh_token"

struct grant {
    struct span place; /* of the token in the body, as it is spelled there */
    struct buffer token;
    unsigned tokens, kinds; /* how often each field is there */
    bool is_refresh;
    bool is_unclear; /* the server could find other fields than these */
};

static void take_field(struct grant *grant, const char *name, const char *value, struct span place)
{
    if (text_equal(name, "grant_type")) {
        grant->kinds++;
        grant->is_refresh = text_equal(value, FIELD);
    } else if (text_equal(name, FIELD) && grant->tokens++ == 0) {
        grant->place = place;
        buffer_add_text(&grant->token, value);
    }
}

static void read_json(struct span body, struct grant *grant)
{
    struct cursor members = scan_object(body);

    for (struct member member; scan_next_member(&members, &member);) {
        AUTO_FREE char *name = must_copy_bytes(member.key.start, member.key.length);
        AUTO_BUFFER struct buffer value = {0};

        scan_text(member.value, &value);
        take_field(grant, name, buffer_text(&value), member.value);
        grant->is_unclear |= strchr(name, '\\') != NULL;
    }
    grant->is_unclear |= members.failed;
}

static void read_form(struct span body, struct grant *grant)
{
    grant->is_unclear = memchr(body.start, '\0', body.length);
    for (struct parameter each; parameter_next(&body, "&", &each);) {
        AUTO_BUFFER struct buffer name = {0}, value = {0};

        parameter_decode(each.name, &name);
        parameter_decode(each.value, &value);
        take_field(grant, buffer_text(&name), buffer_text(&value), each.value);
    }
}

static void splice(struct http_message *request, struct span place, const struct buffer *with)
{
    const char *body = queue_front(&request->body), *after = place.start + place.length;
    struct queue spliced = {0};

    queue_add(&spliced, body, (size_t)(place.start - body));
    queue_add(&spliced, with->data, with->length);
    queue_add(&spliced, after, request->body.length - (size_t)(after - body));
    queue_free(&request->body);
    request->body = spliced;
    request->head.length = spliced.length;
}

const char *refresh_put_in(const struct secret_table *table, const struct terms *terms,
                           struct http_message *request, const struct term **used)
{
    struct span body = {queue_front(&request->body), request->body.length};
    struct fields *fields = &request->head.fields;
    bool is_json = fields_have_type(fields, "application/json");
    AUTO_BUFFER struct buffer value = {0};
    struct grant grant = {0};

    if (is_json)
        read_json(trimmed(body), &grant);
    else if (fields_have_type(fields, "application/x-www-form-urlencoded"))
        read_form(body, &grant);

    AUTO_FREE char *token = buffer_take(&grant.token);
    const struct term *term = terms_find(terms, table, span_of(token), PLACE_BODY);
    if (grant.tokens == 0)
        return NULL;
    if (!term)
        return "its refresh token is not the one that is bound to this host";
    if (grant.tokens > 1 || grant.kinds != 1 || !grant.is_refresh || grant.is_unclear ||
        fields_count(fields, "content-type") > 1 || fields_find(fields, "content-encoding"))
        return "it has a refresh token, and is not plainly a refresh";
    if (is_json)
        json_add_text(&value, NULL, table->items[term->current]->value);
    else
        parameter_encode(table->items[term->current]->value, &value);
    splice(request, grant.place, &value);
    fields_set(fields, "Accept", "application/json");
    *used = term;
    return NULL;
}

static bool is_token_text(const struct buffer *text)
{
    for (size_t i = 0; i < text->length; i++)
        if (text->data[i] < ' ' || text->data[i] > '~')
            return false;
    return text->length <= LONGEST_TOKEN;
}

const char *refresh_read_tokens(struct span body, struct buffer *texts, uint32_t *lifetime)
{
    static const char *const names[TOKEN_TEXTS] = {"access_token", FIELD, "id_token"};
    struct span object = trimmed(body);
    bool has_any = false;
    int64_t seconds;

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        AUTO_BUFFER struct buffer token = {0};

        scan_text(scan_find(object, names[i]), &token);
        if (!is_token_text(&token))
            return "a new token is not one that a header could hold";
        string_list_add(texts, buffer_text(&token));
        has_any |= token.length > 0;
    }
    if (scan_integer(scan_find(object, "expires_in"), &seconds) && seconds > 0 &&
        seconds <= UINT32_MAX)
        *lifetime = (uint32_t)seconds;
    return has_any ? NULL : "it grants a refresh, and has no token where one belongs";
}
