"""Saves a model with nothing left to learn as a .fg file, with its large tables in an .npz beside it."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from fgdsl.errors import Error
from fgdsl.files import refuse_overwrite, replacing
from fgdsl.formats.convert import inputs_of, packed
from fgdsl.formats.literals import labels_text
from fgdsl.formats.shelf import Shelf
from fgdsl.model.archive import write_archive
from fgdsl.model.graph import Graph
from fgdsl.syntax.spelling import name_text, quoted

if TYPE_CHECKING:
    from fgdsl.compiler.program import Program


def save_model(graph: Graph, program: "Program | None", path: Path) -> None:
    """`graph` is what `program` built, with its values filled in; without a program, a network that was read."""
    for tables in filter(graph.is_free, graph.table_sets):
        raise Error(f"cannot save {tables.names[0]}, which is still to be learned", tables.span, "fit the model first")
    refuse_overwrite(path, inputs_of(graph))
    plain = path.with_suffix("") if path.suffix.lower() == ".gz" else path
    archive = path.parent / f"{plain.stem}.npz"
    shelf = Shelf(graph, archive.name)
    if program:
        from fgdsl.formats.fitted_text import fitted_text

        text = fitted_text(program, shelf, path.parent)
    else:
        text = "".join(f"{line}\n" for line in _network_lines(graph, shelf))
    if shelf.arrays and plain.suffix.lower() != ".fg":
        raise Error(f"cannot write {path}: this model needs an .npz file beside it", hint="end the name in .fg")
    with ExitStack() as outputs:  # neither moves into place before both are complete
        outputs.enter_context(replacing(path)).write_bytes(packed(text, path))
        if shelf.arrays:
            refuse_overwrite(archive, inputs_of(graph))
            write_archive(outputs.enter_context(replacing(archive)), shelf.arrays)


def _network_lines(graph: Graph, shelf: Shelf) -> Iterator[str]:
    schema = graph.schema
    names = [name_text(variable.name) for variable in schema.variables]
    if schema.title:
        yield f"model {quoted(schema.title)}\n"
    for name, variable in zip(names, schema.variables, strict=True):
        yield f"observed {name} : {labels_text(schema.alphabets[variable.alphabet].labels)}"
    yield ""
    for group in graph.groups:
        tables, scope = graph.table_sets[group.table_set], [names[instance] for instance in group.scopes[0]]
        sides = " | ".join(", ".join(side) for side in (scope[tables.parents :], scope[: tables.parents]) if side)
        name = "P" if tables.children else name_text(tables.names[0])
        yield f"factor {name}({sides}) = {shelf.table_text(group.table_set, 0)}"
