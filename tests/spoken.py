"""Small videos with sound and subtitle tracks, and a talk with real speech.

The speech is a LibriVox reading of "Sense and Sensibility", in the public domain, from Debian's
package pocketsphinx-testdata. The French is a recorded greeting, from asterisk-core-sounds-fr-gsm.

Usage: python tests/spoken.py TALK.mp4    (two slides, and a sentence for each)
"""

import sys
import wave
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import stamped
from PIL import Image, ImageDraw, ImageFont

from vidsift.video.recording import Recording
from vidsift.video.sound import read_sound

RATE = 16_000
GREETINGS = Path("/usr/share/asterisk/sounds")
READINGS = Path("/usr/share/pocketsphinx/test/data/librivox")
# By a phrase that each holds.
CLIPS = {"young man": "0880", "rather selfish": "0890", "more respectable": "0920"}


def reading(phrase):
    with wave.open(str(next(READINGS.glob(f"*-{CLIPS[phrase]}.wav")))) as file:
        return np.frombuffer(file.readframes(file.getnframes()), np.int16) / np.float32(32768)


def french(seconds):
    with Recording(next(GREETINGS.glob("fr*/demo-congrats.gsm"))) as recording:
        blocks = read_sound(recording, recording.sound_tracks[0], 0, seconds, rate=RATE)
        return np.concatenate(list(blocks), axis=1)[0]


def write_wav(path, *channels):
    with wave.open(str(path), "wb") as file:
        file.setparams((len(channels), 2, RATE, 0, "NONE", ""))
        file.writeframes((np.stack(channels, 1) * 32767).astype(np.int16).tobytes())
    return path


def sound_of(seconds, pieces):
    """Silence, with each of `pieces` at its time."""
    samples = np.zeros(int(seconds * RATE), np.float32)
    for time, piece in pieces.items():
        samples[int(time * RATE) :][: len(piece)] = piece
    return samples


def beep(seconds=0.3):
    return np.sin(np.arange(int(seconds * RATE), dtype=np.float32) * 0.3) / 2


def tune(seconds):
    """Chords with overtones, which change four times a second."""
    time = np.arange(int(seconds * RATE)) / RATE
    notes = np.random.default_rng(0).choice([0, 2, 4, 7, 9, 12], int(seconds * 4) + 1)
    pitch = 220 * 2 ** (notes[(time * 4).astype(int)] / 12)
    chord = sum(np.sin(2 * np.pi * pitch * ratio * time) / ratio for ratio in (1, 1.5, 2, 3))
    return (chord * np.exp(-8 * (time % 0.25)) / 4).astype(np.float32)


def write(path, seconds, *sounds, codec="aac", picture=stamped.draw, first_frame=0, rate=RATE):
    """Each sound is a track: a dict of unbroken samples by their time, and its `language`."""
    with av.open(str(path), "w") as container:
        name, options = stamped.MPEG2 if str(path).endswith(".mpg") else stamped.X264_B
        video = container.add_stream(name, stamped.RATE, dict(options))
        video.codec_context.width, video.codec_context.height = picture(0).size
        streams = [container.add_stream(codec, rate, layout="mono") for _ in sounds]
        packets = []
        for stream, sound in zip(streams, sounds, strict=True):
            if "language" in sound:
                stream.metadata["language"] = sound["language"]
        for stream, sound in zip(streams, sounds, strict=True):
            for time in sorted(sound.keys() - {"language"}):
                packets += _encoded(stream, sound[time], time)
        for number in range(int(seconds * stamped.RATE)):
            frame = av.VideoFrame.from_image(picture(number))
            frame.pts, frame.time_base = first_frame + number, Fraction(1, stamped.RATE)
            packets += video.encode(frame)
        packets += video.encode()
        container.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path


def _encoded(stream, samples, time):
    """An encoder of its own, as one encoder would close the gaps between the pieces."""
    like = stream.codec_context
    encoder = av.CodecContext.create(like.name, "w")
    encoder.sample_rate, encoder.layout, encoder.format = like.sample_rate, "mono", like.format
    if like.name == "aac":  # PyAV 19's default coder never finishes some of these sounds.
        encoder.options = {"aac_coder": "fast"}
    frame = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
    frame.sample_rate, frame.pts, frame.time_base = RATE, int(time * RATE), Fraction(1, RATE)
    packets = [*encoder.encode(frame), *encoder.encode()]
    for packet in packets:
        packet.stream = stream
    return packets


def with_subtitles(video, path, *tracks):
    """Copy the video with a track for each (subtitle file, language, FFmpeg's disposition)."""
    with av.open(str(path), "w") as container:
        sources = [av.open(str(file)) for file in (video, *(track[0] for track in tracks))]
        copies = {
            (number, stream.index): container.add_stream_from_template(stream)
            for number, source in enumerate(sources)
            for stream in source.streams
        }
        for stream in sources[0].streams:
            copies[0, stream.index].metadata.update(stream.metadata)
        for number, (_, language, flag) in enumerate(tracks, 1):
            copies[number, 0].metadata["language"] = language
            copies[number, 0].disposition = av.stream.Disposition[flag].value if flag else 0
        packets = []
        for number, source in enumerate(sources):
            for packet in source.demux():
                if packet.size:
                    time = (packet.dts or 0) * packet.time_base
                    packet.stream = copies[number, packet.stream_index]
                    packets.append((time, packet))
        container.mux([packet for _, packet in sorted(packets, key=lambda pair: pair[0])])
    return path


def write_talk(path):
    def slide(number):
        is_first = number < 7 * stamped.RATE
        image = Image.new("RGB", (640, 360), "white" if is_first else "navy")
        text = (
            "Chapter one\nThe family of Dashwood" if is_first else "Chapter two\nA prudent marriage"
        )
        colour, font = "black" if is_first else "white", ImageFont.load_default(40)
        ImageDraw.Draw(image).multiline_text((60, 100), text, colour, font, spacing=30)
        return image

    said = {1: reading("rather selfish"), 8.5: reading("more respectable")}
    return write(path, 15, {0: sound_of(15, said)}, picture=slide)


if __name__ == "__main__":
    write_talk(sys.argv[1])
