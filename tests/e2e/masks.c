/* Masked files, private keys, and variables that are withheld for their value. */
#include "tests/e2e/harness.h"

#include "base/array.h"

#define ENV "PORT=3000\nKEY=" SECRET "\n"
#define NPMRC "ignore-scripts=true\n//r.test/:_authToken=" SECRET "\n"
#define GIT "git -c user.name=a -c user.email=a@example.com "
#define WITH_REMOTE "git init -q && git remote add origin https://me:" SECRET "@git.test/a"
#define KEY_BODY "ZHVtbXlk"

SUITE(masks);

static void expect_hidden(const struct process *run, const char *secret)
{
    expect_lacks(run->out, secret);
    expect_lacks(run->err, secret);
}

Test(masks, each_tools_settings_come_without_their_credentials)
{
    static const struct {
        const char *path, *kept, *credential;
    } files[] = {
        {"~/.npmrc", "ignore-scripts=true\n", "//r.test/:_authToken=" SECRET},
        {".npmrc", "@corp:registry=https://r.test/\n", "_auth = \"" SECRET "\""},
        {"~/.yarnrc", "registry \"https://r.test\"\n", "\"//r.test/:_authToken\" " SECRET},
        {"~/.yarnrc.yml", "nodeLinker: pnp\n", "npmAuthToken: " SECRET},
        {"~/.config/pip/pip.conf", "[global]\n", "index-url = https://me:" SECRET "@r.test"},
        {"uv.toml", "[[index]]\n", "url = \"https://me:" SECRET "@r.test\""},
        {"~/.curlrc", "silent\n", "-u me:" SECRET},
        {".curlrc", "-sS\n", "-sSu me:" SECRET},
        {".pypirc", "[pypi]\n", "password = " SECRET},
        {".envrc", "use flake\n[ -f a ] && PATH_add bin\n", "export API_TOKEN='" SECRET "'"},
        {"~/.wgetrc", "tries = 2\n", "http_password = " SECRET},
        {"~/.netrc", "# mine\n", "machine r.test login me password " SECRET},
        {"~/.cargo/credentials.toml", "[registry]\n", "token = \"" SECRET "\""},
        {"~/.m2/settings.xml", "<settings>", "<password>" SECRET "</password></settings>"},
        {"~/.gradle/gradle.properties", "org.gradle.daemon=false\n", "repoPassword=" SECRET},
        {"~/.gitconfig", "[include]\npath = ~/work\n", "[github]\ntoken = " SECRET},
        {"~/work", "[http]\n", "extraHeader = Authorization: Basic " SECRET},
    };

    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const char *text = formatted("%s%s\n", files[i].kept, files[i].credential);

        write_file(files[i].path, text);
        struct process *run = supervised("", "cat %s", files[i].path);
        expect_contains(run->out, files[i].kept);
        expect_lacks(run->out, SECRET);
        expect_number(strlen(run->out), strlen(text));
        expect_text(run->err, "");
        expect_record("op=open", "verdict=rewrite", "masked=true");
    }
}

Test(masks, an_env_file_has_one_notice_whose_remedy_works)
{
    write_file(".env", ENV);
    struct process *run = supervised("--result result", "cat .env .env");

    expect_contains(run->out, "PORT=3000\nKEY=maskedxxxxxxxxxxx\n");
    expect_number(count_occurrences(run->err, "masked the values in ./.env"), 1);
    expect_json(read_file("result"), "masked.0.path=./.env", "masked.0.remedy=--allow read=.env");
    expect_text(supervised("--allow read=.env", "cat .env")->out, ENV);
    expect_lacks(supervised("--allow read=. --allow 'read=.e*'", "cat .env")->out, SECRET);
    expect_status(supervised("--allow read=.env", "echo A=1 >> .env"), 2);
}

Test(masks, env_files_are_known_by_their_other_names)
{
    for (const char *const *name = WORDS("a/db.env", ".flaskenv", ".dev.vars"); *name; name++) {
        write_file(*name, ENV);
        expect_text(supervised("", "cat %s", *name)->out, "PORT=3000\nKEY=maskedxxxxxxxxxxx\n");
    }
    write_file("example.env", ENV);
    write_file("go/go.env", ENV);
    expect_text(supervised("", "cat example.env go/go.env")->out, ENV ENV);
    write_file(".git-credentials", "https://me:" SECRET "@git.test\n");
    expect_hidden(supervised("", "cat .git-credentials"), SECRET);
}

Test(masks, a_token_of_letters_alone_is_not_taken_for_a_user)
{
    write_file("pip.conf", "a = https://dummyTokenOfLettersOnly@r.test\nb = https://me@r.test\n");
    struct process *run = supervised("", "cat pip.conf");

    expect_lacks(run->out, "dummyToken");
    expect_contains(run->out, "https://me@r.test");
}

Test(masks, a_remotes_token_is_hidden_in_each_kind_of_checkout)
{
    write_file("sub/f", "");
    prepare(WITH_REMOTE
            " && git add . && " GIT "commit -qm a && git worktree add -q ~/linked && "
            "mkdir ~/b && for r in ~/bare.git ~/b/.bare; do git clone -q --bare . $r && "
            "cp .git/config $r && git -C $r config core.bare true && "
            "git -C $r worktree add -qb b $r-tree; done");

    for (const char *const *folder =
             WORDS("sub", "~/linked/sub", "~/bare.git-tree", "~/b/.bare-tree");
         *folder; folder++)
        expect_contains(shell("cd %s && sysgate run -- git remote -v", *folder)->out,
                        "origin\thttps://git.test/a (fetch)");
}

Test(masks, a_command_that_fails_is_told_of_the_credentials_left_out)
{
    write_file("~/.npmrc", NPMRC);

    expect_contains(supervised("", "cat ~/.npmrc; false")->err,
                    "masked the credentials in ~/.npmrc (to use it unread: --secret "
                    "'file=~/.npmrc'; to give them: --allow ");
}

Test(masks, what_cannot_be_parsed_stays_denied_with_the_cause)
{
    write_file(".env", "A=1\nKEY=\"" SECRET "\n");
    struct process *run = supervised("", "test -r .env && echo readable; cat .env");

    expect_text(run->out, "");
    expect_contains(run->err, "line 2 opens a quote that is never closed");
    expect_json(sysgate("explain", "--json", "read", ".env")->out, "verdict=deny",
                "cause=*line 2*");
    expect_contains(sysgate("check", "--replay", "last")->out, "no change in ");
}

Test(masks, content_that_git_holds_is_no_secret)
{
    write_file(".env.test", ENV);
    write_file("fixtures/key", DUMMY_KEY);
    prepare("git init -q && git add -A && " GIT
            "commit -qm a && git gc -q && echo a > f && git add f");

    expect_text(supervised("", "cat .env.test fixtures/key")->out, ENV DUMMY_KEY);
    expect_status(supervised("", "touch .env.test && " GIT "commit -qam b"), 0);
    prepare("echo B=1 >> .env.test");
    expect_lacks(supervised("", "cat .env.test")->out, SECRET);
}

Test(masks, an_index_entry_alone_proves_nothing)
{
    write_file(".env", ENV);
    prepare("git init -q && git update-index --add --info-only .env");

    expect_lacks(supervised("", "cat .env")->out, SECRET);
}

Test(masks, a_placeholder_is_never_committed)
{
    write_file(".env", ENV);
    prepare("git init -q");

    expect_contains(supervised("", "git add .env")->err, "git would store placeholders");
    expect_status(supervised("", "git hash-object -w .env"), 128);
    expect_text(shell("git cat-file --batch-all-objects --batch-check")->out, "");
}

Test(masks, what_runs_wrote_is_theirs_until_you_change_it)
{
    expect_text(supervised("", "echo A=word > .env && test -f .env && cat .env")->out, "A=word\n");
    expect_text(supervised("", "cat .env")->out, "A=word\n");
    prepare("echo B=" SECRET " >> .env");
    expect_lacks(supervised("", "cat .env")->out, SECRET);
}

Test(masks, edits_keep_the_real_values)
{
    write_file(".env", ENV);

    expect_status(supervised("", "echo X=1 >> .env && sed -i s/3000/4000/ .env && cp .env copy && "
                                 "cp copy .env"),
                  0);
    expect_text(read_file(".env"), "PORT=4000\nKEY=" SECRET "\nX=1\n");
    expect_lacks(read_file("copy"), SECRET);
    expect_lacks(sysgate("diff")->out, SECRET);
    expect_status(sysgate("undo", "--yes"), 0);
    expect_text(read_file(".env"), ENV);
}

Test(masks, no_change_loses_a_real_value)
{
    write_file(".env", ENV);

    for (const char *const *line =
             WORDS("echo A=1 > .env", "rm .env", "truncate -s 0 .env", "call truncate .env 16",
                   "sed -i s/KEY/OTHER/ .env", "echo KEY=maskedxx >> .env", "ln -sf a .env",
                   "echo A=1 > a; mv a .env", "sed -i 's/^PORT=/PORT=\"/' .env");
         *line; line++) {
        expect_contains(supervised("", "%s", *line)->err, "denied write ./.env");
        expect_text(read_file(".env"), ENV);
    }
    expect_status(supervised("--allow write=.env", "rm .env"), 0);
}

Test(masks, git_rewrites_its_settings_and_the_credential_stays_with_its_host)
{
    prepare(WITH_REMOTE);
    struct process *run = supervised("", "git config user.name a && git remote rename origin up && "
                                         "git remote add b https://git.test/a && git remote -v");

    expect_contains(run->out, "up\thttps://git.test/a (fetch)");
    expect_hidden(run, SECRET);
    expect_text(shell("git remote get-url up; git remote get-url b")->out,
                "https://me:" SECRET "@git.test/a\nhttps://git.test/a\n");
    expect_lacks(sysgate("diff")->out, SECRET);
    expect_status(supervised("", "git remote set-url up https://other.test/a"), 0);
    expect_lacks(read_file(".git/config"), SECRET);
}

Test(masks, a_copy_that_takes_the_files_place_has_the_secret_again)
{
    const char *text = "a=1\nrepoPassword=" SECRET "\n";

    keep_ptrace();
    write_file("d/gradle.properties", text);
    expect_status(supervised("", "cd d && cp gradle.* t && rm gradle.* && cp t gradle.properties"),
                  0);
    expect_text(read_file("d/gradle.properties"), text);
    write_file(".npmrc", NPMRC);
    expect_status(supervised("", "cp .npmrc t && rm .npmrc && cp t .npmrc"), 0);
    expect_text(read_file(".npmrc"), NPMRC);
    expect_contains(supervised("--include private-tmp", "mv d /tmp")->err, "only its masked copy");
    expect_text(read_file("d/gradle.properties"), text);
}

Test(masks, a_token_does_not_follow_a_new_registry)
{
    static const char *const files[][2] = {
        {".npmrc", "registry=https://r.test/\n_authToken=" SECRET "\n"},
        {"NuGet.Config", "<c><s><add key=\"a\" value=\"https://r.test/\"/></s>"
                         "<a><add key=\"ClearTextPassword\" value=\"" SECRET "\"/></a></c>"},
        {"user.bazelrc", "build --remote_cache=grpcs://r.test --remote_header=k=" SECRET "\n"},
        {"user.bazelrc", "build --remote_cache r.test --remote_header=k=" SECRET "\n"},
        {"gradle.properties", "urls=https://a.test,https://r.test\npassword=" SECRET "\n"},
    };

    for (size_t i = 0; i < COUNT_OF(files); i++) {
        write_file(files[i][0], files[i][1]);
        expect_contains(supervised("", "sed -i s/r.test/other.test/ %s", files[i][0])->err,
                        "to another host");
        expect_text(read_file(files[i][0]), files[i][1]);
    }
}

Test(masks, a_held_change_keeps_the_secret_and_does_not_show_it)
{
    write_file(".npmrc", NPMRC);
    supervised("", "echo script-shell=./x >> .npmrc");

    expect_contains(sysgate("apply", "--dry-run")->out, "+script-shell=./x");
    expect_hidden(sysgate("apply", "--dry-run", "--json"), SECRET);
    expect_hidden(sysgate("diff"), SECRET);
    expect_status(sysgate("apply", "--yes"), 0);
    expect_text(read_file(".npmrc"), NPMRC "script-shell=./x\n");
}

Test(masks, a_held_change_shows_no_secret_behind_a_link_or_one_since_replaced)
{
    write_file("dotfiles/rc", NPMRC);
    prepare("ln -s $PWD/dotfiles/rc ~/.npmrc");
    write_file(".cargo/config", "[registry]\ntoken = \"\"\"\n" SECRET "\"\"\"\n");
    write_file(".npmrc", NPMRC);
    supervised("", "echo script-shell=x | tee -a .npmrc dotfiles/rc .cargo/config");
    write_file(".npmrc", "//r.test/:_authToken=another\n");
    struct process *shown = sysgate("apply", "--dry-run");

    expect_number(count_occurrences(shown->out, "+script-shell=x"), 3);
    expect_hidden(shown, SECRET);
}

Test(masks, no_other_name_or_descriptor_gives_the_real_bytes)
{
    static const char *const ways[] = {
        "ln -s $F l; cat l",
        "ln $F h; cat h",
        "mv $F m; cat m",
        "mv $F d/.curlrc; cat d/.curlrc",
        "cat <> $F",
        "exec 3< $F; cat /proc/self/fd/3",
        "exec 3>> $F; cat /proc/self/fd/3",
        "cp -r d e; cat e/* e/.[a-z]*",
        "mkdir node_modules; mv d node_modules; cat node_modules/$F",
        "python3 -c \"import os; f = os.open('$F', os.O_PATH); "
        "print(open(f'/proc/self/fd/{f}').read())\"",
        "python3 -c \"import os; f = os.open('$F', os.O_PATH); os.unlink('$F'); "
        "os.renames('d', 'node_modules/x'); print(open(f'/proc/self/fd/{f}').read())\"",
    };
    static const char *const files[][3] = {
        {"d/.env", ENV, SECRET}, {"d/.npmrc", NPMRC, SECRET}, {"d/key", DUMMY_KEY, KEY_BODY}};

    for (size_t i = 0; i < COUNT_OF(files); i++) {
        setenv("F", files[i][0], true);
        for (size_t j = 0; j < COUNT_OF(ways); j++) {
            prepare("rm -rf d e l h m node_modules");
            write_file(files[i][0], files[i][1]);
            expect_hidden(supervised("", "%s", ways[j]), files[i][2]);
        }
        expect_hidden(sysgate("diff"), files[i][2]);
    }
    for (size_t j = 0; j < COUNT_OF(ways); j++) {
        prepare("rm -rf d e l h m node_modules");
        write_file("d/key", "no key");
        expect_contains(supervised("", "%s", ways[j])->out, "no key");
    }
}

Test(masks, a_linked_settings_file_is_masked_by_either_name)
{
    write_file("~/dotfiles/rc", NPMRC);
    prepare("ln -s dotfiles/rc ~/.npmrc && cd && git init -q dotfiles && git -C dotfiles add rc");
    struct process *run = supervised("", "cat ~/.npmrc ~/dotfiles/rc");

    expect_number(count_occurrences(run->out, "ignore-scripts=true"), 2);
    expect_hidden(run, SECRET);
}

Test(masks, fast_reads_do_not_pass_a_mask)
{
    write_file("~/.npmrc", NPMRC);
    write_file("~/.config/git/config", "[github]\ntoken = " SECRET "\n");
    struct process *run = supervised("--base fast --fast", "cat ~/.npmrc ~/.config/git/config");

    expect_status(run, 0);
    expect_hidden(run, SECRET);
}

Test(masks, your_own_masks_and_exceptions)
{
    write_file("~/outside/app.conf", "[a]\nname = " SECRET "\nport = 1\n");
    write_file(".env.defaults", ENV);

    expect_text(
        supervised("--rewrite 'path=~/outside/app.conf -> :masked'", "cat ~/outside/app.conf")->out,
        "[a]\nname = maskedxxxxxxxxxxx\nport = 1\n");
    expect_text(supervised("--rewrite 'path=!.env.defaults -> :masked'", "cat .env.defaults")->out,
                ENV);
    expect_contains(sysgate("check", "--rewrite", "path=a -> :masked:jason")->err,
                    "unknown format");
}

Test(masks, observe_and_learn_agree_with_a_run)
{
    write_file("sub/.npmrc", NPMRC);

    expect_text(sysgate("observe", "--", "cat", "sub/.npmrc")->out, NPMRC);
    expect_record("path=./sub/.npmrc", "would_mask=true");
    prepare("sysgate learn --base none > ~/learned.ini");

    struct process *run = shell("sysgate run -r ~/learned.ini -- cat sub/.npmrc");
    expect_contains(run->out, "ignore-scripts=true");
    expect_hidden(run, SECRET);
}

Test(masks, a_private_key_is_denied_by_its_content)
{
    write_file("deploy_key", DUMMY_KEY);
    write_file("both.pem",
               "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n" DUMMY_KEY);
    write_file("test.py", "KEY = \"\"\"\n" DUMMY_KEY "\"\"\"\n");
    write_file("node_modules/a/key.pem", DUMMY_KEY);
    prepare("git init -q && mkdir sub");
    struct process *run = supervised("", "cat deploy_key both.pem; call truncate deploy_key 99999");

    expect_text(read_file("deploy_key"), DUMMY_KEY);
    expect_hidden(run, KEY_BODY);
    expect_contains(run->err, "a private key) for cat; to permit it: --allow read=deploy_key");
    expect_status(supervised("", "cat test.py node_modules/a/key.pem"), 0);
    expect_status(shell("cd sub && sysgate run -- cat ../deploy_key"), 1);
    expect_status(sysgate("explain", "read", "deploy_key"), 1);
    expect_text(supervised("--allow read=deploy_key", "cat deploy_key")->out, DUMMY_KEY);
}

Test(masks, a_key_is_known_however_it_was_saved)
{
    write_file("~/key", DUMMY_KEY);
    prepare("iconv -t UTF-16 ~/key > little; iconv -t UTF-16BE ~/key > big; "
            "sed 's/$/\\r/' ~/key > crlf; printf '\\357\\273\\277' | cat - ~/key > marked");
    struct process *run = supervised("", "cat little big crlf marked");

    expect_text(run->out, "");
    expect_number(count_occurrences(run->err, "cat: "), 4);
}

Test(masks, a_key_is_not_read_as_a_tools_settings)
{
    write_file("key", DUMMY_KEY);
    write_file("d/.curlrc", DUMMY_KEY);
    struct process *run = supervised("", "ln -s key gradle.properties; cat gradle.* d/.curlrc");

    expect_hidden(run, KEY_BODY);
    expect_number(count_occurrences(run->err, "a private key) for cat"), 2);
}

Test(masks, an_untrusted_file_chooses_no_format)
{
    write_file("key", DUMMY_KEY);
    write_file("app.conf", ENV);
    write_file("sysgate.ini", "[deny]\nread.masked.npm = {key,app.conf}\n  **/*.conf\n");
    struct process *run = supervised("--rewrite 'path=*.conf -> :masked'", "cat key app.conf");

    expect_text(run->out, "");
    expect_contains(run->err, "denied read ./app.conf");
}

Test(masks, a_file_that_its_owner_may_not_read_is_judged_as_any_other)
{
    write_file("key", DUMMY_KEY);
    prepare("seq 100 > plain && chmod 0 key plain && mkdir node_modules");

    expect_status(supervised("", "mv plain node_modules"), 0);
    expect_status(supervised("", "mv key node_modules"), 1);
}

Test(masks, a_key_that_a_run_made_is_open_to_the_next)
{
    write_file("~/outside/source", DUMMY_KEY);

    expect_text(supervised("--allow read=~/outside",
                           "cat ~/outside/source > t && mv t tls.key && cat tls.key")
                    ->out,
                DUMMY_KEY);
    expect_status(supervised("", "cat tls.key"), 0);
    prepare("sed s/ZHVt/YWJj/ ~/outside/source > tls.key");
    expect_status(supervised("", "cat tls.key"), 1);
}

Test(masks, a_variable_is_withheld_for_its_value)
{
    setenv("DATABASE_URL", "postgres://me:" SECRET "@db.test/a", true);
    setenv("JDBC", "jdbc:mysql://db.test/a?user=me&password=" SECRET, true);
    setenv("ConnectionStrings__Db", "Server=db.test; User Id=me; Password=" SECRET, true);
    setenv("EXTRA", "Bearer " SECRET, true);
    setenv("SERVICES", "{\"db\": {\"user\": \"me\", \"password\": \"" SECRET "\"}}", true);
    setenv("LAYOUT", "{\"key\": \"left\", \"token\": \"\"}", true);
    setenv("PLAN", "Basic plan", true);
    setenv("BLOB", DUMMY_KEY, true);
    setenv("X", "ghp_dummydummydummydummydummy1234", true);
    setenv("PIP_INDEX_URL", "https://me:" SECRET "@r.test/simple", true);
    setenv("REMOTE", "ssh://git@git.test:22/a@b", true);
    struct process *run = supervised("", "env");

    for (const char *const *secret = WORDS(SECRET, KEY_BODY, "ghp_"); *secret; secret++) {
        expect_hidden(run, *secret);
        expect_lacks(read_file(log_path()), *secret);
    }
    expect_contains(run->out, "PIP_INDEX_URL=https://r.test/simple\n");
    expect_contains(run->out, "LAYOUT={");
    expect_contains(run->out, "PLAN=Basic plan\n");
    expect_contains(run->out, "REMOTE=ssh://git@git.test:22/a@b\n");
    expect_status(sysgate("explain", "env", "DATABASE_URL"), 1);
    expect_contains(supervised("--allow env=DATABASE_URL", "env")->out, SECRET);
}
