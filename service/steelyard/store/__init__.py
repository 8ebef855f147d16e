"""Redis: connections, keys, Lua scripts and the supervised private server."""
