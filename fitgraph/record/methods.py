"""A methods paragraph that can go into a paper."""

from typing import Any

from ..core.words import number
from ..families.spaces.space import Space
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
    ranges = "; ".join(_ranges(search.space) for search in final.search.families.values())
    rule = "the best score" if settings.rule == "best" else "the one-standard-error rule"
    units = "groups" if group else "time blocks" if plan.problem.timeline else "rows"
    trials = [trial for outcome in selection.searched.outcomes for trial in outcome.search.trials]
    pruned = sum(trial.screening is not None for trial in trials)
    sentences = [
        f"We modelled {data.target.name} ({data.target.task}) from {len(data.schema.columns):,} input column(s), "
        f"with {len(plan.development):,} development and {len(plan.test):,} test rows.",
        f"Splits were {splits} (seed {settings.seed}).",
        f"Candidates were compared by {title} under {inner} ({len(plan.final.splits)} split(s)), and chosen by {rule}.",
        f"The search ran {len(trials):,} trials in {len(plan.studies)} study(ies), over {ranges}.",
        bool(pruned)
        and f"Of these, {pruned:,} were pruned after one split, on which they trailed their family's best.",
        "Imputation, encoding, scaling and column selection were fitted on training rows only.",
        bool(plan.outer)
        and f"The whole selection was repeated within each of {len(plan.outer)} outer folds, "
        "whose pooled predictions give the nested estimate.",
        plan.scores_test and "The chosen model was refitted on the development rows and scored once on the test rows.",
        plan.refits_all and "It was then refitted on every row.",
        f"The 95% intervals are skew-corrected t intervals (Jeffreys intervals for scores between 0 and 1) on the "
        f"influence of {units}; the nested one is extended on its better side by the measured gain "
        "from one more fold of rows.",
        plan.problem.scorer.is_own and f"For {title}, the standard error comes from resampling {units}.",
        bool(plan.problem.timeline) and "Both are widened for how the error changed from fold to fold.",
        "Software: " + ", ".join(f"{name} {version}" for name, version in versions().items()) + ".",
    ]
    return " ".join(sentence for sentence in sentences if isinstance(sentence, str))


def _ranges(space: Space) -> str:
    def span(values: Any) -> str:
        if len(values) > 2 and all(isinstance(value, int | float) for value in values):
            return f"{number(min(values))} to {number(max(values))}"
        return " or ".join(map(number, values))

    values = {**space.grid, **space.first(1)[0].path}
    return space.family.name + (f" ({', '.join(f'{name} {span(v)}' for name, v in values.items())})" if values else "")
