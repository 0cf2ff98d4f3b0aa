"""The running operator: its settings, its loops and its HTTP endpoints."""
