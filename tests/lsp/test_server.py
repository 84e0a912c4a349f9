"""Runs the server as a process of its own, and talks to it through the client that comes with pygls."""

import asyncio
import sys

import pytest
from lsprotocol import types
from pygls.lsp.client import LanguageClient

MODEL = """const K = 2
alphabet Bool = {no, yes}
index i in 1..3
hidden Class : 1..K
observed `😀`, Item[i] : Bool
factor P(Class)
factor P(`😀` | Class) as answer = [[0.5, 0.5], ?]
factor P(Item[i] | Class) as answer
"""


class Editor:
    def __init__(self, folder):
        self.runner, self.uri, self.version = asyncio.Runner(), (folder / "my model.fg").as_uri(), 0
        self.document = types.TextDocumentIdentifier(self.uri)
        self.wait(self._start())

    async def _start(self):
        self.client, self.published = LanguageClient("tests", "1"), asyncio.Queue()
        self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda params: self.published.put_nowait(params))
        await self.client.start_io(sys.executable, "-c", "from fgdsl.lsp.server import serve; serve()")
        await self.client.initialize_async(types.InitializeParams(types.ClientCapabilities()))
        self.client.initialized(types.InitializedParams())

    def wait(self, awaitable):
        return self.runner.run(asyncio.wait_for(awaitable, 60))

    def type(self, text):
        """Replaces the text, and returns its diagnostics."""
        self.version += 1
        self.text = text

        async def send():
            if self.version == 1:
                item = types.TextDocumentItem(self.uri, "fg", 1, text)
                self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
            else:
                document = types.VersionedTextDocumentIdentifier(self.version, self.uri)
                change = types.TextDocumentContentChangeWholeDocument(text)
                self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))
            return (await self.published.get()).diagnostics

        return self.wait(send())

    def ask(self, request, params, after):
        """A request at the end of the first occurrence of `after`."""
        lines = self.text[: self.text.index(after) + len(after)].split("\n")
        position = types.Position(len(lines) - 1, len(lines[-1].encode("utf-16-le")) // 2)
        return self.wait(getattr(self.client, f"text_document_{request}_async")(params(self.document, position)))

    def close(self):
        self.wait(self.client.shutdown_async(None))
        self.client.exit(None)
        self.wait(self.client.stop())
        self.runner.close()


@pytest.fixture(scope="module")
def editor(tmp_path_factory):
    editor = Editor(tmp_path_factory.mktemp("models"))
    yield editor
    editor.close()


def test_errors_come_and_go_as_you_type(editor):
    (fault,) = editor.type(MODEL.replace("`😀` | Class", "`😀` | Clas"))
    assert "did you mean Class?" in fault.message
    assert fault.range == types.Range(types.Position(6, 16), types.Position(6, 20))
    assert list(editor.type(MODEL)) == []
    assert "maybe is not a label" in editor.type(MODEL + "query P(Item[1] = maybe)")[0].message
    assert editor.type(MODEL + "factor f(Class)")[0].severity == types.DiagnosticSeverity.Warning


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ("P(It", "2 labels: no, yes\n3 instances"),
        ("`😀` | Cl", "hidden Class : 1..K\n2 labels: 1..2"),
        ("1..K", "= 2"),
        ("Item[i] | Class) as ans", "answer\n1 conditional table of 2 × 2, shared by 4 factors"),
        ("factor P", "P(Class)\n1 conditional table of 2, used by 1 factor"),
    ],
)
def test_hover(editor, after, expected):
    editor.type(MODEL)
    assert editor.ask("hover", types.HoverParams, after).contents.value.endswith(expected)


@pytest.mark.parametrize(
    ("after", "line", "character"),
    [("P(It", 4, 15), ("P(Item[i", 2, 6), ("] : Bo", 1, 9), ("Item[i] | Class) as ans", 6, 26)],
)
def test_definition_even_with_a_broken_line(editor, after, line, character):
    editor.type(MODEL + "query P(")
    assert editor.ask("definition", types.DefinitionParams, after).range.start == types.Position(line, character)


@pytest.mark.parametrize(
    ("typed", "offered", "absent"),
    [
        ("fac", "factor", "Class"),
        ("query P(It", "Item", "factor"),
        ("query P(Class | Item[1] = ", "yes", "Class"),
        ("query P(Class | Item = [no, ", "yes", "Class"),
        ("factor f(Item[i]) = Item[i] == ", '"yes"', "yes"),
        ("factor f(Item[i]) = {\n  ", "no", "factor"),
        ("hidden Z : ", "Bool", "Class"),
        ("fit with seed = 1, ", "restarts", "weight"),
        ("fit with method = ", "em", "exact"),
    ],
)
def test_completion(editor, typed, offered, absent):
    editor.type(MODEL + typed)
    labels = [item.label for item in editor.ask("completion", types.CompletionParams, MODEL + typed)]
    assert offered in labels
    assert absent not in labels


def test_formatting(editor):
    params = types.DocumentFormattingParams(editor.document, types.FormattingOptions(2, True))
    editor.type("hidden A:0..1\nfactor P( A )")
    (edit,) = editor.wait(editor.client.text_document_formatting_async(params))
    assert (edit.new_text, edit.range.end.line) == ("hidden A : 0..1\nfactor P(A)\n", 2)
    editor.type("factor P(")
    assert not editor.wait(editor.client.text_document_formatting_async(params))
