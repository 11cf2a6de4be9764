/* The files that the user's own settings name can be used, and nothing else opens that way. */
#include "tests/e2e/native.h"

SUITE(followed);

#define CERTIFICATE "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
#define COMMIT "git commit -q --allow-empty -m first"

static void add_to_git(const char *text)
{
    setenv("TEXT", text, true);
    prepare("printf '%%s' \"$TEXT\" >> ~/.gitconfig");
}

static void expect_shut(const char *options, const char *path)
{
    struct process *run = supervised(options, "cat %s", path);

    expect_status(run, 1);
    expect_contains(run->err, "sysgate: denied read");
}

Test(followed, git_reads_includes_that_are_conditional_nested_or_missing)
{
    add_to_git("[include]\npath = ~/.gitconfig.local\npath = ~/absent\n"
               "[includeIf \"gitdir:~/project/\"]\n\tPath = \"dot files/work\" ; at work\r\n");
    write_file("~/.gitconfig.local", "[a]\nlocal = 1\n");
    write_file("~/dot files/work", "[a]\nwork = 2\n[include]\npath = ../deep/more\n");
    write_file("~/deep/more", "[a]\nmore = 3\n");

    expect_native("git init -q; git status -s; git config --get-regexp '^a[.]'",
                  "a.local 1\na.work 2\na.more 3\n");
    expect_record("op=open", "path=~/deep/more", "!verdict=deny");
    expect_status(supervised("", "echo >> ~/.gitconfig.local"), 2);
    write_file("~/deep/beside", "");
    expect_shut("", "~/deep/beside");
}

Test(followed, settings_that_are_linked_or_moved_by_a_variable_count_too)
{
    write_file("~/dotfiles/git", "[include]\npath = beside-the-link\n");
    write_file("~/elsewhere/beside-the-link", "[a]\nb = found\n");
    prepare("ln -s ../dotfiles/git ~/elsewhere/config");
    setenv("GIT_CONFIG_GLOBAL", absolute("~/elsewhere/config"), true);

    expect_native("git config a.b", "found\n");
}

Test(followed, a_global_hook_runs_and_can_stop_a_commit)
{
    add_to_git("[core]\nhooksPath = ~/.githooks\n");
    write_script("~/.githooks/pre-commit", "#!/bin/sh\n. \"${0%/*}/lib/say\"\n");
    write_file("~/.githooks/lib/say", "echo scanned >> ran\n");
    write_script("~/dotfiles/check", "#!/bin/sh\necho refused >> ran; exit 1\n");
    prepare("ln -s ../dotfiles/check ~/.githooks/commit-msg");

    expect_native("git init -q; " COMMIT " || cat ran", "scanned\nrefused\n");
    expect_record("op=exec", "path=~/.githooks/pre-commit", "rule=sysgate:followed");
    expect_status(supervised("", "echo >> ~/.githooks/pre-commit"), 2);
}

Test(followed, excludes_attributes_templates_and_programs_work)
{
    add_to_git("[core]\nexcludesFile = ~/git/ignore\nattributesFile = ~/git/attributes\n"
               "[commit]\ntemplate = ~/git/message\n[init]\ntemplateDir = ~/git/template\n"
               "[diff \"loud\"]\ntextconv = sh \\\"$HOME/git/to upper\\\"\n"
               "[alias]\nhello = !~/git/hello ~/outside/file\n");
    write_file("~/git/ignore", "*.log\n");
    write_file("~/git/attributes", "*.txt diff=loud\n");
    write_file("~/git/message", "subject\n");
    write_file("~/git/template/info/exclude", "*.tmp\n");
    write_file("~/git/to upper", "tr a-z A-Z < \"$1\"\n");
    write_script("~/git/hello", "#!/bin/sh\necho hello\n");

    expect_native(
        "git init -q; echo word | tee a.log a.tmp > a.txt; git add .; git status -s\n"
        "GIT_EDITOR='sed -i 1s/$/!/' git commit -q; git show --format=%s | sed -n '1p;$p'\n"
        "git hello",
        "A  a.txt\nsubject!\n+WORD\nhello\n");
    expect_shut("", "~/outside/file");
}

Test(followed, what_holds_or_fetches_a_credential_is_not_followed)
{
    add_to_git("[credential]\nhelper = ~/outside/file\nhelper = store --file ~/outside/file\n"
               "[core]\nsshCommand = ssh -i ~/outside/file\naskPass = ~/outside/file\n"
               "[http]\nsslKey = ~/outside/file\ncookieFile = ~/outside/file\n"
               "[user]\nsigningKey = ~/outside/file\n");

    expect_shut("", "~/outside/file");
}

Test(followed, a_deny_or_an_ask_holds_whatever_the_settings_name)
{
    add_to_git("[core]\nexcludesFile = ~/ignore\nattributesFile = ~/.aws/credentials\n"
               "hooksPath = ~/\n");
    write_file("~/ignore", "listed\n");

    expect_works("cat ~/ignore", "listed\n");
    expect_shut("", "~/.aws/credentials");
    expect_shut("", "~/outside/file");
    expect_shut("--deny 'read=~/ignore'", "~/ignore");
    expect_shut("--ask 'read=~/ignore'", "~/ignore");
    expect_shut("--deny 'read=~/.gitconfig'", "~/ignore");
    expect_shut("--base none --allow exec=/usr --allow read=/etc --allow 'read=~/.gitconfig'",
                "~/ignore");
}

Test(followed, settings_and_links_that_a_run_could_write_name_nothing)
{
    add_to_git("[include]\npath = ~/project/shared\npath = ~/lent/settings\n"
               "[core]\nattributesFile = ~/project/link\nhooksPath = ~/hooks\n");
    write_file("shared", "[core]\nexcludesFile = ~/outside/file\n");
    write_file("~/lent/settings", "[core]\nexcludesFile = ~/notes\n");
    write_file("~/notes", "notes\n");
    prepare("git init -q; git config core.excludesFile ~/outside/file; ln -s ~/outside/file link;"
            "mkdir ~/hooks; ln -s ~/project/link ~/hooks/pre-commit");

    expect_shut("", "~/outside/file");
    expect_shut("", "~/hooks/pre-commit");
    expect_works("cat ~/notes", "notes\n");
    expect_shut("--allow 'write=~/lent'", "~/notes");
}

Test(followed, a_run_among_the_dotfiles_cannot_open_a_file_to_later_runs)
{
    add_to_git("[include]\npath = ~/dotfiles/git\n");
    write_file("~/dotfiles/git", "");

    expect_status(supervised("-w ~/dotfiles", "git config -f ~/dotfiles/git user.name me"), 0);
    supervised("-w ~/dotfiles", "git config -f ~/dotfiles/git core.excludesFile ~/outside/file");
    expect_lacks(read_file("~/dotfiles/git"), "outside");
    expect_works("git init -q; git config core.excludesFile ~/.gitignore", "");
}

Test(followed, certificates_are_read_by_any_variable_or_setting_that_names_them)
{
    static const char *const files[][2] = {
        {"~/.npmrc", "fund=false\r\ncafile=${HOME}/ca/1\r\n"},
        {"~/.yarnrc", "cafile \"~/ca/2\"\n"},
        {"~/.yarnrc.yml", "httpsCaFilePath: '~/ca/3' # ours\n"},
        {"~/.config/pip/pip.conf", "[global]\ncert = ~/ca/4 b\n"},
        {"~/.cargo/config.toml", "http.cainfo = \"~/ca/5\"\n"},
        {"~/.curlrc", "--cacert ~/ca/6\n# cacert ~/ca/other\n"},
        {"~/.wgetrc", "ca_certificate=~/ca/7\n"},
        {"~/.gemrc", ":ssl_ca_cert: ~/ca/8\n"},
    };

    for (size_t i = 0; i < sizeof files / sizeof *files; i++)
        write_file(files[i][0], files[i][1]);
    add_to_git("[http \"https://git.test\"]\nsslCAInfo = ~/ca/9\n");
    setenv("CURL_CA_BUNDLE", absolute("~/ca/10"), true);
    setenv("SSL_CERT_DIR", formatted("/etc/ssl/certs:%s", absolute("~/hashed")), true);
    write_file("~/ca/other", CERTIFICATE);
    prepare("cd ~/ca; for name in 1 2 3 '4 b' 5 6 7 8 9 10 11; do cp other \"$name\"; done;"
            "mkdir ~/hashed; ln -s ../ca/11 ~/hashed/1234.0");

    expect_works("cat ~/ca/1 ~/ca/2 ~/ca/3 ~/'ca/4 b' ~/ca/5 ~/ca/6 ~/ca/7 ~/ca/8 ~/ca/9 ~/ca/10 "
                 "~/hashed/* | grep -c BEGIN",
                 "11\n");
    expect_shut("", "~/ca/other");
}

Test(followed, a_bundle_that_holds_a_private_key_stays_shut)
{
    write_file("~/ca.pem", CERTIFICATE "-----BEGIN RSA PRIVATE KEY-----\n" SECRET "\n");
    setenv("SSL_CERT_FILE", absolute("~/ca.pem"), true);

    expect_shut("", "~/ca.pem");
}

Test(followed, known_hosts_can_be_read_and_not_changed)
{
    write_file("~/dotfiles/hosts", "git.test ssh-ed25519 AAAA\n");
    prepare("ln -s ../dotfiles/hosts ~/.ssh/known_hosts");
    write_file("~/.ssh/config", "Host *\n  UserKnownHostsFile ~/.ssh/known_hosts %d/hosts\n");
    write_file("~/hosts", "more\n");

    expect_works("cat ~/.ssh/known_hosts ~/hosts", "git.test ssh-ed25519 AAAA\nmore\n");
    expect_status(supervised("--allow 'write=~'", "echo >> ~/.ssh/known_hosts"), 2);
    expect_shut("", "~/.ssh/id_ed25519");
    expect_shut("", "~/.ssh/config");
}

Test(followed, a_folder_on_the_path_can_be_listed_and_no_more)
{
    setenv("PATH", formatted("%s:%s", getenv("PATH"), folders.outside), true);

    expect_works("ls ~/outside", "file\n");
    expect_shut("", "~/outside/file");
}

Test(followed, the_remedy_for_a_cache_that_settings_have_moved_keeps_it_apart)
{
    write_file("~/.npmrc", "store-dir=~/store\n");
    write_file("~/store/file", "real\n");

    expect_contains(supervised("", "echo own > ~/store/file")->err,
                    "--allow 'write.cache=~/store'");
    expect_shut("", "~/store/file");
    expect_status(supervised("--allow 'write.cache=~/store'", "echo own > ~/store/file"), 0);
    expect_text(read_file("~/store/file"), "real\n");
}

Test(followed, explain_replay_and_learn_agree_with_a_run)
{
    add_to_git("[core]\nexcludesFile = ~/ignore\n");
    write_file("~/ignore", "listed\n");
    expect_works("cat ~/ignore", "listed\n");

    struct process *explained = sysgate("explain", "read", "~/ignore");
    expect_status(explained, 0);
    expect_contains(explained->out, "named by core.excludesfile in");
    expect_status(sysgate("check", "--replay", "last"), 0);
    expect_lacks(sysgate("learn")->out, "= ~/ignore");
    expect_contains(sysgate("learn", "--base", "none")->out, "= ~/ignore");
}

Test(followed, the_settings_are_read_only_when_a_call_needs_them)
{
    static const char *const count_readers = "pgrep -c -P $(cat pid) -f ^sysgate-reader; true";

    add_to_git("[core]\nexcludesFile = ~/ignore\n");
    write_file("~/ignore", "listed\n");
    struct process *run = start(.line = "echo $$ > pid; exec sysgate run -- sh -c '"
                                        "echo ready; read _; cat ~/ignore; read _'");

    wait_for_output(run, "ready");
    expect_text(shell("%s", count_readers)->out, "0\n");
    type_text(run, "\n");
    wait_for_output(run, "listed");
    expect_text(shell("%s", count_readers)->out, "1\n");
}

Test(followed, a_rule_of_ones_own_names_further_settings)
{
    write_file("~/team.gitconfig", "[core]\nexcludesFile = ~/ignore\n");
    write_file("~/ignore", "listed\n");

    expect_text(supervised("--allow 'read.git-settings=~/team.gitconfig'", "cat ~/ignore")->out,
                "listed\n");
    expect_contains(sysgate("check", "--allow", "read.certificates=~/*.pem")->err, "no wildcard");
}
