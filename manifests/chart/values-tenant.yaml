# For someone who is `admin` in a namespace and nothing more. See "For a tenant" in docs/install.md.
scope:
  # With no namespaces named, the release's own is watched.
  clusterScoped: false
rbac:
  # Nobody can grant what they do not hold, and `admin` holds no wildcards.
  customGroups: []
crds:
  install: false
