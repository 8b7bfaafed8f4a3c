"""Merges repeated keys and follows bare `${...}` substitutions, which turns nodes into plain values.

A node is worked out only as far as its outermost shape, so that a block can refer to its own keys.
"""

from collections.abc import Mapping
from typing import Any

from seaway.errors import BadInput, did_you_mean
from seaway.jobfiles.nodes import Block, Field, Items, Joined, Node, Position, Reference, Scalar, string
from seaway.jobfiles.variables import CREDENTIAL, variable_node
from seaway.jobs import caller
from seaway.jobs.definition import MAX_JOB_BYTES, MAX_NESTING
from seaway.jobs.options import KeyPath
from seaway.jobs.placeholders import PLACEHOLDERS

MAX_CHAIN = 64
_MAX_WORK = 2 * MAX_JOB_BYTES  # Characters and entries made, also on the way.

_Shape = Scalar | Items | Block | None  # None for an optional substitution that is not set.


class Resolver:
    def __init__(self, root: Block, variables: Mapping[str, str]) -> None:
        self.positions: dict[KeyPath, Position] = {}
        self.referred_to: set[str] = set()  # Top-level keys.
        self._root, self._variables = root, variables
        self._shapes: dict[Node, _Shape] = {}
        self._keys: dict[Block, dict[str, list[Field]]] = {}
        self._under_way: set[Node] = set()
        self._work = 0

    def job(self, start: Position) -> dict[str, Any]:
        job: dict[str, Any] = self._plain(self._root, (), start)
        return job

    def _plain(self, shape: Scalar | Items | Block, path: KeyPath, position: Position) -> Any:
        if isinstance(shape, Scalar):
            self._spend(len(shape.text) + 2, position)
            # A password such as 1.50 or 12e3 is not a number.
            is_password = isinstance(shape.value, float) and len(path) <= 3 and CREDENTIAL.search(str(path[-1]))
            return shape.text if is_password else shape.value
        if len(path) >= MAX_NESTING:
            raise position.too_deep()
        self._spend(4, position)
        if isinstance(shape, Items):
            self._spend(len(shape.items), position)
            items = filter(None, (self._shape(item, position) for item in shape.items))
            return [self._plain(item, (*path, place), position) for place, item in enumerate(items)]
        block = {}
        if shape.fields:  # An entry of a list has no key to stand at.
            self.positions.setdefault(path, shape.fields[0].position)
        for key, fields in self._by_key(shape).items():
            self._spend(len(key), position)
            if found := self._merged(fields):
                self.positions[(*path, key)] = fields[-1].position
                block[key] = self._plain(found, (*path, key), fields[-1].position)
        return block

    def _by_key(self, block: Block) -> dict[str, list[Field]]:
        if block not in self._keys:
            keys = self._keys[block] = {}
            for field in block.fields:
                keys.setdefault(field.key, []).append(field)
        return self._keys[block]

    def _merged(self, fields: list[Field]) -> _Shape:
        """The last value wins, and blocks merge. A value that refers to its own key sees those before it."""
        position = fields[-1].position
        self._spend(len(fields), position)
        end = next((place for place, field in enumerate(fields) if field.value in self._under_way), len(fields))
        later: list[Items | Block] = []
        for field in reversed(fields[:end]):
            shape = Items([field.value]) if field.appends else self._shape(field.value, field.position)
            if shape is None:
                continue
            if later and isinstance(later[-1], Block) and not isinstance(shape, Block):
                break
            if later and isinstance(later[-1], Items) and not isinstance(shape, Items):
                raise position.error("+= adds to a list, but this key holds something else.", "Use = instead.")
            if isinstance(shape, Scalar):
                return shape
            later.append(shape)
            if isinstance(shape, Items) and not field.appends:
                break
        return self._join(later[::-1], position)

    def _shape(self, node: Node, position: Position) -> _Shape:
        if not isinstance(node, Reference | Joined):
            return node
        if node not in self._shapes:
            if len(self._under_way) >= MAX_CHAIN:
                raise position.error(f"Substitutions lead through more than {MAX_CHAIN} steps.", "Shorten the chain.")
            self._under_way.add(node)
            if isinstance(node, Reference):
                self._shapes[node] = self._follow(node)
            else:
                parts = [part if isinstance(part, str) else self._shape(part, position) for part in node.parts]
                self._shapes[node] = self._join(parts, position)
            self._under_way.remove(node)
        return self._shapes[node]

    def _join(self, parts: list[Any], position: Position) -> _Shape:
        values = [part for part in parts if isinstance(part, Scalar | Items | Block)]
        if len(values) < 2 and not (values and isinstance(values[0], Scalar) and len(parts) > 1):
            return values[0] if values else None
        if len(blocks := [value.fields for value in values if isinstance(value, Block)]) == len(values):
            self._spend(sum(map(len, blocks)), position)
            return Block([field for fields in blocks for field in fields])
        if len(lists := [value.items for value in values if isinstance(value, Items)]) == len(values):
            self._spend(sum(map(len, lists)), position)
            return Items([item for items in lists for item in items])
        if any(isinstance(value, Block) or value.text is None for value in values):
            raise position.error(
                "This value joins a list or a block to something else.",
                "Put each option on a line of its own, and quote a value that holds [ or {.",
            )
        texts = [part if isinstance(part, str) else part.text for part in parts if part]
        self._spend(sum(map(len, texts)), position)
        return string("".join(texts))

    def _follow(self, reference: Reference) -> _Shape:
        for scope in filter(None, (reference.scope, self._root)):
            found: _Shape = scope
            for key in reference.path:
                fields = self._by_key(found).get(key) if isinstance(found, Block) else None
                found = self._merged(fields) if fields else None
            if found:
                self.referred_to.update(reference.path[:1] if scope is self._root else ())
                return found
        name = "->".join(reference.path)
        if name in caller.variables():
            return string(caller.variables()[name])
        if name in self._variables:
            return variable_node(self._variables[name])
        if name in PLACEHOLDERS:
            return string(f"${{{name}}}")
        if reference.optional:
            return None
        raise self._not_set(name, reference)

    def _not_set(self, name: str, reference: Reference) -> BadInput:
        keys, shown = self._by_key(self._root), name[:80]
        if any(field.value in self._under_way for field in keys.get(name, ())):
            return reference.position.error(f"The substitution ${{{shown}}} refers to itself.", "Break the cycle.")
        nested = "A path into a block is written a->b. " if "." in name and name.split(".")[0] in keys else ""
        return reference.position.error(
            f"The variable {shown!r} is not set.",
            f"{nested or did_you_mean(name, [*self._variables, *list(keys)[:1000]])}Give it with -i {shown}=VALUE.",
        )

    def _spend(self, work: int, position: Position) -> None:
        self._work += work
        if self._work > _MAX_WORK:
            raise position.too_large()
