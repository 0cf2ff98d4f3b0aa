"""The checks: pure functions from a subject and a view of the cluster to findings. One package a topic."""
