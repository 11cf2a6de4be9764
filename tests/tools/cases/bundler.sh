# shellcheck shell=bash
set_up() {
    mkdir -p library/lib /srv/www/gems/gems
    echo 'puts "first"' >library/lib/first.rb
    echo 'Gem::Specification.new("first", "1") { _1.summary = _1.author = "corp"
          _1.files = ["lib/first.rb"] }' >library/first.gemspec
    gem build -C library first.gemspec -o /srv/www/gems/gems/first-1.gem
    gem generate_index -d /srv/www/gems
    rm -r library
    printf 'source "https://registry.corp.test/gems"\ngem "first"\n' >Gemfile
}

use() {
    bundle config set --local path vendor
    bundle install >&2
    bundle exec ruby -e 'require "first"'
}
