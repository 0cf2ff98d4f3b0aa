"""Where a kind's objects are found, in the API and in etcd."""

from typing import NamedTuple, Self

from benchmarks.synthetic.objects import Json

_ODD_PREFIXES = {
    "customresourcedefinitions": "apiextensions.k8s.io/customresourcedefinitions",
    "endpoints": "services/endpoints",
    "ingresses": "ingress",
    "nodes": "minions",
    "services": "services/specs",
}


class Resource(NamedTuple):
    api_version: str
    kind: str

    @classmethod
    def of(cls, obj: Json) -> Self:
        return cls(obj["apiVersion"], obj["kind"])

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def built_in(self) -> bool:
        return "." not in self.group or self.group.endswith(".k8s.io")

    @property
    def plural(self) -> str:
        word = self.kind.lower()
        if word == "endpoints":
            return word
        return word[:-1] + "ies" if word.endswith("y") else word + ("es" if word.endswith("s") else "s")

    def path(self, namespace: str = "") -> str:
        scope = f"/namespaces/{namespace}" if namespace else ""
        return f"/{'apis' if self.group else 'api'}/{self.api_version}{scope}/{self.plural}"

    def key(self, namespace: str, name: str) -> bytes:
        prefix = _ODD_PREFIXES.get(self.plural, self.plural) if self.built_in else f"{self.group}/{self.plural}"
        return "/".join(filter(None, ("/registry", prefix, namespace, name))).encode()
