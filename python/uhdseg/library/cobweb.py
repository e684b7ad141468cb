"""COBWEB conceptual clustering of anything described by nominal attributes."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from uhdseg._native.cobweb import Tree
from uhdseg.errors import InputError
from uhdseg.library.traits import Trait, Value, typical_traits

Key = str | int
Item = TypeVar("Item")

FORMAT_VERSION = 1
_MISSING: dict[Value | None, int] = {None: -1, "?": -1}


class Cobweb:
    """A concept hierarchy that grows and shrinks one instance at a time (Fisher, 1987).

    A leaf holds all instances with the same attributes, and every cluster is represented by its longest member.
    """

    def __init__(self) -> None:
        self._tree = Tree([], [], [])
        self._features: list[tuple[str, Value]] = []
        self._codes: dict[str, dict[Value | None, int]] = {}
        self._changes = 0

    def add(self, key: Key, attributes: Mapping[str, Value | None], length: float = 0.0) -> None:
        """Add an instance. Values are strings or integers; `None` and `"?"` mean that one is missing."""
        if type(attributes) is not dict:
            attributes = dict(attributes)
        if not self._tree.add(key, attributes, length, self._codes):
            # The tree has vetted the key's type and the length. Vet the rest before any new value gets a code.
            pairs = [_plain(attribute, value) for attribute, value in attributes.items()]
            if key not in self:
                self._learn(pairs)
            if not self._tree.add(key, attributes, length, self._codes):
                raise InputError(f"{key!r} is already in the tree. Remove it first, or use another key.")
        self._changes += 1

    def remove(self, key: Key) -> None:
        """Remove an instance. A cluster left with one child gives way to it, and nothing else moves."""
        self._tree.remove(key)
        self._changes += 1

    def rebuild(self) -> None:
        """Grow the tree afresh from its instances in the order added, which erases the traces of removed ones."""
        self._tree.rebuild()
        self._changes += 1

    @property
    def root(self) -> Cluster | None:
        """The cluster of all instances, or `None` if there are none."""
        node = self._tree.root()
        return None if node is None else Cluster(self, node)

    def leaf(self, key: Key) -> Cluster:
        """The smallest cluster that holds an instance."""
        node = self._tree.leaf_of(key)
        if node is None:
            raise InputError(f"{key!r} is not in the tree. Check the key, or add it first.")
        return Cluster(self, node)

    def walk(self, depth: int | None = None) -> Iterator[tuple[int, Cluster]]:
        """Each cluster down to `depth` with its own depth, parents before their children. The root has depth 0."""
        if depth is not None and depth < 0:
            raise InputError(f"The depth is {depth}. Give 0 for the root, or more for finer clusters.")
        pending = [] if self.root is None else [(0, self.root)]
        while pending:
            level, cluster = pending.pop()
            yield level, cluster
            if level != depth:
                pending.extend((level + 1, child) for child in reversed(cluster.children))

    def cut(self, depth: int = 1) -> list[Cluster]:
        """The clusters at `depth`, with each shallower leaf as a cluster of its own."""
        return [cluster for level, cluster in self.walk(depth) if level == depth or not cluster.children]

    def rerank(self, ranking: Iterable[Key], depth: int = 1, *, novel_only: bool = False) -> list[Key]:
        """Reorder keys so that the longest of each cluster at `depth` comes before any repeat."""
        return novel_first(list(ranking), [cluster.members for cluster in self.cut(depth)], novel_only=novel_only)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the tree as JSON, replacing the file only once the new one is whole."""
        partial = Path(f"{Path(path)}.partial")
        partial.write_text(json.dumps(self.__getstate__()), encoding="utf-8")
        partial.replace(path)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Cobweb:
        """Read what `save` wrote."""
        tree = cls()
        try:
            tree.__setstate__(json.loads(Path(path).read_bytes()))
        except (OSError, ValueError, LookupError, TypeError, OverflowError) as error:
            raise InputError(f"Cannot load {path} ({error}). Give a file that Cobweb.save wrote.") from error
        return tree

    def __len__(self) -> int:
        return 0 if self.root is None else len(self.root)

    def __contains__(self, key: object) -> bool:
        return self._tree.leaf_of(key) is not None

    def __iter__(self) -> Iterator[Key]:
        return iter(self._tree.keys())

    def __getstate__(self) -> dict[str, Any]:
        shape, leaves, members = self._tree.outline()
        return {
            "version": FORMAT_VERSION,
            "attributes": list(self._codes),
            "features": self._features,
            "shape": shape,
            "leaves": leaves,
            "members": members,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["version"] > FORMAT_VERSION:
            raise InputError("A later release of uhdseg saved this tree. Upgrade uhdseg.")
        self._features, self._changes = [], 0
        self._codes = {attribute: dict(_MISSING) for attribute in state["attributes"]}
        self._learn(state["features"])
        if any(feature >= len(self._features) for leaf in state["leaves"] for feature in leaf):
            raise InputError("Its leaves name values that it does not list.")
        self._tree = Tree(state["shape"], state["leaves"], [tuple(member) for member in state["members"]])

    def _learn(self, pairs: Iterable[tuple[str, Value]]) -> None:
        for attribute, value in pairs:
            values = self._codes.setdefault(attribute, dict(_MISSING))
            if value not in values:
                values[value] = len(self._features)
                self._features.append((attribute, value))


class Cluster:
    """A view of one node, valid until its tree changes."""

    def __init__(self, owner: Cobweb, node: int) -> None:
        self._owner, self._node, self._changes = owner, node, owner._changes

    @property
    def _tree(self) -> Tree:
        if self._changes != self._owner._changes:
            raise InputError("The tree has changed since this cluster was taken. Take it again.")
        return self._owner._tree

    @property
    def parent(self) -> Cluster | None:
        node = self._tree.parent(self._node)
        return None if node is None else Cluster(self._owner, node)

    @property
    def children(self) -> list[Cluster]:
        return [Cluster(self._owner, node) for node in self._tree.children(self._node)]

    @property
    def members(self) -> list[Key]:
        """The keys by descending length, the smaller key first where lengths are equal."""
        return self._tree.members(self._node)

    @property
    def representative(self) -> Key:
        """The longest member."""
        return self._tree.representative(self._node)

    @property
    def category_utility(self) -> float:
        """How well the children partition this cluster: 0 for a leaf."""
        return self._tree.category_utility(self._node)

    @property
    def counts(self) -> dict[tuple[str, Value], int]:
        """How many members have each `(attribute, value)`, in the order that attributes were first seen."""
        order = {attribute: index for index, attribute in enumerate(self._owner._codes)}
        counts = [(self._owner._features[feature], count) for feature, count in self._tree.counts(self._node)]
        return dict(sorted(counts, key=lambda item: order[item[0][0]]))

    @property
    def description(self) -> list[Trait]:
        """The values that most members have and that set them apart from their siblings, most telling first."""
        parent = self.parent or self
        return typical_traits(self.counts, len(self), parent.counts, len(parent))

    def __len__(self) -> int:
        return self._tree.size(self._node)

    def __repr__(self) -> str:
        return f"<Cluster of {len(self)}, represented by {self.representative!r}>"


def novel_first(ranking: Sequence[Item], groups: Iterable[Sequence[Item]], *, novel_only: bool) -> list[Item]:
    """Lead with one item a group, in the order of each group's best rank: the first that the group lists."""
    ranked = set(ranking)
    if len(ranked) < len(ranking):
        raise InputError("The ranking names something twice. List each entry once.")
    leaders: dict[Item, Item] = {}
    for group in groups:
        present = [member for member in group if member in ranked]
        leaders.update((member, present[0]) for member in present)
    for item in ranking:
        if item not in leaders:
            raise InputError(f"The ranking names {item!r}, which has not been added. Add it first.")
    novel = dict.fromkeys(leaders[item] for item in ranking)
    return list(novel) if novel_only else [*novel, *(item for item in ranking if item not in novel)]


def _plain(attribute: object, value: object) -> tuple[str, Value]:
    """An attribute and its value in types that JSON keeps."""
    if not isinstance(attribute, str):
        raise InputError(f"An attribute's name must be a string, not {attribute!r}.")
    if value is None or isinstance(value, str | bool):
        return attribute, "?" if value is None else value
    if isinstance(value, Integral):
        return attribute, int(value)
    raise InputError(
        f"{attribute} is {value!r}, but COBWEB counts categories. "
        "Give a string or an integer (cut a measurement into levels first), or None where it is missing."
    )
