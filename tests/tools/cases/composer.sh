# shellcheck shell=bash
set_up() {
    mkdir -p /srv/www/php
    echo '<?php echo "first", PHP_EOL;' >first.php
    python3 -m zipfile -c /srv/www/php/first.zip first.php
    rm first.php
    echo '{"packages": {"corp/first": {"1.0.0": {"name": "corp/first", "version": "1.0.0",
           "dist": {"type": "zip", "url": "https://registry.corp.test/php/first.zip"},
           "autoload": {"files": ["first.php"]}}}}}' >/srv/www/php/packages.json
    echo '{"repositories": [{"type": "composer", "url": "https://registry.corp.test/php"},
           {"packagist.org": false}]}' >composer.json
    composer validate --no-check-publish
}

use() {
    composer require corp/first >&2
    php vendor/autoload.php
}
