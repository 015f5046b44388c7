"""A methods paragraph that can go into a paper."""

from itertools import groupby
from typing import Any

from ..core.errors import counted
from ..core.words import number
from ..families.spaces.axis import label_of
from ..search.trial import Trial
from .selection import Selection
from .summary import versions


def methods_paragraph(selection: Selection) -> str:
    plan, final = selection.plan, selection.searched.final
    settings, data, title = plan.settings, plan.data, plan.problem.scorer.metric.title
    splits = (
        "forward in time" + (f" with a gap of {settings.gap}" if settings.gap else "")
        if plan.problem.timeline
        else "stratified by the target"
    )
    group = data.roles.single.get("group") or ", ".join(data.roles.subjects)
    splits += f" and kept whole by {group}" if group else ""
    splits += (
        ", except where the table's own columns gave them" if settings.split_column or settings.fold_column else ""
    )
    if settings.cv is not None:
        splits = f"those of {settings.stored()['cv']} for the outer folds"
    scheme = {"kfold": "cross-validation", "holdout": "holdout", "shuffle": "random splits", "loo": "leave-one-out"}
    inner = "holdout" if len(plan.final.splits) == 1 else scheme[settings.validation]
    rule = "the best score" if settings.rule == "best" else "the one-standard-error rule"
    units = "groups" if group else "time blocks" if plan.problem.timeline else "rows"
    trials = [trial for outcome in selection.searched.outcomes for trial in outcome.search.trials]
    by_family = groupby(sorted(trials, key=_family), key=_family)
    tried = "; ".join(_values_tried(family, list(own)) for family, own in by_family)
    pruned = sum(trial.screening is not None for trial in trials)
    sentences = [
        f"We modelled {data.target.name} ({data.target.task}) from {counted(len(data.schema.columns), 'input')}, "
        f"with {len(plan.development):,} development and {len(plan.test):,} test rows.",
        f"Splits were {splits} (seed {settings.seed}).",
        f"Candidates were compared by {title} under {inner} ({counted(len(plan.final.splits), 'split')}), "
        f"and chosen by {rule}.",
        f"The search ran {counted(len(trials), 'trial')} in {counted(len(plan.studies), 'study')}, over {tried}.",
        bool(pruned)
        and f"Of these, {pruned:,} were pruned after one split, on which they trailed their family's best.",
        len(final.choice.picks) > 1
        and f"The final model is a weighted average of {len(final.choice.picks)} models, chosen on the same splits.",
        "Imputation, encoding, scaling and column selection were fitted on training rows only.",
        bool(plan.outer)
        and f"The whole selection was repeated within each of {len(plan.outer)} outer folds, "
        "whose pooled predictions give the nested estimate.",
        plan.scores_test and "The chosen model was refitted on the development rows and scored once on the test rows.",
        plan.refits_all and "The model that ships was refitted on every row.",
        bool(len(plan.test)) and not plan.scores_test and "The test rows were not scored.",
        (bool(plan.outer) or plan.scores_test)
        and "The 95% intervals are skew-corrected t intervals (Jeffreys intervals for scores between 0 and 1) on the "
        f"influence of {units}.",
        bool(plan.outer)
        and "The nested one is extended on its better side by the measured gain from one more fold of rows.",
        plan.problem.scorer.is_own and f"For {title}, the standard error comes from resampling {units}.",
        bool(plan.problem.timeline) and "They are widened for how the error changed from fold to fold.",
        "Software: " + ", ".join(f"{name} {version}" for name, version in versions().items()) + ".",
    ]
    return " ".join(sentence for sentence in sentences if isinstance(sentence, str))


def _family(trial: Trial) -> str:
    return trial.candidate.family.name


def _values_tried(family: str, trials: list[Trial]) -> str:
    """Only those that were fitted: of a path, as far as some study read it."""
    values: dict[str, dict[Any, None]] = {}
    for trial in trials:
        points = max(1, len(trial.validation if trial.screening is None else trial.screening))
        for point in range(points):
            for name, value in trial.candidate.at(point).items():
                values.setdefault(name, {})[label_of(value)] = None
    if "link" in values and any("link" not in trial.candidate.params for trial in trials):
        values["link"] = {"identity": None, **values["link"]}

    def span(tried: list[Any]) -> str:
        if not all(isinstance(value, int | float) for value in tried):
            return " or ".join(map(number, tried))
        return (
            f"{number(min(tried))} to {number(max(tried))}"
            if len(tried) > 2
            else " or ".join(map(number, sorted(tried)))
        )

    settings = ", ".join(f"{name} {span(list(tried))}" for name, tried in values.items())
    return f"{family} ({settings})" if settings else family
