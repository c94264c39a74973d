"""An MCP server that lets an agent see, read and search the videos under one folder."""
