"""The pytest plugin. Every pytest run loads this file, so it imports the rest only once that is needed."""

from collections.abc import Generator

import pytest

from .flags import FLAGS

_FLAGS = {field: flag for field, flag in FLAGS.items() if field != "workers"}  # pytest-xdist has those


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("graphparity")
    group.addoption("--parity", action="store_true", help="add the fuzzing tests, and collect case files")
    for field, flag in _FLAGS.items():
        group.addoption(
            f"--parity-{flag.name}",
            dest=f"parity_{field}",
            action="append" if flag.repeatable else "store",
            type=flag.kind,
            metavar=flag.metavar,
            help=flag.help,
        )


def pytest_configure(config: pytest.Config) -> None:
    flags = {option: config.getoption(f"parity_{option}") for option in _FLAGS}
    if config.getoption("parity") and not config.getoption("help"):
        from .pytest_parity.plugin import ParityPlugin

        config.pluginmanager.register(ParityPlugin(config, flags), "graphparity-parity")
    elif given := [FLAGS[option].name for option, value in flags.items() if value is not None]:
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
