"""Measures kubevitals beside kube-scheduler on a real API server. Run `python -m benchmarks --help`."""
