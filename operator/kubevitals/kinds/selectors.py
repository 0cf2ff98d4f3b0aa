"""Label selectors, as the API server evaluates them."""

from kubevitals.kinds.base import EMPTY, Labels, Part


class Requirement(Part):
    """One expression of a label selector or a node selector."""

    key: str = ""
    operator: str = ""
    values: tuple[str, ...] = ()

    def matches(self, labels: Labels) -> bool:
        value = labels.get(self.key)
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
            case "Gt" | "Lt":
                return self._compares(value)
        return False

    def _compares(self, value: str | None) -> bool:
        try:
            difference = int(value or "") - int(self.values[0])
        except (ValueError, IndexError):
            return False
        return difference > 0 if self.operator == "Gt" else difference < 0

    def __str__(self) -> str:
        match self.operator, self.values:
            case "Exists", _:
                return self.key
            case "DoesNotExist", _:
                return f"!{self.key}"
            case "In", (value,):
                return f"{self.key}={value}"
        return f"{self.key} {self.operator.lower()} ({','.join(self.values)})"


class Selector(Part):
    """An empty selector matches everything. What a null one means depends on the kind that holds it."""

    match_labels: Labels = EMPTY
    match_expressions: tuple[Requirement, ...] = ()

    @property
    def empty(self) -> bool:
        return not self.match_labels and not self.match_expressions

    def matches(self, labels: Labels) -> bool:
        for key, value in self.match_labels.items():
            if labels.get(key) != value:
                return False
        return not self.match_expressions or all(each.matches(labels) for each in self.match_expressions)

    def __str__(self) -> str:
        """Return the selector in the syntax of `kubectl get -l`."""
        terms = [f"{key}={value}" for key, value in sorted(self.match_labels.items())]
        return ",".join([*terms, *map(str, self.match_expressions)])
