"""What a model says that a passage states, and the check that the passage does hold its quotation."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from graph_kernels.search.chunks import Span
from graph_kernels.search.words import folded

_Name = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=200, pattern=r"^[^\x00]*\w[^\x00]*$")
]
# Models straighten these when they quote.
_ALIKE = ("'\u2018\u2019\"\u201c\u201d", "-\u2010\u2011\u2013\u2014")


class _Said(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)


Said = TypeVar("Said", bound=_Said)


class Entity(_Said):
    name: _Name
    type: _Name | None = None
    aliases: list[_Name] | None = None


class Claim(_Said):
    source: _Name = Field(validation_alias=AliasChoices("source", "subject", "head"))
    relation: _Name = Field(validation_alias=AliasChoices("relation", "predicate"))
    target: _Name = Field(validation_alias=AliasChoices("target", "object", "tail"))
    quotation: str = Field(validation_alias=AliasChoices("quotation", "quote", "evidence"))


class Fact(NamedTuple):
    source: str
    relation: str
    target: str
    # Of its quotation, in the whole text.
    span: Span


@dataclass
class Findings:
    facts: list[Fact] = field(default_factory=list)
    entities: list[Entity] = field(default_factory=list)
    # By reason.
    rejected: Counter[str] = field(default_factory=Counter)


def check_reply(reply: Any, text: str, chunk: Span) -> Findings:
    """Raises a ValueError if the reply as a whole is not of the form asked for."""
    reply = reply if isinstance(reply, dict) else {"triples": reply}
    if not isinstance(said := reply.get("triples"), list):
        raise ValueError('it has no list "triples"')
    claims, passage = _valid(Claim, said), folded(text[chunk.start : chunk.end])
    if said and not claims:
        raise ValueError("each triple needs source, relation, target and quotation, all as text")
    found = Findings(rejected=Counter({"malformed": len(said) - len(claims)}))
    for claim in claims:
        if (span := _find(claim.quotation, text, chunk)) is None:
            found.rejected["quotation not in the text"] += 1
        elif not (_names(passage, claim.source) and _names(passage, claim.target)):
            found.rejected["entity not in the text"] += 1
        elif not any(_names(folded(claim.quotation), end) for end in (claim.source, claim.target)):
            found.rejected["quotation names neither entity"] += 1
        else:
            relation = "_".join(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", claim.relation).lower().split())
            found.facts.append(Fact(claim.source, relation, claim.target, span))
    for entity in _valid(Entity, reply.get("entities")):
        entity.aliases = [alias for alias in entity.aliases or () if folded(alias) in passage]
        found.entities.append(entity)
    return found


def _valid(kind: type[Said], items: Any) -> list[Said]:
    valid = []
    for item in items if isinstance(items, list) else ():
        with suppress(ValidationError):
            valid.append(kind.model_validate(item))
    return valid


def _find(quotation: str, text: str, chunk: Span) -> Span | None:
    """Apart from letter case, white space, the style of quotation marks and dashes, and a closing stop."""
    characters = "".join(quotation.split()).strip(_ALIKE[0]).rstrip(".")
    if not characters or len(characters) > chunk.end - chunk.start:
        return None
    pattern = r"\s*".join(
        next((f"[{alike}]" for alike in _ALIKE if character in alike), re.escape(character))
        for character in characters
    )
    match = re.compile(pattern + r"\.?", re.IGNORECASE).search(text, *chunk)
    return Span(*match.span()) if match else None


def _names(passage: str, name: str) -> bool:
    """One word will do, since a text says Curie for Marie Curie."""
    words = [word for word in re.findall(r"\w{3,}", folded(name)) if word not in ("the", "and")]
    return any(word in passage for word in words or [folded(name)])
