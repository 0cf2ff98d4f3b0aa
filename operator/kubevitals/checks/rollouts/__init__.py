"""Rollouts and replicas."""
