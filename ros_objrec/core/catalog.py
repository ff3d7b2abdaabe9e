"""Everything that is known at one moment. It never changes, so a frame needs no lock."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from .library import Summary
from .model.arrays import by_view, section, unpacked
from .model.body import Body
from .model.model import Model
from .model.reference import reference_of
from .model.template import CACHED_LEVELS, LEVELS
from .propose.jets.index import Index, Postings
from .records import ObjectInfo


@dataclass(frozen=True, eq=False)
class Catalog:
    infos: Mapping[str, ObjectInfo] = field(default_factory=dict)
    models: Mapping[int, Model] = field(default_factory=dict)  # by their number in the index
    index: Index = field(default_factory=Index)
    next_owner: int = 0

    @cached_property
    def plain_models(self) -> tuple[Model, ...]:
        return tuple(model for model in self.models.values() if model.lines is not None)

    @cached_property
    def patterns(self) -> tuple[int, ...]:
        """The numbers of the models whose picture repeats itself."""
        return tuple(owner for owner, model in self.models.items() if len(model.repeats))

    def models_of(self, name: str) -> list[Model]:
        return [model for model in self.models.values() if model.info.name == name]

    def changed(self, added: Sequence[Summary] = (), removed: Collection[str] = ()) -> Catalog:
        """A catalog with these objects added or replaced, and those removed."""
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
        """Cut a small catalog's patches now, so that no frame has to."""
        if len(self.models) * len(LEVELS) <= CACHED_LEVELS / 3:
            for model in self.models.values():
                reference_of(model.template).blur_samples  # noqa: B018
                for level in range(LEVELS[0], model.template.top_level + 1):
                    model.template.patches(level, 0)
        return self

    def _with(
        self, infos: dict[str, ObjectInfo], models: dict[int, Model], added: Sequence[Summary]
    ) -> Catalog:
        dropped = self.models.keys() - models.keys()
        postings, owner = dict[int, Postings](), self.next_owner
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
        return Catalog(infos, models, self.index.changed(postings, dropped), owner)
