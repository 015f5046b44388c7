"""After a reboot, Prefect still takes the run that died for a live one, and would cancel every later run."""

from uuid import UUID

from prefect import get_client
from prefect.client.schemas.actions import GlobalConcurrencyLimitUpdate
from prefect.client.schemas.filters import (
    DeploymentFilter,
    DeploymentFilterId,
    FlowRunFilter,
    FlowRunFilterEndTime,
    FlowRunFilterState,
    FlowRunFilterStateType,
)
from prefect.client.schemas.objects import FlowRun, StateType
from prefect.client.schemas.sorting import FlowRunSort
from prefect.states import Crashed

_UNFINISHED = [StateType.PENDING, StateType.RUNNING, StateType.CANCELLING]
_RECENT = 50  # more runs than can give way during one shutdown
_RESTARTS = "fitgraph.restarts"
_MOST_RESTARTS = 3  # the run itself may be what brings the machine down


def resume_dead_run(deployment_id: UUID) -> bool:
    """For a deployment that nothing serves yet. True if a new run will go on from a dead one's checkpoint."""
    ours = DeploymentFilter(id=DeploymentFilterId(any_=[deployment_id]))
    unfinished = FlowRunFilter(state=FlowRunFilterState(type=FlowRunFilterStateType(any_=_UNFINISHED)))
    ended = FlowRunFilter(end_time=FlowRunFilterEndTime(is_null_=False))
    with get_client(sync_client=True) as client:
        dead = client.read_flow_runs(deployment_filter=ours, flow_run_filter=unfinished)
        for run in dead:
            client.set_flow_run_state(run.id, Crashed(message="The schedule was killed during this run."), force=True)
        # A run that is already marked as ended may have left its slot taken too.
        if limit := client.read_deployment(deployment_id).global_concurrency_limit:
            client.update_global_concurrency_limit(limit.name, GlobalConcurrencyLimitUpdate(active_slots=0))

        # By their ends, as any number of runs may have given way since a long one began.
        recent = client.read_flow_runs(
            deployment_filter=ours, flow_run_filter=ended, sort=FlowRunSort.END_TIME_DESC, limit=_RECENT
        )
        latest = [run for run in recent if not _gave_way(run)][:1]
        restarts = [int(run.labels.get(_RESTARTS, 0)) for run in (*dead, *filter(_was_cut_off, latest))]
        if not restarts or max(restarts) >= _MOST_RESTARTS:
            return False
        client.create_flow_run_from_deployment(deployment_id, labels={_RESTARTS: max(restarts) + 1})
        return True


def _gave_way(run: FlowRun) -> bool:
    """To a run that was still going. It never ran itself."""
    return bool(run.state and run.state.is_cancelled() and "concurrency limit" in str(run.state.message))


def _was_cut_off(run: FlowRun) -> bool:
    """By an orderly shutdown, say, rather than by someone who cancelled it."""
    state = run.state
    return bool(state and (state.is_crashed() or (state.is_cancelled() and "shutting down" in str(state.message))))
