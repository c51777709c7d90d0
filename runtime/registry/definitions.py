"""The five kinds of definition, as they are written."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from runtime.outbound import Headers, HeaderValue, WebUrl
from runtime.tools.declaration import Arguments
from runtime.tools.fields import Real, Whole

Kind = Literal["providers", "profiles", "skills", "tools", "agents"]

# Stands for a secret wherever a definition is stored or shown.
MASK = "**********"
# Between an outside server's name and its tool's, so no server's name holds it.
SEPARATOR = "__"
DEFAULT = "default"

Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9]+([._-][A-Za-z0-9]+)*$", max_length=64)]
Text = Annotated[str, StringConstraints(pattern=r"^[^\x00]*$", max_length=100_000)]
Line = Annotated[str, StringConstraints(pattern=r"^[^\x00]+$", max_length=1000)]
Variable = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$", max_length=200)]
Count = Annotated[Whole, Field(ge=1)]
Seconds = Annotated[Real, Field(gt=0, le=3600)]


class Definition(Arguments):
    # Stored sealed, and never shown.
    secret_fields: ClassVar[tuple[str, ...]] = ()
    # These reach into the server's own machine.
    operator_fields: ClassVar[tuple[str, ...]] = ()

    description: Annotated[Text, Field(max_length=2000)] = ""

    @property
    def destination(self) -> str | None:
        """The URL that its secrets are sent to."""
        return None

    def references(self) -> Iterator[tuple[Kind, str]]:
        yield from ()

    def secrets(self) -> dict[str, Any]:
        return {name: value for name in self.secret_fields if (value := getattr(self, name))}

    def masked(self) -> str:
        masks = {
            name: dict.fromkeys(value, MASK) if isinstance(value, dict) else MASK
            for name, value in self.secrets().items()
        }
        return self.model_copy(update=masks).model_dump_json()


class Provider(Definition):
    """A service that runs models. With a `base_url`, `openai` is any chat-completions server."""

    secret_fields = ("api_key", "headers")
    operator_fields = ("api_key_env",)

    type: Literal["openai", "anthropic"] = "openai"
    base_url: WebUrl | None = None
    api_key: HeaderValue | None = Field(None, repr=False)
    api_key_env: Variable | None = None
    headers: Headers = Field({}, repr=False)
    models: list[Line] = Field([], max_length=200, description="If given, profiles may use only these.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.api_key and self.api_key_env:
            raise ValueError("give api_key or api_key_env, not both")
        return self

    @property
    def destination(self) -> str | None:
        return self.base_url


class Profile(Definition):
    """One model of a provider, and how to call it."""

    provider: Name = DEFAULT
    model: Line
    temperature: Real | None = Field(None, ge=0, le=2)
    top_p: Real | None = Field(None, ge=0, le=1)
    seed: Whole | None = None
    max_output_tokens: Count | None = None
    context_tokens: Count = 100_000
    timeout_seconds: Seconds = Field(300, description="The longest silence of the provider.")

    def references(self) -> Iterator[tuple[Kind, str]]:
        yield "providers", self.provider


class Skill(Definition):
    """Instructions that several agents can share."""

    instructions: Annotated[Text, Field(min_length=1)]


class ToolServer(Definition):
    """An outside MCP server, reached at `url` or started by `command`."""

    secret_fields = ("headers", "env")
    operator_fields = ("command",)

    url: WebUrl | None = None
    headers: Headers = Field({}, repr=False)
    command: Line | None = None
    args: list[Line] = Field([], max_length=100)
    env: dict[Variable, Text] = Field({}, max_length=100, repr=False)
    timeout_seconds: Seconds = 60
    needs_approval: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        by_url, by_command = self.url or self.headers, self.command or self.args or self.env
        if (by_url and by_command) or not (self.url or self.command):
            raise ValueError("give either url, with any headers, or command, with any args and env")
        return self

    @property
    def destination(self) -> str | None:
        return self.url


class Agent(Definition):
    kind: Literal["model", "direct"] = "model"
    instructions: Text = ""
    profile: Name = DEFAULT
    skills: list[Name] = Field([], max_length=20)
    tools: list[Line] = Field(
        ["*"], max_length=500, description="Names or patterns of the tools it may call."
    )
    outside_servers: list[Name] = Field([], max_length=10, description="Names under /config/tools.")
    approval: dict[Line, bool] = Field({}, max_length=500, description="Overrides each tool's default.")
    max_steps: Count = Field(40, le=1000)
    max_tokens: Count = Field(2_000_000, description="For all the steps of one task.")
    context_tokens: Count | None = Field(None, description="Left out: the profile's.")
    exposed: bool = Field(True, description="Reachable over A2A.")
    brief_replies: bool = Field(False, description="Over A2A, an answer that needed no tool is a message.")

    def allows(self, tool_name: str) -> bool:
        return any(fnmatchcase(tool_name, pattern) for pattern in self.tools)

    def references(self) -> Iterator[tuple[Kind, str]]:
        # The default profile may be absent, which the agent explains when it is asked something.
        if self.kind == "model" and self.profile != DEFAULT:
            yield "profiles", self.profile
        yield from (("skills", name) for name in self.skills)
        yield from (("tools", name) for name in self.outside_servers)


# Each kind refers only to those before it.
KINDS: dict[Kind, type[Definition]] = {
    "providers": Provider,
    "profiles": Profile,
    "skills": Skill,
    "tools": ToolServer,
    "agents": Agent,
}
