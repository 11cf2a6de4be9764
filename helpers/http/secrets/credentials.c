/* The credentials in a request's head. */
#include "helpers/http/secrets/credentials.h"

#include <ctype.h>

#include "base/memory.h"
#include "base/string_list.h"
#include "base/text.h"
#include "base/token.h"
#include "helpers/http/secrets/issued.h"
#include "helpers/http/secrets/names.h"

#define LABEL_BYTES "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz-_"
#define DIVIDERS " ,;:\""

/*
 * Little may stand before a value. Otherwise a run could push it across the point at which a server
 * cuts what it quotes, and the piece would not be recognised.
 */
enum {
    LONGEST_LABEL = 20,
    LONGEST_USER = 64,
    MOST_DIVIDERS = 3,
    MOST_PARTS = 2, /* as in "KEY:SECRET" */
    SHORTEST_SESSION = 8,
};

struct walk {
    struct secret_table *table;
    const struct terms *terms; /* NULL before the verdict */
    char *places;
    const char *foreign;
    const char *parameter; /* while in a header that counts only because a line names it */
};

/* Notes where a placeholder stands, for each secret that has it. Returns whether it is one. */
static bool note_placeholder(struct walk *walk, struct span word, unsigned place)
{
    bool found = false;

    for (size_t i = 0; i < walk->table->count; i++) {
        if (span_equal(word, walk->table->items[i]->placeholder)) {
            walk->places[i] = (char)(walk->places[i] | (char)place);
            found = true;
        }
    }
    return found;
}

static void note_mentions(struct walk *walk, struct span text)
{
    for (size_t i = 0; text.length > 0 && i < walk->table->count; i++)
        if (memmem(text.start, text.length, walk->table->items[i]->placeholder,
                   walk->table->items[i]->length))
            walk->places[i] |= PLACE_ANYWHERE;
}

static bool note_issued(struct walk *walk, struct span word)
{
    const size_t *secret = issued_find(walk->table, word);

    if (secret)
        walk->places[*secret] |= PLACE_ISSUED;
    return secret;
}

static struct lent_secret *secret_for(const struct walk *walk, struct span word)
{
    if (!walk->terms)
        return NULL;

    const struct term *term =
        walk->parameter ? terms_find_named(walk->terms, walk->table, word, span_of(walk->parameter))
                        : terms_find(walk->terms, walk->table, word, PLACE_HEADER);

    return term ? walk->table->items[term->current] : NULL;
}

/* Adds the word, or the value that it stands for. False if it is not the run's own. */
static bool take_word(struct walk *walk, struct span word, struct buffer *out)
{
    const struct lent_secret *secret = secret_for(walk, word);

    buffer_add(out, secret ? secret->value : word.start, secret ? secret->length : word.length);
    return note_placeholder(walk, word, walk->parameter ? PLACE_NAMED : PLACE_HEADER) ||
           note_issued(walk, word);
}

/* A placeholder may have dividers of its own. */
static struct span word_at(const struct walk *walk, const char *text)
{
    for (size_t i = 0; i < walk->table->count; i++) {
        const char *after = text_after(text, walk->table->items[i]->placeholder);

        if (after && strchr(DIVIDERS, *after))
            return (struct span){text, (size_t)(after - text)};
    }
    return (struct span){text, strcspn(text, " ,;\"")};
}

static bool is_own(struct walk *walk, struct span word)
{
    return note_placeholder(walk, word, PLACE_ANYWHERE) || issued_find(walk->table, word);
}

static const char *copy_label(struct walk *walk, const char *text, char end, struct buffer *out)
{
    size_t length = strspn(text, LABEL_BYTES);

    if (length == 0 || length > LONGEST_LABEL || text[length] != end ||
        is_own(walk, word_at(walk, text)))
        return text;
    buffer_add(out, text, length + 1);
    return text + length + 1;
}

static const char *copy_dividers(const char *text, struct buffer *out)
{
    size_t length = strspn(text, DIVIDERS);

    length = length > MOST_DIVIDERS ? 0 : length;
    buffer_add(out, text, length);
    return text + length;
}

/* Such as `Bearer X` or `Token token="X"`. */
static bool take_tokens(struct walk *walk, const char *text, struct buffer *out)
{
    text = copy_dividers(copy_label(walk, text, ' ', out), out);
    for (int part = 0; *text && part < MOST_PARTS; part++) {
        text = copy_dividers(copy_label(walk, text, '=', out), out);

        struct span word = word_at(walk, text);
        if (!take_word(walk, word, out))
            return false;
        text = copy_dividers(text + word.length, out);
    }
    return !*text;
}

/* Some servers take a token as the user, whatever the password is. */
static bool may_be_token(const struct walk *walk, struct span user)
{
    for (size_t i = 0; i < walk->table->count; i++) {
        const struct lent_secret *secret = walk->table->items[i];

        if (user.length == secret->length && user.length >= USUAL_TOKEN &&
            !memchr(user.start, '@', user.length) &&
            memcmp(user.start, secret->placeholder, secret->known) == 0)
            return true;
    }
    return user.length > LONGEST_USER || token_length(user.start, user.length) > 0;
}

/* What services ask for as the password beside a token. */
static bool is_filler(struct span password)
{
    return password.length <= 1 || span_equal(password, "x-oauth-basic") ||
           span_equal(password, "api_token");
}

static bool take_login_part(struct walk *walk, struct span word, struct buffer *login)
{
    struct lent_secret *secret = secret_for(walk, word);

    if (secret)
        forms_nest(&secret->forms, login->length);
    return take_word(walk, word, login);
}

static bool take_login(struct walk *walk, struct span text, struct buffer *login)
{
    const char *colon = memchr(text.start, ':', text.length);

    if (!colon || is_own(walk, text))
        return take_login_part(walk, text, login);

    struct span user = {text.start, (size_t)(colon - text.start)};
    struct span password = {colon + 1, text.length - user.length - 1};
    bool user_is_own = take_login_part(walk, user, login);
    buffer_add_byte(login, ':');
    if (take_login_part(walk, password, login))
        return user_is_own || !may_be_token(walk, user);
    if (user_is_own)
        return is_filler(password);
    /* Given only a name, git tries that before it asks. Such a request goes out with no login. */
    buffer_truncate(login, 0);
    return password.length == 0 && user.length < USUAL_TOKEN;
}

/* What follows that scheme, or NULL if the value has another. */
static const char *after_basic(const char *value)
{
    const size_t length = strlen("Basic");

    return strncasecmp(value, "Basic", length) == 0 && !isalpha((unsigned char)value[length])
               ? value + length + strspn(value + length, " ")
               : NULL;
}

/* The server decodes it, and could quote any other value in a form that is not looked for. */
static bool take_encoded_login(struct walk *walk, struct span word, struct buffer *out)
{
    buffer_add_text(out, "Basic ");
    for (size_t i = 0; i < walk->table->count; i++) {
        const struct lent_secret *secret = walk->table->items[i];

        if (!secret->is_login && span_equal(word, secret->placeholder)) {
            buffer_add(out, word.start, word.length);
            return true;
        }
    }
    return take_word(walk, word, out);
}

/* Adds nothing if the header is to be left out. */
static bool take_credential(struct walk *walk, const char *value, struct buffer *out)
{
    AUTO_BUFFER struct buffer decoded = {0}, login = {0};
    const char *encoded = after_basic(value);

    if (!encoded)
        return same_word(value, "Bearer") || take_tokens(walk, value, out);
    if (is_own(walk, span_of(encoded)))
        return take_encoded_login(walk, span_of(encoded), out);

    bool is_sound = base64_decode(encoded, &decoded) &&
                    take_login(walk, (struct span){buffer_text(&decoded), decoded.length}, &login);
    if (login.length > 0) {
        buffer_add_text(out, "Basic ");
        base64_encode((struct span){login.data, login.length}, out);
    }
    return is_sound;
}

static bool take_cookies(struct walk *walk, const char *value, struct buffer *out)
{
    struct span rest = span_of(value);
    bool is_sound = true;

    for (struct parameter cookie; parameter_next(&rest, ";", &cookie);) {
        const char *end = cookie.value.start + cookie.value.length;

        buffer_add(out, cookie.name.start, (size_t)(cookie.value.start - cookie.name.start));
        if (cookie_is_credential(cookie.name)) {
            is_sound &= take_word(walk, cookie.value, out) || cookie.value.length == 0;
        } else {
            buffer_add(out, cookie.value.start, cookie.value.length);
            is_sound &= cookie.value.length < SHORTEST_SESSION || note_issued(walk, cookie.value) ||
                        is_own(walk, cookie.value);
        }
        buffer_add(out, end, (size_t)(rest.start - end));
    }
    return is_sound;
}

/* For any header that is no credential by its name. Only where a line names it is it changed. */
static void take_other(struct walk *walk, const char *name, const char *value, struct buffer *out)
{
    AUTO_BUFFER struct buffer parameter = {0}, text = {0};
    bool is_named = false, is_sound = false;

    buffer_add_text(&parameter, "header=");
    for (; *name; name++)
        buffer_add_byte(&parameter, (char)(*name == '_' ? '-' : tolower((unsigned char)*name)));
    for (size_t i = 0; *value && i < walk->table->count; i++) {
        if (!string_list_has(&walk->table->items[i]->parameters, parameter.data))
            continue;
        walk->parameter = parameter.data;
        is_sound = is_named ? is_sound : take_credential(walk, value, &text);
        walk->parameter = NULL;
        is_named = true;
        if (!is_sound)
            walk->places[i] |= PLACE_TAKEN;
    }
    buffer_add_text(out, is_sound ? buffer_text(&text) : value);
}

static void take_field(struct walk *walk, const char *name, const char *value, struct fields *out)
{
    AUTO_BUFFER struct buffer text = {0}, decoded = {0};

    if (after_basic(value) && base64_decode(after_basic(value), &decoded))
        note_mentions(walk, (struct span){decoded.data, decoded.length});
    if (same_word(name, "cookie")) {
        if (!take_cookies(walk, value, &text))
            walk->foreign = "a cookie";
    } else if (*value && header_is_credential(name)) {
        if (!take_credential(walk, value, &text))
            walk->foreign = same_word(name, "authorization") ? "its Authorization header"
                                                             : "a header for a token or a key";
        if (text.length == 0)
            return;
    } else {
        take_other(walk, name, value, &text);
    }
    if (walk->terms)
        fields_append(out, span_of(name), span_of(buffer_text(&text)));
}

static void note_parameter(struct walk *walk, const struct parameter *parameter)
{
    AUTO_BUFFER struct buffer name = {0}, text = {0};

    parameter_decode(parameter->name, &name);
    parameter_decode(parameter->value, &text);

    struct span value = span_of(buffer_text(&text));
    bool is_strange = value.length > 0 && !note_placeholder(walk, value, PLACE_ANYWHERE) &&
                      !note_issued(walk, value);
    for (size_t i = 0; i < walk->table->count; i++) {
        const struct lent_secret *secret = walk->table->items[i];

        if (!string_list_has(&secret->parameters, buffer_text(&name)))
            continue;
        if (is_strange)
            walk->places[i] |= PLACE_TAKEN;
        else if (span_equal(value, secret->placeholder))
            walk->places[i] |= PLACE_NAMED;
    }
    if (is_strange && parameter_is_credential(buffer_text(&name), value.length))
        walk->foreign = "its query";
}

static void put_in_query(const struct walk *walk, struct head *head)
{
    struct span query = query_of(head->target);

    for (struct parameter each; parameter_next(&query, "&", &each);) {
        AUTO_BUFFER struct buffer value = {0}, target = {0};

        parameter_decode(each.value, &value);

        const struct term *term =
            terms_find_named(walk->terms, walk->table, span_of(buffer_text(&value)), each.name);
        if (!term)
            continue;
        buffer_add(&target, head->target, (size_t)(each.value.start - head->target));
        parameter_encode(walk->table->items[term->current]->value, &target);
        buffer_add_text(&target, each.value.start + each.value.length);
        free(head->target);
        size_t read = target.length - query.length;
        head->target = buffer_take(&target);
        query.start = head->target + read;
    }
}

static struct fields take_fields(struct walk *walk, const struct fields *fields)
{
    struct fields taken = {0};

    walk->places = must_allocate(walk->table->count + 1, 1);
    memset(walk->places, PLACE_NONE, walk->table->count);
    FOR_EACH_FIELD(name, value, fields)
    take_field(walk, name, value, &taken);
    return taken;
}

void credentials_describe(struct secret_table *table, struct head *head, struct buffer *texts)
{
    AUTO_BUFFER struct buffer target = {0};
    struct span query = query_of(head->target);
    struct walk walk = {.table = table};

    take_fields(&walk, &head->fields);
    for (struct parameter each; parameter_next(&query, "&;", &each);)
        note_parameter(&walk, &each);
    parameter_decode(span_of(head->target), &target);
    note_mentions(&walk, (struct span){target.data, target.length});
    note_mentions(&walk, (struct span){head->fields.text.data, head->fields.text.length});
    string_list_add(texts, walk.places);
    string_list_add(texts, walk.foreign ?: "");
    free(walk.places);
}

void credentials_put_in(struct secret_table *table, struct head *head, const struct terms *terms)
{
    struct walk walk = {table, .terms = terms};
    struct fields taken = take_fields(&walk, &head->fields);

    buffer_free(&head->fields.text);
    head->fields = taken;
    put_in_query(&walk, head);
    free(walk.places);
}
