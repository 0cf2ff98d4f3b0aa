"""Gateway API routes."""
