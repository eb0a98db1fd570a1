"""MLflow's web server without its Assistant, which runs commands for any local client and has no switch."""

from starlette.types import ASGIApp, Scope

from timescore_assets.operations.guard import guarded


def refusal(request: Scope) -> str | None:
    return "Timescore turns MLflow's Assistant off." if "/mlflow/assistant" in request["path"] else None


def create_app() -> ASGIApp:
    """`mlflow server --app-name timescore` finds this by its entry point."""
    from mlflow.server.fastapi_app import app

    return guarded(app, refusal)
