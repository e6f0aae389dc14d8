"""The decorator that makes a function a cached Prefect task, and the futures that wire tasks."""

from .decorator import CachedTask, cached_task
from .futures import Future, gather
from .run import Run, current_run

__all__ = ["CachedTask", "Future", "Run", "cached_task", "current_run", "gather"]
