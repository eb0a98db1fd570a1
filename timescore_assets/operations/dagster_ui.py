"""Dagster's web server, which by itself obeys any website that is open in the user's browser."""

import sys

import dagster as dg
import uvicorn
from dagster._core.workspace.context import WorkspaceProcessContext
from dagster._core.workspace.load_target import WorkspaceFileTarget
from dagster_webserver import cli
from dagster_webserver.app import create_app_from_workspace_process_context
from starlette.datastructures import Headers, QueryParams
from starlette.types import Scope

from timescore_assets.operations.guard import guarded
from timescore_assets.project.addresses import HOST, is_local


def refusal(request: Scope) -> str | None:
    headers = Headers(scope=request)
    if not is_local(headers.get("host", "")):
        return f"Open Dagster as {HOST} or localhost. A proxy must present one of those as the Host."
    if not is_local(headers.get("origin", f"http://{HOST}").partition("://")[2]):
        return f"Dagster takes no requests from other sites. A proxy must present {HOST} as the Origin."
    # A browser sends no Origin for an image, a frame or a link. Only a link is harmless.
    is_link = request.get("method") == "GET" and headers.get("sec-fetch-dest") == "document"
    if headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_link:
        return "Dagster takes no requests from other sites."
    if request["path"] == "/graphql" and "query" in QueryParams(request["query_string"]):
        return "Send the query as the body of a POST. In an address, any link could start a run."
    return None


def main(workspace: str, port: str) -> None:
    """What `dagster-webserver` does, which has no option for a guard."""
    with dg.DagsterInstance.get() as instance:
        instance.optimize_for_webserver(
            cli.DEFAULT_DB_STATEMENT_TIMEOUT, cli.DEFAULT_POOL_RECYCLE, cli.DEFAULT_POOL_MAX_OVERFLOW
        )
        with WorkspaceProcessContext(instance, WorkspaceFileTarget([workspace]), dg.__version__) as context:
            app = guarded(
                create_app_from_workspace_process_context(context, live_data_poll_rate=2000), refusal
            )
            uvicorn.run(app, host=HOST, port=int(port), log_level="warning")


if __name__ == "__main__":
    main(*sys.argv[1:])
