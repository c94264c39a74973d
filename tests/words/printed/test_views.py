import pytest
from hypothesis import given
from hypothesis import strategies as st

from vidsift.words.printed.block import Block, text_of
from vidsift.words.printed.box import TextBox
from vidsift.words.printed.views import page_blocks, searchable_lines, title_of

LINE = 0.04


def box(text, column, row, height=LINE, **marks):
    """Place text on a grid of characters that are half as wide as a line is high."""
    left, top = column * LINE / 2, row * LINE * 1.1
    return TextBox(text, left, top, left + len(text) * height / 2, top + height, **marks)


def grid(rows, columns, first_row=6, step=1.5):
    return [
        box(cell, column, first_row + step * number)
        for number, row in enumerate(rows)
        for column, cell in zip(columns, row, strict=True)
        if cell
    ]


def blocks_of(boxes):
    return page_blocks([boxes])[0]


def lines_of(boxes):
    return text_of(blocks_of(boxes)).splitlines()


def page_texts(pages):
    return list(map(text_of, page_blocks(pages)))


def test_two_columns_are_read_one_after_the_other_below_their_title():
    left = ["Apples grow on trees", "and ripen in autumn", "across the north"]
    right = ["Rice grows in water", "and needs much heat", "to give a harvest"]
    title = "A title that is wide enough to span both columns"
    boxes = [box(title, 0, 4)]
    boxes += [box(text, 0, 6 + row) for row, text in enumerate(left)]
    boxes += [box(text, 28, 6 + row) for row, text in enumerate(right)]
    assert lines_of(boxes[::-1]) == [title, *left, *right]


@pytest.mark.parametrize(
    "rows",
    [
        [("name", "size"), ("a.txt", "120"), ("b.txt", "7000")],
        [("Year", "Tonnes"), *((str(2018 + n), str(1250 + 317 * n)) for n in range(6))],
        [("Rank", "Port"), ("1", "Hamburg"), ("2", "Bremen"), ("3", "Kiel"), ("4", "Emden")],
        [("Dose", "Effect"), ("30", "strong"), ("20", "some"), ("10", "weak"), ("0", "none")],
        [("Northern harbours", "1,250,400 tonnes"), ("Inland waterways", "310,775 tonnes")],
        [("Port", "2019", "2020"), ("Kiel", "", "15"), ("Emden", "4", "9"), ("Ulm", "7", "2")],
    ],
)
def test_a_table_keeps_its_rows_and_columns(rows):
    boxes = grid(rows, range(2, 2 + 24 * len(rows[0]), 24))
    assert blocks_of(boxes) == [Block("table", tuple(rows))]


def test_a_cell_that_wraps_stays_in_its_row():
    boxes = grid([("Term", "Meaning"), ("Ebb", "The water goes out")], (2, 20), step=2)
    boxes += [box("and bares the flats", 20, 9), *grid([("Flood", "It comes in")], (2, 20), 11)]
    assert lines_of(boxes)[1:] == [
        "Ebb | The water goes out and bares the flats",
        "Flood | It comes in",
    ]


def test_rules_make_the_rows_whatever_the_cells_hold():
    def band(number, *cells):
        rules = {
            "ceiling": (5.5 + 3 * number) * LINE * 1.1,
            "floor": (8.5 + 3 * number) * LINE * 1.1,
        }
        return [box(text, column, 3 * number + row, **rules) for text, column, row in cells]

    boxes = band(0, ("Step to take Kind of it", 2, 6.5), ("Days", 30, 6.5))
    boxes += band(1, ("Gather", 2, 6), ("The Data", 2, 7), ("Goal", 15, 6.5), ("7", 30, 6.5))
    boxes += band(2, ("Tune it", 2, 7), ("Milestone", 15, 6.5))
    boxes += band(3, ("Report", 2, 7), ("Goal", 15, 6.5), ("14", 30, 6.5))
    assert lines_of(boxes) == [
        "Step to take | Kind of it | Days",
        "Gather The Data | Goal | 7",
        "Tune it | Milestone |",
        "Report | Goal | 14",
    ]


def test_points_are_a_list_with_its_depths_under_the_title():
    boxes = [box("Tides", 2, 2, 0.08), box("The moon pulls the water of all", 4, 7, bullet="•")]
    boxes += [box("the seas", 4, 8), box("Twice a day", 8, 9.5, bullet="-")]
    title, points = blocks_of([*boxes, box("The sun helps", 4, 11, bullet="•")])
    assert (title, title_of(boxes)) == (Block("title", (("Tides",),)), "Tides")
    assert points.points == [
        (0, "The moon pulls the water of all the seas"),
        (1, "Twice a day"),
        (0, "The sun helps"),
    ]


def test_ticks_and_bars_are_hidden_from_a_reader_but_not_from_a_search():
    hidden = [box("File Edit View Help", 1, 0.3, 0.025), box("example.org/slides", 9, 1.3, 0.025)]
    hidden += [box(str(40 - 10 * n), 6, 8 + 2 * n, 0.025) for n in range(5)]
    hidden += [box(str(2016 + n), 12 + 9 * n, 17, 0.025) for n in range(4)]
    boxes = [*hidden, box("Landings", 2, 4, 0.08), box("They doubled in 4 years", 2, 20)]
    assert lines_of(boxes) == ["Landings", "They doubled in 4 years"]
    assert all(each.text in "\n".join(searchable_lines(boxes)) for each in boxes)


def test_code_keeps_its_indentation_and_loses_the_editors_line_numbers():
    code = ["def total(prices):", "    result = 0", "    for price in prices:"]
    code += ["        result += price", "    return result"]
    boxes = [box(str(17 + row), 0, 5 + row) for row in range(5)]
    boxes += [box(s.strip(), 5 + len(s) - len(s.strip()), 5 + row) for row, s in enumerate(code)]
    assert blocks_of(boxes) == [Block("code", (tuple(code),))]


def test_what_stands_on_every_page_is_given_once_but_a_repeated_heading_stays():
    titles = ["Method", "Example", "Example", "Example", "Results", "Thanks"]
    pages = [
        [box(title, 2, 3, 0.07), box("ACME Corp", 50, 15), box(f"Winter term {n}/6", 2, 22, 0.03)]
        for n, title in enumerate(titles, 1)
    ]
    assert page_texts(pages) == ["Method\nACME Corp\nWinter term 1/6", *titles[1:]]


@pytest.mark.parametrize("row", [10, 21.5])
def test_lines_that_differ_in_a_figure_are_all_kept(row):
    lines = [f"Dose for adults: {dose} mg a day" for dose in (1200, 4000, 300, 1201)]
    assert page_texts([[box(line, 2, row, 0.03)] for line in lines]) == lines


def test_a_programs_unchanged_labels_are_given_once_but_a_changed_figure_keeps_its_label():
    def screen(width):
        labels = [box(f"Layer {chr(65 + n)} of map", 1, 3 + n * 0.45, 0.018) for n in range(40)]
        field = [box("Line width", 50, 12, 0.02), box(f"{width} px", 58, 12, 0.02)]
        return [box("File Edit View Help", 1, 0.3, 0.025), *labels, *field]

    first, second = page_texts([screen(2), screen(3)])
    assert first.count("Layer") == 40
    assert second == "Line width 3 px"


def test_a_talk_in_an_unread_script_keeps_only_its_clear_latin_words():
    unread = box("豆宁刘", 2, 5, confidence=0.0, is_foreign=True)
    pages = [[unread, box("7228", 2, 9)], [unread, box("Random Forest", 2, 9)]]
    pages.append([box("否合", 2, 5, confidence=0.4), box("5000 7 PCA", 2, 9, confidence=0.97)])
    assert page_texts(pages) == ["", "Random Forest", ""]


def test_the_start_of_a_growing_program_is_no_logo():
    code = ["import os", "import sys", "name = sys.argv[1]", "size = os.stat(name)", "print(size)"]
    pages = [[box(line, 2, 5 + row) for row, line in enumerate(code[:n])] for n in (3, 4, 5)]
    assert page_texts(pages) == ["\n".join(code[:n]) for n in (3, 4, 5)]


PLACED = st.builds(
    box,
    st.sampled_from(["10", "20", "30", "7", "x = f(y);", "File Edit View", "Tide", "1. so it is"]),
    st.integers(0, 70),
    st.integers(0, 22),
    st.sampled_from([0.02, LINE, 0.09]),
    bullet=st.sampled_from(["", "", "-"]),
    is_monospaced=st.none() | st.booleans(),
)


@given(st.lists(PLACED, max_size=25, unique=True))
def test_any_arrangement_is_laid_out_and_search_loses_no_word(boxes):
    found = " ".join(searchable_lines(boxes))
    assert all(found.count(each.text) >= sum(b.text == each.text for b in boxes) for each in boxes)
    assert set(text_of(blocks_of(boxes)).split()) <= {"|", "-", *found.split()}
