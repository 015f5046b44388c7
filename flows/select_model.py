"""The main flow: the whole method on one screen."""

from pathlib import Path
from typing import Any

from prefect import flow
from prefect.logging import get_run_logger

from fitgraph.api.result import Result
from fitgraph.flows.guarded_flow import guarded
from fitgraph.record.folder import check_destination
from fitgraph.settings.definition import Settings
from fitgraph.tasks import steps
from fitgraph.tasks.run import tracked


@guarded
@flow(name="fitgraph", persist_result=False)
def select_model(settings: Settings, out: str | None = None, renew_test: bool = False) -> dict[str, Any]:
    """Chooses a model, estimates its error honestly, and publishes both. Returns what result.json holds."""
    with tracked(settings) as run:
        if out:
            check_destination(Path(out), settings.data)
        problem = steps.read(run, renew_test)
        if not renew_test and run.skips(problem):
            get_run_logger().info("Skipped: the data, settings and code are unchanged.")
            return {"run_id": run.id, "skipped": True}
        plan = steps.split(run, problem, renew_test)
        with steps.workers(run, plan) as session:
            searched = steps.search(session)
            estimate = steps.estimate(session, searched)
            models = steps.refit(session, searched.final.choice)
            test = steps.test(run, plan, models.tested, estimate)
            diagnosis = steps.diagnose(session, searched, estimate)
        result = Result(plan, searched, estimate, models, test, diagnosis, session.evaluator.fits)
        return steps.publish(run, result, out)
