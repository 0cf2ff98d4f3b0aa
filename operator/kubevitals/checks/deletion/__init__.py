"""Ownership and deletion."""
