/* A bound host that gives back what it is sent. */
#include "tests/e2e/mirror.h"

#include "base/embed.h"

EMBED(web_mirror_source, "tests/fixtures/web_mirror.py");

enum {
    PIECE = 12
};

void start_mirror(void)
{
    start_nginx();
    write_file(backstage("web_mirror.py"), web_mirror_source);
    start_logged(formatted("/usr/bin/python3 -B %s %s", backstage("web_mirror.py"), backstage("")),
                 backstage("mirror.log"), "ready");
    mirror_news();
    setenv("TOKEN", MIRROR_TOKEN, true);
    setenv("U", MIRROR_1, true);
}

const char *mirror_news(void)
{
    const char *news = read_file(backstage("mirror.log"));

    write_file(backstage("mirror.log"), "");
    return news;
}

const char *with_curl(const char *script)
{
    write_file("script", formatted("c() { curl -sS \"$@\" 2>&1; }\n"
                                   "a() { c -H \"Authorization: Bearer $TOKEN\" \"$@\"; }\n"
                                   "s() { curl -so /dev/null -w '%%{http_code}' \"$@\"; }\n%s\n",
                                   script));
    return "sh script";
}

bool holds_piece(const char *text)
{
    for (const char *at = &MIRROR_TOKEN[strlen("tok_")]; strlen(at) >= PIECE; at++)
        if (memmem(text, strlen(text), at, PIECE))
            return true;
    return false;
}
