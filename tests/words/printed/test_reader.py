"""Slides are set by Typst, whose own fonts have Vietnamese, Greek and Cyrillic letters."""

import io

import pytest
from PIL import Image, ImageDraw, ImageFont

from vidsift.words.printed import tesseract
from vidsift.words.printed.block import Block, text_of
from vidsift.words.printed.reader import TextReader
from vidsift.words.printed.views import page_blocks, searchable_lines

pytestmark = pytest.mark.slow

FOREIGN = {
    "vie": ["Học máy và dữ liệu lớn", "Kết quả thử nghiệm rất tốt", "Hướng phát triển tiếp theo"],
    "rus": ["Машинное обучение и данные", "Результаты были хорошими", "Что будет дальше"],
    "ell": ["Μηχανική μάθηση και δεδομένα", "Όλα τα αποτελέσματα είναι καλά", "Επόμενα βήματα"],
}


@pytest.fixture(scope="module")
def reader():
    pytest.importorskip("rapidocr")
    return TextReader()


def slide(markup):
    typst = pytest.importorskip("typst")
    source = f"#set page(width: 960pt, height: 540pt, margin: 50pt)\n#set text(30pt)\n{markup}"
    return Image.open(io.BytesIO(typst.compile(source.encode(), format="png", ppi=96)))


def blocks_in(reader, image):
    return page_blocks([reader.read(image)])[0]


@pytest.mark.parametrize(("size", "pixels"), [((640, 360), 28), ((1920, 1080), 18)])
def test_large_and_small_print_is_read(reader, size, pixels):
    lines = "Quarterly revenue grew\nCosts fell by 12 percent"
    image = Image.new("RGB", size, "white")
    assert reader.read(image) == []
    font = ImageFont.load_default(pixels)
    ImageDraw.Draw(image).text((60, 100), lines, "black", font, spacing=pixels // 2)
    assert text_of(blocks_in(reader, image)) == lines


def test_a_slide_has_its_title_list_and_table(reader):
    cells = "[Year], [Tonnes], [2018], [1250], [2019], [1567]"
    markup = (
        f"= Landings\n- Herring came back\n- Cod did not\n#table(columns: 2, inset: 14pt, {cells})"
    )
    assert blocks_in(reader, slide(markup)) == [
        Block("title", (("Landings",),)),
        Block("list", (("Herring came back",), ("Cod did not",))),
        Block("table", (("Year", "Tonnes"), ("2018", "1250"), ("2019", "1567"))),
    ]


def test_code_keeps_its_indentation(reader):
    code = "def total(prices):", "    for price in prices:", "        print(price)"
    image = slide("= Loops\n```\n" + "\n".join(code) + "\n```")
    assert blocks_in(reader, image)[1:] == [Block("code", (code,))]


@pytest.mark.parametrize("language", FOREIGN)
def test_tesseract_reads_other_scripts(reader, language):
    if language not in tesseract.installed_languages():
        pytest.skip(f"needs tesseract-ocr-{language}")
    words = text_of(blocks_in(reader, slide("\n\n".join(FOREIGN[language])))).split()
    true = " ".join(FOREIGN[language]).split()
    assert len(set(words) - set(true)) <= 1
    assert len(words) >= 0.8 * len(true)


@pytest.mark.parametrize("language", FOREIGN)
def test_without_tesseract_no_word_is_invented(reader, language, monkeypatch):
    monkeypatch.setattr(tesseract, "installed_languages", lambda: ())
    boxes = reader.read(slide("\n\n".join([*FOREIGN[language], "Random Forest"])))
    assert searchable_lines(boxes) == ["Random Forest"]
    assert any(box.is_foreign for box in boxes)
