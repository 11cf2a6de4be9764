/* What the run's ssh agent signs, and what it refuses to a program that speaks its protocol. */
#include "base/embed.h"
#include "tests/e2e/ssh_user.h"

EMBED(ssh_client_source, "tests/fixtures/ssh_client.py");

SUITE(ssh_agent);

Test(ssh_agent, a_helper_that_dies_costs_one_request)
{
    give_user_a_key();
    struct process *run =
        start(.line = "exec sysgate run " COMMITS " -- sh -c 'for i in 1 2 3; do "
                      "ssh-keygen -qY sign -n git -f user.pub < user.pub > signed; "
                      "echo \"[$i:$?]\"; read line; done; true'");

    wait_for_output(run, "[1:0]");
    prepare("kill -KILL $(pgrep -P %d -x sysgate-ssh)", run->pid);
    expect_contains(finish(run)->out, "[2:255]\n[3:0]");
    expect_record("op=sign", "verdict=deny", "reason=the SSH helper failed: it died");
}

Test(ssh_agent, a_commit_is_signed_and_verifies)
{
    give_user_a_key();
    prepare("git init -q && echo \"a@b.test $(cat user.pub)\" > ~/.ssh/signers");
    for (int i = 0; i < 2; i++) {
        write_file(
            "~/.gitconfig",
            formatted("[user]\nname = a\nemail = a@b.test\nsigningkey = ~/.ssh/id_ed25519%s\n"
                      "[gpg]\nformat = ssh\n[gpg \"ssh\"]\nallowedSignersFile = ~/.ssh/signers\n",
                      i ? "" : ".pub"));
        expect_quiet_success(supervised(
            COMMITS, "git commit -qS --allow-empty -m signed && git verify-commit HEAD"));
        expect_record("op=sign", "verdict=allow", "namespace=git", "exe=*/ssh-keygen");
        prepare("git verify-commit HEAD");
    }
    expect_contains(supervised("", "git commit -qS --allow-empty -m no")->err,
                    "--secret ssh=commits");
    expect_contains(supervised(LOGINS, "git commit -qS --allow-empty -m no")->err,
                    "to permit it: --secret ssh=commits");
}

/* The hosts "good", which known_hosts gives to good.test, and "evil", which it gives to another. */
static void invent_hosts(void)
{
    give_user_a_key();
    setenv("HOSTS_AGENT", start_ssh_agent("hosts"), true);
    prepare("for name in good evil; do " KEYGEN " -t ed25519 -f $name && "
            "SSH_AUTH_SOCK=$HOSTS_AGENT ssh-add -q $name && "
            "echo \"$name.test $(cat $name.pub)\" >> ~/.ssh/known_hosts; done");
    write_file("ssh_client.py", ssh_client_source);
}

#define PYTHON "/usr/bin/python3 -BS"

static struct process *talk(const char *options, const char *statements)
{
    write_file("program.py", formatted("from ssh_client import *\n%s", statements));

    struct process *run = supervised(formatted("%s --allow \"connect=unix:$HOSTS_AGENT\"", options),
                                     PYTHON " program.py");
    expect_status(run, 0);
    return run;
}

Test(ssh_agent, a_log_in_needs_a_true_binding_to_the_host)
{
    invent_hosts();

    struct process *run = talk(LOGINS, "assert logs_in('good')\n"
                                       "assert not Agent().signs(login(fresh()))\n"
                                       "assert not Agent().signs(login(b''))\n"
                                       "assert not logs_in('evil')\n"
                                       "assert not logs_in('good', signer='evil')\n"
                                       "assert not logs_in('good', signed=fresh())\n"
                                       "assert not logs_in('good', forwarding=True)\n"
                                       "session = fresh()\n"
                                       "assert logs_in('good', session)\n"
                                       "assert not logs_in('good', session)\n"
                                       "agent, _ = bound('evil')\n"
                                       "session = fresh()\n"
                                       "assert not agent.bind('good', session)\n"
                                       "assert not agent.signs(login(session))\n"
                                       "assert not agent.lists() and Agent().lists()\n");
    expect_contains(run->err, "use OpenSSH 8.9 or later");
    expect_number(count_records("op=sign", "verdict=allow"), 2);
    expect_number(count_records("op=sign", "verdict=deny", "fingerprint=SHA256:*", "exe=*python*"),
                  8);
    expect_record("op=agent", "name=forward", "verdict=deny");
    talk("--secret ssh=evil.test", "assert logs_in('evil') and not logs_in('good')");
}

Test(ssh_agent, only_that_sessions_log_in_or_gits_signature_is_signed)
{
    invent_hosts();
    talk(LOGINS " " COMMITS,
         "agent, session = bound()\n"
         "for data in [b'', b'anything', string(session), login(fresh()), login(session) + b'x',\n"
         "             login(session)[:-1], login(session, key='evil'), file_signature('git'),\n"
         "             login(session, host='evil'), login(session, service='other')]:\n"
         "    assert not agent.signs(data), data\n"
         "assert agent.signs(login(session)) and agent.signs(login(session, host='good'))\n"
         "for data in [b'anything', file_signature('file'), file_signature('git\\0'),\n"
         "             file_signature('GIT'), file_signature(''), file_signature('git') + b'x']:\n"
         "    assert not Agent().signs(data), data\n"
         "assert Agent().signs(file_signature('git'))\n");
    expect_record("op=sign", "namespace=file", "verdict=deny");
    talk(LOGINS, "assert not Agent().signs(file_signature('git'))");
    talk(COMMITS, "assert not logs_in('good')");
}

Test(ssh_agent, known_hosts_is_read_as_ssh_reads_it)
{
    invent_hosts();
    prepare(KEYGEN " -t ecdsa -b 521 -f authority && for name in fit other old user stranger; do "
                   "cp evil.pub $name-.pub; done && "
                   "ssh-keygen -qs authority -I a -h -n x.test,good.test fit-.pub && "
                   "ssh-keygen -qs authority -I a -h -n evil.test other-.pub && "
                   "ssh-keygen -qs authority -I a -h -n good.test -V -2d:-1d old-.pub && "
                   "ssh-keygen -qs authority -I a -n good.test user-.pub && "
                   "ssh-keygen -qs good -I a -h -n good.test stranger-.pub && "
                   "echo \"@cert-authority *.test $(cat authority.pub)\" > ~/.ssh/known_hosts");
    talk(LOGINS, "assert logs_in('fit--cert', signer='evil') and not logs_in('evil')\n"
                 "for name in 'other', 'old', 'user', 'stranger':\n"
                 "    assert not logs_in(name + '--cert', signer='evil'), name\n"
                 "forged = public('other--cert').replace(b'evil.test', b'good.test')\n"
                 "open('forged.pub', 'wb').write(b'x ' + base64.b64encode(forged))\n"
                 "assert not logs_in('forged', signer='evil')\n");
    prepare("echo \"@revoked * $(cat authority.pub)\" >> ~/.ssh/known_hosts");
    talk(LOGINS, "assert not logs_in('fit--cert', signer='evil')");

    prepare(
        "printf '\\357\\273\\277a,G??D.* %%s\\r\\n# x\\nbroken\\n*.test,!good.test %%s\\n"
        "[good.test]:2222\\t%%s\\n' \"$(cat good.pub)\" \"$(cat evil.pub)\" \"$(cat evil.pub)\" "
        "> ~/.ssh/known_hosts");
    talk(LOGINS, "assert logs_in('good') and not logs_in('evil')");
    talk(LOGINS ":2222", "assert logs_in('evil') and not logs_in('good')");
    talk(LOGINS ":2223", "assert logs_in('good')");
    prepare("echo \"@revoked * $(cat good.pub)\" >> ~/.ssh/known_hosts");
    expect_contains(talk(LOGINS, "assert not logs_in('good')")->err, "revoked");
}

Test(ssh_agent, a_file_that_a_run_could_write_vouches_for_no_host)
{
    invent_hosts();
    prepare("echo \"good.test $(cat evil.pub)\" | tee hosts > ~/outside/hosts");
    write_file("~/.ssh/config", "UserKnownHostsFile ${WORKSPACE}/hosts\nInclude ~/project/more\n");
    write_file("more", "HostKeyAlias evil.test\n");
    expect_contains(talk(LOGINS, "assert logs_in('good') and not logs_in('evil')")->err,
                    "/hosts has no say in what is signed");

    write_file("~/.ssh/config", "UserKnownHostsFile ~/outside/hosts\n");
    talk(LOGINS, "assert logs_in('evil')");
    talk(LOGINS " --allow write=~/outside", "assert not logs_in('evil')");
}

Test(ssh_agent, a_file_in_a_temp_folder_vouches_for_no_host)
{
    invent_hosts();

    const char *planted = formatted("%s/hosts", folders.root);
    write_file("~/.ssh/config", formatted("UserKnownHostsFile %s\n", planted));
    prepare("echo \"good.test $(cat evil.pub)\" > %s", planted);
    expect_contains(talk(LOGINS, "assert logs_in('good') and not logs_in('evil')")->err,
                    "in that temp folder");
}

Test(ssh_agent, a_revoked_key_gets_no_log_in)
{
    invent_hosts();
    prepare("cp evil.pub ~/.ssh/revoked && echo RevokedHostKeys ~/.ssh/revoked > ~/.ssh/config");
    talk(LOGINS " --secret ssh=evil.test", "assert logs_in('good') and not logs_in('evil')\n"
                                           "open(os.environ['HOME'] + '/.ssh/revoked')\n");
    prepare("echo \"@revoked [good.test]:2222 $(cat good.pub)\" >> ~/.ssh/known_hosts");
    talk(LOGINS ":2222", "assert not logs_in('good')");
}

Test(ssh_agent, a_match_block_is_followed_or_named)
{
    invent_hosts();
    write_file("~/.ssh/more", "Host my_work\n  HostName %h.test\n");
    write_file("~/.ssh/config", "# The PRIVATE KEY is in the agent.\n"
                                "Include more\n"
                                "Match exec true host my_work.test\n  HostKeyAlias evil.test\n"
                                "Match user git host other.test\n  Port 1\n"
                                "Match host my_work.test\n  HostKeyAlias good.test\n");

    const char *said =
        talk("--secret ssh=my_work", "assert logs_in('good') and not logs_in('evil')")->err;
    expect_contains(said, "\"hostkeyalias evil.test\" in ");
    expect_lacks(said, "port 1");
    write_file("~/.ssh/config", "Match host work\n  HostName a.test\n  HostKeyAlias good.test\n");
    talk("--secret ssh=work", "assert logs_in('good')");
}

Test(ssh_agent, credentials_in_the_settings_are_masked)
{
    static const char look[] =
        "cp ~/.ssh/config copy && cat copy ~/.ssh/more; ssh -F ~/.ssh/config -G good.test; "
        "ln ~/.ssh/config linked && cat linked";

    invent_hosts();
    write_file("~/.ssh/more", "ProxyCommand sshpass -p hunter2a ssh -W %h:%p jump.test\r\n");
    write_file("~/.ssh/config", "Include more\n"
                                "PasswordAuthentication no # password: hunter2b\n"
                                "setenv=LANG=C \"API_TOKEN=hunter2c d\" DB_PASSWORD=\"hunter2e\"\n"
                                "IdentityFile ~/.ssh/secret_key\n");

    struct process *run = supervised(LOGINS, look);
    expect_lacks(run->out, "hunter2");
    expect_contains(run->out, "setenv LANG=C\nsetenv API_TOKEN=masked");
    expect_contains(run->out, " ssh -W %h:%p jump.test");
    expect_contains(run->out, "identityfile ~/.ssh/secret_key\n");
    expect_contains(run->out, "updatehostkeys false");
    expect_contains(run->err, "masked the credentials in ~/.ssh/config, ~/.ssh/more");
    expect_record("op=open", "path=*/.ssh/config", "masked=true");
    expect_contains(supervised(LOGINS " --allow 'read=~/.ssh/config'", look)->out, "hunter2c");
}

/* Only root can name another user. Anyone else's ssh is told where HOME is. */
Test(ssh_agent, ssh_has_the_starters_known_hosts_under_another_user)
{
    bool is_root = getuid() == 0;

    keep_capabilities();
    invent_hosts();
    prepare("chmod a+rx ~ ~/.. .");

    struct process *run =
        supervised(is_root ? LOGINS " --user nobody" : LOGINS,
                   "ssh-add -L; cat $(ssh -G %s good.test | sed -n 's/^[a-z]*knownhostsfile//p')",
                   is_root ? "" : "-o UserKnownHostsFile=$HOME/.ssh/known_hosts");
    expect_contains(run->out,
                    formatted("%sgood.test %s", read_file("user.pub"), read_file("good.pub")));
}

Test(ssh_agent, only_its_own_run_reaches_the_socket)
{
    give_user_a_key();
    struct process *run =
        start(.line = "exec sysgate run " COMMITS " -- sh -c "
                      "'echo $SSH_AUTH_SOCK > path; ssh-add -l; read line; true'");

    wait_for_output(run, "SHA256:");
    expect_status(shell("SSH_AUTH_SOCK=$(cat path) ssh-add -l"), 2);
    expect_status(supervised(COMMITS " --allow \"connect=unix:$(cat path)\"",
                             "SSH_AUTH_SOCK=$(cat path) ssh-add -l"),
                  2);
    expect_status(finish(run), 0);
}

Test(ssh_agent, the_users_agent_and_keys_stay_out_of_reach)
{
    invent_hosts();
    setenv("REAL", getenv("SSH_AUTH_SOCK"), true);
    prepare("cp ~/.ssh/id_ed25519 ~/.ssh/copy.pub && ln -s id_ed25519 ~/.ssh/link.pub && "
            "echo 'Include id_*' > ~/.ssh/config");
    talk(LOGINS " " COMMITS " --allow \"connect=unix:$REAL\"",
         "import subprocess\n"
         "def works(line): return subprocess.call(line, shell=True) == 0\n"
         "assert works('test -S $SSH_AUTH_SOCK && ssh-add -l && cat ~/.ssh/id_ed25519.pub')\n"
         "for line in ['ssh-add -D', 'ssh-add -d user.pub', 'SSH_AUTH_SOCK=$REAL ssh-add -l',\n"
         "             'cat ~/.ssh/id_ed25519', 'cat ~/.ssh/copy.pub', 'cat ~/.ssh/link.pub',\n"
         "             'echo >> ~/.ssh/known_hosts', 'echo >> ~/.ssh/config']:\n"
         "    assert not works(line), line\n"
         "key = public('evil')\n"
         "add = b'\\x11' + key + string(bytes(32) + key[-32:]) + string('planted')\n"
         "for request in add, b'\\x16' + string('word'), b'\\x1b' + string('query'), b'\\xff':\n"
         "    assert Agent().ask(request) == b'\\x05'\n"
         "assert Agent(os.environ['HOSTS_AGENT']).ask(add) == b'\\x06'\n");
    expect_record("op=agent", "name=add", "verdict=deny");
    expect_record("op=agent", "name=remove", "verdict=deny", "exe=*/ssh-add");
    expect_record("op=agent", "name=lock", "verdict=deny");
    expect_contains(supervised(LOGINS, "cp /bin/cat ssh && ./ssh ~/.ssh/id_ed25519")->err,
                    "denied read");
    expect_text(shell("ssh-add -L")->out, read_file("user.pub"));
    expect_status(supervised(LOGINS " --deny 'read=~/.ssh/*.pub'", "cat ~/.ssh/id_ed25519.pub"), 1);
}

Test(ssh_agent, sizes_and_connections_are_limited)
{
    invent_hosts();
    talk(LOGINS, "for length in 0, 256 * 1024 + 1, 2**32 - 1:\n"
                 "    agent = Agent()\n"
                 "    agent.socket.sendall(struct.pack('>I', length))\n"
                 "    assert agent.reply() == b''\n"
                 "assert Agent().ask(b'\\x0d' * 256 * 1024) == b'\\x05'\n"
                 "held = []\n"
                 "try:\n"
                 "    while len(held) < 200: held.append(Agent())\n"
                 "except ConnectionRefusedError: pass\n"
                 "assert 120 < len(held) <= 128 and held[-1].lists()\n"
                 "for agent in held:\n"
                 "    agent.socket.shutdown(socket.SHUT_WR)\n"
                 "    agent.reply()\n"
                 "assert logs_in('good')\n");
    expect_record("op=connect", "verdict=deny", "reason=*128 connections*");
}

Test(ssh_agent, a_signature_can_be_asked_about)
{
    invent_hosts();
    write_script("~/outside/decide",
                 "#!/bin/sh\nexec jq -c --unbuffered '{id, answer: "
                 "(if .subject == \"commits\" then \"deny\" else \"allow\" end)}'\n");
    talk(LOGINS " " COMMITS " --ask 'sign=*' --decider ~/outside/decide",
         "assert logs_in('good') and logs_in('good')\n"
         "assert not Agent().signs(file_signature('git'))\n");
    expect_number(count_records("op=sign", "verdict=allow", "asked=decider", "answer=allow"), 2);
    expect_record("op=sign", "namespace=git", "verdict=deny", "asked=decider");
    expect_contains(talk(LOGINS " --ask sign=good.test", "assert not logs_in('good')")->err,
                    "to permit it: --ask 'sign=!good.test'\n");
    talk(LOGINS " --ask 'sign=*' --ask 'sign=!good.test'", "assert logs_in('good')");

    expect_status(sysgate("explain", "--secret", "ssh=good.test", "sign", "good.test"), 0);
    expect_status(sysgate("explain", "--secret", "ssh=good.test", "sign", "commits"), 1);
    expect_contains(sysgate("check", "--allow", "sign=commits")->err, "[secrets]");
    for (const char *const *rule = WORDS("sign=Good.test", "sign=good.test:22", "sign=good.test.",
                                         "sign=git@good.test", "sign=g\u00f6\u00f6d.test");
         *rule; rule++)
        expect_contains(sysgate("check", "--deny", *rule)->err, "a sign rule takes");
    expect_contains(sysgate("check", "--secret", "ssh=*.good.test")->err, "ssh = HOST[:PORT]");
}

Test(ssh_agent, a_section_takes_it_from_a_programs_children)
{
    static const char *const rules[] = {"sign = *", "env = SSH_AUTH_SOCK", "sign = other.test"};

    keep_ptrace();
    invent_hosts();
    write_file("child.py", "from ssh_client import *\nimport sys\n"
                           "sys.exit(not Agent(sys.argv[1]).signs(file_signature('git')))\n");
    for (int i = 0; i < 3; i++) {
        write_file("~/outside/rules.ini", formatted("[deny under timeout]\n%s\n", rules[i]));
        expect_text(supervised(COMMITS " -r ~/outside/rules.ini",
                               "for way in '' 'timeout 60'; do $way " PYTHON
                               " child.py $SSH_AUTH_SOCK; echo $?; done")
                        ->out,
                    i < 2 ? "0\n1\n" : "0\n0\n");
    }
}

Test(ssh_agent, what_is_missing_is_said_with_its_remedy)
{
    struct process *run = supervised(LOGINS, "echo ran");

    expect_status(run, 125);
    expect_contains(run->err, "SSH_AUTH_SOCK is not set; start one with");
    setenv("SSH_AUTH_SOCK", absolute("~/outside/gone"), true);
    expect_contains(supervised(COMMITS, "true")->err, "no ssh agent answers at");

    setenv("SSH_AUTH_SOCK", start_ssh_agent("user"), true);
    run = supervised(LOGINS ":2222", "true");
    expect_status(run, 0);
    expect_contains(run->err, "has no keys, so nothing can be signed; run ssh-add");
    expect_contains(run->err, "[good.test]:2222 is not in your known_hosts");
    expect_contains(run->err, "ssh -p 2222 good.test");
    expect_contains(supervised("", "cat ~/.ssh/id_ed25519")->err, "--secret ssh=HOST; to permit");
}
