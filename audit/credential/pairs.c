/*
 * A secret's name and then its value, as shells, settings files, headers, queries, SQL and source
 * code write them; and tokens that are known by their shape. No one language is parsed, since they
 * come nested in each other, in any quotes.
 */
#include "audit/credential/search.h"
#include "audit/credential/value.h"
#include "base/text.h"
#include "base/token.h"

struct pairs {
    struct search *search;
    const struct argument *argument;
    struct span previous; /* the name before this one */
    enum secrecy named;   /* of that name: {"name": "DB_PASSWORD", "value": ...} */
    bool in_sql;          /* a statement about a user has begun, or an entry of .netrc */
    bool prompted;        /* a password has been named, which "send" may answer */
    bool identifying;     /* after IDENTIFIED, until BY */
    bool naming_user;     /* after SET PASSWORD FOR, until the equals sign */
};

/* What joins a name to its value. */
struct joint {
    char sign;         /* '=', ':', ',', '(', '>' or ' '; or 0 */
    bool spaced;       /* there are blanks round it */
    bool quoted;       /* the name is */
    const char *value; /* where that starts */
};

/* "login" of "server.login". */
static struct span last_part(struct span name)
{
    const char *dot = span_find_last(name, '.');

    return dot ? between(dot + 1, span_end(name)) : name;
}

/* The type in `password: str = "X"`. */
static const char *after_type(const char *at)
{
    const char *end = at + (*at == '&');

    while (is_letter(*end))
        end++;

    const char *sign = after_spaces(end);
    return sign > end && sign[0] == '=' && sign[1] == ' ' ? after_spaces(sign + 1) : at;
}

static struct joint joint_after(const struct argument *argument, struct span name)
{
    const char *end = span_end(name), *quote = end + strspn(end, "\\");
    char before = byte_before(argument, name.start);
    struct joint joint = {.quoted = is_one_of(*quote, QUOTES) && before == *quote};

    if (joint.quoted)
        end = quote + 1;
    end += *end == ']';

    const char *at = after_spaces(end);
    if (!is_one_of(*at, "=:,(>") || (at > end && is_one_of(*at, "(>")))
        return (struct joint){(char)(at > end ? ' ' : 0), true, joint.quoted, at};
    joint.spaced = at > end;
    joint.sign = *at++;
    if ((joint.sign == ':' && (*at == '=' || (*at == '-' && before == '{'))) ||
        (joint.sign == '=' && *at == '>' && (at[1] == ' ' || is_one_of(at[1], QUOTES)))) {
        joint.sign = '=';
        at++;
    }
    joint.value = joint.sign == '=' && !joint.spaced && !joint.quoted ? at : after_spaces(at);
    joint.spaced |= joint.value > at;
    if (joint.sign == ':')
        joint.value = after_type(joint.value);
    return joint;
}

/* Each of the next functions returns the value that it has hidden, or an empty span. */

static struct span offer(struct pairs *pairs, struct span value, enum secrecy secrecy)
{
    return search_offer(pairs->search, value, secrecy) ? value : (struct span){0};
}

static bool is_header(struct span name)
{
    return is_listed(name, "authorization proxy-authorization cookie set-cookie") ||
           (span_find(name, '-') && (is_capital(*name.start) || span_starts(name, "x-")));
}

static struct span in_header(struct pairs *pairs, struct span name, const char *at,
                             enum secrecy secrecy)
{
    const struct argument *argument = pairs->argument;
    char before = byte_before(argument, name.start);
    const char *scheme = at;

    while (is_name_byte(*at))
        at++;
    if (*at == ' ' && is_listed(between(scheme, at), value_schemes))
        at = after_spaces(at);
    else
        at = scheme;

    struct span value;
    if (before == '\n' || (!argument->is_script && (!before || before == '=')))
        value = value_to_line_end(pairs->search, at);
    else if (is_one_of(before, QUOTES))
        value = value_in_quotes(pairs->search, at, name.start - 1, argument);
    else
        value = value_as_word(pairs->search, at, argument, "");

    /* Cookies are divided as commands are. */
    if (is_listed(name, "cookie set-cookie"))
        return value_hide_cookies(pairs->search, value);
    if (span_find(value, ' ') && is_made_of(value, is_letter, " ,.-"))
        return (struct span){0};
    return offer(pairs, value, secrecy);
}

/* NAME=VALUE. */
static struct span in_assignment(struct pairs *pairs, struct span name, const char *at,
                                 enum secrecy secrecy)
{
    const struct argument *argument = pairs->argument;
    char before = byte_before(argument, name.start);
    struct search *search = pairs->search;

    if (before == '?' || (before == '#' && is_name_byte(byte_before(argument, name.start - 1))) ||
        (before == '&' && byte_before(argument, name.start - 1) != '&'))
        return offer(pairs, value_as_word(search, at, argument, "&#"), secrecy);
    if (argument->is_plain && (!before || is_one_of(before, "=:/")))
        return offer(pairs, value_to_end(search, at), secrecy);
    if (is_one_of(before, QUOTES) && !is_one_of(*at, QUOTES))
        return offer(pairs,
                     value_before_next_field(value_in_quotes(search, at, name.start - 1, argument)),
                     secrecy);

    /* As an argument of a call, only a literal is a value: connect(password=password). */
    bool is_keyword =
        before == '(' || (before == ' ' && byte_before(argument, name.start - 1) == ',');
    struct span value = value_as_word(search, at, argument,
                                      is_keyword      ? ","
                                      : before == '{' ? "}"
                                                      : "");
    if (value.start == at && value_is_code(value, is_keyword))
        return (struct span){0};
    if (value.start == at && before == ',')
        value = value_before_next_field(value);
    /* sed's s/OLD/NAME=VALUE/ */
    if (before == '/' && value.length > 1 && span_end(value)[-1] == '/')
        value.length--;
    if (value.start == at && before == '\n' && is_one_of(*span_end(value), OPERATORS))
        value = value_of_setting(search, value);
    return offer(pairs, value, secrecy);
}

/* NAME: VALUE or NAME = VALUE with no quotes, which prose and source code have too. */
static struct span in_setting(struct pairs *pairs, struct span name, const struct joint *joint,
                              enum secrecy secrecy)
{
    const struct argument *argument = pairs->argument;
    struct search *search = pairs->search;
    const char *line = name.start, *at = value_after_block_sign(joint->value);

    while (is_one_of(byte_before(argument, line), " \t-"))
        line--;

    bool own_line = byte_before(argument, line) == '\n';
    struct span value = value_as_word(search, at, argument, own_line ? "" : ",}");
    if (own_line || (line == argument->start && !argument->is_script))
        value = value_of_setting(search, value);

    bool in_code =
        *span_end(value) == ',' || span_starts(name, "self.") || span_starts(name, "this.");
    if (!value.length || is_one_of(*at, "[{") || value_is_code(value, in_code) ||
        is_listed(value, "string str number int bool boolean bytes text any required optional read "
                         "write inherit await new"))
        return (struct span){0};

    const char *next = after_spaces(span_end(value));
    bool goes_on = next > span_end(value) && (is_name_byte(*next) || is_one_of(*next, "/~"));
    if (goes_on && secrecy == SECRECY_PHRASE && own_line) {
        struct span phrase = value_to_line_end(search, at);

        if (search_offer(search, phrase, secrecy))
            return phrase;
    }
    if (goes_on && secrecy == SECRECY_LIKELY)
        secrecy = SECRECY_POSSIBLE;
    if ((goes_on || secrecy == SECRECY_LIKELY) && is_made_of(value, is_letter, "-.,"))
        return (struct span){0};
    return offer(pairs, value, is_made_of(value, is_digit, "") && goes_on ? SECRECY_NONE : secrecy);
}

/* NAME:VALUE is also an image and its tag, a script of npm's, and a file and its line. */
static struct span after_tight_colon(struct pairs *pairs, struct span name, const char *at,
                                     enum secrecy secrecy)
{
    char before = byte_before(pairs->argument, name.start);
    bool whole = pairs->argument->is_plain && !before;
    struct span value = whole ? value_to_end(pairs->search, at)
                              : value_as_word(pairs->search, at, pairs->argument, ",}");

    if (is_one_of(before, ":/") || *at == '/' || *at == ':')
        return (struct span){0};
    if (span_equal(name, "pass") ||
        (secrecy == SECRECY_PHRASE && !is_made_of(value, is_small, ":-")))
        return offer(pairs, value, SECRECY_CERTAIN);
    return offer(pairs, value, SECRECY_POSSIBLE);
}

static struct span in_literal(struct pairs *pairs, const char *at, enum secrecy secrecy)
{
    struct span value = value_as_word(pairs->search, at, pairs->argument, "");

    /* "Authorization": "Bearer X" */
    const char *space = span_find(value, ' ');
    if (space && is_listed(between(value.start, space), value_schemes))
        value = between(space + 1, span_end(value));
    else if (space && secrecy != SECRECY_PHRASE && is_made_of(value, is_letter, " ,.:!"))
        return (struct span){0};
    return offer(pairs, value, secrecy);
}

/* NAME VALUE. Options and the verbs that set something are left to find_in_commands(). */
static struct span after_blank(struct pairs *pairs, struct span name, const char *at)
{
    bool announces = pairs->in_sql && is_listed(name, "password passwd");

    if (pairs->identifying && is_listed(name, "by as")) {
        pairs->identifying = false;
        announces = true;
    }
    if (!announces && !is_listed(name, "bearer basic requirepass masterauth rootpw"))
        return (struct span){0};

    struct span value = value_as_word(pairs->search, at, pairs->argument, "");
    bool is_bare = value.start == at;
    if (is_listed(name, "basic"))
        return offer(pairs, value, SECRECY_POSSIBLE);
    if (is_bare && (looks_like_option(value) || looks_dotted(value) ||
                    (is_made_of(value, is_letter, "-,.") && value.length < 12)))
        return (struct span){0};
    return offer(pairs, value, SECRECY_CERTAIN);
}

/* NAME("VALUE") and set("NAME", "VALUE"), where the literal is more often another name. */
static struct span in_call(struct pairs *pairs, struct span name, const struct joint *joint,
                           enum secrecy secrecy)
{
    static const char setters[] =
        "define set setenv putenv setdefault getenv add setProperty setRequestHeader add_header";
    bool is_sure = joint->sign == '('
                       ? pairs->in_sql && secrecy == SECRECY_PHRASE
                       : is_listed(last_part(pairs->previous), setters) || is_header(name) ||
                             is_listed(pairs->previous, "os.environ.get ENV.fetch");

    if (joint->sign != '(' && !(joint->sign == ',' && joint->quoted))
        return (struct span){0};
    return in_literal(pairs, joint->value, is_sure ? secrecy : SECRECY_POSSIBLE);
}

/* login("USER", "PASSWORD") and auth=("USER", "PASSWORD"), from just after the bracket. */
static struct span in_second_literal(struct pairs *pairs, const char *at)
{
    if (!value_is_quoted(at))
        return (struct span){0};
    at = span_end(value_as_word(pairs->search, at, pairs->argument, ""));
    at += *at == '\\';
    if (!is_one_of(*at, QUOTES) || at[1] != ',' || !value_is_quoted(at = after_spaces(at + 2)))
        return (struct span){0};
    return in_literal(pairs, at, SECRECY_CERTAIN);
}

/* The literal in `TOKEN || "X"`, where it stands in for a variable that is not set; or NULL. */
static const char *fallback_after(struct span name)
{
    const char *end = span_end(name), *at = after_spaces(end + strspn(end, "\\'\")]"));
    const char *value = text_after(at, "||") ?: text_after(at, "??") ?: text_after(at, "or ");

    return value && value_is_quoted(value = after_spaces(value)) ? value : NULL;
}

/* The forms in which something else stands between the name and a literal. */
static struct span at_a_distance(struct pairs *pairs, struct span name, const struct joint *joint)
{
    const char *fallback = fallback_after(name);

    if (fallback)
        return in_literal(pairs, fallback, name_secrecy(name));
    if (!value_is_quoted(joint->value))
        return (struct span){0};
    if (joint->sign == ' ' && span_equal(pairs->previous, "define"))
        return in_literal(pairs, joint->value, name_secrecy(name));
    /* SET PASSWORD FOR user = 'X', and PostgreSQL's crypt('X', salt). */
    if ((joint->sign == '=' && pairs->naming_user) ||
        (joint->sign == '(' && pairs->prompted && is_listed(name, "crypt")))
        return in_literal(pairs, joint->value, SECRECY_PHRASE);
    return (struct span){0};
}

/* The forms in which the name is a verb's, and not the secret's. */
static struct span after_verb(struct pairs *pairs, struct span name, const struct joint *joint)
{
    if (pairs->prompted && is_listed(last_part(name), "send sendline") &&
        value_is_quoted(joint->value)) {
        struct span line = value_as_word(pairs->search, joint->value, pairs->argument, "");
        const char *end = span_end(line);

        pairs->prompted = false;
        if (line.length > 2 && end[-2] == '\\' && is_one_of(end[-1], "rn"))
            line.length -= 2;
        return offer(pairs, line, SECRECY_CERTAIN);
    }
    if ((joint->sign == '(' || (joint->sign != ' ' && is_one_of(*joint->value, "(["))) &&
        is_listed(last_part(name), "login auth authenticate basic_auth BasicAuth HTTPBasicAuth "
                                   "HTTPDigestAuth SetBasicAuth"))
        return in_second_literal(pairs, joint->value + (joint->sign != '('));
    return (struct span){0};
}

static enum secrecy secrecy_of(const struct pairs *pairs, struct span name)
{
    bool in_query = is_one_of(byte_before(pairs->argument, name.start), "?&");

    if (pairs->named && is_listed(name, "value ParameterValue --value default"))
        return pairs->named;
    if (in_query && is_listed(name, "key sig signature X-Amz-Signature X-Goog-Signature appid"))
        return SECRECY_CERTAIN;
    if (in_query && is_listed(name, "code session sid ticket"))
        return SECRECY_POSSIBLE;
    if (is_listed(pairs->previous, "pragma") && is_listed(name, "key rekey"))
        return SECRECY_PHRASE;
    /* What a test suite prints. */
    if (span_equal(name, "PASS") && *span_end(name) == ':')
        return SECRECY_NONE;
    return name_secrecy(name);
}

static struct span after_name(struct pairs *pairs, struct span name)
{
    struct joint joint = joint_after(pairs->argument, name);
    char before = byte_before(pairs->argument, name.start);
    bool literal = value_is_quoted(joint.value);

    if (before == '$')
        return (struct span){0};

    struct span found = at_a_distance(pairs, name, &joint);
    if (!found.length && joint.sign)
        found = after_verb(pairs, name, &joint);
    if (found.length || !joint.sign)
        return found;
    if (joint.sign == ' ')
        return after_blank(pairs, name, joint.value);

    enum secrecy secrecy = secrecy_of(pairs, name);
    if (!secrecy)
        return (struct span){0};
    if (joint.sign == '>' && before == '<')
        return offer(pairs, value_to_tag(pairs->search, joint.value), secrecy);
    if (is_one_of(joint.sign, ">(,"))
        return literal ? in_call(pairs, name, &joint, secrecy) : (struct span){0};
    if (*joint.value == '=' && (joint.value[1] == ' ' || value_is_quoted(joint.value + 1)))
        return in_literal(pairs, after_spaces(joint.value + 1), SECRECY_POSSIBLE);
    if (joint.sign == '=' && !joint.spaced && !joint.quoted)
        return in_assignment(pairs, name, joint.value, secrecy);
    /* In `read -p "Password: " name` the quote closes a string. */
    if (literal && (joint.quoted || !value_closes_string(joint.value)))
        return in_literal(pairs, joint.value, secrecy);
    if (literal)
        return (struct span){0};
    if (joint.sign == ':' && !joint.quoted && is_header(name))
        return in_header(pairs, name, joint.value, secrecy);
    if (joint.spaced || joint.quoted)
        return in_setting(pairs, name, &joint, secrecy);
    return after_tight_colon(pairs, name, joint.value, secrecy);
}

static void note_name(struct pairs *pairs, struct span name)
{
    bool is_named = name.length > 2 && pairs->previous.length <= strlen("ParameterKey") &&
                    is_listed(pairs->previous, "name key ParameterKey --name variable");

    pairs->named = is_named ? name_secrecy(name) : SECRECY_NONE;
    if (pairs->naming_user)
        pairs->naming_user = joint_after(pairs->argument, name).sign != '=';
    else
        pairs->naming_user =
            pairs->in_sql && is_listed(name, "for") && is_listed(pairs->previous, "password");
    pairs->previous = name;
    if (name.length > strlen("identified") || !is_letter(*name.start))
        return;
    pairs->in_sql |= is_listed(name, "alter create grant set login machine");
    pairs->prompted |= is_listed(name, "password assword passphrase");
    pairs->identifying |= is_listed(name, "identified");
}

void find_pairs(struct search *search, const struct argument *argument)
{
    struct pairs pairs = {search, argument, .previous = {argument->start, 0}};

    for (const char *at = argument->start; *at;) {
        const char *start = at;

        while (is_name_byte(*at))
            at++;
        if (at == start) {
            at += *at == '\\' && is_one_of(at[1], "nrt") ? 2 : 1;
            continue;
        }

        struct span name = between(start, at);
        struct span found = {start, token_length(start, (size_t)(argument->end - start))};
        if (found.length)
            search_hide(search, found);
        else
            found = after_name(&pairs, name);
        note_name(&pairs, name);
        if (found.length && span_end(found) > at)
            at = span_end(found);
    }
}
