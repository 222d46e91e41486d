"""pytest --ulplab-audit: which of a suite's comparisons would also accept a wrong result.

pytest loads it wherever ulplab is installed, so it imports nothing of ulplab's until it is asked to.
"""

from typing import Any


def pytest_addoption(parser: Any) -> None:
    parser.getgroup("ulplab").addoption(
        "--ulplab-audit",
        action="store_true",
        help="list the assert_close, allclose and assert_allclose calls that are too loose or too tight",
    )


def pytest_load_initial_conftests(early_config: Any) -> None:
    """A conftest.py may import the functions by name, so they are watched before it is read."""
    if early_config.known_args_namespace.ulplab_audit:
        _start(early_config)


def pytest_configure(config: Any) -> None:
    if config.option.ulplab_audit:
        _start(config)


def _start(config: Any) -> None:
    from ulplab_audit.summary import Audit

    if not config.pluginmanager.has_plugin("ulplab-audit-session"):
        config.pluginmanager.register(Audit(config), "ulplab-audit-session")
