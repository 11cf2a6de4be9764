/* Recognises the tokens of well-known services by their shape. */
#include "base/token.h"

#include <string.h>
#include <sys/param.h>

#include "base/array.h"

enum {
    UPPER = 1 << 0,
    LOWER = 1 << 1,
    DIGIT = 1 << 2,
    UNDERSCORE = 1 << 3,
    DASH = 1 << 4,
    BASE62 = UPPER | LOWER | DIGIT,
    BASE64 = BASE62 | UNDERSCORE | DASH,
};

/* A prefix, and then a body. */
struct token_shape {
    const char *prefix; /* in which "?" is any small letter */
    unsigned alphabet;
    unsigned needs; /* the body has one of these, which tells it from a name made of words */
    size_t least;
    size_t most; /* or 0 */
    size_t dots; /* that divide the body */
};

static const struct token_shape shapes[] = {
    {"gh?_", BASE62, .least = 20},                                    /* GitHub */
    {"github_pat_", BASE62 | UNDERSCORE, UPPER | DIGIT, .least = 20}, /* GitHub */
    {"glpat-", BASE64, .least = 20},                                  /* GitLab */
    {"sk-", BASE64, UPPER | DIGIT, .least = 20},                      /* OpenAI, Anthropic */
    {"?k_live_", BASE62, .least = 16},                                /* Stripe */
    {"AKIA", UPPER | DIGIT, .least = 16, .most = 16},                 /* AWS */
    {"ASIA", UPPER | DIGIT, .least = 16, .most = 16},                 /* AWS, temporary */
    {"AIza", BASE64, .least = 35, .most = 35},                        /* Google */
    {"xox?-", BASE62 | DASH, .least = 10},                            /* Slack */
    {"npm_", BASE62, .least = 30},                                    /* npm */
    {"pypi-AgE", BASE64, .least = 30},                                /* PyPI */
    {"hf_", BASE62, UPPER | DIGIT, .least = 30},                      /* Hugging Face */
    {"?k_test_", BASE62, .least = 16},                                /* Stripe */
    {"whsec_", BASE62, .least = 24},                                  /* Stripe */
    {"gl?t-", BASE64, UPPER | DIGIT, .least = 20},                    /* GitLab */
    {"xapp-", BASE62 | DASH, DIGIT, .least = 20},                     /* Slack */
    {"ya29.", BASE64, .least = 20},                                   /* Google */
    {"GOCSPX-", BASE64, .least = 20},                                 /* Google */
    {"SG.", BASE64, DIGIT, .least = 40, .dots = 1},                   /* SendGrid */
    {"hv?.", BASE64, DIGIT, .least = 24},                             /* Vault */
    {"do?_v1_", BASE62, .least = 40},                                 /* DigitalOcean */
    {"dckr_pat_", BASE64, .least = 20},                               /* Docker */
    {"shp??_", BASE62, DIGIT, .least = 32},                           /* Shopify */
    {"dapi", BASE62, DIGIT, .least = 32, .most = 32},                 /* Databricks */
    {"gsk_", BASE62, DIGIT, .least = 40},                             /* Groq */
    {"xai-", BASE62, DIGIT, .least = 40},                             /* xAI */
    {"pplx-", BASE62, DIGIT, .least = 40},                            /* Perplexity */
    {"r8_", BASE62, DIGIT, .least = 30},                              /* Replicate */
    {"lin_api_", BASE62, .least = 30},                                /* Linear */
    {"ntn_", BASE62, DIGIT, .least = 40},                             /* Notion */
    {"sbp_", BASE62, DIGIT, .least = 40},                             /* Supabase */
    {"glsa_", BASE62 | UNDERSCORE, DIGIT, .least = 32},               /* Grafana */
    {"tskey-", BASE64, UPPER | DIGIT, .least = 20},                   /* Tailscale */
    {"ATATT3", BASE64, .least = 40},                                  /* Atlassian */
    {"AGE-SECRET-KEY-1", UPPER | DIGIT, .least = 50},                 /* age */
    {"eyJ", BASE64, .least = 20, .dots = 2},                          /* a JSON Web Token */
};

struct token_match {
    size_t length; /* of what fits the shape so far */
    bool whole;
};

static unsigned class_of(char byte)
{
    return (byte >= 'A' && byte <= 'Z' ? UPPER : 0U) | (byte >= 'a' && byte <= 'z' ? LOWER : 0U) |
           (byte >= '0' && byte <= '9' ? DIGIT : 0U) | (byte == '_' ? UNDERSCORE : 0U) |
           (byte == '-' ? DASH : 0U);
}

static struct token_match match_shape(const struct token_shape *shape, const char *bytes,
                                      size_t length)
{
    size_t at = 0, body = 0, dots = 0;
    unsigned seen = 0;

    for (; shape->prefix[at]; at++)
        if (at == length || (shape->prefix[at] == '?' ? class_of(bytes[at]) != LOWER
                                                      : bytes[at] != shape->prefix[at]))
            return (struct token_match){at, false};

    for (; at < MIN(length, TOKEN_LONGEST); at++, body++) {
        if (bytes[at] == '.' && dots < shape->dots)
            dots++;
        else if (!(class_of(bytes[at]) & shape->alphabet))
            break;
        else if (shape->most && body == shape->most)
            return (struct token_match){0, false};
        seen |= class_of(bytes[at]);
    }
    return (struct token_match){at, body >= shape->least &&
                                        (!shape->needs || seen & shape->needs) &&
                                        (dots == shape->dots || (dots && at == TOKEN_LONGEST))};
}

size_t token_length(const char *bytes, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(shapes) && length; i++) {
        if (*shapes[i].prefix != *bytes && *shapes[i].prefix != '?')
            continue;

        struct token_match match = match_shape(&shapes[i], bytes, length);

        if (match.whole)
            return match.length;
    }
    return 0;
}

size_t token_prefix_length(const char *bytes, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        if (match_shape(&shapes[i], bytes, length).length >= strlen(shapes[i].prefix))
            return strlen(shapes[i].prefix);
    return 0;
}

bool token_may_continue(const char *bytes, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(shapes) && length < TOKEN_LONGEST; i++)
        if (match_shape(&shapes[i], bytes, length).length == length)
            return true;
    return false;
}
