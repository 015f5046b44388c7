"""Optuna's studies, samplers and distributions, and the screening of candidates."""

import numpy as np
import optuna
import pandas as pd
import pytest
from generated import RIDGE, SIDES, plan_of, select, table, with_sides
from hypothesis import example, given
from hypothesis import strategies as st
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.samplers import GridSampler, RandomSampler
from optuna.trial import TrialState
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Ridge
from sklearn.metrics import root_mean_squared_error
from sklearn.neighbors import KNeighborsRegressor
from test_rules import check_rule_2, check_rule_4

import fitgraph
from fitgraph import InputError
from fitgraph.families.base import Parameter
from fitgraph.families.spaces.axis import Axis
from fitgraph.families.spaces.values import range_of, values_of
from fitgraph.search.nested import nested_search
from fitgraph.search.screening import Hurdle, screens_for
from fitgraph.search.session import open_session

pytestmark = pytest.mark.defaults

HOLDOUT = {"validation": "holdout"}


class Bowl(RegressorMixin, BaseEstimator):
    """Its error grows with the distance of its settings from 70 and 20."""

    def __init__(self, a=0, b=0):
        self.a, self.b = a, b

    def fit(self, X, y):
        self.guess_ = np.mean(y) + np.hypot(self.a - 70, self.b - 20)
        return self

    def predict(self, X):
        return np.full(len(X), self.guess_)


def bowl(a, b=20):
    return {"bowl": {"estimator": Bowl(), "a": a, "b": b}}


def tried(result, name):
    return [trial.params[name] for study in result.studies["final"].values() for trial in study.trials]


def check_the_sampler_beats_random_order(values):
    def losses(**settings):
        options = {"families": bowl(values, values), "trials": 30, **HOLDOUT, **settings}
        return np.array([select(table(rows=40), seed=seed, **options).trials["validation"] for seed in range(5)])

    sampled, at_random = losses(), losses(sampler=RandomSampler)
    assert np.median(sampled[:, 20:]) < 0.5 * np.median(at_random[:, 20:])
    assert sampled.min(axis=1).mean() < at_random.min(axis=1).mean()


@pytest.mark.parametrize("values", [list(range(0, 100, 2)), FloatDistribution(0, 100)])
def test_the_sampler_beats_random_order(values):
    check_the_sampler_beats_random_order(values)


def test_a_sampler_that_maximises_the_loss_is_noticed(monkeypatch):
    create_study = optuna.create_study
    monkeypatch.setattr(optuna, "create_study", lambda **options: create_study(**options | {"direction": "maximize"}))
    with pytest.raises(AssertionError):
        check_the_sampler_beats_random_order(FloatDistribution(0, 100))


def test_a_study_holds_real_values_and_the_scores_of_each_path():
    result = select(table(), families=RIDGE, metric="r2")
    assert list(result.studies) == ["final", *(f"fold{fold}" for fold in range(5))]
    study, final = result.studies["final"]["ridge"], result.trials.query("study == 'final'")
    assert study.best_params == result.to_dict()["selected"]["params"]
    assert study.best_value == result.to_dict()["inner_best"] == final["validation"].max()
    for trial in study.trials:
        assert list(trial.intermediate_values.values()) == final[final["trial"] == trial.number]["validation"].tolist()
        assert trial.system_attrs["fixed_params"] == {"degree": trial.params["degree"]}


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
def test_the_saved_studies_open_in_optuna_and_its_plots(tmp_path):
    result = select(table(rows=100), families=["tree", "knn"], trials=3)
    folder = result.save(tmp_path / "run")
    storage = optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend(str(folder / "studies.log")))
    assert len(optuna.get_all_study_names(storage)) == 12
    stored = optuna.load_study(study_name="fold3/tree", storage=storage)
    for study in (stored, fitgraph.load(folder).studies["fold3"]["tree"]):
        contents = [[(t.params, t.value, t.intermediate_values) for t in one.trials] for one in (study, stored)]
        assert contents[0] == contents[1] and study.best_value == result.studies["fold3"]["tree"].best_value
    assert optuna.visualization.matplotlib.plot_intermediate_values(stored).lines


def test_a_continuous_distribution_is_sampled_between_the_points_of_its_list(tmp_path):
    alpha, frame = FloatDistribution(1e-3, 1e3, log=True), table(rows=60, columns=30, noise=2)
    listed, free = (
        select(frame, families={"mine": {"estimator": Ridge(), "alpha": values}}, trials=20, diagnose=True, **HOLDOUT)
        for values in ({"low": 1e-3, "high": 1e3}, alpha)
    )
    assert len(set(tried(free, "alpha"))) == 20 and len(set(tried(free, "alpha")) - set(tried(listed, "alpha"))) > 10
    assert {trial.distributions["alpha"] for trial in free.studies["final"]["mine"].trials} == {alpha}
    assert "mine_alpha" in free.figures
    assert "step: 0" in (free.save(tmp_path / "run") / "settings.yaml").read_text()


@pytest.mark.parametrize(
    ("asked", "values"),
    [
        (IntDistribution(60, 85), range(60, 86)),
        (IntDistribution(60, 80, step=10), [60, 70, 80]),
        (FloatDistribution(0.1, 0.5, step=0.1), [0.1, 0.2, 0.3, 0.4, 0.5]),
        (CategoricalDistribution([3, 70.5]), [3, 70.5]),
        ({"low": 0, "high": 10, "step": 4}, [0, 4, 8]),
        ({"low": 0.01, "high": 1, "log": True}, [0.01, 0.03162, 0.1, 0.3162, 1]),
    ],
)
def test_a_space_with_few_values_is_searched_in_full(asked, values):
    result = select(table(rows=40), families=bowl(asked), trials=30, **HOLDOUT)
    assert sorted(tried(result, "a")) == list(values)


def test_a_built_in_family_takes_distributions_on_and_off_its_path():
    space = {"leaves": IntDistribution(2, 200, log=True), "rounds": IntDistribution(1, 20)}
    result = select(table(), families={"boosting": space | {"lambda": FloatDistribution(0, 5)}}, trials=5, **HOLDOUT)
    assert {type(leaves) for leaves in tried(result, "leaves")} == {int}
    assert set(result.trials["rounds"]) == set(range(1, 21)) and len(set(tried(result, "lambda"))) >= 4


class Sevens(RandomSampler):
    def sample_independent(self, study, trial, name, distribution):
        assert all(finished.value > 0 for finished in study.get_trials(states=[TrialState.COMPLETE]))
        return 7.0 * trial.number


def test_the_users_sampler_chooses_and_a_class_gets_the_seed():
    def run(sampler, **settings):
        families = bowl(FloatDistribution(0, 100))
        return select(table(rows=40), families=families, trials=6, sampler=sampler, **HOLDOUT, **settings)

    assert tried(run(Sevens()), "a")[2:] == [14, 21, 28, 35]
    assert {1, 2} <= set(tried(run(GridSampler({"a": [1.0, 2.0]})), "a"))
    first, again, other = (tried(run("optuna.samplers.RandomSampler", seed=seed), "a")[2:] for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sampler": "tpe"}, "Cannot import"),
        ({"sampler": "sklearn.linear_model.Ridge"}, "is an Optuna sampler"),
        ({"sampler": "optuna.samplers.GridSampler"}, "cannot be made"),
        ({"families": bowl({"low": 1, "high": 9, "log": "maybe"})}, "true or false"),
        ({"families": bowl({"low": 1, "high": 9, "log": True, "step": 2})}, "logarithmic"),
        ({"families": bowl({"low": 1, "high": 9, "step": -1})}, "step"),
        ({"families": {"tree": {"min_leaf": {"low": 1, "high": 9, "step": 0.5}}}}, "whole"),
    ],
)
def test_a_bad_sampler_or_range_is_refused_before_any_fit(settings, message):
    with pytest.raises(InputError, match=message):
        plan_of(table(rows=40), **settings)


def check_it_holds(axis, values):
    distribution = axis.distribution()
    for label in map(axis.label, values):
        optuna.create_trial(value=0, params={"x": label}, distributions={"x": distribution})
        assert distribution.to_external_repr(distribution.to_internal_repr(label)) == label


@given(st.lists(st.integers(-5, 500) | st.floats(1e-6, 1e6) | st.booleans() | st.text(max_size=2), min_size=1))
@example([0, 500_000, 1_000_001])
@example([1, 1.0, True, "sqrt"])
def test_an_axis_through_any_values_holds_them_all_apart(values):
    check_it_holds(axis := Axis.through(values), values)
    assert len(set(map(axis.label, values))) == len(set(map(repr, values)))


@given(st.floats(-10, 10), st.floats(1e-3, 3), st.integers(1, 400), st.sampled_from([1e-13, 1.0, 1e9]))
@example(0.0, 1 / 3, 30, 1.0)
@example(1 / 3, 1 / 3, 99, 1.0)
def test_a_range_with_any_step_keeps_its_ends_and_its_values(low, step, steps, unit):
    bounds, parameter = {"low": low * unit, "step": step * unit}, Parameter("x", least=-np.inf, unchecked=True)
    bounds["high"] = bounds["low"] + steps * bounds["step"]
    axis, values = range_of(parameter, bounds, "mine"), values_of(parameter, bounds, "mine")
    check_it_holds(axis, values)
    assert axis.size == steps + 1 and len(set(values)) >= min(steps + 1, 5)
    assert (values[0], values[-1]) == (bounds["low"], bounds["high"])


@pytest.mark.parametrize(
    "settings",
    [
        {"families": bowl(FloatDistribution(0, 100)), "sampler": optuna.samplers.NSGAIISampler(seed=0)},
        {"families": bowl([0.1, 1.0, 10.0, 20.0, 50.0], [1, 2]), "sampler": optuna.samplers.BruteForceSampler},
        {"families": bowl({"low": np.int64(1), "high": np.int64(2_000_000)})},
        {"families": {"ridge": {"degree": 1, "features": IntDistribution(2, 100, step=2)}}},
        {"families": {"ridge": {"degree": 1}}, "augment": {"noise": FloatDistribution(0, 0.5)}},
    ],
)
@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
def test_every_kind_of_sampler_and_space_gets_all_its_trials(settings):
    result = select(table(rows=60, columns=63), trials=8, **HOLDOUT, **settings)
    (study,) = result.studies["final"].values()
    assert len({str(trial.params) for trial in study.get_trials(states=[TrialState.COMPLETE])}) == 8


def test_a_study_spells_out_both_links():
    frame = table().assign(y=lambda rows: np.exp(rows["y"]))
    assert set(tried(select(frame, families=["ridge"], trials=4, **HOLDOUT), "link")) == {"identity", "log"}


SCREENED = {"families": {"near": {"estimator": KNeighborsRegressor(), "n_neighbors": IntDistribution(1, 300)}}}


def test_a_pruned_trial_has_its_score_on_one_split_and_no_other():
    frame = with_sides(table(rows=900))
    result = select(frame, **SCREENED, **SIDES, trials=12, nested=False, diagnose=True)
    pruned = result.studies["final"]["near"].get_trials(states=[TrialState.PRUNED])
    rows = result.trials.dropna(subset="screening")
    assert len(pruned) == len(rows) > 0 and rows["validation"].isna().all()
    development = frame[frame["side"] == "train"]
    train, scored = (development[(development["fold"] == 0) == side] for side in (False, True))
    model = KNeighborsRegressor(pruned[0].params["n_neighbors"]).fit(train.filter(like="x"), train["y"])
    expected = root_mean_squared_error(scored["y"], model.predict(scored.filter(like="x")))
    assert pruned[0].intermediate_values[0] == rows["screening"].iloc[0] == pytest.approx(expected)


def test_screening_saves_fits_and_keeps_the_choice(monkeypatch):
    def search():
        with open_session(plan_of(table(rows=900), **SCREENED, trials=12, sampler=RandomSampler, jobs=1)) as session:
            choices = [outcome.choice.picks[0].params for outcome in nested_search(session).outcomes]
        return session.evaluator.fits, choices

    fits, choices = search()
    monkeypatch.setattr(Hurdle, "prunes", lambda *_: False)
    all_fits, same_choices = search()
    assert fits < 0.8 * all_fits and choices == same_choices


def test_four_fits_screen_a_candidate_for_six_studies():
    with open_session(plan_of(table(rows=900), families=RIDGE)) as session:
        screens = screens_for(session.validators).values()
    assert (len(screens), len({screen.validator.parts[0].training_set.key for screen in screens})) == (6, 4)


def test_screening_keeps_the_rules():
    frame = with_sides(table(rows=660))
    check_rule_2(frame, **SCREENED, trials=7)
    check_rule_4(frame, **SCREENED, **SIDES, trials=7)


def test_a_written_grid_is_never_screened():
    families = {"near": {"estimator": KNeighborsRegressor(), "n_neighbors": [5, 10, 200, 300]}}
    assert select(table(rows=900), families=families, nested=False).trials["validation"].notna().all()


def test_the_sampler_tries_points_on_the_best_trials_fitting_graphs():
    study = select(table(rows=100), families=["boosting"], trials=9, **HOLDOUT).studies["final"]["boosting"]
    starters = [trial for trial in study.trials if "fixed_params" in trial.system_attrs]
    best, after = min(starters, key=lambda trial: trial.value), study.trials[len(starters)]
    differs = pd.Series(after.params).ne(pd.Series(best.params)).drop("rounds")
    assert differs[differs].index.tolist() in (["leaves"], ["lambda"])
