"""What the steps of the method found, while the table and the search are still at hand."""

from dataclasses import dataclass

from ..assessment.estimate import Assessment, Estimate
from ..assessment.review import Review
from ..diagnosis.verdict import Diagnosis
from ..planning.plan import Plan
from ..search.nested import Searched
from ..shipping.refitting import Models


@dataclass(frozen=True)
class Selection:
    """The record is made from this, and outlives it."""

    plan: Plan
    searched: Searched
    estimate: Estimate
    models: Models
    test: Assessment | None
    review: Review
    diagnosis: Diagnosis
