"""Build the busy film that speed.py times: a minute of many shots in 720p, cut short or looped."""

import hashlib
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

LENGTHS = {"15 s": 15, "2 min": 120, "1 h": 3600}
# Tears of Steel, by the Blender Foundation, CC BY 3.0.
NAME = "tears-of-steel-battle-clip-medium.webm"
URL = f"https://raw.githubusercontent.com/mdn/shared-assets/af39d463655d82444b9063ae9d8eeef757e082a4/videos/{NAME}"
SHA256 = "c47f696d781dcc51296d44eeb70909361d846a5b08c239331fa7e9dd80e5d4b7"
ENCODING = "-an -t 60 -vf scale=1280:720,setsar=1,fps=30 -c:v libx264 -b:v 2200k -pix_fmt yuv420p"


def build(folder: Path, at_hand: list[Path]) -> dict[str, Path]:
    """Return the film at each length by its title. A copy among `at_hand` spares the download."""
    if not shutil.which("ffmpeg"):
        sys.exit("building the film needs ffmpeg on PATH; --no-film leaves the film out")
    folder.mkdir(parents=True, exist_ok=True)
    title, source = "Busy film", next((path for path in at_hand if path.name == NAME), None)
    try:
        source = source or download(folder / NAME)
    except OSError as error:
        title, source = "Bikes, in place of the busy film", folder / "bikes.mp4"
        print(f"Cannot download {URL}: {error}", file=sys.stderr)
        script = Path(__file__).parents[1] / "scripts/sample_video.py"
        subprocess.run([sys.executable, script, source], check=True)
    minute = looped(source, ENCODING, folder / f"{source.stem}-720p.mp4")
    return {
        f"{title}, {name}": looped(minute, f"-t {s} -c copy", folder / f"{source.stem}-{s}s.mp4")
        for name, s in LENGTHS.items()
    }


def download(target: Path) -> Path:
    if not target.exists():
        with urllib.request.urlopen(URL, timeout=30) as answer:
            film = answer.read()
        if hashlib.sha256(film).hexdigest() != SHA256:
            raise OSError("the file is not the expected one")
        (partial := target.with_suffix(".partial")).write_bytes(film)
        partial.replace(target)
    return target


def looped(source: Path, options: str, target: Path) -> Path:
    if not target.exists():
        partial = target.with_suffix(".partial.mp4")
        reading = ["-v", "error", "-y", "-stream_loop", "-1", "-i", source.absolute()]
        subprocess.run(["ffmpeg", *reading, *options.split(), partial.absolute()], check=True)
        partial.replace(target)
    return target
