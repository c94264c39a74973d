"""An index's scenes, which are the pages of each video's notes."""

from __future__ import annotations

from collections.abc import Sequence

from vidsift.retrieval.contents import TitledScene
from vidsift.retrieval.tables import Table, among, spans_type


class SceneTable(Table):
    name = "scenes"

    def add(self, video: str, scenes: Sequence[TitledScene]) -> None:
        import pyarrow as pa

        types = pa.float64(), spans_type(), pa.string()
        schema = pa.schema([("video", pa.string()), *zip(TitledScene._fields, types, strict=True)])
        self.append(pa.Table.from_pylist([s._asdict() | {"video": video} for s in scenes], schema))

    def of_video(self, video: str) -> list[TitledScene]:
        rows = self.rows(among([video]), *TitledScene._fields)
        scenes = (TitledScene(r["time"], tuple(map(tuple, r["spans"])), r["title"]) for r in rows)
        return sorted(scenes, key=lambda scene: scene.spans)
