import pytest

from biht_repro.__main__ import COMMANDS


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_is_listed_and_has_help(python, command):
    assert f"python -m biht_repro.{command}" in python("-m", "biht_repro").stdout
    help_text = python("-m", f"biht_repro.{command}", "--help", PYTHONIOENCODING="ascii").stdout
    assert "example:" in help_text


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("figures figur1", "did you mean figure1"),
        ("figures figure1 --out a-file/figures", "cannot write to the folder"),
        ("figures figure1 --beta 0", "beta must be a positive"),
        ("figures figure1 --k 2.5", "whole number"),
        ("figures figure1 --n 1e8 --d 1e6", "GB of memory"),
        ("figures figure2 --beta 2", "--beta does not apply to figure2"),
        ("sweep --n 10 --d 5 --k 6 --out out", "k must be a whole number from 1 to 5"),
        ("sweep --n 10 --d 5 --k 1 --link numpy:tanh --out out", "p must lie in [0, 1]"),
        ("sweep --n 10 --d 5 --k 1 --method gamp --engine lazy --out out", "lazy engine cannot"),
        ("sweep --n 10 --d 5 --k 1", "required: --out"),
        ("report --out a-file/report", "cannot write to the folder"),
    ],
)
def test_bad_input_gets_one_line(python, tmp_path, line, cause):
    (tmp_path / "a-file").touch()
    done = python("-m", *f"biht_repro.{line}".split(), check=False)
    assert done.returncode == 2
    [message] = done.stderr.splitlines()
    assert cause in message
