/* SSH without keys: OpenSSH's own client logs in to a real sshd under an ssh secret. */
#include "tests/e2e/hosts.h"
#include "tests/e2e/ssh_user.h"

ISOLATED_SUITE(ssh);

#define SSH "ssh -o BatchMode=yes -o KexAlgorithms=curve25519-sha256"

/* On ports 22 and 2222 of every address. It has a second key, which ssh would want to note down. */
static void start_server(const char *type)
{
    const char *key = backstage("key");

    replace_system_file("/etc/passwd", formatted("tester:x:%u:%u::%s:/bin/sh\n"
                                                 "sshd:x:65533:65533::/run/sshd:/bin/false\n",
                                                 getuid(), getgid(), folders.home));
    give_user_a_key();
    prepare("mkdir /run/sshd && " KEYGEN " -t %2$s -f %1$s && " KEYGEN
            " -t ecdsa -b 384 -f %1$s2 && "
            "echo \"good.test $(cat %1$s.pub)\" > ~/.ssh/known_hosts && cp user.pub %1$s.allowed",
            key, type);
    start_logged(formatted("/usr/sbin/sshd -D -e -f /dev/null -h %1$s -h %1$s2 -p 2222 -p 22 "
                           "-o PidFile=none -o StrictModes=no -o PasswordAuthentication=no "
                           "-o AuthorizedKeysFile=%1$s.allowed",
                           key),
                 backstage("sshd.log"), "listening on :: port 2222");
    setenv("GIT_SSH_COMMAND", SSH, true);
}

static const char *user_fingerprint(void)
{
    return shell("ssh-keygen -lf user.pub | cut -d' ' -f2 | tr -d '\\n'")->out;
}

HOST_TEST_TWICE(ssh, git_pushes_with_one_flag_and_no_key)
{
    start_server("ed25519");
    prepare(
        "git init -q --bare ~/remote.git && git init -q && "
        "git -c user.name=a -c user.email=a@b.test commit -q --allow-empty -m first && "
        "git remote add origin good.test:remote.git && ssh-keygen -qHf ~/.ssh/known_hosts 2>&1");

    expect_quiet_success(supervised(LOGINS, "git push -q origin HEAD:refs/heads/pushed"));
    expect_record("op=sign", "verdict=allow", "exe=*/ssh", "host=good.test", "port=22",
                  "login=tester", "rule=flags:1", "host_key=SHA256:*", "secrets=ssh",
                  formatted("fingerprint=%s", user_fingerprint()));
    expect_contains(shell("git -C ~/remote.git log --oneline pushed")->out, "first");
    expect_contains(sysgate("log", "--op", "sign")->out, "good.test:22  (as tester, key SHA256:");
    expect_contains(sysgate("export", "--format", "ocsf")->out, "\"class_uid\":3002");
    expect_contains(sysgate("export", "--format", "csv")->out, user_fingerprint());
}

HOST_TEST(ssh, the_users_settings_work_as_they_are)
{
    start_server("rsa -b 1024");
    prepare("mkdir ~/keys ~/.ssh/config.d && mv ~/.ssh/id_ed25519 ~/keys/work && "
            "mv ~/.ssh/id_ed25519.pub ~/keys/work.pub && "
            "sed 's/^good.test/[good.test]:2222/' ~/.ssh/known_hosts > ~/keys/hosts && "
            "rm ~/.ssh/known_hosts");
    write_file("~/.ssh/config", "Include config.d/*\n"
                                "Host *\n"
                                "  ControlMaster auto\n"
                                "  ControlPath ~/.ssh/master-%C\n"
                                "  ControlPersist 1\n"
                                "  UpdateHostKeys yes\n"
                                "  ForwardAgent yes\n");
    write_file("~/.ssh/config.d/work", formatted("Host other\r\n  HostName secret.test\r\n"
                                                 "Host work !other # a comment\r\n"
                                                 "  HostName=good.test\r\n"
                                                 "  Port 2222\r\n"
                                                 "  IdentityFile ~/keys/work\r\n"
                                                 "  IdentitiesOnly yes\r\n"
                                                 "  IdentityAgent \"%s\"\r\n"
                                                 "Match host good.test\r\n"
                                                 "  UserKnownHostsFile ~/keys/hosts\r\n",
                                                 getenv("SSH_AUTH_SOCK")));
    unsetenv("SSH_AUTH_SOCK");

    struct process *run = supervised("--secret ssh=work", SSH " work echo in");
    expect_quiet_success(run);
    expect_text(run->out, "in\n");
    expect_record("op=sign", "verdict=allow", "host=good.test", "port=2222");
    expect_status(supervised("--secret ssh=work", SSH " -p 22 work true"), 255);
    expect_record("op=connect", "port=22", "verdict=deny");
    expect_status(supervised("--secret ssh=work --deny sign=good.test", SSH " work true"), 255);
    expect_record("op=sign", "verdict=deny", "rule=flags:2");
    expect_status(sysgate("explain", "--secret", "ssh=work", "connect", "good.test:2222"), 0);
    expect_status(sysgate("explain", "--secret", "ssh=work", "read", "~/.ssh/config"), 0);
}

/* ssh goes by passwd, and not by HOME, so such a user has to name the files. */
HOST_TEST(ssh, files_that_the_command_line_names_work_on_loopback)
{
    start_server("ed25519");
    replace_system_file("/etc/passwd", formatted("tester:x:%u:%u::/:/bin/sh\n"
                                                 "sshd:x:65533:65533::/run/sshd:/bin/false\n",
                                                 getuid(), getgid()));
    prepare("sed -i 's/^good.test/[127.0.0.1]:2222,[localhost]:2222,[::1]:2222/' ~/.ssh/known_hosts"
            " && printf 'UserKnownHostsFile %%s/.ssh/known_hosts\\nUpdateHostKeys yes\\n"
            "ControlMaster auto\\nControlPath %%s/.ssh/master\\n' ~ ~ | tee own > ~/.ssh/config");
    expect_quiet_success(supervised("--secret ssh=127.0.0.1:2222",
                                    SSH " -F ~/.ssh/config -p 2222 127.0.0.1 true && " SSH
                                        " -qFown -p 2222 127.0.0.1 true"));
    expect_number(count_records("op=sign", "verdict=allow", "host=127.0.0.1", "port=2222"), 2);
    expect_quiet_success(supervised("--secret ssh=localhost:2222 --secret 'ssh=[::1]:2222'", SSH
                                    " -F /dev/null -o UserKnownHostsFile=$HOME/.ssh/known_hosts"
                                    " -p 2222 localhost true && " SSH " -F own -p 2222 ::1 true"));
    expect_contains(supervised(LOGINS, "ssh -F /dev/null -G good.test")->out,
                    "updatehostkeys false");
    write_file("~/.ssh/work_config", "\n");
    expect_contains(supervised(LOGINS, "ssh -F ~/.ssh/work_config -G good.test")->err,
                    "--allow 'read=~/.ssh/work_config'");
}

HOST_TEST(ssh, a_key_that_the_agent_lacks_is_named)
{
    static const char notice[] = "your ssh agent lacks this key; give it to ssh-add outside";

    start_server("ed25519");
    prepare(KEYGEN " -t ecdsa -f ~/.ssh/id_ecdsa");
    expect_quiet_success(supervised(LOGINS, SSH " good.test true"));
    prepare("ssh-add -qD && ssh-add -q ~/.ssh/id_ecdsa");

    struct process *run = supervised(LOGINS, SSH " good.test true");
    expect_contains(run->err, "denied read ~/.ssh/id_ed25519 ");
    expect_contains(run->err, notice);
    expect_contains(
        supervised(COMMITS, "ssh-keygen -Y sign -n git -f ~/.ssh/id_ed25519 user.pub")->err,
        notice);
}

HOST_TEST(ssh, a_host_that_is_only_reachable_gets_no_log_in)
{
    start_server("ecdsa");
    prepare("echo \"secret.test $(cat %s2.pub)\" >> ~/.ssh/known_hosts", backstage("key"));

    struct process *run =
        supervised(LOGINS " --allow connect=secret.test", SSH " secret.test true");
    expect_status(run, 255);
    expect_contains(run->err, "to permit it: --secret ssh=secret.test");
    expect_record("op=sign", "verdict=deny", "host=secret.test");
    expect_quiet_success(supervised("--secret ssh=secret.test", SSH " secret.test true"));

    run = supervised(LOGINS, SSH " -A good.test ssh-add -l");
    expect_status(run, 1);
    expect_contains(run->err, "cannot be forwarded");

    expect_contains(supervised("", SSH " good.test true")->err, "use --secret ssh=good.test;");
    expect_contains(supervised("", SSH " 192.0.2.10 true")->err, "use --secret ssh=192.0.2.10;");
    expect_quiet_success(supervised(LOGINS, SSH " -p 22 good.test true"));
}

HOST_TEST(ssh, a_jump_host_a_certificate_and_a_keys_own_constraint_work)
{
    start_server("ed25519");
    prepare(
        "echo \"secret.test $(cat %1$s2.pub)\" >> ~/.ssh/known_hosts && " KEYGEN
        " -t ed25519 -f ~/authority && ssh-keygen -qs ~/authority -I a -n tester "
        "~/.ssh/id_ed25519.pub && echo \"cert-authority $(cat ~/authority.pub)\" > %1$s.allowed",
        backstage("key"));
    write_file("~/.ssh/config", "Host secret.test\n  ProxyJump good.test\n");
    expect_quiet_success(supervised(LOGINS " --secret ssh=secret.test", SSH " secret.test true"));
    expect_record("op=sign", "verdict=allow", "host=good.test");
    expect_record("op=sign", "verdict=allow", "host=secret.test",
                  formatted("fingerprint=%s", user_fingerprint()));

    prepare("rm ~/.ssh/config ~/.ssh/*-cert.pub && cp user.pub %s.allowed && ssh-add -qD && "
            "ssh-add -qh good.test ~/.ssh/id_ed25519",
            backstage("key"));
    expect_quiet_success(supervised(LOGINS, SSH " good.test true"));
    expect_status(supervised("--secret ssh=secret.test", SSH " secret.test true"), 255);
}
