import io
import sys
import threading

from fgdsl.cli.progress_bar import showing_progress
from fgdsl.progress import announce


class Terminal(io.StringIO):
    def __init__(self):
        super().__init__()
        self.drawn = threading.Event()

    def isatty(self):
        return True

    def write(self, text):
        if "fitting S[t]" in text:
            self.drawn.set()
        return super().write(text)


def test_long_work_shows_on_standard_error_alone(monkeypatch, capsys):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    with showing_progress():
        announce("fitting S[t]", 0.25)
        assert terminal.drawn.wait(30)
    assert "25%" in terminal.getvalue()
    assert terminal.getvalue().endswith("\x1b[2K")  # the line is wiped
    assert capsys.readouterr().out == ""
