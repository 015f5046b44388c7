"""What a selection returns."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from ..assessment.estimate import Assessment, Estimate
from ..core.findings import Finding
from ..diagnosis.verdict import Diagnosis
from ..model.estimator import Model
from ..planning.plan import Plan
from ..search.nested import Searched
from ..shipping.refitting import Models

if TYPE_CHECKING:
    from ..report.figures import Figures


@dataclass(repr=False, eq=False)
class Result:
    """Its public parts are `model`, `trials`, `predictions`, `figures`, `to_dict` and `save`."""

    plan: Plan
    searched: Searched
    estimate: Estimate
    models: Models
    test: Assessment | None
    diagnosis: Diagnosis
    fits: int
    run_id: str | None = None
    looks: int = 1
    history: list[Finding] = field(default_factory=list)  # what earlier runs on these rows imply
    champion: dict[str, Any] | None = None

    @property
    def model(self) -> Model:
        """A scikit-learn estimator that takes raw rows and returns the user's own labels."""
        return self.models.shipped

    @cached_property
    def trials(self) -> pd.DataFrame:
        """A row for each scored point of each study."""
        from ..record.frames import trials_frame

        return trials_frame(self.searched)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """A row for each row used and repeat, predicted by a model that never saw it."""
        from ..record.frames import predictions_frame

        return predictions_frame(self)

    @cached_property
    def figures(self) -> "Figures":
        """Matplotlib figures by name, each drawn when first asked for."""
        from ..report.figures import Figures

        return Figures(self)

    def to_dict(self) -> dict[str, Any]:
        """What result.json holds."""
        from ..record.summary import record_of

        return record_of(self)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Writes the files of `--out`, with a plain scikit-learn model."""
        from ..record.folder import save_result

        return save_result(self, Path(folder))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "figures"}

    def __repr__(self) -> str:
        from ..report.summary import summary_text

        return summary_text(self.to_dict())

    def _repr_html_(self) -> str:
        from ..report.page import notebook_html

        return notebook_html(self)
