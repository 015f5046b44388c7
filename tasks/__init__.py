"""Thin Prefect tasks, and everything that talks to MLflow."""

from .environment import set_defaults

set_defaults()
