"""The plug-in, as the real program finds and runs it."""

import shutil
import subprocess
import sys
from importlib.metadata import entry_points

from markitdown import MarkItDown

from vidsift.integrations.markitdown import register_converters


def test_the_program_prints_a_videos_notes(plain, tmp_path):
    assert "vidsift" in entry_points(group="markitdown.plugin").names, "install vidsift again"
    shutil.copy(plain, tmp_path / "talk.mp4")
    (tmp_path / "talk.srt").write_text("1\n00:00:01,000 --> 00:00:03,000\nA kingfisher dives.\n")
    command = [sys.executable, "-m", "markitdown", "--use-plugins", "talk.mp4"]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert printed.stdout.startswith("# ")
    assert "A kingfisher dives." in printed.stdout


def test_a_stream_is_a_video_and_typescript_is_not(plain, tmp_path):
    register_converters(converter := MarkItDown(enable_plugins=False))
    with plain.open("rb") as stream:
        assert "0:00" in converter.convert(stream).markdown
    (tmp_path / "a.ts").write_text(code := "export const count: number = 3;\n" * 9)
    assert converter.convert(tmp_path / "a.ts").markdown.strip() == code.strip()
