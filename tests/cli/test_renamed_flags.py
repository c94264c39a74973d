import pytest

from vidsift.cli.main import vidsift


@pytest.mark.parametrize(
    ("name", "before", "old", "new"),
    [
        ("train frames", "", "--preset paper", "--recipe paper"),
        ("train frames", "", "--scorer transformer", "--network transformer"),
        ("train tokens", "", "--preset paper", "--recipe paper"),
        ("train tokens", "", "--scorer mlp5", "--network mlp5"),
        ("evaluate captions", "--no-oracle", "--oracle", "--with-oracle"),
    ],
)
def test_an_older_flag_means_what_the_newer_one_does(name, before, old, new):
    group, command = name.split()

    def read(flags):
        arguments = ["clips.csv", "-o", "out", *flags.split()]
        return vidsift.commands[group].commands[command].make_context(name, arguments).params

    assert read(f"{before} {old}") == read(f"{before} {new}") != read(before)
