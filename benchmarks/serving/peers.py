"""An empty route, or a River model, behind the same Starlette and uvicorn."""

import pickle
import sys
import time
from pathlib import Path
from typing import Any

from river import forest, linear_model, preprocessing
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from streamlearn._runs.live.store import SECONDS_BETWEEN
from streamlearn._server.listening import Port

MODELS = {
    "logistic": lambda: preprocessing.StandardScaler() | linear_model.LogisticRegression(),
    "forest": lambda: forest.ARFClassifier(seed=0),
}


def empty_app() -> Starlette:
    """It does not even read the body."""

    async def nothing(_: Request) -> JSONResponse:
        return JSONResponse({})

    return _app(nothing, nothing)


def river_app(model: Any, checkpoint: Path) -> Starlette:
    """It checks nothing and keeps no journal, but pickles its state as often as we save ours."""
    waiting, due = {}, time.monotonic() + SECONDS_BETWEEN

    async def predict(request: Request) -> JSONResponse:
        item = await request.json()
        waiting[item["id"]] = item["features"]
        chances = model.predict_proba_one(item["features"])
        prediction = max(chances, key=chances.get, default=None)
        return JSONResponse({"prediction": prediction, "probabilities": chances})

    async def learn(request: Request) -> JSONResponse:
        nonlocal due
        item = await request.json()
        model.learn_one(waiting.pop(item["id"]), item["label"])
        if time.monotonic() > due:
            checkpoint.write_bytes(pickle.dumps((model, waiting)))
            due = time.monotonic() + SECONDS_BETWEEN
        return JSONResponse({"status": "learned"})

    return _app(predict, learn)


def _app(predict: Any, learn: Any) -> Starlette:
    endpoints = {"/predict": predict, "/learn": learn}
    return Starlette(routes=[Route(path, f, methods=["POST"]) for path, f in endpoints.items()])


if __name__ == "__main__":
    name, path = sys.argv[1:]
    port = Port("127.0.0.1", 0)
    app = empty_app() if name == "empty" else river_app(MODELS[name](), Path(path))
    with port.serving(app) as thread:
        print(f"Serving on {port.url}", file=sys.stderr, flush=True)
        thread.join()
