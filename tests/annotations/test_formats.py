"""Each format, written here in the shape of the public files."""

import json
import shutil

import pytest

from vidsift.datasets.reader import read_dataset
from vidsift.errors import DatasetError

MSRVTT = {
    "videos": [
        {
            "video_id": "video0",
            "category": 9,
            "start time": 137.7,
            "end time": 149.4,
            "split": "train",
            "url": "u",
        }
    ],
    "sentences": [{"video_id": "video0", "caption": "a"}, {"video_id": "video0", "caption": "b"}],
}
MANIFEST = {
    "annotation_source": "train.json",
    "video_id": "v_a",
    "segment_index": 0,
    "segment_id": "0",
    "start_sec": 1.5,
    "end_sec": 4,
    "duration_sec": 2.5,
    "caption": "a",
    "video_path": "/gone/v_a.mp4",
}
SSV2 = [
    {"id": "742", "label": "moving a cup", "template": "Moving [something]", "placeholders": []}
]
KINETICS = "label,youtube_id,time_start,time_end,split\narchery,-x_1,{},{},val\n"
MSVD = (
    ",VideoID,Start,End,WorkerID,Source,AnnotationTime,Language,Description\n"
    '0,mv8,33,46,1,clean,6,English,"a, b"\n'
    "1,mv8,33,46,2,clean,6,German,c\n2,mv8,33,46,3,clean,6,English,d\n"
)
FORMATS = [
    (
        "JSON Lines",
        '{"video": "a.mp4", "captions": ["a", "b"], "end": "0:04"}\n',
        "a.mp4",
        (None, 4, ("a", "b"), None),
    ),
    ("CSV", "video,label\na.mp4,high jump\n", "a.mp4", (None, None, (), "high jump")),
    (
        "ActivityNet Captions",
        '{"v_a": {"timestamps": [[0.5, 3]], "sentences": ["  A."]}}',
        "x/a.mkv",
        (0.5, 3, ("A.",), None),
    ),
    ("MSR-VTT", json.dumps(MSRVTT), "video0.mp4", (None, None, ("a", "b"), "9")),
    (
        "MSR-VTT CSV",
        "key,vid_key,video_id,sentence\nret0,msr7,video7,a\n",
        "video7.mp4",
        (None, None, ("a",), None),
    ),
    ("MSVD", MSVD, "mv8_33_46.avi", (None, None, ("a, b", "d"), None)),
    ("PEEK manifest", json.dumps(MANIFEST), "v_a.webm", (1.5, 4, ("a",), None)),
    (
        "Kinetics CSV",
        KINETICS.format(417, 427),
        "archery/-x_1_000417_000427.mp4",
        (None, None, (), "archery"),
    ),
    ("Kinetics CSV", KINETICS.format(417, 427), "-x_1.mp4", (None, None, (), "archery")),
    ("Kinetics CSV", KINETICS.format(1, 3), "-x_1.mp4", (1, 3, (), "archery")),
    (
        "Something-Something v2",
        json.dumps(SSV2),
        "742.webm",
        (None, None, ("moving a cup",), "Moving something"),
    ),
    (
        "UCF101 list",
        "Archery/v_Archery_g10_c06.avi 3\r\n",
        "Archery/v_Archery_g10_c06.avi",
        (None, None, (), "Archery"),
    ),
]

CLEAN = 'video,start,end,caption\na.mp4,0.5,2.25,"un café, noir"\na.mp4,3,5,b\n'
SEMICOLONS = "video;start;end;caption\na.mp4;0,5;2,25;un café, noir\na.mp4;3;5;b\n"


@pytest.fixture
def read(tmp_path, plain):
    def call(content, video="a.mp4", **options):
        (path := tmp_path / "videos" / video).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(plain, path)
        (tmp_path / "list").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_dataset(tmp_path / "list", tmp_path / "videos", **options)

    return call


def fields(dataset):
    return [(clip.start, clip.end, clip.captions, clip.label) for clip in dataset.clips]


@pytest.mark.parametrize(("name", "content", "video", "expected"), FORMATS)
def test_formats(read, name, content, video, expected):
    dataset = read(content, video)
    assert (dataset.format, fields(dataset), dataset.problems) == (name, [expected], ())
    assert dataset.clips[0].video.endswith(video)


def test_classes_that_differ_by_case_or_unicode_spelling_are_one(read):
    labels = "Archery", "archery", "cafe\u0301", "CAF\u00c9", "cafe"
    dataset = read(
        "video,start,label\n" + "".join(f"a.mp4,{n},{x}\n" for n, x in enumerate(labels))
    )
    assert [clip.label for clip in dataset.clips] == [*["Archery"] * 2, *["caf\u00e9"] * 2, "cafe"]


def test_a_folder_a_class(tmp_path):
    for name in ("run/a.mp4", "run/._a.mp4", "run/notes.txt", "high jump/b.MOV"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "run/loop").symlink_to(tmp_path)
    assert [clip.label for clip in read_dataset(tmp_path).clips] == ["high jump", "run"]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r"),
        SEMICOLONS.replace(";", "\t").replace("\n", "\r\n").encode("utf-16"),
        f"sep=;\n{SEMICOLONS}",
        f"Video\nMy clips;;;\n;;;\n{SEMICOLONS};;;\n\n",
        CLEAN.replace("video,start,end,caption", " Video , Start (s),END,Caption,,"),
        CLEAN.replace("0.5", '"0,5"').replace(",3,", ",0:03,").replace("a.mp4", ".\\a.mp4"),
        CLEAN.replace("\na.mp4,3", "\nvideo,start,end,caption\na.mp4,3"),
    ],
)
def test_spreadsheets_read_like_clean_files(read, saved):
    dataset = read(saved)
    assert fields(dataset) == [(0.5, 2.25, ("un café, noir",), None), (3, 5, ("b",), None)]
    assert not dataset.problems


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"PK\x03\x04", "workbook"),
        ("\n", "empty"),
        ("video,caption\n", "no videos"),
        ("a,b\n1,2\n", "column named video"),
        ('video,caption\na.mp4,"open\na.mp4,b\n', "line 2: a quote"),
        ('{\n"v_a": {\n"timestamps": [[0, 1],]}}', "line 3: not valid JSON"),
        ('{"Closing something": "0", "Opening something": "1"}', "list of labels"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(read, content, cause):
    with pytest.raises(DatasetError, match=cause):
        read(content)


def test_splits(read):
    content = "video,caption,split\na.mp4,a,train\na.mp4,b,val\n"
    assert [clip.captions for clip in read(content, split="val").clips] == [("b",)]
    with pytest.raises(DatasetError, match="it has train, val"):
        read(content, split="test")


def test_check_accounts_for_every_row_by_line(cli, plain, tmp_path):
    shutil.copy(plain, tmp_path / "a.mp4")
    (tmp_path / "empty.mp4").touch()
    rows = "a.mp4,0,2\n\ngone.mp4,0,2\na.mp4,3,2\na.mp4,7,9\n"
    rows += 'empty.mp4,,\na.mp4,0,1,2\n,0,1\na.mp4,0,"1,234"\n'
    (tmp_path / "list.csv").write_text(f"video,start,end\n{rows}")
    result = cli("data", "check", tmp_path / "list.csv", "--json")
    assert (result.status, result.records[0]["counts"]["clips_usable"]) == (1, 1)
    assert {problem["line"]: problem["kind"] for problem in result.records[0]["problems"]} == {
        4: "missing_video", 5: "bad_segment", 6: "bad_segment", 7: "unreadable_video",
        8: "bad_row", 9: "bad_row", 10: "bad_segment",
    }  # fmt: skip
    assert "line 4: no video gone.mp4" in cli("data", "check", tmp_path / "list.csv").out


def test_a_broken_json_line_costs_that_line(read):
    dataset = read('{"video": "a.mp4"}\n{"video": \n[1]\n{"video": "a.mp4", "captions": [{}]}\n')
    assert (len(dataset.clips), [problem.line for problem in dataset.problems]) == (1, [2, 3, 4])
