"""What the commands print."""

DEBUG_VARIABLE = "KUBEVITALS_DEBUG"
"""Set in the environment, it lets logs and tracebacks through."""
