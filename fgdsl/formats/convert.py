"""Reads and writes other tools' files, by extension. Only the format in use is imported."""

import gzip
from importlib import import_module
from pathlib import Path
from types import ModuleType

from fgdsl.errors import Error
from fgdsl.files import refuse_overwrite, replacing
from fgdsl.formats.source import load_source
from fgdsl.model.graph import Graph

_MODULES = {
    ".bif": "bif",
    ".xmlbif": "xmlbif",
    ".bifxml": "xmlbif",
    ".xml": "xmlbif",
    ".net": "net",
    ".xdsl": "xdsl",
    ".uai": "uai",
}


def is_network(path: Path) -> bool:
    return _extension(path) in _MODULES


def read_network(path: Path) -> Graph:
    return _module(path).read(load_source(path))


def write_network(graph: Graph, path: Path) -> None:
    pieces = _module(path).write(graph)
    refuse_overwrite(path, inputs_of(graph))
    content = packed("".join(pieces), path)
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def packed(text: str, path: Path) -> bytes:
    return gzip.compress(text.encode(), 6, mtime=0) if path.suffix.lower() == ".gz" else text.encode()


def inputs_of(graph: Graph) -> list[Path]:
    """Every file that the model names."""
    contents = [source.content for source in (graph.schema.data, graph.schema.test) if source]
    return [*graph.schema.inputs, *(content for content in contents if isinstance(content, Path))]


def _extension(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _module(path: Path) -> ModuleType:
    if not is_network(path):
        raise Error(f"cannot tell the format of {path}", hint=f"end its name in .fg, {', '.join(_MODULES)}")
    return import_module(f"fgdsl.formats.{_MODULES[_extension(path)]}")
