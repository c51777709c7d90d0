"""Answers as they travel and are stored: JSON that is encoded once, with a status."""

from collections.abc import Sequence, ValuesView
from typing import Any, NamedTuple, TypeVar

import orjson
from pydantic import BaseModel, ValidationError
from rapidfuzz import process

from graph_kernels.errors import CodedError, quoted

Model = TypeVar("Model", bound=BaseModel)

PENDING = 202
# Validation holds the interpreter, so that other callers wait for it. These keep it brief.
MAX_VALUES = 200_000
MAX_NAMED_ARGUMENTS = 100

# A code that is not listed is a fault in the caller's input: 404 if it ends in NOT_FOUND, else 400.
_STATUS_OF = {
    "UNAUTHENTICATED": 401,
    "FORBIDDEN": 403,
    "ORIGIN_NOT_ALLOWED": 403,
    "TENANT_SUSPENDED": 403,
    "METHOD_NOT_ALLOWED": 405,
    "AGENT_MISCONFIGURED": 409,
    "CANCELLED": 409,
    "DECISION_REQUIRED": 409,
    "MESSAGE_CONFLICT": 409,
    "MODEL_VERSION_MISMATCH": 409,
    "NOTHING_TO_RESUME": 409,
    "RUN_ACTIVE": 409,
    "GRAPH_NOT_LOADED": 409,
    "IDEMPOTENCY_CONFLICT": 409,
    "NEBULA_NOT_SYNCED": 409,
    "NOTHING_TO_UNDO": 409,
    "REVISION_CONFLICT": 409,
    "TOOL_DEPENDENCY_BLOCKED": 409,
    "UPLOAD_CONFLICT": 409,
    "UPLOAD_INCOMPLETE": 409,
    "VERSION_IN_USE": 409,
    "EVENTS_EXPIRED": 410,
    "PRECONDITION_FAILED": 412,
    "INSUFFICIENT_MEMORY": 413,
    "LIMIT_EXCEEDED": 413,
    "OUT_OF_MEMORY": 413,
    "HOST_NOT_ALLOWED": 421,
    "QUOTA_EXCEEDED": 429,
    "RATE_LIMITED": 429,
    "INTERNAL_ERROR": 500,
    "JOB_CYCLE": 500,
    "JOB_OUTPUT_MISSING": 500,
    "OUTCOME_UNKNOWN": 500,
    "SECRET_UNREADABLE": 500,
    "STORE_UNREADABLE": 500,
    "WORKER_LOST": 500,
    "MODEL_FAILED": 502,
    "MODEL_REFUSED": 502,
    "MODEL_UNAVAILABLE": 502,
    "OUTSIDE_TOOL_FAILED": 502,
    "TOOL_SERVER_UNAVAILABLE": 502,
    "DATASET_UNAVAILABLE": 502,
    "NEBULA_FAILED": 502,
    "NEBULA_UNAVAILABLE": 502,
    "SOURCE_UNAVAILABLE": 502,
    "UNAVAILABLE": 503,
    "DEADLINE_EXCEEDED": 504,
    "STORAGE_FULL": 507,
}


class Failure(BaseModel):
    success: bool = False
    code: str
    error: str


class Pending(BaseModel):
    """The call goes on as a job. Wait for it with get_job_status or get_job_result."""

    success: bool = True
    job_id: str
    status: str


class Reply(NamedTuple):
    status: int
    body: bytes

    @classmethod
    def of(cls, result: BaseModel) -> "Reply":
        return cls(200, result.model_dump_json().encode())

    @classmethod
    def failure(cls, error: CodedError) -> "Reply":
        status = _STATUS_OF.get(error.code, 404 if error.code.endswith("NOT_FOUND") else 400)
        return cls(status, Failure(code=error.code, error=error.message).model_dump_json().encode())

    @classmethod
    def pending(cls, job_id: str, status: str) -> "Reply":
        return cls(PENDING, Pending(job_id=job_id, status=status).model_dump_json().encode())

    @property
    def failed(self) -> bool:
        return self.status >= 400

    @property
    def may_pass_later(self) -> bool:
        return self.status in [_STATUS_OF[code] for code in ("QUOTA_EXCEEDED", "STORAGE_FULL", "UNAVAILABLE")]

    def next_job_id(self) -> str | None:
        """The job that holds the real answer, if this reply only points to one."""
        # Spares the parsing of long replies.
        fields = self.json() if len(self.body) < 200 else {}
        return fields.get("job_id") if fields.keys() <= Pending.model_fields.keys() else None

    def json(self) -> dict[str, Any]:
        decoded: dict[str, Any] = orjson.loads(self.body)
        return decoded


def not_found(kind: str, name: str, way_out: str = "") -> CodedError:
    """The one answer for what does not exist and for what is another's."""
    return CodedError(f"{kind.upper()}_NOT_FOUND", f"There is no {kind} {quoted(name)}. {way_out}".rstrip())


def nearest_names(name: str, names: Sequence[str]) -> str:
    near = process.extract(name[:100], names, limit=3)
    return f"Nearest names: {', '.join(match[0] for match in near)}." if near else ""


def invalid_arguments(problems: list[Any], hint: str = "") -> CodedError:
    """From the `errors()` of a pydantic validation."""
    described = []
    for problem in problems[:5]:
        message = problem["msg"].removeprefix("Value error, ")
        place = ".".join(map(str, problem["loc"]))
        described.append(f"{quoted(place)}: {message}" if place else message)
    return CodedError("INVALID_ARGUMENT", f"{'; '.join(described)}. {hint}".rstrip())


def parse(model: type[Model], value: object) -> Model:
    _check_size(value)
    try:
        return model.model_validate(value)
    except ValidationError as error:
        problems = error.errors(include_input=False)
        has_extra = any(problem["type"] == "extra_forbidden" for problem in problems)
        hint = f"Accepted here: {', '.join(model.model_fields) or 'nothing'}." if has_extra else ""
        raise invalid_arguments(problems, hint) from None


def _check_size(value: object) -> None:
    if isinstance(value, dict) and len(value) > MAX_NAMED_ARGUMENTS:
        raise CodedError("LIMIT_EXCEEDED", f"A request has at most {MAX_NAMED_ARGUMENTS} named arguments.")
    count, containers = 0, [value]
    while containers:
        container = containers.pop()
        items = container.values() if isinstance(container, dict) else container
        if isinstance(items, list | ValuesView):
            count += len(items)
            if count > MAX_VALUES:
                raise CodedError(
                    "LIMIT_EXCEEDED", f"A request holds at most {MAX_VALUES:,} values. Upload a file."
                )
            containers += (item for item in items if isinstance(item, dict | list))
