# shellcheck shell=bash
set_up() {
    git init -q ~/work/library
    git -C ~/work/library commit -q --allow-empty -m published
    git clone -q --bare ~/work/library /srv/www/library.git
    git -C /srv/www/library.git update-server-info
}

use() {
    git init -q
    git config user.email
    touch a.orig b.scratch
    echo 'DO NOT COMMIT' | tee c.dat >notes
    git add .
    git status --short
    git diff --cached --numstat
    git commit -qm refused 2>&1 || echo "status $?"
    echo fine >notes
    GIT_EDITOR='sed -i 1s/$/!/' git commit -qa
    git switch -qc topic
    echo more >>notes
    git stash -q
    git stash pop -q
    git commit -qam second
    git rebase -q main
    git tag v1
    git remote add origin corp:library.git
    git fetch -q
    git log --format='%ae %s' v1 origin/main | sort
    git count
}
