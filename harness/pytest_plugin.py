"""The pytest plugin. Every pytest run loads this file, so it imports the rest only once that is needed."""

from collections.abc import Generator

import pytest

# For each field of Options: its flag, the name of its value, and its help.
FLAGS: dict[str, tuple[str, str, str]] = {
    "backends": ("backend", "B", "a built-in name, module:Class or exec:COMMAND; repeatable"),
    "cases": ("cases", "N", "check exactly this many cases, shared among the fuzzing tests"),
    "time": ("time", "60s", "fuzz for this long, shared among the fuzzing tests (default: 30s)"),
    "seed": ("seed", "N", "the seed (default: a fresh one, which is printed)"),
    "ops": ("ops", "A,B", "generate only these ops"),
    "dtypes": ("dtypes", "A,B", "generate only these dtypes"),
    "min_checked": ("min-checked", "SHARE", "the least share of its cases that each backend must check"),
    "timeout": ("timeout", "10s", "the least time that one case gets (default: 10s)"),
    "passes": ("pass", "MODULE:FUNCTION", "an optimizer pass of your own to test; repeatable"),
    "known": ("known", "DIR", "a folder of known findings, which fail no test; repeatable"),
    "out": ("out", "DIR", "the folder for findings and the report (default: reports/latest)"),
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("graphparity")
    group.addoption("--parity", action="store_true", help="add the fuzzing tests, and collect case files")
    for option, (flag, metavar, text) in FLAGS.items():
        group.addoption(
            f"--parity-{flag}",
            dest=f"parity_{option}",
            action="append" if option in ("backends", "passes", "known") else "store",
            type={"N": int, "SHARE": float}.get(metavar, str),
            metavar=metavar,
            help=text,
        )


def pytest_configure(config: pytest.Config) -> None:
    flags = {option: config.getoption(f"parity_{option}") for option in FLAGS}
    if config.getoption("parity") and not config.getoption("help"):
        from .pytest_parity.plugin import ParityPlugin

        config.pluginmanager.register(ParityPlugin(config, flags), "graphparity-parity")
    elif given := [FLAGS[option][0] for option, value in flags.items() if value is not None]:
        warning = pytest.PytestConfigWarning(f"--parity-{given[0]} does nothing without --parity")
        config.issue_config_time_warning(warning, stacklevel=2)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """With --html, a test that failed on a finding shows its card: a user's own test too."""
    report = yield
    if call.excinfo and item.config.getoption("htmlpath", None):
        from .pytest_parity.html import add_cards

        add_cards(report, call.excinfo.value, getattr(item, "parity_folder", None))
    return report
