"""Gives each generated signature its body."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Generic, TypeVar

Answer = TypeVar("Answer")


def _names(signature: Callable[..., Any], *, with_keywords: bool) -> tuple[str, ...]:
    code = signature.__code__
    return code.co_varnames[1 : code.co_argcount + code.co_kwonlyargcount * with_keywords]


def _calling(signature: Callable[..., Any]) -> Callable[..., Any]:
    positional = _names(signature, with_keywords=False)

    @wraps(signature)
    def method(self: "Declared[Any]", /, *values: Any, **named: Any) -> Any:
        """Only what is given is sent, so the defaults are the server's."""
        if len(values) > len(positional):
            takes = ", ".join(positional) or "nothing"
            raise TypeError(f"{signature.__name__}() takes {takes} by position. Name the other arguments.")
        return self.call(signature.__name__, **dict(zip(positional, values, strict=False)), **named)

    return method


class Declared(Generic[Answer]):
    def __init_subclass__(cls, *, signatures: bool = False) -> None:
        super().__init_subclass__()
        for name, signature in list(vars(cls).items()) if signatures else ():
            if not name.startswith("_"):
                setattr(cls, name, _calling(signature))

    def call(self, tool: str, /, **arguments: Any) -> Answer:
        raise NotImplementedError

    @classmethod
    def arguments_of(cls, tool: str) -> tuple[str, ...]:
        signature = getattr(getattr(cls, tool, None), "__wrapped__", None)
        return _names(signature, with_keywords=True) if signature else ()
