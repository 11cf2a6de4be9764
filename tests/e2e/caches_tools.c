/* What the default profile gives particular tools, tried without those tools. */
#include <fnmatch.h>
#include <sys/socket.h>

#include "tests/e2e/caches.h"
#include "tests/e2e/native.h"

ISOLATED_SUITE(caches_tools);

#define BAZEL "~/.cache/bazel/_bazel_dev"

Test(caches_tools, each_cache_is_lent_and_what_a_run_writes_stays_with_its_project)
{
    setenv("USER", "dev", true);
    setenv("DENO_DIR", absolute("~/deno"), true);
    setenv("CACHES",
           ".cache/pre-commit .cache/ms-playwright .cache/deno/npm deno/remote .cache/composer "
           ".cache/bazel/_bazel_dev/cache .cache/bazelisk .nuget/packages .local/share/NuGet "
           ".dotnet .gradle/wrapper .gradle/jdks .m2/wrapper .pnpm-store",
           true);
    prepare("cd; for cache in $CACHES; do mkdir -p $cache; echo lent > $cache/file; done");

    const char *before = survey_of("$(printf \"$HOME/%s \" $CACHES)");
    expect_works("cd; for cache in $CACHES; do mkdir -p $cache; echo own >> $cache/file; "
                 "paste -s $cache/file; done | uniq",
                 "lent\town\n");
    expect_text(survey_of("$(printf \"$HOME/%s \" $CACHES)"), before);
}

Test(caches_tools, servers_passwords_and_other_projects_data_are_not_lent)
{
    setenv("USER", "dev", true);
    for (const char *const *path =
             WORDS(BAZEL "/0123/server/request_cookie", "~/.local/share/kotlin/daemon/port",
                   "~/.cache/deno/location_data/1/kv.sqlite3", "~/.cache/pre-commit/patch1-2",
                   "~/.cache/ms-playwright/mcp-chrome/Default/Cookies",
                   "~/.dotnet/corefx/cryptography/x509stores/my/a.pfx",
                   "~/.config/chromium/Crash Reports/pending/a.dmp");
         *path; path++) {
        write_file(*path, SECRET);
        setenv("FILE", absolute(*path), true);
        expect_works(
            "! cat \"$FILE\"; mkdir -p \"${FILE%/*}\"; echo own > \"$FILE\"; cat \"$FILE\"",
            "own\n");
        expect_text(read_file(*path), SECRET);
    }
    write_file("~/.config/chromium/Default/Cookies", SECRET);
    expect_status(sysgate("explain", "read", "~/.config/chromium/Default/Cookies"), 1);
}

Test(caches_tools, a_downloaded_browser_or_hook_runs)
{
    write_script("~/.cache/ms-playwright/chromium-1/chrome", "#!/bin/sh\necho browser\n");

    expect_works("~/.cache/ms-playwright/chromium-1/chrome; mkdir -p ~/.cache/pre-commit/repo\n"
                 "cp /bin/echo ~/.cache/pre-commit/repo; ~/.cache/pre-commit/repo/echo hook",
                 "browser\nhook\n");
}

Test(caches_tools, bazels_links_in_the_workspace_show_what_the_run_built)
{
    write_file(BAZEL "/0123/bin/stale", "");
    write_file("bazel-notes/file", "");
    prepare("ln -s " BAZEL "/0123/bin bazel-bin");

    expect_works("mkdir -p " BAZEL "/0123/bin; echo built > bazel-bin/app\n"
                 "stat -c %F bazel-bin bazel-bin/ $PWD/bazel-bin/app bazel-notes/file\n"
                 "test ! -e bazel-bin/stale; cd bazel-bin; ls",
                 "symbolic link\ndirectory\nregular file\nregular empty file\napp\n");
}

Test(caches_tools, dotnet_finds_its_home_and_names_its_servers_apart)
{
    const char *names = "echo $SharedCompilationId $MSBUILDNODEHANDSHAKESALT";

    expect_works(names, "\n");
    prepare("mkdir -p ~/.dotnet ~/.local/share");
    expect_works("test -r ~; test -w ~; test -r ~/.local/share", "");
    expect_status(supervised("", "ls ~"), 2);

    const char *first = supervised("", "%s", names)->out;
    expect_number(count_occurrences(first, "sysgate-"), 2);
    expect_lacks(supervised("", "%s", names)->out, first);
}

Test(caches_tools, a_daemon_that_has_ended_is_no_question_and_a_live_one_is)
{
    const char *connect = "call socket AF_INET SOCK_STREAM 0 , connect %1 address:127.0.0.1";
    struct server *daemon = serve(SOCK_STREAM, "127.0.0.1");

    expect_works(formatted("! %s:%d", connect, free_port()), "3\nECONNREFUSED\n");
    expect_contains(supervised("", "%s:%d", connect, daemon->port)->err, "denied connect");
    expect_number(server_visits(daemon), 0);
}

Test(caches_tools, a_browsers_random_port_is_a_clients_port)
{
    const char *bind = "socket AF_INET SOCK_DGRAM 0 , bind %1 address:0.0.0.0:12345";

    prepare("cp $(command -v call) chrome");
    expect_works(formatted("./chrome %s", bind), "3\n0\n");
    expect_record("op=bind", "port=0", "rule=sysgate:client");
    expect_contains(supervised("", "call %s", bind)->out, "EACCES");
}

Test(caches_tools, bazel_links_to_what_it_built_and_its_server_sees_that)
{
    keep_ptrace();
    prepare("mkdir ~/.cache");
    write_file("spawn.py",
               "import os, sys\nos.waitpid(os.posix_spawn(sys.argv[1], sys.argv[1:], {}), 0)\n");

    expect_works(
        "mkdir -p " BAZEL "/0123; cp /usr/bin/stat " BAZEL "/0123\n"
        "ln -s $(python3 -Sc 'import ctypes, sys; find = ctypes.CDLL(None).realpath;"
        " find.restype = ctypes.c_char_p; print(find(sys.argv[1].encode(), None).decode())' " BAZEL
        "/0123) bazel-out\n"
        "python3 -S spawn.py " BAZEL "/0123/stat -c %F " BAZEL "/0123; ls bazel-out/",
        "directory\nstat\n");
    expect_text(shell("readlink bazel-out")->out, formatted("%s\n", absolute(BAZEL "/0123")));
}

Test(caches_tools, settings_arrive_with_placeholders_for_their_credentials)
{
    static const struct {
        const char *path, *text, *kept;
    } files[] = {
        {"~/.nuget/NuGet/NuGet.Config",
         "<configuration><packageSources><add key=\"corp\" "
         "value=\"https://n.test/v3\"/></packageSources>\r\n"
         "<packageSourceCredentials><corp><add value = '" SECRET
         "' key='ClearTextPassword' /></corp>"
         "<ci><add key=\"ClearTextPassword\" "
         "value=\"%CI_PASSWORD%\"/></ci></packageSourceCredentials>\n"
         "<apikeys><add key=\"https://n.test\" value=\"" SECRET "\"/></apikeys></configuration>",
         "*\"corp\" value=\"https://n.test/v3\"*'masked*%CI_PASSWORD%*"},
        {"~/.bazelrc",
         "build --remote_header=x-key=" SECRET " --jobs=2 --bes_header 'k=Bearer " SECRET "'\n"
         "build --remote_cache=https://me:" SECRET "@c.test --test_env=API_TOKEN=" SECRET "\n",
         "*x-key=masked* --jobs=2 --bes_header 'k=masked*x'*https://c.test*"},
        {"~/.gradle/init.d/corp.gradle",
         "/* it's ours */\nmaven { url 'https://m.test'; credentials { password = \"" SECRET
         "\" } }\n"
         "System.setProperty('http.proxyPassword', '" SECRET "')\npassword \"$given\"\n",
         "*url 'https://m.test'*password = \"masked*x\" } }*\"$given\"*"},
        {"~/.config/go/env", "GOPROXY=https://me:" SECRET "@g.test,direct\n",
         "*https://g.test,direct*"},
    };

    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        write_file(files[i].path, files[i].text);

        const char *shown = supervised("", "chmod 400 %1$s; cat %1$s", files[i].path)->out;
        expect_lacks(shown, SECRET);
        expect_number(fnmatch(files[i].kept, shown, 0), 0);
    }
}
