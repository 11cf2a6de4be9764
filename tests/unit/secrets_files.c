/* Finding the secrets in a file, and putting them back. */
#include <criterion/criterion.h>

#include "base/array.h"
#include "helpers/secrets/jobs.h"
#include "helpers/secrets/restore.h"
#include "supervisor/secrets/stand_in.h"

static struct span span_of(const char *text)
{
    return (struct span){text, strlen(text)};
}

/* The copy, or why there is none. */
static char *copy_of(const char *format, const char *text)
{
    const struct buffer file = {.data = (char *)text, .length = strlen(text)};
    AUTO_BUFFER struct buffer job = MESSAGE_EMPTY;
    AUTO_SECRETS struct secrets secrets = {0};
    struct buffer copy = {0};
    struct field problem;
    size_t at = 0;

    message_add_text(&job, format);
    message_add_text(&job, text);
    message_add_text(&job, " WITHHELD ");
    secrets_job_find(&job, 0, &secrets.reply);
    cr_assert(message_next(&secrets.reply, &at, &problem) &&
              secrets_take(&secrets, at, file.length));
    if (problem.length)
        return must_copy(problem.data);
    stand_in_copy(&file, &secrets, &copy);
    return buffer_take(&copy);
}

/* The file as it would land, or why it would not. With no edit, the copy itself comes back. */
static char *restored(const char *format, const char *text, const char *edit)
{
    AUTO_FREE char *copy = copy_of(format, text);
    AUTO_LISTING struct listing real = listing_of(format, span_of(text), " WITHHELD ");
    AUTO_BUFFER struct buffer out = {0};

    return restore_secrets(&real, span_of(copy), span_of(edit ?: copy), false, &out)
               ?: buffer_take(&out);
}

Test(secrets_files, each_form_is_masked_and_comes_back_byte_for_byte)
{
    static const char *const cases[][3] = {
        {"env",
         "\xef\xbb\xbf"
         "A=word\r\nB = 1 # one\r\n",
         "\xef\xbb\xbf"
         "A=xxxx\r\nB = 1 # one\r\n"},
        {"env", "export A=\"a\nb\\\"c\"\nB='a'\\''b'\n", "export A=\"masked\"\nB='masked'\n"},
        {"env", "A: word\nB=`a\nb`\nC=a\\\nb\nD_E\n", "A: xxxx\nB=`xxx`\nC=xxxx\nD_E\n"},
        {"env", "DB_PASSWORD=1234\nTOKEN_TTL=60\n", "DB_PASSWORD=xxxx\nTOKEN_TTL=60\n"},
        {"env", "A=redis://[::1]:1/0\nB=x://:p@localhost\n",
         "A=redis://[::1]:1/0\nB=maskedxxxxxxxxxx\n"},
        {"env", "A=http://localhost.evil\n# B=old\n", "A=maskedxxxxxxxxxxxxxxx\n# B=xxx\n"},
        {"npm", "_auth=${WITHHELD}\n_auth=${A}\n", "#masked##########\n_auth=${A}\n"},
        {"npm", "always-auth=true\r//r/:_password=a\r", "always-auth=true\r#masked#########\r"},
        {"ini", "u =\n  x://a:b@c\n  x://d\nv=1\n", "u =\n  x://c\n  x://d    \nv=1\n"},
        {"ini", "Proxy = a:b@c\nu = http://T0K@d\n", "Proxy = c    \nu = http://d    \n"},
        {"toml", "token = '''\na''' # b\n", "#masked######### # b\n"},
        {"git", "[url \"x://a:b@c\"]\nk = git@c:\n", "[url \"x://c\"]    \nk = git@c:\n"},
        {"git", "[a]\nurl = https://Org@dev.test/a\n", "[a]\nurl = https://Org@dev.test/a\n"},
        {"properties", "u=x://a:b@c\na.password=b\\\n c\n", "    u=x://c\n#masked#########\n"},
        {"yaml", "a:\n  npmAuthToken:\n    b\n  c: d\n", "a:\n  #masked############\n  c: d\n"},
        {"netrc", "machine a\npassword b\n# c\ndefault\n", "#masked#############\n# c\n#masked\n"},
        {"xml", "<s><password>a</password></s>", "<s><!--masked#########--></s>"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *copy = copy_of(cases[i][0], cases[i][1]);
        AUTO_FREE char *back = restored(cases[i][0], cases[i][1], NULL);

        cr_expect_str_eq(copy, cases[i][2], "%zu: %s", i, copy);
        cr_expect_str_eq(back, cases[i][1], "%zu: %s", i, back);
    }
}

Test(secrets_files, what_cannot_be_parsed_has_its_line_named)
{
    static const char *const cases[][2] = {
        {"env", "A=1\nB='a\n"},
        {"env", "A=1\na stray line\n"},
        {"env", "A=1\nq8Zr2LmX0pTs7VbN4kWd1A==\n"},
        {"toml", "a=1\nb = [\n"},
        {"git", "[a]\n[b \"c]\n"},
        {"netrc", "\nword\n"},
        {"xml", "<a>\n</b>"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *problem = copy_of(cases[i][0], cases[i][1]);

        cr_expect(strncmp(problem, "line 2 ", 7) == 0, "%zu: %s", i, problem);
    }
}

Test(secrets_files, a_tools_own_rewriting_keeps_the_secret_or_is_refused)
{
    static const char *const cases[][4] = {
        {"npm", "a = 1\n//r/:_auth=S\n", "a=1\nb=2\n", "a=1\nb=2\n//r/:_auth=S\n"},
        {"npm", "//r/:_auth=S\n", "//r/:_auth=T\n", "the real value of //r/:_auth would be lost"},
        {"toml", "[a]\ntoken='S'\n", "[b]\nc=1\n", "[b]\nc=1\n[a]\ntoken='S'\n"},
        {"yaml", "a:\n  b: 1\n  npmAuthToken: S\n", "a:\n  b: 2\n\nc: 3\n",
         "a:\n  b: 2\n  npmAuthToken: S\n\nc: 3\n"},
        {"env", "A='word'\n", "B=1\nA=maskedxx\n", "B=1\nA='word'\n"},
        {"env", "A=word\n", "B=xxxx\n", "the real value of A would be lost"},
        {"toml", "a='x://h'\ntoken='S'\n", "a='x://i'\n#masked##\n",
         "the real value of token could be sent to another host"},
        {"properties", "password=S\n", "a=\\\n#masked###\n", "a=\\\n#masked###\npassword=S\n"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *result = restored(cases[i][0], cases[i][1], cases[i][2]);

        cr_expect_str_eq(result, cases[i][3], "%zu: %s", i, result);
    }
}

Test(secrets_files, a_secret_has_the_host_that_its_file_gives)
{
    static const char *const cases[][3] = {
        {"npm", "//r.test:8443/a/:_authToken=S\n", "r.test:8443"},
        {"npm", "_auth=S\nregistry=https://r.test/\n", "r.test"},
        {"git", "[http \"https://g.test/\"]\nextraheader = Authorization: S\n", "g.test"},
        {"ini", "index-url = https://a:S@p.test/s\n", "p.test"},
        {"netrc", "machine n.test login a password S\n", "n.test"},
        {"env", "A=S\n", ""},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_LISTING struct listing listing = listing_of(cases[i][0], span_of(cases[i][1]), "");

        cr_assert_eq(listing.secret_count, 1, "%zu", i);
        cr_expect(same_text(listing.secrets->host, span_of(cases[i][2])), "%zu", i);
    }
}
