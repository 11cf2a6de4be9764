/* Bodies from a bound host that take seconds to read. */
#include "tests/e2e/mirror.h"

ISOLATED_SUITE(slow_secret_bodies);

HOST_TEST(slow_secret_bodies, one_that_is_kept_whole_cannot_expand_without_end)
{
    start_mirror();
    expect_contains(supervised(BOUND, "%s", with_curl("a $U/bomb"))->out, "1 GiB when expanded");
}

HOST_TEST(slow_secret_bodies, a_large_download_arrives_intact)
{
    const char *line = with_curl("for version in 1.1 2; do for name in random text; do\n"
                                 "  a --http$version https://good.test/$name | cksum\n"
                                 "done; done");

    start_mirror();
    prepare("head -c 30M /dev/urandom | tee %s | base64 -w 0 > %s", backstage("site/random"),
            backstage("site/text"));
    expect_text(supervised(BOUND, "%s", line)->out, shell("%s", line)->out);
    expect_number(count_records("op=request", "secrets=TOKEN", "status=200"), 4);
}

HOST_TEST(slow_secret_bodies, git_lfs_uploads_with_the_token_that_it_is_issued)
{
    start_mirror();
    prepare("git init -q . && git config lfs.url $U/lfs && git config lfs.locksverify false && "
            "git remote add origin $U/repository && echo large | git lfs clean > pointer");
    expect_status(
        supervised(
            BOUND, "%s",
            with_curl("git lfs push --object-id origin $(sed -n 's/oid sha256://p' pointer)")),
        0);

    const char *news = mirror_news();
    expect_contains(news, MIRROR_TOKEN);
    expect_contains(strstr(news, "PUT /app/sink/object") ?: news, "RemoteAuth issued-for-lfs");
}
