# shellcheck shell=bash
set_up() {
    git config --global --unset core.hooksPath
    git init -q ~/work/hooks
    (
        cd ~/work/hooks || exit
        printf '#!/bin/sh\n! grep -H TODO "$@"\n' >check
        chmod +x check
        echo 'import setuptools; setuptools.setup(name="hooks", version="1")' >setup.py
        cat >.pre-commit-hooks.yaml <<'END'
- {id: todo, name: todo, entry: check, language: script}
- {id: first, name: first, entry: python -m first, language: python, verbose: true,
   additional_dependencies: [first]}
END
        git add .
        git commit -qm first
        git tag v1.0
        git clone -q --bare . /srv/www/hooks.git
        git -C /srv/www/hooks.git update-server-info
    )
    git init -q
    echo 'repos: [{repo: https://git.corp.test/hooks.git, rev: v1.0,
                   hooks: [{id: todo}, {id: first}]}]' >.pre-commit-config.yaml
    pre-commit install
}

use() {
    echo TODO >notes
    git add .
    pre-commit install-hooks >&2
    pre-commit run | grep -v duration || echo "status $?"
    echo finished >notes
    git commit -qam first
    git log --format=%s
}
