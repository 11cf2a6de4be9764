# shellcheck shell=bash
# busy: /.gradle/daemon/
set_up() {
    mkdir -p src/main/java
    echo 'class Main { public static void main(String[] words) throws Exception {
              Main.class.getResourceAsStream("/first").transferTo(System.out); System.out.println();
          } }' >src/main/java/Main.java
    touch settings.gradle
    cat >build.gradle <<'END'
plugins { id 'application' }
repositories { maven { url = corpRepository; allowInsecureProtocol = true } }
dependencies { implementation 'example:first:1' }
application { mainClass = 'Main' }
println team
END
}

use() {
    /opt/gradle/bin/gradle -q --build-cache assemble run
}
