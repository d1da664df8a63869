"""HTTP in front of a run. Only `public` can be imported without the extra `serve`."""

import importlib.util

_NEEDED = ("starlette", "uvicorn", "prometheus_client", "msgspec")


def check_extra() -> None:
    if not all(map(importlib.util.find_spec, _NEEDED)):
        raise ImportError("serving needs an extra: pip install 'streamlearn[serve]'")
