/* The MCP server's one thread, from its trial run until the client has gone. */
#pragma once

/* Serves under `mcp_settings`. Returns sysgate's exit status, having said whatever needs saying. */
int server_run(void);
