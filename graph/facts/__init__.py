"""Facts: what can be said about a case. Triggers, coverage and the reducer's cost all speak in them.

A key is `owner.name`, where the owner is a family of ops, `graph`, `hints`, `values` or `input`. A value is
a set of words, or a number that is left out where it is trivial. Of several nodes of one family, the words
are pooled and the greatest number counts.
"""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches

from msgspec import NODEFAULT

from ..case import Case, Graph
from ..errors import UsageError
from ..ops import OPS, Fact, Node
from ..ops.node import attribute_defaults
from .of_cases import OF_CASES
from .of_nodes import NOTABLE_VALUES, family, of_definition
from .site import Ranges, Site

__all__ = [
    "NOTABLE_VALUES",
    "Fact",
    "Facts",
    "Site",
    "Value",
    "all_keys",
    "fact_named",
    "facts",
    "family",
    "features",
    "needs",
]

Value = int | set[str]


class Facts(Mapping[str, Value]):
    """Each fact is worked out when it is first asked for. Iterating leaves out the lazy ones."""

    def __init__(self, case: Case, nodes: list[Node]) -> None:
        self._case, self._known, ranges = case, dict[str, Value | None](), Ranges(case)
        self._sites: dict[str, list[Site]] = {}
        for node in nodes:
            self._sites.setdefault(family(node), []).append(Site(case.graph, node, ranges))

    def __getitem__(self, key: str) -> Value:
        if (value := self._value(key)) is None:
            raise KeyError(key)
        return value

    def __iter__(self) -> Iterator[str]:
        return self._keys(lazy=False)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def everything(self) -> dict[str, Value]:
        """With the lazy ones, which take the reference to work out."""
        return {key: self[key] for key in self._keys(lazy=True)}

    def _keys(self, lazy: bool) -> Iterator[str]:
        tables = [*OF_CASES.items()]
        tables += [(owner, of_definition(OPS[x.node.op])) for owner, own in self._sites.items() for x in own]
        keys = [f"{owner}.{x.name}" for owner, table in tables for x in table.values() if lazy or not x.lazy]
        return (key for key in dict.fromkeys(keys) if self._value(key))

    def _value(self, key: str) -> Value | None:
        if key not in self._known:
            self._known[key] = self._measured(*key.partition(".")[::2])
        return self._known[key]

    def _measured(self, owner: str, name: str) -> Value | None:
        if owner in OF_CASES:
            return OF_CASES[owner][name].value(self._case) if name in OF_CASES[owner] else None
        sites = self._sites.get(owner, ())
        values = [fact.value(at) for at in sites if (fact := of_definition(OPS[at.node.op]).get(name))]
        words = {word for value in values if isinstance(value, set) for word in value}
        return words or max((value for value in values if isinstance(value, int)), default=None)


def facts(case: Case, node: Node | None = None) -> Facts:
    """Those of the case as a whole, and of all its nodes or of the one given."""
    return Facts(case, [node] if node else [each for each in case.graph.nodes if each.inputs])


def features(graph: Graph, node: Node) -> list[str]:
    """What the node has that a plain one of its op lacks, such as "padding" or "bias"."""
    found, site = [], Site(graph, node)
    for fact in of_definition(type(node)).values():
        if fact.feature and (value := fact.value(site)):
            if isinstance(fact.feature, str):
                found.append(fact.feature)
            elif isinstance(value, set):
                found += [name for word, name in fact.feature.items() if word in value]
    return found


def needs(graph: Graph, node: Node) -> int:
    """How many things the node has that a fault may need of it, and that a plainer node would lack."""
    site, required = Site(graph, node), attribute_defaults(type(node))
    stated = [name for name in node.stated_attributes(*site.operands) if required[name] is not NODEFAULT]
    return len(stated) + sum(bool(x.value(site)) for x in of_definition(type(node)).values() if x.need)


def all_keys() -> dict[str, Fact]:
    """Every valid key, with the ops that are registered now."""
    tables = [*OF_CASES.items(), *((cls.family or op, of_definition(cls)) for op, cls in OPS.items())]
    return {f"{owner}.{name}": fact for owner, table in tables for name, fact in table.items()}


def fact_named(key: str) -> Fact:
    """The fact behind a key, which can word it. A misspelt key is an error."""
    owner, _, name = key.partition(".")
    of_ops = (of_definition(cls) for op, cls in OPS.items() if (cls.family or op) == owner)
    for table in (OF_CASES.get(owner, {}), *of_ops):
        if name in table:
            return table[name]
    hint = "".join(f"; did you mean {close}?" for close in get_close_matches(key, all_keys(), 1))
    raise UsageError(f"unknown fact {key!r}{hint}")
