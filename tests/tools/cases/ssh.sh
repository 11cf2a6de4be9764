# shellcheck shell=bash
# The server needs no key, as a run gets none.
# notice: denied read ~/.ssh/id_ed25519
set_up() {
    mkdir -m 700 ~/.ssh
    ssh-keygen -qt ed25519 -N '' -f ~/.ssh/id_ed25519
    ssh-keygen -qt ed25519 -N '' -f /srv/host
    echo "git.corp.test $(cat /srv/host.pub)" >~/.ssh/known_hosts
    /usr/sbin/sshd -f /dev/null -h /srv/host -o PermitEmptyPasswords=yes -o PidFile=none
    until ssh-keyscan git.corp.test; do sleep 0.1; done
}

use() {
    ssh -o BatchMode=yes git.corp.test echo logged in
    ssh-keygen -lF git.corp.test
}
