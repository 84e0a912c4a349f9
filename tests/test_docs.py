"""The manual's snippets run, each page in order, in a folder that holds a copy of models/.

```fg is a whole model; if its first line is `# NAME.fg`, later snippets find it under that name.
```python shares one namespace on a page. In ```sh, the lines that call fgdsl are run.
"""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import fgdsl
from fgdsl.cli.main import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def run_model(text):
    if name := re.match(r"# (\w+\.fg)\n", text):
        Path(name[1]).write_text(text, encoding="utf-8")
    _ = fgdsl.parse(text).fit().outcome


def run_commands(text, capsys):
    for line in re.split(r"\n|&&", text.replace("\\\n", " ")):
        program, *words = shlex.split(line, comments=True) or [""]
        if Path(program).name != "fgdsl":
            continue
        words, saved = (words[:-2], words[-1]) if words[-2:-1] == [">"] else (words, None)
        capsys.readouterr()
        status, printed = main(words), capsys.readouterr()
        assert status == 0, f"{line}\n{printed.err}"
        if saved:
            Path(saved).write_text(printed.out, encoding="utf-8")


@each_page
def test_snippets_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "models", "models")
    namespace = {"__name__": "__main__"}
    for language, text in FENCE.findall(page.read_text(encoding="utf-8")):
        if language == "fg":
            run_model(text)
        elif language == "sh":
            run_commands(text, capsys)
        elif language == "python":
            exec(compile(text, page.name, "exec"), namespace)


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    without_code = re.sub(r"(`+).+?\1", "code", prose(page))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", without_code):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"
