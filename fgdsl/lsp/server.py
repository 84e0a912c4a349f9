"""Speaks the Language Server Protocol on standard input and output."""

import asyncio
from pathlib import Path
from urllib.parse import unquote

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from fgdsl.errors import Diagnostic, Error, Span
from fgdsl.lsp.analysis import Analysis
from fgdsl.lsp.completion import suggestions
from fgdsl.syntax.formatter import format_source
from fgdsl.syntax.source import Source

_PAUSE = 0.15  # seconds without a keystroke before the model is compiled


class Server(LanguageServer):
    def __init__(self) -> None:
        # Whole texts, because pygls applies partial changes with its own idea of where a line ends.
        super().__init__("fgdsl", "1", types.TextDocumentSyncKind.Full)
        self.analyses: dict[str, Analysis] = {}

    def analysis(self, uri: str) -> Analysis:
        document = self.workspace.get_text_document(uri)
        if uri not in self.analyses or self.analyses[uri].source.text != document.source:
            self.analyses[uri] = Analysis(document.source, Path(document.path or "model.fg"))
        return self.analyses[uri]

    def offset(self, source: Source, position: types.Position) -> int:
        line = min(position.line, len(source.lines) - 1)
        on_line = types.Position(0, position.character)
        column = self.workspace.position_codec.position_from_client_units(
            [source.lines[line] + "\n"], on_line
        ).character
        return source.line_starts[line] + min(column, len(source.lines[line]))

    def range(self, span: Span) -> types.Range:
        line, first = max(span.line - 1, 0), max(span.column - 1, 0)
        units = self.workspace.position_codec.client_num_units
        start, end = (types.Position(line, units(span.excerpt[:at])) for at in (first, first + span.width))
        return types.Range(start, end)

    def publish(self, uri: str) -> None:
        analysis = self.analysis(uri)
        found = [self._diagnostic(fault, analysis, types.DiagnosticSeverity.Error) for fault in analysis.faults]
        for warning in analysis.program.warnings if analysis.program else ():
            found.append(self._diagnostic(Diagnostic(warning), analysis, types.DiagnosticSeverity.Warning))
        version = self.workspace.get_text_document(uri).version
        self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, found, version))

    def _diagnostic(
        self, fault: Diagnostic, analysis: Analysis, severity: types.DiagnosticSeverity
    ) -> types.Diagnostic:
        message, span = fault.message + (f"\nhint: {fault.hint}" if fault.hint else ""), fault.span
        if span and span.file != analysis.source.file:
            message, span = f"{span}: {message}", None
        return types.Diagnostic(self.range(span or Span("")), message, severity, source="fgdsl")


server = Server()


def serve() -> None:
    server.start_io()


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
def opened(params: types.DidOpenTextDocumentParams) -> None:
    server.publish(params.text_document.uri)


@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
async def changed(params: types.DidChangeTextDocumentParams) -> None:
    await asyncio.sleep(_PAUSE)
    document = server.workspace.text_documents.get(unquote(params.text_document.uri))
    if document and document.version == params.text_document.version:
        server.publish(params.text_document.uri)


@server.feature(types.TEXT_DOCUMENT_DID_SAVE)
def saved(params: types.DidSaveTextDocumentParams) -> None:
    """A file that the model reads may have changed."""
    server.analyses.pop(params.text_document.uri, None)
    server.publish(params.text_document.uri)


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def closed(params: types.DidCloseTextDocumentParams) -> None:
    server.analyses.pop(params.text_document.uri, None)
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(params.text_document.uri, []))


@server.feature(types.TEXT_DOCUMENT_HOVER)
def hover(params: types.HoverParams) -> types.Hover | None:
    analysis = server.analysis(params.text_document.uri)
    text = analysis.description(server.offset(analysis.source, params.position))
    return types.Hover(types.MarkupContent(types.MarkupKind.PlainText, text)) if text else None


@server.feature(types.TEXT_DOCUMENT_DEFINITION)
def definition(params: types.DefinitionParams) -> types.Location | None:
    analysis = server.analysis(params.text_document.uri)
    node = analysis.definition(server.offset(analysis.source, params.position))
    return types.Location(params.text_document.uri, server.range(analysis.source.span(node))) if node else None


@server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=["(", "=", ":"]))
def completion(params: types.CompletionParams) -> list[types.CompletionItem]:
    analysis = server.analysis(params.text_document.uri)
    before = analysis.source.text[: server.offset(analysis.source, params.position)]
    found = suggestions(before, analysis.scope)
    return [types.CompletionItem(text, kind=types.CompletionItemKind[kind]) for text, kind in found]


@server.feature(types.TEXT_DOCUMENT_FORMATTING)
def formatting(params: types.DocumentFormattingParams) -> list[types.TextEdit]:
    source = Source(server.workspace.get_text_document(params.text_document.uri).source, "")
    try:
        formatted = format_source(source.text, source.file)
    except Error:
        return []  # the syntax errors are already shown
    whole = types.Range(types.Position(0, 0), types.Position(len(source.lines), 0))
    return [] if formatted == source.text else [types.TextEdit(whole, formatted)]
