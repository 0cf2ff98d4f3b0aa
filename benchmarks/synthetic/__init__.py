"""A seeded, self-consistent cluster, as real controllers and kubelets would have left it."""
