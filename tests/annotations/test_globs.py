import glob
import os

import pytest

from vidsift.datasets.files import matching_videos

NAMES = "a.mp4", "b[1]/b.mp4", "b[1]/deep/c.mp4", "b[1]/deep/d.mkv", ".hidden/e.mp4", "notes.txt"


@pytest.fixture
def tree(tmp_path, monkeypatch):
    for name in NAMES:
        (path := tmp_path / "top" / name).parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/f.mp4").touch()
    (tmp_path / "top/linked").symlink_to(tmp_path / "outside")
    monkeypatch.chdir(tmp_path / "top")
    return tmp_path / "top"


@pytest.mark.parametrize(
    "pattern",
    [
        "**/*.mp4",
        "{}/**/*.mp4",
        "**/deep/*.m*",
        "b*/**/**/?.mp4",
        "**/*",
        "{}/**",
        "**/",
        "../t*/**/c.*",
    ],
)
def test_links_to_their_own_folder_change_no_match(tree, pattern):
    pattern = pattern.format(tree)
    before = matching_videos(pattern)
    if not pattern.endswith(("*", "/")) or pattern.endswith(("m*", ".*")):
        assert before == sorted({os.path.normpath(p) for p in glob.glob(pattern, recursive=True)})
    else:
        assert sorted(os.path.basename(path)[0] for path in before) == list("abcdf")
    (tree / "b[1]/deep/up").symlink_to(tree / "b[1]")
    for name in ("again", "once more"):
        (tree / name).symlink_to(tree)
    assert matching_videos(pattern) == before != []
