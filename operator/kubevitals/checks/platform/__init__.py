"""Nodes, webhooks and aggregated APIs."""
