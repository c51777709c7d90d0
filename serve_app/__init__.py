"""Ray Serve ingress: adapters from HTTP and MCP to the runtime."""
