import pytest
from PIL import Image, ImageDraw, ImageFont

from vidsift.words.printed.box import TextBox
from vidsift.words.printed.layout import lay_out
from vidsift.words.printed.reader import TextReader, page_texts

LINE = 0.04


def box(text, column, row, height=LINE):
    """Place text on a grid of characters that are half as wide as a line is high."""
    left, top = column * LINE / 2, row * LINE * 1.1
    return TextBox(text, left, top, left + len(text) * height / 2, top + height)


def test_two_columns_are_read_one_after_the_other_below_their_title():
    left = ["Apples grow on trees", "and ripen in autumn", "across the north"]
    right = ["Rice grows in water", "and needs much heat", "to give a harvest"]
    title = "A title that is wide enough to span both columns"
    boxes = [box(title, 0, 4)]
    boxes += [box(text, 0, 6 + row) for row, text in enumerate(left)]
    boxes += [box(text, 28, 6 + row) for row, text in enumerate(right)]
    assert lay_out(boxes[::-1]).splitlines() == [title, *left, *right]


def test_a_table_is_read_by_rows():
    rows = [("name", "size"), ("a.txt", "120"), ("b.txt", "7000")]
    boxes = [box(cell, 20 * x, 5 + y) for y, row in enumerate(rows) for x, cell in enumerate(row)]
    assert [line.split() for line in lay_out(boxes).splitlines()] == list(map(list, rows))


def test_code_keeps_its_indentation_and_loses_the_editors_line_numbers():
    code = ["def total(prices):", "    result = 0", "    for price in prices:"]
    code += ["        result += price", "    return result"]
    boxes = [box(str(17 + row), 0, 5 + row) for row in range(5)]
    boxes += [box(s.strip(), 5 + len(s) - len(s.strip()), 5 + row) for row, s in enumerate(code)]
    assert lay_out(boxes).splitlines() == code


def test_what_stands_on_every_page_is_left_out_but_a_repeated_heading_stays():
    titles = ["Method", "Example", "Example", "Example", "Results", "Thanks"]
    pages = [
        [box(title, 2, 3, 0.07), box("ACME Corp", 50, 15), box(f"Winter term {n}/6", 2, 22, 0.03)]
        for n, title in enumerate(titles, 1)
    ]
    assert page_texts(pages) == titles


def test_the_start_of_a_growing_program_is_no_logo():
    code = ["import os", "import sys", "name = sys.argv[1]", "size = os.stat(name)", "print(size)"]
    pages = [[box(line, 2, 5 + row) for row, line in enumerate(code[:n])] for n in (3, 4, 5)]
    assert page_texts(pages) == ["\n".join(code[:n]) for n in (3, 4, 5)]


@pytest.mark.slow
@pytest.mark.parametrize(("size", "pixels"), [((640, 360), 28), ((1920, 1080), 18)])
def test_large_and_small_print_is_read(size, pixels):
    pytest.importorskip("rapidocr")
    lines = ["Quarterly revenue grew", "Costs fell by 12 percent"]
    image, reader = Image.new("RGB", size, "white"), TextReader()
    assert reader.read(image) == []
    font = ImageFont.load_default(pixels)
    ImageDraw.Draw(image).text((60, 100), "\n".join(lines), "black", font, spacing=pixels // 2)
    assert page_texts([reader.read(image)]) == ["\n".join(lines)]
