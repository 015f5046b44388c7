"""After a reboot, Prefect still takes the run that died for a live one, and would cancel every later run."""

from uuid import UUID

from prefect import get_client
from prefect.client.schemas.actions import GlobalConcurrencyLimitUpdate
from prefect.client.schemas.filters import (
    DeploymentFilter,
    DeploymentFilterId,
    FlowRunFilter,
    FlowRunFilterState,
    FlowRunFilterStateType,
)
from prefect.client.schemas.objects import StateType
from prefect.states import Crashed

_UNFINISHED = [StateType.PENDING, StateType.RUNNING, StateType.CANCELLING]
_RESTARTS = "fitgraph.restarts"
_MOST_RESTARTS = 3  # the run itself may be what brings the machine down


def restart_dead_runs(deployment_id: UUID) -> None:
    """For a deployment that nothing serves yet. The new run goes on from the dead one's checkpoint."""
    with get_client(sync_client=True) as client:
        dead = client.read_flow_runs(
            deployment_filter=DeploymentFilter(id=DeploymentFilterId(any_=[deployment_id])),
            flow_run_filter=FlowRunFilter(state=FlowRunFilterState(type=FlowRunFilterStateType(any_=_UNFINISHED))),
        )
        for run in dead:
            client.set_flow_run_state(run.id, Crashed(message="The schedule was killed during this run."), force=True)
        # A run that is already marked as ended may have left its slot taken too.
        if limit := client.read_deployment(deployment_id).global_concurrency_limit:
            client.update_global_concurrency_limit(limit.name, GlobalConcurrencyLimitUpdate(active_slots=0))
        restarts = [int(run.labels.get(_RESTARTS, 0)) for run in dead]
        if restarts and max(restarts) < _MOST_RESTARTS:
            client.create_flow_run_from_deployment(deployment_id, labels={_RESTARTS: max(restarts) + 1})
