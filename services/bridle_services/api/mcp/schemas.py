from typing import Annotated, Any, Literal

from pydantic import Field

from bridle_infra.connectors.mcp.definitions import McpEffect
from bridle_services.api.shapes import Body, Label, Reply


class ToolChoice(Body):
    fingerprint: str = Field(max_length=64, description="From the list: the definition that was reviewed.")
    agents: list[Label] = Field(min_length=1, max_length=200)
    effect: McpEffect = Field("send", description="Only `read` runs without an approval.")


class ToolChoices(Body):
    tools: dict[Annotated[str, Field(max_length=128)], ToolChoice] = Field(
        max_length=100, description="By the server's names. Consent to any other tool is withdrawn."
    )


class ToolDefinition(Reply):
    description: str
    parameters: dict[str, Any] = Field(description="A JSON Schema.")
    fingerprint: str


class ToolConsent(ToolDefinition):
    offered_as: str = Field(description="Its name for agents.")
    effect: McpEffect
    agents: list[str]


class ToolConsents(Reply):
    tools: dict[str, ToolConsent]


class McpTool(ToolDefinition):
    name: str
    status: Literal["new", "consented", "changed", "removed", "unusable"]
    warnings: list[str] = Field(description="Why it is unusable, or why it needs a close look.")
    consent: ToolConsent | None = Field(
        description="What an owner consented to, which may since have changed."
    )
