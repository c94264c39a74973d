"""A pytest plug-in that skips what turns out to need the extras that bring PyTorch or Ray.

A file may need them to be imported, and a test that is marked slow to run. Any other test fails.
"""

import re

import pytest

_MISSING = re.compile(
    r"No module named '(torch\w*|transformers|timm|ray|moto|s3fs|boto3|datasets|matplotlib)'"
    r"|install the (torch|ray|eval|qwen) extra"
)


def _skip_if_missing(report):
    if report.failed and (found := _MISSING.search(report.longreprtext + report.capstderr)):
        report.outcome, report.longrepr = "skipped", (report.fspath, 0, found[0])


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    _skip_if_missing(report := (yield))
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if item.get_closest_marker("slow"):
        _skip_if_missing(report)
    return report
