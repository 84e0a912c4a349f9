import os
import stat
from pathlib import Path

import pytest

from fgdsl.errors import Error
from fgdsl.files import refuse_overwrite, replacing


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_write_leaves_the_old_file_alone(tmp_path, fault):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(Error if isinstance(fault, OSError) else KeyboardInterrupt), replacing(path) as temporary:
        temporary.write_text("half")
        raise fault
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


def test_links_and_permissions_are_kept(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link.csv"
    real.touch(0o600)
    link.symlink_to(real)
    with replacing(link) as temporary:
        assert temporary.suffix == ".csv"
        temporary.write_text("new")
    assert link.is_symlink() and real.read_text() == "new" and stat.S_IMODE(real.stat().st_mode) == 0o600


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        with replacing(pipe) as temporary:
            temporary.write_text("rows")
        assert reader.read() == "rows" and pipe.is_fifo()


@pytest.mark.parametrize("name", ["missing/out.csv", "."])
def test_an_unwritable_path_is_one_line(tmp_path, name):
    with pytest.raises(Error, match=r"^error: cannot write [^\n]*$"), replacing(tmp_path / name):
        pass


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_an_input_is_known_through_links(tmp_path, link):
    data = tmp_path / "data.csv"
    data.touch()
    link(tmp_path / "alias.csv", data)
    refuse_overwrite(tmp_path / "new.csv", [data])
    with pytest.raises(Error, match="is the input"):
        refuse_overwrite(tmp_path / "alias.csv", [tmp_path / "gone.csv", data])
