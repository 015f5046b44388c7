"""The Prefect flow, and the command line that starts it."""

from ..tasks import environment  # noqa: F401  (sets defaults that Prefect reads on import)
