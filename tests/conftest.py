import importlib
import signal

import pytest


def pytest_configure():
    """Gives the tests' processes the signals that they have on a terminal.

    Under nohup or in a script's background these are ignored, and children inherit that.
    """
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL)


@pytest.fixture(autouse=True)
def _same_examples_after_any_tests(request):
    """Hypothesis also draws constants from the project's modules, of which earlier tests have imported some."""
    if request.node.get_closest_marker("hypothesis"):
        providers = importlib.import_module("hypothesis.internal.conjecture.providers")
        request.getfixturevalue("monkeypatch").setattr(providers, "_get_local_constants", providers.Constants)
        providers.CONSTANTS_CACHE.cache.clear()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """A failure shows the last words of a controller that ran in the background, since CI keeps no files."""
    report = yield
    project = getattr(item, "funcargs", {}).get("project")
    if report.failed and project and (output := project.path / "run.out").is_file():
        report.sections.append(("run.out", "\n".join(output.read_text(errors="replace").splitlines()[-20:])))
    return report
