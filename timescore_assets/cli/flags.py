"""A command takes its flags from the keywords of its library function."""

import inspect
import signal
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import NoneType
from typing import Any, Literal, get_args, get_origin

import click

from timescore_assets.library.keywords import Flag


def command_of(name: str, function: Callable[..., Any], show: Callable[..., None] | None) -> click.Command:
    """`show` gets the function with its arguments bound, and the flags that it names itself."""
    keywords = [p for p in inspect.signature(function).parameters.values() if p.kind != p.VAR_POSITIONAL]
    own = list(inspect.signature(show).parameters.values())[1:] if show else []

    def command(**typed: Any) -> None:
        typed = {
            key: list(value) or None if isinstance(value, tuple) else value for key, value in typed.items()
        }
        more = {parameter.name: typed.pop(parameter.name) for parameter in own}
        call = partial(function, **typed)
        try:
            show(call, **more) if show else call()
        except (KeyboardInterrupt, RuntimeError) as error:
            if isinstance(error, RuntimeError) and str(error) != "Query interrupted":  # as DuckDB puts it
                raise
            sys.exit(128 + signal.SIGINT)  # as shells do. Click's 1 would say that the work failed

    flags = [_flag(keyword) for keyword in {p.name: p for p in (*keywords, *own)}.values()]
    summary = (inspect.getdoc(function) or "").partition("\n")[0]
    return _Command(name, callback=command, params=flags, help=summary)


class _Argument(click.Argument):
    described = ""


class _Command(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if arguments := [one for one in self.params if isinstance(one, _Argument)]:
            with formatter.section("Arguments"):
                formatter.write_dl([(one.make_metavar(ctx), one.described) for one in arguments])
        super().format_options(ctx, formatter)


def _flag(keyword: inspect.Parameter) -> click.Parameter:
    flag: Flag = get_args(keyword.annotation)[1]
    kind = flag.kind if NoneType not in get_args(flag.kind) else get_args(flag.kind)[0]
    is_list, is_required = get_origin(kind) is list, keyword.default is keyword.empty
    kind = get_args(kind)[0] if is_list else kind
    described: dict[str, Any] = {"metavar": flag.metavar, "required": is_required, "type": _type(kind)}
    described |= {} if is_required or is_list else {"default": keyword.default}
    if keyword.kind != keyword.KEYWORD_ONLY:
        described["metavar"] = flag.metavar if is_required else f"[{flag.metavar}]"
        argument = _Argument([keyword.name], nargs=-1 if is_list else 1, **described)
        argument.described = flag.help
        return argument
    name = keyword.name.replace("_", "-")
    if kind is bool:  # a switch that is off has no --no- twin
        names = f"--{name}" if keyword.default is False else f"--{name}/--no-{name}"
        return click.Option([names], is_flag=True, default=keyword.default, help=flag.help)
    return click.Option([f"--{name}"], multiple=is_list, help=flag.help, **described)


def _type(kind: Any) -> Any:
    if get_origin(kind) is Literal:
        return click.Choice(get_args(kind))
    return click.Path(path_type=Path, readable=False) if kind is Path else kind
