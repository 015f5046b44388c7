"""How often the 95% intervals hold the tested model's true error, beside the usual methods."""

import numpy as np
from joblib import Parallel, delayed

from .common import header, row
from .simulated import KINDS

FIRST_SEED = 5000  # the intervals' constants were chosen on lower seeds


def usual_intervals(result, weights, seed):
    """Mean ± 1.96 standard errors of the fold scores, and the percentile bootstrap of the test rows."""
    rows = result.predictions
    rows = rows.assign(weight=1.0 if weights is None else weights.to_numpy()[rows["row"]]).dropna(subset="prediction")
    if is_number := not result.to_dict()["classes"]:
        losses = (rows["actual"] - rows["prediction"]) ** 2
    else:
        losses = -np.log(rows.filter(like="probability_").to_numpy()[np.arange(len(rows)), rows["actual"]] + 1e-15)
    rows = rows.assign(loss=losses * rows["weight"])
    sums = rows.groupby("fold")[["loss", "weight"]].sum()
    folds = (sums["loss"] / sums["weight"]) ** (0.5 if is_number else 1)
    test = rows.query("part == 'test'")[["loss", "weight"]].to_numpy()
    drawn = test[np.random.default_rng(seed).integers(len(test), size=(500, len(test)))].sum(axis=1)
    resampled = (drawn[:, 0] / drawn[:, 1]) ** (0.5 if is_number else 1)
    return folds.mean() + np.array([-1.96, 1.96]) * folds.sem(), np.quantile(resampled, [0.025, 0.975])


def once(name, seed):
    result = KINDS[name].select(seed, diagnose=False)
    truth, record, (by_folds, by_bootstrap) = (
        KINDS[name].true_error(result, seed),
        result.to_dict(),
        usual_intervals(result, KINDS[name].table(seed).get("w"), seed),
    )
    nested, test = ((record[part]["low"], record[part]["high"]) for part in ("nested", "test"))
    return [(low <= truth <= high, (high - low) / truth) for low, high in (nested, by_folds, test, by_bootstrap)]


def main(repeats=400):
    print(f"Coverage of {repeats} repeats, and in brackets the median width as a share of the true error.")
    header("kind", "nested", "usual: fold mean ± 1.96 SE", "test", "usual: percentile bootstrap")
    covered = []
    for name in KINDS:
        runs = np.array(
            Parallel(-1)(delayed(once)(name, seed) for seed in range(FIRST_SEED, FIRST_SEED + int(repeats)))
        )
        covered.append(runs[:, :, 0].mean(axis=0))
        row(
            name, *(f"{share:.1%} ({width:.2f})" for share, width in zip(covered[-1], np.median(runs[:, :, 1], axis=0)))
        )
    for title, combine in (("mean", np.mean), ("worst", np.min)):
        row(f"**{title}**", *(f"**{share:.1%}**" for share in combine(covered, axis=0)))
