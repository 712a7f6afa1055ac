"""`methods`: what villi can measure."""

import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from villi.descriptors.method import Method
from villi.descriptors.registry import GROUPS, create, method_names
from villi.report.document import render
from villi.report.tables import Column, Table


@dataclass(frozen=True, repr=False)
class Catalogue:
    methods: Sequence[Method]

    def to_dict(self) -> dict[str, Any]:
        return {"methods": {method.name: _facts(method) for method in self.methods}}

    def __repr__(self) -> str:
        return self._table().text(width=shutil.get_terminal_size((200, 0)).columns)

    def _repr_html_(self) -> str:
        return render("notebook.html", lines=[], tables=[self._table("parameters")])

    def _table(self, *more: str) -> Table:
        keys = ("name", "family", "length", "distance", "source", *more)
        rows = [[_cell(facts[key]) for key in keys] for facts in map(_facts, self.methods)]
        title = "§: Hegenbart et al. 2013. `-m paper` is the first 24; `-m all` leaves out only the deep ones."
        return Table("methods", title, [Column(key.title()) for key in keys], rows)


def methods() -> Catalogue:
    """Every method's name, family, length, distance, source and parameters."""
    return Catalogue([create(name) for name in method_names()])


def _cell(fact: object) -> str:
    return ", ".join(f"{key}={each['default']}" for key, each in fact.items()) if isinstance(fact, dict) else str(fact)


def _facts(method: Method) -> dict[str, Any]:
    defaults = asdict(method)
    return {
        "name": method.name,
        "family": method.family,
        "length": method.length,
        "distance": method.distance.name,
        "source": method.source,
        "summary": (method.__doc__ or "").splitlines()[0],
        "classifier": method.classifier,
        "groups": [group for group, names in GROUPS.items() if method.name in names],
        "parameters": {
            key: {"default": defaults[key], "meaning": declared.meaning, "allowed": declared.allowed}
            for key, declared in method.options().items()
        },
    }
