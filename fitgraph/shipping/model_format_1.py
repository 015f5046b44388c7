"""Opens models of format 1, which pickled scikit-learn's trees and target encoders, without scikit-learn's help."""

from collections.abc import Callable, Mapping
from io import BytesIO
from typing import Any

import cloudpickle

from ..model.level_means import LevelMeans
from ..model.splits import Splits


class _Tree(Splits):
    def __init__(self, *sizes: Any) -> None:
        pass

    def __setstate__(self, state: dict[str, Any]) -> None:
        nodes = state["nodes"]
        _become(self, Splits.of(nodes["left_child"], nodes["right_child"], nodes["feature"], nodes["threshold"]))


class _TargetEncoder(LevelMeans):
    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "encodings_" in state:  # one that is part of the user's own recipe was never fitted
            _become(self, LevelMeans.of(self))


def _become(stand_in: object, plain: object) -> None:
    vars(stand_in).clear()
    vars(stand_in).update(vars(plain))
    object.__setattr__(stand_in, "__class__", type(plain))


_STAND_INS = {
    ("sklearn.tree._tree", "Tree"): _Tree,
    ("sklearn.preprocessing._target_encoder", "TargetEncoder"): _TargetEncoder,
}


def migrated(unpickle: Callable[[Mapping[tuple[str, str], type]], Any]) -> Any:
    """The model that `unpickle` opens, given the classes to put in place of others."""
    model = unpickle(_STAND_INS)
    recipes = model.recipe["members"]
    own = [
        (recipe, member.predictor) for recipe, member in zip(recipes, model.members_) if recipe["estimator"] is not None
    ]
    # Inside the user's own estimator, only scikit-learn's own classes will do.
    return unpickle({}) if _holds_a_stand_in(own) else model


def _holds_a_stand_in(value: Any) -> bool:
    found = []

    class Walker(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, part: Any) -> None:
            if isinstance(part, Splits | LevelMeans):
                found.append(part)

    Walker(BytesIO()).dump(value)
    return bool(found)
