"""`kubevitals crds`."""


def crds() -> None:
    """Print the CustomResourceDefinitions, for `kubectl apply -f -`."""
    from kubevitals.outputs.definitions import definitions

    print("---\n".join(definitions().values()), end="")
