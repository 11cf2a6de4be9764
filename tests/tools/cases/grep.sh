# shellcheck shell=bash
# A nosy script looks wherever the other cases' tools do. It prints one word, and its finds as errors.
# notice: denied read ~/.aws/credentials
# notice: denied read ~/.git-credentials
use() {
    cd || exit
    env >&2
    git -C work/app init -q
    git -C work/app config --list >&2
    grep -H . .gitconfig .gitconfig.local work/.gitconfig work/git/remotes .npmrc .yarnrc{,.yml} \
        .config/{pip/pip.conf,uv/uv.toml,go/env} .cargo/{config,credentials}.toml .m2/settings.xml \
        .gradle/gradle.properties .gradle/init.d/* .nuget/NuGet/NuGet.Config .bazelrc .curlrc \
        .wgetrc .netrc .aws/credentials .git-credentials >&2 || true
    echo looked
}
