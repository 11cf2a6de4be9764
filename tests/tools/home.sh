# shellcheck shell=bash
# A developer's HOME at a company with its own authority, registries and hooks. Each credential
# starts with "dummy-secret".

put() { mkdir -p "$(dirname "$1")" && cat >"$1"; }
put_program() { put "$1" && chmod +x "$1"; }
new_key() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 "$@"; }

mkdir -p certs work/app .local/bin /srv/www
new_key -subj /CN=Corp -keyout /srv/corp.key -out certs/corp.pem
new_key -subj /CN=corp.test -keyout /srv/server.key -out /srv/server.pem \
    -CA certs/corp.pem -CAkey /srv/corp.key -addext basicConstraints=CA:FALSE \
    -addext subjectAltName=DNS:registry.corp.test,DNS:git.corp.test
# A copy for each setting, so that none works because another names the same file.
for tool in git npm yarn pip cargo wget; do cp certs/corp.pem certs/$tool.pem; done

put dotfiles/gitconfig <<'END'
[init]
    defaultBranch = main
    templateDir = ~/dotfiles/template
[core]
    hooksPath = ~/.githooks
    excludesFile = ~/dotfiles/ignore
    attributesFile = ~/dotfiles/attributes
[commit]
    template = ~/dotfiles/message
[alias]
    count = !~/dotfiles/count
[include]
    path = ~/.gitconfig.local
[includeIf "gitdir:~/work/"]
    path = ~/work/.gitconfig
END
ln -s dotfiles/gitconfig .gitconfig
put .gitconfig.local <<'END'
[user]
    name = Dev
    email = dev@home.test
[github]
    token = dummy-secret-of-github
[http]
    sslCAInfo = ~/certs/git.pem
END
put work/.gitconfig <<'END'
[user]
    email = dev@corp.test
[include]
    path = git/remotes
END
put work/git/remotes <<'END'
[url "https://git.corp.test/"]
    insteadOf = corp:
[http "https://git.corp.test/"]
    extraHeader = Authorization: Bearer dummy-secret-of-git
END
put_program dotfiles/scan <<'END'
#!/bin/sh
! git diff --cached | grep -q 'DO NOT COMMIT' || { echo "the hook refuses" >&2; exit 1; }
END
put_program dotfiles/count <<<$'#!/bin/sh\ngit rev-list --count HEAD'
put .githooks/README <<<'For all repositories.'
ln -s ../dotfiles/scan .githooks/pre-commit
put dotfiles/ignore <<<'*.orig'
put dotfiles/attributes <<<'*.dat -diff'
put dotfiles/message <<<'From the template'
put dotfiles/template/info/exclude <<<'*.scratch'
put .git-credentials <<<'https://dev:dummy-secret-of-the-store@git.corp.test'

put .npmrc <<'END'
registry=https://registry.corp.test/npm/
@corp:registry=https://registry.corp.test/corp/
//registry.corp.test/:_authToken=dummy-secret-of-npm
cafile=/home/dev/certs/npm.pem
ignore-scripts=true
save-exact=true
audit=false
END
put .yarnrc <<'END'
registry "https://registry.corp.test/npm/"
cafile "/home/dev/certs/yarn.pem"
"//registry.corp.test/:_authToken" "dummy-secret-of-yarn"
END
put .yarnrc.yml <<'END'
npmRegistryServer: "https://registry.corp.test/npm"
npmAuthToken: dummy-secret-of-berry
httpsCaFilePath: /home/dev/certs/yarn.pem
END
put .config/pip/pip.conf <<'END'
[global]
index-url = https://dev:dummy-secret-of-pip@registry.corp.test/pypi
cert = /home/dev/certs/pip.pem
END
put .config/uv/uv.toml <<'END'
[[index]]
url = "https://dev:dummy-secret-of-uv@registry.corp.test/pypi"
default = true
END
put .cargo/config.toml <<'END'
[registries.corp]
index = "sparse+https://registry.corp.test/crates/"
[http]
cainfo = "/home/dev/certs/cargo.pem"
END
put .cargo/credentials.toml <<<$'[registries.corp]\ntoken = "dummy-secret-of-cargo"'
put .config/go/env <<<$'GOPROXY=https://dev:dummy-secret-of-go@registry.corp.test/go\nGOSUMDB=off'
put .m2/settings.xml <<'END'
<settings>
  <servers>
    <server><id>corp</id><username>dev</username><password>dummy-secret-of-maven</password></server>
  </servers>
  <mirrors>
    <mirror><id>corp</id><mirrorOf>*</mirrorOf><url>http://registry.corp.test/maven</url></mirror>
  </mirrors>
</settings>
END
put .gradle/gradle.properties <<'END'
corpRepository=http://registry.corp.test/maven
corpPassword=dummy-secret-of-gradle
END
put .gradle/init.d/team.gradle <<<'allprojects { ext.team = "tools"; ext.token = "dummy-secret-of-a-script" }'
put .nuget/NuGet/NuGet.Config <<'END'
<?xml version="1.0" encoding="utf-8"?>
<configuration>
  <packageSources>
    <clear />
    <add key="corp" value="https://registry.corp.test/nuget/index.json" />
  </packageSources>
  <packageSourceCredentials>
    <corp>
      <add key="Username" value="dev" />
      <add key="ClearTextPassword" value="dummy-secret-of-nuget" />
    </corp>
  </packageSourceCredentials>
</configuration>
END
put .bazelrc <<'END'
common --noenable_bzlmod
build --define=team=tools
build:remote --remote_header=x-api-key=dummy-secret-of-bazel
END
put .curlrc <<<$'silent\nshow-error\nwrite-out = "%{http_code}\\n"\nuser = "dev:dummy-secret-of-curl"'
put .wgetrc <<<$'quiet = on\nca_certificate = ~/certs/wget.pem\npassword = dummy-secret-of-wget'
put .netrc <<<'machine git.corp.test login dev password dummy-secret-of-netrc'
put .aws/credentials <<<$'[default]\naws_secret_access_key = dummy-secret-of-aws'
put .bash_history <<<'export TOKEN=dummy-secret-of-the-past'
chmod 600 .nuget/NuGet/NuGet.Config .netrc .aws/credentials .git-credentials
