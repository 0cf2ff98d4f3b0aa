"""Where records come from: the API server, or saved files."""
