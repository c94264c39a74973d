"""A program that follows the latest release's user docs keeps working."""

import pytest

from released.record import LATEST, flags, json_fields, promised, public_names

GONE = {"vidsift evaluate search"}  # each with its upgrade step in the changelog
UNDOCUMENTED = {"Hit.scored", "Page"}  # No doc showed a call of these.


def test_every_flag_still_exists():
    today = flags()
    for command, released in promised(LATEST, "flags").items():
        if command in GONE:
            assert command not in today
            continue
        assert released.keys() <= today[command].keys(), command
        for flag, then in released.items():
            now = today[command][flag]
            assert now["takes_value"] == then["takes_value"], (command, flag)
            assert not now["choices"] or set(then["choices"]) <= set(now["choices"]), flag


def test_every_name_attribute_and_argument_still_exists():
    today, names = public_names(), promised(LATEST, "names")
    assert names.keys() - today.keys() <= UNDOCUMENTED
    for name, then in names.items():
        if then and name not in UNDOCUMENTED:
            now = today[name]
            public = [each for each in then["positional"] if not each.startswith("_")]
            assert now["positional"][: len(public)] == public, name
            assert set(then["keyword"]) <= {*now["positional"], *now["keyword"]}, name
            assert set(now["required"]) <= set(then["required"]), name
            assert now["takes_more"] >= then["takes_more"], name


@pytest.mark.parametrize(
    "name",
    [
        "select",
        "select-scenes",
        "caption",
        "caption-windows",
        pytest.param("classify", marks=pytest.mark.slow),
    ],
)
def test_new_results_have_every_field(rerun, name):
    result, then = rerun(name, "--overwrite"), promised(LATEST, "commands")[name]
    assert result.status == then["status"]
    assert set(then["fields"]) - json_fields(result.records) == set()


@pytest.mark.parametrize("name", ["data-check", "models"])
def test_listings_have_every_field(rerun, name):
    assert (
        set(promised(LATEST, "commands")[name]["fields"]) - json_fields(rerun(name).records)
        == set()
    )
