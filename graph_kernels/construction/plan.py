"""Settles each table's key and foreign keys, and whether its rows are nodes or edges.

The caller's word goes before the schema's, and the schema's before inference.
"""

from dataclasses import replace

from graph_kernels.construction import naming
from graph_kernels.construction.keys import check_comparable, check_key, infer_key
from graph_kernels.construction.options import Report, Wishes
from graph_kernels.construction.references import Inference
from graph_kernels.construction.relations import (
    ForeignKey,
    Names,
    Relation,
    Relations,
    find_columns,
    find_name,
    match_name,
)
from graph_kernels.errors import CodedError, listed, quoted
from graph_kernels.formats.vocabulary import endpoint_pairs


def settle(relations: Relations, wishes: Wishes, report: Report) -> None:
    exclude(relations, wishes.exclude)
    named = wishes.edge_tables if isinstance(wishes.edge_tables, dict) else dict.fromkeys(wishes.edge_tables)
    edge_tables = {}
    for name, columns in named.items():
        relation = relations[find_name(name, relations, "table")]
        edge_tables[relation] = relation.find(columns or ())
    _settle_keys(relations, wishes, edge_tables)
    spoken_for = _settle_given_foreign_keys(relations, wishes, report)

    parents = [relation for relation in relations.values() if relation not in edge_tables]
    inference = Inference(relations, parents, report.notes)
    for relation in relations.values():
        _infer_foreign_keys(relation, inference, spoken_for, edge_tables.get(relation, ()))
        places = {name: place for place, name in enumerate(relation.columns)}
        relation.foreign_keys.sort(key=lambda key: places[key.columns[0]])

    referred_to = {key.parent for relation in relations.values() for key in relation.foreign_keys}
    for relation in relations.values():
        # An edge joins only nodes.
        to_edges = {key for key in relation.foreign_keys if relations[key.parent] in edge_tables}
        if relation in edge_tables:
            relation.ends = _ends(relation, edge_tables[relation], report)
            if unfit := [key.parent for key in relation.ends if key in to_edges]:
                message = f"The rows of {quoted(relation.name)} refer to {quoted(unfit[0])}, which must"
                raise CodedError("INVALID_KEY", f"{message} then be nodes. Take it out of `edge_tables`.")
        elif relation.name not in referred_to and len(relation.foreign_keys) > 1:
            if (link := _link(relation)) and to_edges.isdisjoint(link):
                relation.ends = _in_order(*link)
            elif len(relation.foreign_keys) == 2 or _named_ends(relation):
                report.edge_table_candidates.append(relation.name)


def exclude(relations: Relations, labels: list[str]) -> None:
    for relation, columns in [find_columns(relations, label) for label in labels]:
        for name in columns:
            relation.columns.pop(name, None)
        if not columns:
            relations.pop(relation.name, None)
        if {*columns} & {*(relation.key or ())}:
            relation.key = None
    if not relations:
        raise CodedError("INVALID_ARGUMENT", "There is no table to make a graph of.")


def _settle_keys(relations: Relations, wishes: Wishes, edge_tables: dict[Relation, Names]) -> None:
    for name, columns in wishes.keys.items():
        relation = relations[find_name(name, relations, "table")]
        if isinstance(columns, str):
            relation.key = find_columns(relations, relation.label((columns,)))[1]
        else:
            relation.key = relation.find(columns)
        relation.key_origin = "caller"
    for relation in relations.values():
        if relation.key is None:
            relation.key = () if relation in edge_tables else infer_key(relation, relations)
            relation.key_origin = "inferred"
        elif relation.key:
            check_key(relation, relation.key)


def _settle_given_foreign_keys(relations: Relations, wishes: Wishes, report: Report) -> set[str]:
    """Returns the labels of the columns that the caller has ruled on."""
    given = [(*find_columns(relations, label), parent) for label, parent in wishes.foreign_keys.items()]
    spoken_for = {child.label(columns) for child, columns, _ in given}
    for child in relations.values():
        declared, child.foreign_keys = child.foreign_keys, []
        for key in declared:
            try:
                if child.label(columns := child.find(key.columns)) not in spoken_for:
                    _add(child, replace(key, columns=columns), relations)
            except CodedError as fault:
                label = quoted(child.label(key.columns))
                report.notes.append(f"The declared foreign key {label} makes no edges. {fault.message[:200]}")
    for child, columns, target in given:
        if not columns:
            raise CodedError("INVALID_ARGUMENT", f"In `foreign_keys`, write {child.name}.Column.")
        if target is not None:
            parent, parent_columns = find_columns(relations, target)
            _add(child, ForeignKey(columns, parent.name, parent_columns, "caller"), relations)
    return spoken_for


def _add(child: Relation, key: ForeignKey, relations: Relations) -> None:
    if (name := match_name(key.parent, relations)) is None:
        raise CodedError("INVALID_KEY", f"There is no table {quoted(key.parent)}.")
    parent = relations[name]
    columns = parent.find(key.parent_columns) or parent.key or ()
    if len(columns) != len(key.columns):
        message = f"{quoted(child.label(key.columns))} cannot refer to the {len(columns)} key columns"
        raise CodedError("INVALID_KEY", f"{message} of {quoted(name)}. Name as many columns on each side.")
    if columns != parent.key:
        check_key(parent, columns, allow_nulls=True)
    check_comparable(child, key.columns)
    if (key := replace(key, parent=name, parent_columns=columns)) not in child.foreign_keys:
        child.foreign_keys.append(key)


def _infer_foreign_keys(relation: Relation, inference: Inference, spoken_for: set[str], ends: Names) -> None:
    def is_open(columns: Names) -> bool:
        taken = {name for key in relation.foreign_keys for name in key.columns}
        return relation.label(columns) not in spoken_for and not {*columns} <= taken

    if not relation.declares_foreign_keys:
        relation.foreign_keys += [key for key in inference.composite(relation) if is_open(key.columns)]
    for name in ends if relation.declares_foreign_keys else relation.columns:
        if is_open((name,)) and (key := inference.single(relation, name, is_end=name in ends)):
            relation.foreign_keys.append(key)


def _link(relation: Relation) -> list[ForeignKey]:
    """The two foreign keys that make up its key, if there are such."""
    key = {*(relation.key or relation.columns)}
    within = [each for each in relation.foreign_keys if {*each.columns} <= key]
    # In a short table, one of the two may happen never to repeat.
    is_guess = relation.key_origin == "inferred" and not any(
        naming.names_own_key(name, relation.name) for name in key
    )
    if (
        is_guess
        and within
        and list(relation.columns)[:2] == [each.columns[0] for each in relation.foreign_keys]
    ):
        within = relation.foreign_keys
    columns = tuple(dict.fromkeys(name for each in within for name in each.columns))
    if len(within) != 2 or not key <= {*columns}:
        return []
    if is_guess and relation.key:
        relation.key = columns
    return within


def _ends(relation: Relation, columns: Names, report: Report) -> tuple[ForeignKey, ForeignKey]:
    keys = relation.foreign_keys
    if columns:
        # Any column of a composite foreign key stands for it.
        holders = ([key for key in keys if name in key.columns] for name in columns)
        keys = [min(found, key=lambda key: len(key.columns)) for found in holders if found]
    elif len(keys) > 2:
        keys = _named_ends(relation)
    if len(keys) == 2 and keys[0] != keys[1] and len(columns) in (0, 2):
        return (keys[0], keys[1]) if columns else _in_order(*keys)
    found = listed(",".join(key.columns) for key in relation.foreign_keys)
    doubts = "".join(f" {note}" for note in report.notes if note.startswith(f"'{relation.name}."))
    raise CodedError(
        "INVALID_KEY",
        f"The rows of {quoted(relation.name)} need two foreign keys to be edges, and it has: {found}. Name "
        f'them, as in `edge_tables`={{"{relation.name}": ["from", "to"]}}, and if need be say in '
        f"`foreign_keys` what they refer to.{doubts[:600]}",
    )


def _named_ends(relation: Relation) -> list[ForeignKey]:
    keys = relation.foreign_keys
    pairs = endpoint_pairs([key.columns[0] for key in keys])
    return [keys[end] for end in pairs[0]] if len(pairs) == 1 else []


def _in_order(first: ForeignKey, second: ForeignKey) -> tuple[ForeignKey, ForeignKey]:
    return (second, first) if naming.are_reversed(first.columns[0], second.columns[0]) else (first, second)
