"""The changes that edit_graph can be asked for."""

from typing import Annotated, Self

from pydantic import Field, StrictBool, StrictFloat, StrictInt, StrictStr, model_validator

from runtime.tools.declaration import Arguments
from runtime.tools.fields import Node, Real, Whole
from runtime.tools.lookups import EdgeChoice

_Name = Annotated[Node, Field(min_length=1)]
PropertyName = Annotated[str, Field(min_length=1, max_length=200)]
_Scalar = StrictBool | StrictInt | StrictFloat | StrictStr | None


class Values(Arguments):
    type: _Name | None = None
    properties: dict[PropertyName, _Scalar | list[_Scalar]] = Field({}, max_length=1000)


class NodeValues(Values):
    node: _Name


class EdgeValues(Values):
    weight: Real | None = None


class NewEdge(EdgeValues):
    source: _Name
    target: _Name


class EdgeUpdate(EdgeValues):
    edge_id: Whole


class ResultColumn(Arguments):
    result_id: str
    property: PropertyName
    column: str | None = Field(None, description="Left out: `value`, or the only other column.")


class EditArguments(Arguments):
    remove_nodes: list[Node] = Field([], description="With their edges.")
    remove_edges: list[EdgeChoice] = Field([], description="By edge_id, or all from source to target.")
    remove_node_properties: list[str] = Field([])
    remove_edge_properties: list[str] = Field([])
    add_nodes: list[NodeValues] = Field([], description="One that exists is updated. Null clears a value.")
    add_edges: list[NewEdge] = Field([], description="Missing nodes are made.")
    update_edges: list[EdgeUpdate] = Field([])
    write_result: ResultColumn | None = Field(
        None, description="Replaces a property by a result's column, matched by edge_id or node."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not any(value for _, value in self):
            raise ValueError(f"give at least one of {', '.join(type(self).model_fields)}")
        return self
