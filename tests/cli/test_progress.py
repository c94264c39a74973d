import io

from vidsift.cli.terminal import ProgressBar, tell


class Terminal(io.StringIO):
    def isatty(self):
        return True

    def lines_on_screen(self):
        lines = []
        for written in self.getvalue().split("\n"):
            line = ""
            for part in written.split("\r"):
                line = part + line[len(part) :]
            lines.append(line.rstrip())
        return lines


def test_a_bar_makes_way_for_messages_and_leaves_nothing(monkeypatch):
    monkeypatch.setattr("sys.stderr", screen := Terminal())
    with ProgressBar("a\x1b.mp4") as bar:
        bar(1, 9)
        assert screen.getvalue() == ""
        monkeypatch.setattr("vidsift.cli.terminal._SECONDS_BEFORE_A_BAR", 0)
        bar(3, 9)
        (line,) = screen.lines_on_screen()
        assert (line.startswith("a\\x1b.mp4"), " 3/9 " in line) == (True, True)
        tell("note")
        bar(1, 4, "next")
        assert " 1/4 " in screen.lines_on_screen()[1]
    assert screen.lines_on_screen() == ["note", ""]
