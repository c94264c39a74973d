"""Threads and memory of `vidsift serve` and `vidsift mcp`, as they work on ProRes with PCM sound.

    python benchmarks/long_running.py --minutes 60 --width 320

The page's server converts that many minutes, piece by piece as a player asks for them. The MCP
server gets one round of its tools for each of those minutes. It needs the `ffmpeg` program.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import anyio
import httpx2
import psutil
from mcp import Client, StdioServerParameters

from vidsift import Index
from vidsift.video.writing.clips import PIECE_SECONDS

PIECES = 10  # in the file, which is played again and again
VIDSIFT = [sys.executable, "-m", "vidsift"]


def write_prores(path, width):
    seconds = PIECES * PIECE_SECONDS
    sources = f"testsrc2=s={width}x{width * 9 // 16}:r=10:d={seconds}", f"sine=d={seconds}"
    inputs = [part for source in sources for part in ("-f", "lavfi", "-i", source)]
    codecs = "-c:v", "prores", "-c:a", "pcm_s24le"
    subprocess.run(["ffmpeg", "-v", "error", *inputs, *codecs, path], check=True)


def report(name, process, done, total):
    if done == 1 or done % max(1, total // 5) == 0:
        time.sleep(6)  # A server gives its freed memory back every 5 s.
        megabytes, files = process.memory_info().rss / 1e6, process.num_fds()
        print(f"{name} {done}: {process.num_threads()} threads, {megabytes:.0f} MB, {files} files")


def play(index, minutes):
    command = [*VIDSIFT, "serve", index, "--port", "0"]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            with httpx2.Client(base_url=url, timeout=120, trust_env=False) as client:
                piece = f"api/videos/{client.get('api/videos').json()[0]['id']}/piece"
                total = round(minutes * 60 / PIECE_SECONDS)
                for number in range(total):
                    client.get(piece, params={"number": number % PIECES}).raise_for_status()
                    report("serve, piece", server, number + 1, total)
        finally:
            server.terminate()


async def call_tools(video, rounds):
    arguments = [*VIDSIFT[1:], "mcp", "--root", str(video.parent)]
    command = StdioServerParameters(command=VIDSIFT[0], args=arguments, env=dict(os.environ))
    async with Client(command) as client:
        (server,) = (each for each in psutil.Process().children() if "mcp" in each.cmdline())
        for number in range(rounds):
            start = number / rounds * 25  # A new stretch is not in the cache.
            stretch = {"video": video.name, "start": start, "end": start + 3}
            for tool in ("read_video", "select_frames", "get_frames"):
                reply = await client.call_tool(tool, stretch)
                while reply.content[0].text.startswith("NOT FINISHED"):
                    reply = await client.call_tool(tool, stretch)
                assert not reply.is_error, reply.content[0].text
            report("mcp, round", server, number + 1, rounds)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=int, default=60)
    parser.add_argument("--width", type=int, default=320, help="of the video, in pixels")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        write_prores(video := Path(folder, "a.mov"), asked.width)
        Index(index := os.path.join(folder, "index")).add(video, kinds="seen", workers=1)
        play(index, asked.minutes)
        anyio.run(call_tools, video, asked.minutes)


if __name__ == "__main__":
    main()
