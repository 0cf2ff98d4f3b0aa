"""Saved objects: dumps and manifests."""
