"""Everything that is known at one moment. It never changes, so a frame needs no lock."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..api.records import ObjectInfo
from ..library import Summary
from ..model.arrays import by_view, models_of, section
from ..model.family import Family, leaders_of
from ..model.model import Model
from ..model.template import CACHED_LEVELS
from ..propose.jets.index import Index, Postings


@dataclass(frozen=True, eq=False)
class Catalog:
    infos: Mapping[str, ObjectInfo] = field(default_factory=dict)
    owners: Mapping[int, Model] = field(default_factory=dict)  # by each picture's index number
    index: Index = field(default_factory=Index)
    leaders: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))  # by those numbers

    @cached_property
    def models(self) -> tuple[Model, ...]:
        return tuple(dict.fromkeys(self.owners.values()))

    @cached_property
    def plain_models(self) -> tuple[Model, ...]:
        return tuple(model for model in self.models if model.lines is not None)

    @cached_property
    def patterns(self) -> tuple[int, ...]:
        """The numbers of the models whose picture repeats itself."""
        return tuple(model.owner for model in self.models if len(model.repeats))

    def models_of(self, name: str) -> list[Model]:
        return [model for model in self.models if model.info.name == name]

    @cached_property
    def families(self) -> dict[int, Family]:
        """By the numbers of their members. A model that is alone has none."""
        groups: dict[int, list[Model]] = {}
        for model, leader in zip(
            self.models, self.leaders[[m.owner for m in self.models]].tolist()
        ):
            groups.setdefault(leader, []).append(model)
        families = [Family(group) for group in groups.values() if len(group) > 1]
        return {member.owner: family for family in families for member in family.members}

    def relatives(self, model: Model) -> tuple[Family | None, list[Model]]:
        """Its family; and for one without, the models of its object's other prints."""
        family = self.families.get(model.owner)
        return family, [] if family else self._prints[model.info.name, model.shape.face]

    @cached_property
    def _prints(self) -> dict[tuple[str, str], list[Model]]:
        prints: dict[tuple[str, str], list[Model]] = {}
        for model in self.models:
            prints.setdefault((model.info.name, model.shape.face), []).append(model)
        return prints

    def changed(
        self, added: list[Summary], removed: Collection[str] = (), extending: bool = False
    ) -> Catalog:
        """A catalog with these objects added or replaced, and those removed.

        If it is `extending`, the summaries hold further views of known objects, and their new
        description. It empties `added`, so that a large library is not held twice.
        """
        gone = {*removed, *(summary.info.name for summary in added if not extending)}
        infos = {name: info for name, info in self.infos.items() if name not in gone}
        owners = {number: m for number, m in self.owners.items() if m.info.name not in gone}
        postings, first = dict[int, Postings](), len(self.leaders)
        number, dropped = first, self.owners.keys() - owners.keys()
        for summary in added:
            infos[name := summary.info.name] = summary.info
            views = by_view(summary.features, len(summary.shapes))
            known = self.models_of(name) if extending else []
            for model in models_of(
                summary.info, summary.mesh, known, number, summary.shapes, views
            ):
                owners |= dict.fromkeys(model.owners, model)
            for arrays in views:
                if len((points := Postings(**section(arrays, "points"))).cells):
                    postings[number] = points
                number += 1
        added.clear()
        leaders = leaders_of(list(dict.fromkeys(owners.values())), self.leaders, number)
        return Catalog(infos, owners, self.index.changed(postings, dropped), leaders)

    def warmed(self) -> Catalog:
        """Gather the families, and prepare a small catalog's surfaces, so that no frame has to."""
        self.families, self._prints  # noqa: B018
        if len(self.models) <= CACHED_LEVELS / 18:
            for model in self.models:
                model.surface.prepare()
        return self
