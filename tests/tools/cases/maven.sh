# shellcheck shell=bash
# A build extension is fetched like any dependency, and needs no plugin.
set_up() {
    mkdir -p /srv/www/maven/org/codehaus/plexus/plexus-utils/1.1
    cp /usr/share/java/plexus-utils2.jar "$_/plexus-utils-1.1.jar"
    cat >pom.xml <<'END'
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>corp</groupId><artifactId>app</artifactId><version>1</version>
  <build><extensions><extension>
    <groupId>example</groupId><artifactId>first</artifactId><version>1</version>
  </extension></extensions></build>
</project>
END
}

use() {
    mvn -B validate | grep BUILD
    jar tf ~/.m2/repository/example/first/1/first-1.jar
}
