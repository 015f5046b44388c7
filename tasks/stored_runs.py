"""A finished run's record, from its files in MLflow."""

from ..core.errors import DamagedError, InputError
from ..record.record import Record
from ..record.storage import EXACT, read_record
from .scratch import scratch
from .tracker import Tracker


def download_record(run_id: str) -> Record:
    tracker = Tracker()
    if not (run := tracker.retry(lambda: tracker.find_run(run_id))):
        raise InputError(f"{run_id} is neither a folder nor a run in MLflow.")

    def download() -> Record:
        stored = {file.path for file in tracker.client.list_artifacts(run_id)}
        tables = [EXACT] if EXACT in stored else ["trials.csv", "predictions.csv"]
        with scratch() as folder:
            for name in ("result.json", "settings.yaml", *tables):
                tracker.download(run.info.artifact_uri, name, folder)
            return read_record(folder)

    try:
        return tracker.retry(download)
    except DamagedError as error:
        raise InputError(f"The run {run_id} holds no finished selection ({error}).") from None
