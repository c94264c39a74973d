"""The protocol's side of the tools: strict arguments, progress, and readable errors."""

import functools
import inspect
import json
from collections.abc import Awaitable, Callable
from typing import Any

import anyio
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import Tool, ToolAnnotations

from vidsift import __version__
from vidsift.choices import did_you_mean
from vidsift.errors import VidsiftError
from vidsift.integrations.mcp.jobs import Job, JobQueue
from vidsift.integrations.mcp.reply import Reply
from vidsift.integrations.mcp.tools import Tools

_LONGEST_ERROR = 2000
_REPORT_SECONDS = 0.25


class Server(MCPServer[Any]):
    def __init__(self, tools: Tools) -> None:
        super().__init__(
            "vidsift", instructions=tools.instructions, version=__version__, log_level="WARNING"
        )
        hints = ToolAnnotations(read_only_hint=True, open_world_hint=tools.root.allows_urls)
        self._queues = {tool: JobQueue() for tool in tools.all}
        for tool, queue in self._queues.items():
            self.tool(annotations=hints, structured_output=False)(_queued(tool, queue))

    @property
    def is_busy(self) -> bool:
        return any(queue.is_busy for queue in self._queues.values())

    async def list_tools(self) -> list[Tool]:
        tools = await super().list_tools()
        for tool in tools:
            tool.input_schema["additionalProperties"] = False
        return tools

    async def call_tool(self, name: str, arguments: dict[str, Any], *rest: Any, **more: Any) -> Any:
        """The SDK ignores an unknown argument, so an agent would get a default unawares."""
        try:
            for tool in await self.list_tools():
                known = list(tool.input_schema["properties"])
                if tool.name == name and (
                    wrong := [each for each in arguments if each not in known]
                ):
                    cause = f"{name} takes {', '.join(known)}, and no argument {wrong[0]!r}"
                    raise ToolError(cause + did_you_mean(wrong[0], known))
            return await super().call_tool(name, arguments, *rest, **more)
        except ToolError as error:  # It may quote an argument of any length.
            error.args = (str(error)[:_LONGEST_ERROR].encode(errors="replace").decode(),)
            raise


def _queued(tool: Callable[..., Reply], queue: JobQueue) -> Callable[..., Awaitable[Any]]:
    """Turn a function of a job into a tool, which the SDK describes by the same signature."""

    async def call(context: Context, **arguments: Any) -> list[str | Image]:
        steps, reported_at = 0, -_REPORT_SECONDS

        async def report(job: Job) -> None:
            nonlocal steps, reported_at
            # The protocol wants a number that grows, and a job's parts each count from zero.
            if job.steps > steps and anyio.current_time() - reported_at >= _REPORT_SECONDS:
                steps, reported_at = job.steps, anyio.current_time()
                await context.report_progress(steps, message=job.status)

        key = json.dumps(arguments, sort_keys=True)
        try:
            reply = await queue.answer(key, functools.partial(tool, **arguments), report)
        except VidsiftError as error:
            raise ToolError(error.message) from None
        return [
            part if isinstance(part, str) else Image(data=part, format="jpeg") for part in reply
        ]

    job, *parameters = inspect.signature(tool).parameters.values()
    parameters.insert(0, job.replace(name="context", annotation=Context))
    call.__name__, call.__doc__ = tool.__name__, inspect.getdoc(tool)
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return call
