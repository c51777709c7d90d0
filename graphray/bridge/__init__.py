"""MCP on stdio, bridged to a server."""
