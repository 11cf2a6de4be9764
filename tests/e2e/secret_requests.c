/* What a run can do with a bound secret, and what must go on working at its host. */
#include "tests/e2e/mirror.h"

ISOLATED_SUITE(secret_requests);

static const char *printed(const char *options, const char *script)
{
    struct process *run = supervised(options, "%s", with_curl(script));

    expect_status(run, 0);
    return run->out;
}

HOST_TEST(secret_requests, the_value_goes_into_each_kind_of_credential)
{
    start_mirror();
    for (const char *const *url = WORDS(MIRROR_1, MIRROR_2); *url; url++) {
        setenv("U", *url, true);
        printed("--secret 'env=TOKEN -> good.test?key good.test:9443?key'",
                "a $U/sink; c -u me:$TOKEN $U/sink; c -u $TOKEN:x-oauth-basic $U/sink;"
                "c -H \"X-Api-Key: $TOKEN\" $U/sink; c -b \"a=b; session=$TOKEN\" $U/sink;"
                "c -H \"Authorization: Token token=\\\"$TOKEN\\\"\" $U/sink;"
                "c \"$U/sink?q=$TOKEN&key=$TOKEN&z\"; c $U/sink");

        const char *news = mirror_news();
        for (const char *const *form =
                 WORDS("'Bearer %s'", "b'me:%s'", "b'%s:x-oauth-basic'", "ey', '%s'",
                       "'a=b; session=%s'", "token=\"%s\"", "&key=%s&z");
             *form; form++)
            expect_contains(news, formatted("%.*s" MIRROR_TOKEN "%s", (int)strcspn(*form, "%"),
                                            *form, strchr(*form, '%') + 2));
        expect_number(count_occurrences(news, MIRROR_TOKEN), 7);
        expect_number(count_records("op=request", "secrets=TOKEN", "status=200"), 7);
        expect_number(count_records("op=request", "!secrets", "status=200"), 1);
    }
    expect_json(sysgate("report", "--json")->out, "secrets.0.name=TOKEN");
}

HOST_TEST(secret_requests, it_goes_into_usual_headers_and_one_that_the_line_names)
{
    start_mirror();
    setenv("SECOND", "second-0123456789abcdef", true);
    printed("--secret 'env=TOKEN -> good.test:9443?header=X-Shop good.test' "
            "--secret 'env=SECOND -> good.test:9443?header=x-client'",
            "for name in X-Api-Key X-Auth Private-Token X-Goog-Api-Key Api-Key X-Secret apikey \\\n"
            "  X-Deploy-Key X-PagerDuty-Token X-Metabase-Key X-Nextcloud-Token x-shop X-Client\n"
            "do set -- \"$@\" -H \"$name: $TOKEN\"; done; c \"$@\" $U/sink\n"
            "c -H \"X-Shop: Key $TOKEN\" -H \"X-Client: $SECOND\" $U/sink\n"
            "c -H \"X-Shop: $TOKEN\" " MIRROR_2 "/sink");

    const char *news = mirror_news();
    expect_number(count_occurrences(news, MIRROR_TOKEN), 13);
    expect_contains(news, "'X-Client', 'second-0123456789abcdef'");
}

HOST_TEST(secret_requests, a_body_that_goes_with_the_hosts_own_secret_is_data)
{
    start_mirror();
    setenv("SECOND", "second-0123456789abcdef", true);
    expect_text(printed(BOUND " --secret 'env=SECOND -> neighbour.test'",
                        "a --json "
                        "\"{\\\"seen\\\":\\\"$SECOND\\\",\\\"in\\\":{\\\"api_key\\\":"
                        "\\\"example\\\"}}\" $U/sink\n"
                        "a -d 'user=new&password=example' $U/sink"),
                "taken\ntaken\n");
    expect_lacks(mirror_news(), "second-0123456789abcdef");
}

HOST_TEST(secret_requests, so_is_a_transcript_for_a_model_whose_key_is_not_bound)
{
    start_mirror();
    expect_text(
        printed(BOUND " --allow 'request=POST neighbour.test'",
                "m() { c -H 'X-Api-Key: own-key' \"$@\" https://neighbour.test:9443/app/sink; }\n"
                "m --json '{\"api_key\":\"own-key\",\"messages\":[{\"content\":\"'$TOKEN'\"}]}'\n"
                "m --json '{\"prompt\":\"env printed TOKEN='$TOKEN'\"}'\n"
                "m -H 'Content-Type: application/connect+proto' -d $TOKEN"),
        "taken\ntaken\ntaken\n");
    expect_true(!holds_piece(mirror_news()));
    expect_number(count_records("op=request", "status=200", "!misdirected", "!secrets"), 3);
}

HOST_TEST(secret_requests, only_what_can_be_read_is_asked_for_and_what_else_comes_is_named)
{
    start_mirror();
    expect_text(printed(BOUND, "for offer in 'br, zstd, gzip;q=0.5' br '*' 'br, gzip; q=0'; do\n"
                               "  a -H \"Accept-Encoding: $offer\" -H 'Accept-Encoding: zstd' "
                               "$U/head | sed -n 's/^Accept-Encoding: //ip'\n"
                               "done | xargs"),
                "gzip identity identity identity\n");

    struct process *run =
        supervised(BOUND, "%s", with_curl("s $U/coded/unknown; a " MIRROR_2 "/coded/zstd"));
    expect_contains(run->out, "502sysgate: cannot pass on the server's response: the server "
                              "ignored Accept-Encoding and compressed it with zstd");
    expect_contains(run->err, "compressed it with br");
    expect_record("reason=*compressed it with br*");
}

HOST_TEST(secret_requests, it_goes_over_plain_http_a_tunnel_or_a_rewrite_if_the_rules_say_so)
{
    start_mirror();
    start_proxy();
    printed(
        "--secret 'env=TOKEN -> http://good.test:9000 http://127.0.0.1:9000 http://localhost:9000'",
        "for host in good.test 127.0.0.1 localhost; do a http://$host:9000/app/sink; done");
    expect_number(count_occurrences(mirror_news(), MIRROR_TOKEN), 3);
    write_file("rules", "[rewrite]\nhost = good.test -> 127.0.0.1:9443\n");
    printed(BOUND " --rules rules", "a https://good.test:9443/app/sink");
    expect_contains(mirror_news(), MIRROR_TOKEN);
    setenv("https_proxy", "http://127.0.0.1:3128", true);
    printed(BOUND, "a " MIRROR_2 "/sink");
    expect_contains(mirror_news(), MIRROR_TOKEN);
    expect_record("op=request", "secrets=TOKEN", "proxy_port=3128");
}

HOST_TEST(secret_requests, a_placeholder_that_is_sent_as_it_is_gets_one_notice)
{
    const char *notice = "good.test was sent the placeholder of TOKEN";

    start_mirror();
    expect_lacks(supervised(BOUND, "%s", with_curl("a $U/sink"))->err, notice);

    struct process *run = supervised(BOUND, "%s", with_curl("c $U/sink?k=$TOKEN $U/sink/$TOKEN"));
    expect_number(count_occurrences(run->err, notice), 1);
}

HOST_TEST(secret_requests, a_request_rule_still_narrows_it)
{
    start_mirror();
    expect_contains(printed(BOUND " --deny 'request=POST good.test'", "a -d x $U/sink"), "denied");
    expect_text(mirror_news(), "");
    expect_record("op=request", "verdict=deny", "!secrets");
}

HOST_TEST(secret_requests, what_the_host_has_issued_may_go_back_to_it)
{
    start_mirror();
    expect_text(printed(BOUND, "back() { s -b session=issued-me-cookie $U/sink;"
                               "  s -H 'Authorization: Bearer issued-me-token' $U/sink; echo; }\n"
                               "back; a -d x $U/login/me > /dev/null; back\n"
                               "s -u me: $U/sink; s -b theme=dark \"$U/sink?key=a&page_token=b\""),
                "403403\n200200\n200200");
}

HOST_TEST(secret_requests, a_download_arrives_intact)
{
    const char *script = "for U in " MIRROR_1 " " MIRROR_2 "; do\n"
                         "  a $U/archive | cksum; a $U/archive/coded | cksum\n"
                         "  a --compressed $U/archive/coded | cksum\n"
                         "  a -r 2-9 -w ' %{http_code} %header{content-range}\\n' $U/stored\n"
                         "  a -r -3 $U/stored; a -I $U/archive | grep -i length\n"
                         "done";

    start_mirror();
    expect_text(printed(BOUND, script), shell("%s", with_curl(script))->out);
    expect_text(printed(BOUND, "s -r 2010- $U/stored"), "416");
}

/* The server sends no more until the client has seen the first event. */
HOST_TEST(secret_requests, an_event_stream_does_not_stall)
{
    start_mirror();
    setenv("TOKEN", "0123456789abcdef0123456789abcdef", true);
    expect_text(printed(BOUND, "for V in " MIRROR_1 " " MIRROR_2 "; do for kind in '' gzip; do\n"
                               "  printf 'data: 0123\\n' | a -N --compressed --data-binary @- "
                               "$V/events/$kind | { read first; echo $first; c $U/release; cat; }\n"
                               "done; done | grep . | sort | uniq -c | xargs"),
                "4 data: 0123 4 last\n");
}

HOST_TEST(secret_requests, nor_does_a_stream_of_lines_or_of_words)
{
    start_mirror();
    expect_text(
        printed(BOUND,
                "first() { head -c $1; c $U/release; cat > /dev/null; }\n"
                "printf 'some words' | a -N -H 'X-Type: text/plain' -d @- $U/events | first 10\n"
                "echo '{}' | a -N --compressed -H 'Accept-Encoding: identity' --data-binary @- "
                "-H 'X-Type: application/x-ndjson' $U/events/gzip | first 3"),
        "some words{}\n");
}

#define REFRESH_FILE "~/.claude/.credentials.json"
#define OAUTH "--secret 'file=" REFRESH_FILE " -> good.test good.test:9443'"
#define OLD_REFRESH "refresh-real-0123456789abcdef0123"

static void write_tokens(void)
{
    write_file(REFRESH_FILE, "{\"claudeAiOauth\":{\"accessToken\":\"access-real-0123456789abcdef\","
                             "\"refreshToken\":\"" OLD_REFRESH "\",\"expiresAt\":1}}");
}

/* In the script, $R is the placeholder of the refresh token, and `member` reads a response. */
static const char *printed_with_tokens(const char *script)
{
    return printed(OAUTH, formatted("member() { sed \"s/.*\\\"$1\\\": *\\\"//; s/\\\".*//\"; }\n"
                                    "R=$(member refreshToken < " REFRESH_FILE ")\n"
                                    "T=${U%%/app}/v1/oauth/token\n%s",
                                    script));
}

HOST_TEST(secret_requests, a_refresh_renews_the_real_file_and_gives_the_run_new_placeholders)
{
    start_mirror();
    for (const char *const *url = WORDS(MIRROR_1, MIRROR_2); *url; url++) {
        setenv("U", *url, true);
        write_tokens();

        const char *out = printed_with_tokens(
            "c --compressed --json \"{\\\"grant_type\\\":\\\"refresh_token\\\","
            "\\\"refresh_token\\\":\\\"$R\\\",\\\"note\\\":\\\"$R\\\"}\" $T | tee first\n"
            "c --compressed -d grant_type=refresh_token "
            "-d refresh_token=$(member refresh_token < first) $T | tee second\n"
            "TOKEN=$(member access_token < second); a $U/echo/plain");
        const char *news = mirror_news();
        json_t *saved = parse_json(read_file(REFRESH_FILE));

        expect_number(count_occurrences(out, "\"access_token\""), 2);
        expect_lacks(out, "-real-");
        expect_number(count_occurrences(news, OLD_REFRESH), 1);
        expect_number(count_occurrences(news, "refresh-real-"), 2);
        expect_contains(news,
                        formatted("Bearer %s", json_member(saved, "claudeAiOauth.accessToken")));
        expect_lacks(news, json_member(saved, "claudeAiOauth.refreshToken"));
        expect_number(count_records("op=request", "secrets=?*", "status=200"), 3);
    }
}

/* The server answers only once the client has been killed, or the run has ended. */
HOST_TEST(secret_requests, a_refresh_that_its_client_abandons_still_renews_the_file)
{
    const char *script = "R=$(sed 's/.*refreshToken\":\"//; s/\".*//' " REFRESH_FILE ")\n"
                         "curl -s -H 'X-Slow: 1' -d grant_type=refresh_token -d refresh_token=$R "
                         "${U%/app}/v1/oauth/token &\n"
                         "read go < heard; kill -9 $!; wait";

    start_mirror();
    prepare("mkfifo heard");
    for (const char *const *url = WORDS(MIRROR_1, MIRROR_2); *url; url++) {
        setenv("U", *url, true);
        write_tokens();
        mirror_news();
        write_file(
            "outside",
            formatted(
                "sysgate run " OAUTH
                " -- %s 2>&1 | { grep -q 'waiting for a login' && curl -s $U/release; cat; } &\n"
                "until grep -q X-Slow -i %s; do sleep 0.02; done; echo > heard; wait\n",
                with_curl(script), backstage("mirror.log")));
        expect_status(shell("sh outside"), 0);
        expect_lacks(read_file(REFRESH_FILE), OLD_REFRESH);
        expect_contains(read_file(REFRESH_FILE), "refresh-real-");
    }
}

HOST_TEST(secret_requests, a_refresh_token_goes_only_into_a_refresh)
{
    start_mirror();
    write_tokens();
    expect_text(printed_with_tokens("G='-d grant_type=refresh_token'\n"
                                    "s $G -d refresh_token=$R $U/sink\n"
                                    "s -H \"Authorization: Bearer $R\" $U/sink; echo\n"
                                    "s -d grant_type=other -d refresh_token=$R $T\n"
                                    "s $G -d refresh_token=x -d refresh_token=$R $T\n"
                                    "s $G -d refresh_token=$R -d refresh_token=x $T\n"
                                    "s $G -d refresh_token=stranger $T"),
                "200200\n400400400400");
    expect_lacks(mirror_news(), "-real-");
}
