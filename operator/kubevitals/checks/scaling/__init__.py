"""Autoscaling and disruption budgets."""
