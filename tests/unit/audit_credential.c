/* What counts as a credential in a command, and what must be left for the reader. */
#include <criterion/criterion.h>

#include "audit/credential/seen.h"
#include "audit/mask.h"
#include "base/array.h"
#include "base/token.h"

#define BODY "0123456789abcdefghijABCDEFGHIJ012345"

static struct mask mask;

/* Arguments are divided by "|". Returns them with each mask as "#". */
static char *masked(const char *arguments)
{
    AUTO_BUFFER struct buffer list = {0};
    struct buffer out = {0};

    buffer_add(&list, arguments, strlen(arguments) + 1);
    for (char *bar = list.data; (bar = strchr(bar, '|'));)
        *bar++ = '\0';
    mask_arguments(&mask, &list, NULL);
    for (size_t at = 0; at < list.length; at += strlen(list.data + at) + 1) {
        const char *text = list.data + at;

        buffer_add_text(&out, at ? "|" : "");
        for (const char *found; (found = strstr(text, MASK_TEXT)); text = found + strlen(MASK_TEXT))
            buffer_format(&out, "%.*s#", (int)(found - text), text);
        buffer_add_text(&out, text);
    }
    return buffer_take(&out);
}

static void expect_masked(const char *given, const char *wanted)
{
    AUTO_FREE char *got = masked(given);

    cr_expect_str_eq(got, wanted, "%s became %s", given, got);
}

Test(audit_credential, arguments_lose_their_credentials)
{
    static const char *const cases[][2] = {
        {"a|--password=p w;d|b", "a|--password=#|b"},
        {"a|--token|t u|b", "a|--token|#|b"},
        {"a|--client-secret|-x7Qp|b", "a|--client-secret|#|b"},
        {"make|NAME_TOKEN=a&b|all", "make|NAME_TOKEN=#|all"},
        {"env|DB_PASS=a b|c", "env|DB_PASS=#|c"},
        {"a|--build-arg=STRIPE_KEY=k", "a|--build-arg=STRIPE_KEY=#"},
        {"java|-Ddb.password=p", "java|-Ddb.password=#"},
        {"npm|--//host/:_authToken=t", "npm|--//host/:_authToken=#"},
        {"a|-H|Authorization: Bearer t|b", "a|-H|Authorization: Bearer #|b"},
        {"a|--header=authorization: basic t", "a|--header=authorization: basic #"},
        {"git|-c|http.extraHeader=Authorization: Basic t",
         "git|-c|http.extraHeader=Authorization: Basic #"},
        {"a|X-Api-Key:k|Cookie: a=b; c=d", "a|X-Api-Key:#|Cookie: #"},
        {"a|https://me:p@ss@host:1/a@b", "a|https://me:#@host:1/a@b"},
        {"a|http://h/?a=1&access_token=t&b=2", "a|http://h/?a=1&access_token=#&b=2"},
        {"a|{\"api_key\": \"k \\\" l\",\"b\":1}", "a|{\"api_key\": \"#\",\"b\":1}"},
        {"/bin/curl|-u|a:b|-ua:b|-su|a:b|--user=a:b", "/bin/curl|-u|a:#|-ua:#|-su|a:#|--user=a:#"},
        {"mysql|-ppw|db", "mysql|-p#|db"},
        {"sshpass|-p|pw|ssh|-p|22", "sshpass|-p|#|ssh|-p|22"},
        {"docker|login|-p|pw", "docker|login|-p|#"},
        {"curl|-u|ghp_" BODY ":|https://ghp_" BODY ":x@host", "curl|-u|#|https://#@host"},
        {"redis-cli|-a|pw", "redis-cli|-a|#"},
        {"git|https://ghp_" BODY "@host", "git|https://#@host"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_masked(cases[i][0], cases[i][1]);
}

Test(audit_credential, a_script_loses_its_credentials_and_keeps_its_commands)
{
    static const char *const cases[][2] = {
        {"A_TOKEN=t;make", "A_TOKEN=#;make"},
        {"A_TOKEN='a b' make && B_SECRET=\"c d\" e", "A_TOKEN='#' make && B_SECRET=\"#\" e"},
        {"a --password p\\ q b --token \\\n t c", "a --password # b --token \\\n # c"},
        {"a --password 'p'\"'\"'q' b", "a --password '#' b"},
        {"a '--password=p q' b", "a '--password=#' b"},
        {"a \"--token\" \"t\" b", "a \"--token\" \"#\" b"},
        {"a --token=\"t\" --pass='p'; b", "a --token=\"#\" --pass='#'; b"},
        {"curl -u a:b -H \"Authorization: Bearer t\" h",
         "curl -u a:# -H \"Authorization: Bearer #\" h"},
        {"a \"{\\\"token\\\":\\\"t\\\"}\" b", "a \"{\\\"token\\\":\\\"#\\\"}\" b"},
        {"a \"http://h/?token=t\" b", "a \"http://h/?token=#\" b"},
        {"A_TOKEN=\"t$(b)\" --token=u`c`", "A_TOKEN=\"#$(b)\" --token=#`c`"},
        {"A_TOKEN=$B C_TOKEN=\"$(d)\" E_TOKEN= f", "A_TOKEN=$B C_TOKEN=\"$(d)\" E_TOKEN= f"},
        {"a --token\nb", "a --token\nb"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *given = must_format("sh|-c|%s", cases[i][0]);
        AUTO_FREE char *wanted = must_format("sh|-c|%s", cases[i][1]);

        expect_masked(given, wanted);
    }
}

Test(audit_credential, ordinary_commands_stay_as_they_are)
{
    static const char *const commands[] = {
        "docker|run|-u|1000:1000|auth-service:latest",
        "sort|--key=2|key=value",
        "a|--password-file|f|--token-type=bearer|TOKEN_FILE=/f|--max-tokens|9",
        "psql|--no-password|db|--password|--host|h",
        "git|commit|-m|auth: renew the token before it ends",
        "npm|run|auth:test|npm_config_registry_of_the_whole_company=x",
        "pip|install|sk-learn-with-a-very-long-name|task-0123456789abcdefghijABCDEF",
        "curl|-u|me|https://host:8080/login|-p|ssh://git@host/a",
        "mysql|-p|db",
        "a||--token|",
    };

    for (size_t i = 0; i < COUNT_OF(commands); i++)
        expect_masked(commands[i], commands[i]);
}

Test(audit_credential, a_known_value_does_not_disguise_what_announces_another)
{
    mask_add(&mask, "password");

    expect_masked("a|--password=other", "a|--#=#");
}

Test(audit_credential, tokens_are_known_whole_and_at_every_split)
{
    static const char *const tokens[][2] = {
        {"ghp_", BODY},   {"github_pat_", "11A_" BODY},    {"sk-", "ant-api03-" BODY},
        {"npm_", BODY},   {"xoxb-", "12-34-" BODY},        {"AKIA", "0123456789ABCDEF"},
        {"glpat-", BODY}, {"eyJ", "hbGci.eyJzdWIi." BODY},
    };

    for (size_t i = 0; i < COUNT_OF(tokens); i++) {
        AUTO_FREE char *text = must_format("%s%s. More", tokens[i][0], tokens[i][1]);
        size_t length = strlen(text) - strlen(". More");

        cr_expect_eq(token_length(text, strlen(text)), length, "%s", text);
        cr_expect_eq(token_length(text, length), length, "%s", text);
        cr_expect_eq(token_length(text, strlen(tokens[i][0]) + 5), 0, "%s", text);
        for (size_t split = 0; split <= length; split++)
            cr_expect(token_may_continue(text, split), "%.*s", (int)split, text);
        cr_expect_not(token_may_continue(text, length + 1), "%s", text);
    }
    cr_expect_not(token_may_continue("ghost", 5));
    cr_expect_eq(token_length("ASIAPACIFICANDEUROPEANREGIONS", 29), 0);
}

Test(audit_credential, nobody_need_hold_back_more_than_the_longest_token)
{
    static char endless[2 * TOKEN_LONGEST] = "ghp_";

    memset(endless + 4, 'A', sizeof endless - 4);
    cr_expect_not(token_may_continue(endless, TOKEN_LONGEST));
    cr_expect_eq(token_length(endless, sizeof endless), TOKEN_LONGEST);
}

Test(audit_credential, values_are_remembered_until_newer_ones_need_the_room)
{
    struct seen *seen = seen_create();
    char value[32];
    size_t kept = 0;

    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 2000; i++) {
            struct span span = {value, (size_t)sprintf(value, "dummy-%d", i)};

            if (round)
                kept += seen_has(seen, span);
            else
                seen_add(seen, span);
        }
    }
    cr_expect_eq(kept, 2000);
    cr_expect_not(seen_has(seen, (struct span){"dummy-2000", 10}));

    for (int i = 0; i < 200000; i++)
        seen_add(seen, (struct span){value, (size_t)sprintf(value, "flood-%d", i)});
    cr_expect(seen_has(seen, (struct span){value, strlen(value)}));
    seen_free(seen);
}

/* Each table has a random point of its own, and none may put like values in one row. */
Test(audit_credential, values_that_differ_in_a_digit_are_all_remembered_by_every_table)
{
    char value[32];
    size_t lost = 0;

    for (int table = 0; table < 500; table++) {
        struct seen *seen = seen_create();

        for (int i = 0; i < 1000; i++)
            seen_add(seen, (struct span){value, (size_t)sprintf(value, "dummy-%d", i)});
        for (int i = 0; i < 1000; i++)
            lost += !seen_has(seen, (struct span){value, (size_t)sprintf(value, "dummy-%d", i)});
        seen_free(seen);
    }
    cr_expect_eq(lost, 0);
}

/* Were any of these read again for each repetition, the test would take hours. */
Test(audit_credential, a_long_repetitive_script_is_masked_and_keeps_its_end)
{
    static const char *const pieces[] = {
        "token=",       "token=\"/ -a ", "token='",     "password: a;",
        "a://a:/",      "a://a:b/@",     "a:@",         "\"'",
        "htpasswd -b ", "-----",         "Cookie:a=b;", "PRIVATE KEY-----",
        "<token>",      "echo a|su|",    "aaaaaa1",     "token:a::",
        "\\",           "eyJ.",
    };

    mask.seen = seen_create();
    expect_masked("a|--token|aaaaaa1aaaaaa1", "a|--token|#");
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        AUTO_BUFFER struct buffer list = {0};

        buffer_add(&list, "sh\0-c", sizeof "sh\0-c");
        while (list.length < 1 << 19)
            buffer_add_text(&list, pieces[i]);
        buffer_add(&list, "\nrm -rf data", sizeof "\nrm -rf data");
        mask_arguments(&mask, &list, NULL);
        cr_expect(memmem(list.data, list.length, "\nrm -rf data", 12), "%s", pieces[i]);
    }
}
