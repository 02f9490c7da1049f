import re
from pathlib import Path

import pytest

from graphparity.graph.errors import UsageError
from graphparity.harness.campaign.options import Options
from graphparity.harness.settings import options_from


@pytest.fixture
def configured(tmp_path):
    def options(table, **flags):
        (tmp_path / "pyproject.toml").write_text(f"[tool.graphparity]\n{table}")
        return options_from(flags, tmp_path)

    return options


def test_a_project_with_no_table_has_the_defaults(tmp_path):
    (tmp_path / "pyproject.toml").write_text("[tool.other]\nkey = 1")
    assert options_from({}, tmp_path) == Options()


def test_flags_win_and_empty_ones_do_not_count(configured):
    table = 'backends = ["cpu"]\nseed = 3\nmax-nodes = 4\nops = "pool, add"'
    options = configured(table, seed=0, backends=[], max_nodes=None, dtypes=["int8,float32", "bool"])
    assert (options.backends, options.seed, options.max_nodes) == (("cpu",), 0, 4)
    assert (options.space().ops, options.space().dtypes) == (("add", "pool"), ("float32", "bool", "int8"))


def test_a_limit_on_the_command_line_replaces_the_other_limit_too(configured):
    assert (configured('time = "1h"', cases=5).time, configured("cases = 5", time="2s").cases) == (None, None)


def test_the_nearest_file_is_read_and_its_paths_are_relative_to_it(tmp_path):
    inner = tmp_path / "project" / "tests" / "deep"
    inner.mkdir(parents=True)
    (tmp_path / "pyproject.toml").write_text("[tool.graphparity]\nseed = 1")
    (tmp_path / "project" / "pyproject.toml").write_text('[tool.graphparity]\nknown = "bugs"\nout = "runs"')
    options = options_from({}, inner)
    assert (options.seed, options.known) == (None, (tmp_path / "project" / "bugs",))
    assert options.out == tmp_path / "project" / "runs"
    assert options_from({"out": Path("here")}, inner).out == Path("here")


def test_a_file_as_people_save_it(tmp_path):
    (tmp_path / "pyproject.toml").write_bytes(
        b'\xef\xbb\xbf[tool.GraphParity]\r\nMax_Nodes = 2\r\ntime = "5M"'
    )
    assert options_from({}, tmp_path) == Options(max_nodes=2, time=300)


def test_a_comma_does_not_split_a_backend(configured):
    assert configured('backends = "exec:./run a,b"').backends == ("exec:./run a,b",)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("60s", 60),
        ("5m", 300),
        ("8h", 28800),
        ("1h30m", 5400),
        ("1h 30m", 5400),
        ("500ms", 0.5),
        ("2.5", 2.5),
    ],
)
def test_durations(configured, text, seconds):
    assert configured("", time=text).time == configured(f"timeout = {seconds}").timeout == seconds


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("backend = 'cpu'", "unknown key 'backend'; did you mean 'backends'?"),
        ("colour = 1", "unknown key 'colour'; valid ones are backends"),
        ("cases = 'many'", "wrong value for cases: Expected `int | null`, got `str`"),
        ("cases = true", "wrong value for cases"),
        ("cases = 0", "cases must be more than 0"),
        ("time = '5 parsecs'", "wrong value for time: '5 parsecs' is not a duration"),
        ("time = '1h30'", "wrong value for time"),
        ("time = inf", "wrong value for time"),
        ("time = true", "wrong value for time"),
        ("ops = ['pol']", "unknown op 'pol'"),
        ("backends = []", "wrong value for backends: the list is empty"),
        ("backends = [1]", "wrong value for backends"),
        ("out = 3", "wrong value for out"),
        ("out = ''", "wrong value for out"),
        ('out = "a\\u0000b"', "wrong value for out"),
        ("max-nodes = 1\nmax_nodes = 2", "max_nodes is set twice"),
        ("cases = ", "Invalid value"),
    ],
)
def test_a_wrong_setting_is_named_with_its_file(configured, table, message):
    with pytest.raises(UsageError, match=rf"pyproject\.toml.*{re.escape(message)}"):
        configured(table)
