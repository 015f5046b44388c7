"""Thirty nights of a table that grows, is reshuffled and edited, and gets its labels late."""

from dataclasses import replace

import numpy as np
import ordinary
import pandas as pd
import pytest
from generated import RIDGE, codes, table

from benchmarks.nights import nights
from fitgraph import InputError
from fitgraph.api.selection import carry_out
from fitgraph.assessment.champion import challenge, disqualified
from fitgraph.assessment.rivals import Challenger, Champion
from fitgraph.planning.ledger import Ledger, empty_ledger, renewed
from fitgraph.planning.plan import make_plan, read_problem
from fitgraph.planning.problem import hold_out
from fitgraph.record.summary import summary_of
from fitgraph.settings.definition import make_settings

WORLD = table(rows=3400).assign(key=np.arange(3400), shop=np.arange(3400) // 4, day=np.arange(3400) // 20)


def problem_of(frame, **settings):
    unused = [name for name in ("key", "shop", "day") if name in frame and name not in settings.values()]
    return read_problem(
        make_settings({"target": "y", "name": "n", "drop": unused, "jobs": 1, "diagnose": False, **settings}), frame
    )


def night(number, edits_inputs):
    random, frame = np.random.default_rng(number), WORLD[: 400 + 100 * number].copy()
    frame.loc[(frame.index >= len(frame) - 150) & (random.random(len(frame)) < 0.5), "y"] = np.nan
    frame.loc[random.random(len(frame)) < 0.05, ["y", "x0"] if edits_inputs else ["y"]] += 0.25
    return frame.sample(frac=0.97, random_state=number)


@pytest.mark.parametrize(
    "roles", [{}, {"id": "key"}, {"group": "shop"}, {"id": "key", "time": "day", "gap": 2}, {"time": "day"}], ids=str
)
def test_no_row_changes_sides_and_the_share_holds(roles):
    ledger, trained, tested = None, set(), set()
    for number in range(30):
        frame = night(number, edits_inputs="id" in roles or "group" in roles)
        problem = problem_of(frame, seed=number, **roles)
        split, ledger = (ledger or empty_ledger(problem)).split(problem)
        ledger = Ledger.from_bytes(ledger.to_bytes())
        known_as = frame[roles.get("group", "key")].to_numpy()[problem.data.positions]
        trained, tested = trained | set(known_as[split.train]), tested | set(known_as[split.scored])
        assert not trained & set(known_as[split.scored]) and ("time" in roles or not trained & tested)
        assert len(split.scored) / len(problem.data) == pytest.approx(0.2, abs=0.035)
    assert bool(trained & tested) == ("time" in roles)  # there, the window moves on


def test_an_empty_ledger_gives_selects_split_and_a_renewed_one_does_not():
    problem = problem_of(WORLD)
    split, ledger = empty_ledger(problem).split(problem)
    assert np.array_equal(split.scored, hold_out(problem).scored)
    assert np.isin(renewed(ledger, problem)[0].scored, split.scored).mean() < 0.3


def test_a_shrinking_series_never_tests_on_old_training_rows():
    first, second = problem_of(WORLD, time="day"), problem_of(WORLD[:3000], time="day")
    split, ledger = empty_ledger(first).split(first)
    assert ledger.split(second)[0].scored.min() > split.train.max()


def test_identical_rows_and_dropped_columns_keep_their_sides():
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (400, 4)), columns=["a", "b", "c", "y"])
    first, second = problem_of(frame), problem_of(shuffled := frame.sample(frac=1, random_state=0), drop=["a"], seed=5)
    split, ledger = empty_ledger(first).split(first)
    assert (
        frame.iloc[split.scored]
        .value_counts()
        .sort_index()
        .equals(shuffled.iloc[ledger.split(second)[0].scored].value_counts().sort_index())
    )


@pytest.mark.parametrize("change", [{"target": "x0"}, {"group": "shop"}, {"time": "day"}, {"test_size": 0.3}])
def test_changed_terms_are_refused(change):
    problem = problem_of(WORLD)
    with pytest.raises(InputError, match="--renew-test"):
        empty_ledger(problem).split(problem)[1].split(problem_of(WORLD, **change))


def named_run(frame, ledger, **settings):
    problem = problem_of(frame, id="key", **settings)
    split, ledger = (ledger or empty_ledger(problem)).split(problem)
    selection = carry_out(make_plan(problem, split))
    model = selection.models.tested
    as_champion = Champion(model, ledger, summary_of(selection), problem.settings.stored())
    return Challenger(model, selection.plan, selection.estimate), as_champion


def test_over_thirty_nights_the_champion_follows_merit():
    _, champion = named_run(night(0, True), None, families={"tree": {"depth": 2}})
    ledger, promoted = champion.ledger, {}
    for number in range(1, 30):
        frame = night(number, True)
        if number == 20:
            problem = problem_of(frame, id="key")
            frame.iloc[problem.data.positions[ledger.split(problem)[0].train[::2]], frame.columns.get_loc("y")] *= -0.3
        result, challenger = named_run(frame, ledger, families={"knn": {}} if number == 12 else RIDGE)
        promoted[number] = not disqualified(result) and challenge(result, champion)[0]
        ledger, champion = challenger.ledger, challenger if promoted[number] else champion
    assert promoted[1] and not promoted[12] and not promoted[20] and sum(promoted.values()) >= 22


def test_doubtful_scores_or_no_signal_are_never_promoted():
    def why(frame, **settings):
        return disqualified(named_run(frame, None, families=RIDGE, **settings)[0])

    frame = WORLD[:600]
    assert "no signal" in why(frame.assign(y=table(rows=600, seed=9)["y"]))
    divided = pd.concat([frame.assign(side="train"), frame[:100].assign(side="test", key=range(600, 700))])
    assert "copies_across_split" in why(divided, split_column="side")
    assert why(frame.assign(copy=frame["y"] * 2)) is None  # the leak is left out


@pytest.mark.defaults
def test_no_damaged_night_promotes_a_worse_model_and_growth_is_promoted():
    outcomes = [night for seed in range(8) for night in nights(seed)]
    harmful = [promoted for _, promoted, ratio in outcomes if ratio >= 1.1]
    assert len(outcomes) == 200 and len(harmful) > 30 and not any(harmful)
    assert np.mean([promoted for event, promoted, _ in outcomes if event == "growth"]) > 0.8


def test_one_wild_prediction_is_not_promoted():
    _, champion = named_run(WORLD[:500], None, families=(cubic := {"ridge": {"degree": 3, "lambda": 0.01}}))
    frame = WORLD[:900].copy()
    tested = champion.ledger.split(problem_of(frame, id="key"))[0].scored[-1]
    frame.loc[tested, "x0"] = 60
    champion = replace(champion, model=named_run(WORLD[:500], None, families=["ridge"])[0].model)
    promoted, why = challenge(named_run(frame, champion.ledger, families=cubic)[0], champion)
    assert not promoted and "do not show" in why


def test_changed_settings_are_no_refresh():
    _, champion = named_run(WORLD[:1000], None, families=RIDGE)
    for settings, expected in (({}, True), ({"folds": 4}, False)):
        result, _ = named_run(WORLD[:1100], champion.ledger, families=RIDGE, **settings)
        assert challenge(result, champion)[0] == expected


def test_a_column_that_leaves_the_table_leaves_the_sides_and_folds():
    first, second = problem_of(WORLD[:800]), problem_of(WORLD[:800].drop(columns="x2"))
    split, ledger = empty_ledger(first).split(first)
    again, ledger = Ledger.from_bytes(ledger.to_bytes()).split(second)
    for before, after in zip(make_plan(first, split).final.splits, make_plan(second, again).final.splits):
        assert np.array_equal(before.scored, after.scored)
    shuffled = WORLD[:800].drop(columns="x2").sample(frac=1, random_state=0)
    assert set(shuffled.index[ledger.split(problem_of(shuffled))[0].scored]) == set(split.scored)
    with pytest.raises(InputError, match="which the table lacks"):
        ledger.split(problem_of(shuffled.drop(columns="x1")))


def test_a_missing_column_is_refused_where_the_rows_could_be_mistaken():
    in_order = table("binary", 400).sort_values("y", ignore_index=True)
    for tables in ([in_order], [WORLD[:800], WORLD[:400]]):
        ledger = empty_ledger(problem_of(tables[0]))
        for frame in tables:
            ledger = ledger.split(problem_of(frame))[1]
        with pytest.raises(InputError, match="which the table lacks"):
            ledger.split(problem_of(tables[0].drop(columns="x1")))


def test_a_ledger_keeps_its_task_and_sides_and_asks_for_renewal():
    frame = ordinary.visits(60, 8, 0, "patient_id")[0].assign(y=lambda rows: 3 * rows["y"] + rows.index % 2)
    first = problem_of(frame, group=False, task="multiclass")
    split, ledger = empty_ledger(first).split(first)
    later = read_problem(make_settings({"target": "y", "name": "n"}), frame, ledger.terms)
    plan = make_plan(later, ledger.split(later)[0])
    assert plan.data.classes == 4 and np.array_equal(plan.test, split.scored)
    assert "--renew-test" in codes(plan)["repeated_identifier"]


def test_after_renewal_only_rows_new_to_both_models_are_compared():
    _, champion = named_run(WORLD[:300], None, families={"tree": {"depth": 1}})
    problem = problem_of(WORLD[:300], id="key")
    result, _ = named_run(WORLD[:300], renewed(champion.ledger, problem)[1], families=RIDGE)
    promoted, why = challenge(result, champion)
    assert not promoted and "no fair comparison" in why


@pytest.mark.parametrize(
    "keys", [np.where(np.arange(400) % 2, np.nan, np.arange(400)), np.arange(400) // 4], ids=["blank", "repeated"]
)
def test_imperfect_ids_survive_a_reorder_and_edits(keys):
    frame = table("binary", 400).assign(key=keys)
    later = frame.assign(y=frame["y"].mask(frame.index % 7 == 0, 1 - frame["y"])).sample(frac=1, random_state=0)
    first = problem_of(frame, id="key")
    split, ledger = empty_ledger(first).split(first)
    tested = later.index[ledger.split(problem_of(later, id="key"))[0].scored]
    assert len(tested) > 65 and not tested.isin(split.train).any()
    # A champion is scored on the rows that its ledger does not claim.
    unclaimed = later.index[~ledger.sides(problem_of(later, id="key")).trained]
    assert len(unclaimed) > 65 and not unclaimed.isin(split.train).any()


def test_the_ledger_follows_a_new_id_and_says_when_it_is_lost():
    frame, edited = WORLD[:400], WORLD[:400].assign(x0=WORLD["x0"] + 1)
    split, ledger = empty_ledger(problem_of(frame)).split(problem_of(frame))
    assert not ledger.findings(problem_of(frame.astype({"x1": "float32"}))) and ledger.findings(problem_of(edited))
    keyed = ledger.split(problem_of(frame, id="key"))[1]
    assert np.array_equal(keyed.split(problem_of(edited, id="key", seed=3))[0].scored, split.scored)
    with pytest.raises(InputError, match="were trained on"):
        ledger.split(problem_of(frame.assign(side=["train", "test"] * 200), split_column="side"))
