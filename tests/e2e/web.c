/* Real servers for the tests of opened connections. */
#include "tests/e2e/web.h"

#include <signal.h>

#include "base/embed.h"

EMBED(web_servers_source, "tests/fixtures/web_servers.py");
EMBED(web_client_source, "tests/fixtures/web_client.py");

/* Debian's modules are only for Debian's Python. */
#define PYTHON "/usr/bin/python3 -B"

static const char settings[] =
    "daemon off; master_process off; pid nginx.pid; error_log stderr notice;\n"
    "events { worker_connections 900; }\n"
    "http {\n"
    "  client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;\n"
    "  uwsgi_temp_path temp; scgi_temp_path temp; client_max_body_size 0;\n"
    "  log_format seen '$request_method $host $uri $status $server_protocol';\n"
    "  access_log nginx.log seen;\n"
    "  server {\n"
    "    listen 443 ssl http2; listen 80; listen 8080 http2;\n"
    "    ssl_certificate certificate.pem; ssl_certificate_key key.pem;\n"
    "    ssl_protocols TLSv1.2 TLSv1.3; root site;\n"
    "    location /admin { return 200 'admin'; }\n"
    "    location /resumed { return 200 $ssl_session_reused; }\n"
    "    location /echo { return 200 '$request_uri $http_upgrade$http_x_note'; }\n"
    "    location ~ ^/(app|v1) {\n"
    "      proxy_pass http://127.0.0.1:9000; proxy_http_version 1.1; proxy_buffering off;\n"
    "      client_body_buffer_size 16m;\n"
    "    }\n"
    "  }\n"
    "}\n";

static struct process *nginx;

static void launch_nginx(void)
{
    nginx = start_logged(formatted("/usr/sbin/nginx -e stderr -p %s -c nginx.conf", backstage("")),
                         backstage("nginx.out"), "getrlimit");
}

void start_nginx(void)
{
    make_certificate();
    write_file(backstage("site/index.html"), SERVED "\n");
    write_file(backstage("nginx.conf"), settings);
    launch_nginx();
}

void restart_nginx(void)
{
    nginx_news();
    expect_number(kill(nginx->pid, SIGKILL), 0);
    finish(nginx);
    launch_nginx();
}

/* nginx has one thread, so once it has logged this request it has logged all that ended before. */
const char *nginx_news(void)
{
    const char *log = backstage("nginx.log");

    return shell("curl -so /dev/null --noproxy '*' http://127.0.0.1/echo/mark && "
                 "until grep -q /echo/mark %1$s; do sleep 0.01; done; grep -v /echo/mark %1$s; : > "
                 "%1$s",
                 log)
        ->out;
}

const char *start_web_server(const char *name)
{
    const char *log = backstage(formatted("%s.log", name));

    write_file(backstage("web_servers.py"), web_servers_source);
    start_logged(formatted(PYTHON " %s %s %s", backstage("web_servers.py"), backstage(""), name),
                 log, "ready");
    return log;
}

const char *web_client(const char *statements)
{
    write_file("web_client.py", web_client_source);
    write_file("program.py", formatted("from web_client import *\n%s", statements));
    return PYTHON " -u program.py";
}
