"""The command that the package installs."""

import subprocess
import sysconfig
from pathlib import Path

COMMAND = Path(sysconfig.get_path("scripts"), "hlolift")
EXAMPLE = Path(__file__).parents[3] / "docs/examples/square_root.hlo"


def run(*words):
    outcome = subprocess.run([COMMAND, *words], capture_output=True, text=True, check=False, env={})
    return outcome.returncode, outcome.stdout


def test_it_runs_a_program_with_nothing_on_the_path():
    assert run("run", EXAMPLE, "--arg", "{1, 4, 9, 0.25}") == (0, "f32[4] {1, 2, 3, 0.5}\n")


def test_it_has_the_exit_statuses_of_the_manual():
    assert [run(*words)[0] for words in (["--version"], ["run", EXAMPLE], ["walk"])] == [0, 1, 2]
