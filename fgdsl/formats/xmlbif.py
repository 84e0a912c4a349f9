"""XMLBIF 0.3. In a table the child varies fastest, then the last parent."""

import re
from collections.abc import Iterator

from fgdsl.formats.builder import Builder
from fgdsl.formats.flat import identifier, network_of, row_texts
from fgdsl.formats.markup import DECLARATION, SPELLABLE, escaped, parse
from fgdsl.formats.source import Source
from fgdsl.model.graph import Graph


def read(source: Source) -> Graph:
    network, builder = parse(source, "BIF", "XMLBIF").only("NETWORK", source), Builder(source)
    for table in network.all("PROBABILITY"):
        raise source.error("<PROBABILITY> belongs to drafts of XMLBIF before 0.3", table.at, "save it as XMLBIF 0.3")
    builder.title = next((name.text for name in network.all("NAME")), "") or None
    for variable in network.all("VARIABLE"):
        name, kind = variable.only("NAME", source).text, variable.attributes.get("type", "nature").lower()
        if kind not in ("nature", "chance", "discrete"):
            raise builder.unsupported(name, f"a {kind} node", variable.at)
        builder.add_variable(name, [outcome.text for outcome in variable.all("OUTCOME")], variable.at)
    for definition in network.all("DEFINITION"):
        names = [element.text for element in (*definition.all("GIVEN"), definition.only("FOR", source))]
        scope, table = builder.scope(names, definition.at), definition.only("TABLE", source)
        builder.add_conditional(scope, source.numbers(table.text, table.at), table.at)
    return builder.graph()


def write(graph: Graph) -> Iterator[str]:
    network = network_of(graph, "XMLBIF", SPELLABLE, SPELLABLE)
    names = list(map(escaped, network.names))
    title = network.title if re.fullmatch(SPELLABLE, network.title) else identifier(network.title)
    yield f'{DECLARATION}<BIF VERSION="0.3">\n<NETWORK>\n<NAME>{escaped(title)}</NAME>\n'
    for name, states in zip(names, network.states, strict=True):
        outcomes = "".join(f"  <OUTCOME>{escaped(state)}</OUTCOME>\n" for state in states)
        yield f'<VARIABLE TYPE="nature">\n  <NAME>{name}</NAME>\n{outcomes}</VARIABLE>\n'
    for name, factor in zip(names, network.factors, strict=True):
        given = "".join(f"  <GIVEN>{names[parent]}</GIVEN>\n" for parent in factor.scope[:-1])
        rows = "\n         ".join(row_texts(factor.values))
        yield f"<DEFINITION>\n  <FOR>{name}</FOR>\n{given}  <TABLE>{rows}</TABLE>\n</DEFINITION>\n"
    yield "</NETWORK>\n</BIF>\n"
