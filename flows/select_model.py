"""The main flow: the whole method on one screen."""

from pathlib import Path
from typing import Any

from prefect import flow, get_run_logger

from fitgraph.flows.guarded_flow import guarded
from fitgraph.record.destination import check_destination
from fitgraph.settings.definition import Settings
from fitgraph.tasks import steps
from fitgraph.tasks.flow_run import tracked


@guarded
@flow(name="fitgraph", persist_result=False)
def select_model(
    settings: Settings, out: str | None = None, renew_test: bool = False, data: Any = None
) -> dict[str, Any]:
    """Chooses a model, estimates its error honestly, and publishes both. Returns what result.json holds.

    Args:
        settings: The settings, as a dict or as `fitgraph.Settings`.
        out: A folder for the report, the tables and the model.
        renew_test: Draws new test rows under this name.
        data: From Python, a DataFrame in place of the settings' data.
    """
    table = data if isinstance(data, steps.Handle) else steps.Handle(data)
    with tracked(settings) as run:
        if out:
            check_destination(Path(out), settings.data)
        problem = steps.read(run, table, renew_test)
        if not renew_test and run.skips(problem.value):
            get_run_logger().info("Skipped: the data, settings and code are unchanged.")
            return {"run_id": run.id, "skipped": True}
        plan = steps.split(run, table, problem, renew_test)
        check: steps.Handle[dict[str, Any] | None] = steps.Handle(None)
        if settings.is_named and settings.score_test:  # the new rows include test rows, which may be reserved
            check = steps.check_champion(run, plan)
        with steps.workers(run, plan) as session:
            searched = steps.search(session, plan)
            estimate = steps.estimate(session, searched)
            models = steps.refit(session, searched)
            test = steps.test(run, plan, models, estimate)
            review = steps.review(plan, estimate, test)
            diagnosis = steps.diagnose(session, searched, estimate)
        return steps.publish(run, out, check, plan, searched, estimate, models, test, review, diagnosis).value
