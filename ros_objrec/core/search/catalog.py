"""Everything that is known at one moment. It never changes, so a frame needs no lock."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..api.records import ObjectInfo
from ..library import Summary
from ..model.arrays import by_view, section, unpacked
from ..model.body import Body
from ..model.family import Family, leaders_of
from ..model.model import Model
from ..model.reference import reference_of
from ..model.template import CACHED_LEVELS, LEVELS
from ..propose.jets.index import Index, Postings


@dataclass(frozen=True, eq=False)
class Catalog:
    infos: Mapping[str, ObjectInfo] = field(default_factory=dict)
    models: Mapping[int, Model] = field(default_factory=dict)  # by their number in the index
    index: Index = field(default_factory=Index)
    leaders: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))  # by those numbers

    @cached_property
    def plain_models(self) -> tuple[Model, ...]:
        return tuple(model for model in self.models.values() if model.lines is not None)

    @cached_property
    def patterns(self) -> tuple[int, ...]:
        """The numbers of the models whose picture repeats itself."""
        return tuple(owner for owner, model in self.models.items() if len(model.repeats))

    def models_of(self, name: str) -> list[Model]:
        return [model for model in self.models.values() if model.info.name == name]

    @cached_property
    def families(self) -> dict[int, Family]:
        """By the numbers of their members. A model that is alone has none."""
        groups: dict[int, list[Model]] = {}
        for owner, leader in zip(self.models, self.leaders[list(self.models)].tolist()):
            groups.setdefault(leader, []).append(self.models[owner])
        families = [Family(group) for group in groups.values() if len(group) > 1]
        return {member.owner: family for family in families for member in family.members}

    def changed(self, added: list[Summary], removed: Collection[str] = ()) -> Catalog:
        """A catalog with these objects added or replaced, and those removed.

        It empties `added`, so that a large library is not held twice while it is indexed.
        """
        gone = {*removed, *(summary.info.name for summary in added)}
        infos = {name: info for name, info in self.infos.items() if name not in gone}
        models = {owner: m for owner, m in self.models.items() if m.info.name not in gone}
        return self._with(infos, models, added)

    def extended(self, views: Summary) -> Catalog:
        """A catalog in which a known object has these views too, and their description."""
        models = {
            owner: replace(model, info=views.info) if model.info.name == views.info.name else model
            for owner, model in self.models.items()
        }
        return self._with(dict(self.infos), models, [views])

    def warmed(self) -> Catalog:
        """Gather the families, and cut a small catalog's patches, so that no frame has to."""
        self.families  # noqa: B018
        if len(self.models) * len(LEVELS) <= CACHED_LEVELS / 3:
            for model in self.models.values():
                reference_of(model.template).blur_samples  # noqa: B018
                for level in range(LEVELS[0], model.template.top_level + 1):
                    model.template.patches(level, 0)
        return self

    def _with(
        self, infos: dict[str, ObjectInfo], models: dict[int, Model], added: list[Summary]
    ) -> Catalog:
        dropped = self.models.keys() - models.keys()
        postings, owner = dict[int, Postings](), len(self.leaders)
        for summary in added:
            name, views = summary.info.name, list[Model]()
            if name in infos:
                views = [model for model in models.values() if model.info.name == name]
            infos[name] = summary.info
            for shape, arrays in zip(
                summary.shapes, by_view(summary.features, len(summary.shapes))
            ):
                views.append(unpacked(summary.info, owner, shape, arrays))
                if len((points := Postings(**section(arrays, "points"))).cells):
                    postings[owner] = points
                owner += 1
            views = Body(views).models if views[0].shape.surface else views
            models |= {view.owner: view for view in views}
        added.clear()
        known = [model for number, model in models.items() if number < len(self.leaders)]
        leaders = leaders_of(
            [models[n] for n in range(len(self.leaders), owner)], known, self.leaders
        )
        return Catalog(infos, models, self.index.changed(postings, dropped), leaders)
