"""Write short videos of slides, screens and boards, with the content that each frame holds.

Usage: python scripts/make_pages.py FOLDER PEOPLE FILM [COUNT]

PEOPLE is footage from a fixed camera whose first frame is an empty room, and FILM any other.
Beside each video, a JSON file lists for each frame the items that are there, and those of them that
nobody stands in front of. `fit_containment.py` learns from these.
"""

import json
import math
import random
import sys
from functools import cache
from pathlib import Path
from string import ascii_lowercase, digits
from typing import NamedTuple

import av
import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont

FRAMES = 32
CROWDED_FROM, GRAINY_FROM = 400, 520  # later videos have these harder disturbances
SIZES = [*[(320, 180)] * 2, *[(640, 360)] * 5, (720, 576), (960, 540), (1280, 720), (1920, 1080)]
FONTS = [None, *sorted(Path("/usr/share/fonts").glob("**/[DL]*.ttf"))]


class Item(NamedTuple):
    kind: str  # text, picture, bar or panel
    box: tuple[int, int, int, int]
    value: object
    size: int = 0


@cache
def font_of(path: Path | None, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size) if path else ImageFont.load_default(size)


def frames_of(video: str, seconds: float, most: int) -> list[Image.Image]:
    images = []
    for frame in av.open(video).decode(video=0):
        if frame.time >= len(images) * seconds:
            images.append(frame.to_image(width=512, height=288))
        if len(images) == most:
            break
    return images


class Page:
    """What is written on a slide, a screen or a board, and the ways in which that changes."""

    def __init__(self, chance: random.Random, size: tuple[int, int], kind: str, photos: list):
        self.chance, self.size, self.kind, self.photos = chance, size, kind, photos
        is_dark = chance.random() < (0.55 if kind == "screen" else 0.25)
        self.paper = self.colour(0, 60) if is_dark else self.colour(225, 255)
        self.inks = [self.colour(150, 255) if is_dark else self.colour(0, n) for n in (40, 150)]
        share = chance.uniform(0.013, 0.03) if kind == "screen" else chance.uniform(0.03, 0.075)
        self.letter, self.font = max(9, round(share * size[1])), chance.choice(FONTS)
        self.pitch = round(self.letter * chance.uniform(1.25, 1.9))
        self.left = round(size[0] * chance.uniform(0.005, 0.25))
        self.top = round(size[1] * chance.uniform(0.03, 0.2))
        self.bottom = round(size[1] * (0.99 if kind == "screen" else 0.84))
        self.template = [Item("panel", (0, 0, size[0], self.top * 2 // 3), self.colour(0, 255))]
        self.template *= chance.random() < 0.6
        if kind == "screen":
            self.template += self.words(4, 2, chance.randint(0, 9))
            for row in range(chance.randint(0, 18) if self.left > 7 * self.letter else 0):
                self.template += self.words(4, self.top + row * self.pitch, 1)
        self.tinted, self.earlier = set(), []
        self.turn()

    def colour(self, low: int, high: int) -> tuple[int, ...]:
        return tuple(self.chance.randint(low, high) for _ in range(3))

    def word(self) -> str:
        letters = digits if self.chance.random() < 0.12 else ascii_lowercase + "aeeinorst"
        word = "".join(self.chance.choices(letters, k=self.chance.randint(3, 9)))
        return word.title() if self.chance.random() < 0.2 else word

    def words(self, left: int, top: int, count: int, size: int = 0) -> list[Item]:
        items, size = [], size or self.letter
        for word in (self.word() for _ in range(count)):
            right = left + round(font_of(self.font, size).getlength(word))
            if right < self.size[0] and top + size < self.bottom:
                items.append(Item("text", (left, top, right, top + size), word, size))
            left = right + size // 2
        return items

    def area(self, least: float, most: float) -> tuple[int, int, int, int]:
        width, height = (round(side * self.chance.uniform(least, most)) for side in self.size)
        left = self.chance.randint(0, self.size[0] - width)
        top = self.chance.randint(self.top, max(self.top, self.bottom - height))
        return left, top, left + width, top + height

    def figure(self, box: tuple[int, int, int, int], kind: str) -> Item:
        is_photo = kind == "picture"
        value = self.chance.randrange(len(self.photos) if is_photo else 10**6)
        return Item(kind, box, value)

    def turn(self) -> None:
        self.items, self.row = [], self.top
        if self.kind == "slide":
            self.items = self.words(self.left, self.row, 3, round(1.4 * self.letter))
            self.row += 2 * self.pitch
        if self.kind in ("photo", "room"):
            self.template, self.items = [], [self.figure((0, 0, *self.size), "picture")]
            return
        most = {"slide": 4, "screen": self.chance.choice([3, 30]), "board": 1}[self.kind]
        for _ in range(self.chance.randint(0, most)):
            self.add_line()
        if self.kind != "board" and self.chance.random() < 0.3:
            self.add_figure()

    def add_line(self) -> None:
        if self.row + self.pitch > self.bottom:
            self.scroll() if self.kind == "screen" else self.turn()
        self.items += self.words(self.left, self.row, self.chance.randint(2, 7))
        self.row += self.pitch

    def add_word(self) -> None:
        last = self.items[-1] if self.items else None
        more = last and self.words(last.box[2] + self.letter // 2, last.box[1], 1)
        self.items += more or []
        if not more:
            self.add_line()

    def add_figure(self) -> None:
        if self.chance.random() < 0.35:  # a box whose colour tells a status
            self.items.append(Item("panel", self.area(0.07, 0.25), self.colour(0, 255)))
            return
        kind = self.chance.choice(["picture", "bar"])
        self.items.append(self.figure(self.area(0.15, 0.55), kind))

    def scroll(self) -> None:
        step = self.pitch * self.chance.randint(1, 4)
        moved = [i._replace(box=(*np.subtract(i.box, [0, step] * 2).tolist(),)) for i in self.items]
        self.items = [item for item in moved if item.box[1] >= self.top]
        self.row = max(self.top, self.row - step)

    def edit(self) -> None:
        """Change a figure, a box's colour, a word or one digit."""
        if not self.items:
            return
        place = self.chance.randrange(len(self.items))
        figures = [n for n, each in enumerate(self.items) if each.kind != "text"]
        if figures and self.chance.random() < 0.3:
            place = self.chance.choice(figures)
        item = self.items[place]
        if item.kind == "panel":
            turned = (item.value[0] + 128) % 256, *self.colour(0, 255)[1:]
            self.items[place] = item._replace(value=turned)
        elif item.kind in ("picture", "bar"):
            self.items[place] = self.figure(item.box, item.kind)
        else:
            at = self.chance.randrange(len(item.value))
            word = item.value[:at] + self.chance.choice(digits) + item.value[at + 1 :]
            word = word if self.chance.random() < 0.5 else self.word()[: len(word)]
            self.items[place] = item._replace(value=word)

    def open_dialog(self) -> None:
        left, top, right, bottom = box = self.area(0.1, 0.5)
        self.items.append(Item("panel", box, tuple(abs(level - 25) for level in self.paper)))
        for row in range(top + 4, bottom - self.pitch, self.pitch)[: self.chance.randint(1, 9)]:
            self.items += [each for each in self.words(left + 6, row, 3) if each.box[2] < right]

    def go_back(self) -> None:
        self.items, self.row = self.chance.choice(self.earlier[-3:])
        self.items = list(self.items)

    def tint(self) -> None:
        """A line that is stressed in another colour is still the same line."""
        row = self.chance.choice(self.items).box[1] if self.items else 0
        self.tinted = {item for item in self.items if item.box[1] == row}

    def change(self) -> None:
        self.earlier.append((list(self.items), self.row))
        ways = self.turn, self.add_line, self.add_word, self.add_figure, self.edit, self.go_back
        ways += self.open_dialog, self.scroll, self.tint
        weights = {
            "slide": (5, 5, 0, 1, 3, 1, 0, 0, 1),
            "screen": (1, 3, 2, 1, 4, 3, 3, 1, 1),
            "board": (1, 4, 9, 0, 0, 0, 0, 0, 0),
            "photo": (1, 0, 0, 0, 0, 0, 0, 0, 0),
            "room": (0, 0, 0, 0, 0, 0, 0, 0, 1),
        }
        self.chance.choices(ways, weights[self.kind])[0]()

    def draw(self) -> tuple[Image.Image, list[Item]]:
        """Also return the items that no later one covers."""
        draw, shown = ImageDraw.Draw(image := Image.new("RGB", self.size, self.paper)), []
        for item in self.template + self.items:
            left, top, right, bottom = item.box
            if item.kind == "text":
                font, ink = font_of(self.font, item.size), self.inks[item in self.tinted]
                draw.text((left, top), item.value, ink, font)
            else:
                shown = [each for each in shown if covered(each.box, item.box) < 0.15]
            if item.kind == "picture":
                image.paste(self.photos[item.value].resize((right - left, bottom - top)), item.box)
            elif item.kind == "panel":
                draw.rectangle(item.box, item.value, self.inks[1])
            elif item.kind == "bar":
                draw.rectangle(item.box, self.paper, self.inks[0])
                own, step = random.Random(item.value), (right - left) // 6
                for x in range(left + step // 2, right - step, step):
                    colour = tuple(own.randint(30, 220) for _ in range(3))
                    draw.rectangle((x, own.randint(top, bottom), x + step * 0.7, bottom), colour)
            shown.append(item)
        return image, shown


def covered(box: tuple, by: tuple) -> float:
    width, height = (min(box[n + 2], by[n + 2]) - max(box[n], by[n]) for n in (0, 1))
    return max(0, width) * max(0, height) / max(1, (box[2] - box[0]) * (box[3] - box[1]))


class Disturbances:
    """All that comes and goes over a page without being its content."""

    def __init__(self, page: Page, people: list, cutouts: list, seed: int) -> None:
        self.page, self.people, self.cutouts = page, people, cutouts
        chance = self.chance = page.chance
        odds = {
            "slide": {"pointer": 0.4, "clock": 0.2, "subtitles": 0.2, "toolbar": 0.2, "inset": 0.35,
                      "ticker": 0.05, "presenter": 0.2, "camera": 0.35, "flash": 0.06},
            "screen": {"pointer": 0.9, "hover": 0.5, "cursor": 0.6, "clock": 0.3,
                       "subtitles": 0.08, "inset": 0.2},
            "board": {"presenter": 0.9, "camera": 0.9, "clock": 0.1, "subtitles": 0.1},
            "photo": {"camera": 0.9, "subtitles": 0.3, "flash": 0.5},
            "room": {"visitors": 1, "clock": 0.3, "camera": 0.4},
        }  # fmt: skip
        crowd = {"film": 0.45, "clock": 0.5, "stress": 0.6, "click": 0.5, "presenter": 0.05,
                 "inset": 0, "camera": 0.1}  # fmt: skip
        grainy = {"stamp": 0.6, "clock": 0, "camera": 0.7 * (page.kind == "slide"),
                  "pan": 0.9 * (page.kind == "photo"), "grain": 0.85}  # fmt: skip
        is_crowded = CROWDED_FROM <= seed < GRAINY_FROM
        odds = odds[page.kind] | (crowd if is_crowded else grainy if seed >= GRAINY_FROM else {})
        self.active = [name for name, odd in odds.items() if chance.random() < odd]
        self.first_tick = chance.randint(30, 58) + 60 * chance.randrange(50) if is_crowded else 35
        self.fixed = [chance.random() for _ in range(12)]
        self.offset, self.at, self.subtitle = chance.randrange(len(people)), (0, 0), ""
        self.font = font_of(
            chance.choice(FONTS), max(9, round(page.size[1] * chance.uniform(0.03, 0.06)))
        )
        self.hidden = None

    def apply(self, image: Image.Image, shown: list[Item], number: int) -> Image.Image:
        image, self.shown = image.copy(), shown
        first = "pan", "stress", "presenter", "film", "click"
        for name in sorted(self.active, key=lambda name: (*first, name).index(name)):
            image = getattr(self, name)(image, ImageDraw.Draw(image), number) or image
        return image

    def pointer(self, image, draw, number):
        if self.chance.random() < 0.1 + 0.5 * self.fixed[0]:
            self.at = [self.chance.randrange(side) for side in image.size]
        size = max(6, image.height * (0.016 + 0.022 * self.fixed[1]))
        arrow = [(0, 0), (0, 0.85), (0.2, 0.68), (0.36, 1), (0.48, 0.94), (0.35, 0.63), (0.6, 0.6)]
        beam = [
            (0, 0),
            (0.4, 0),
            (0.25, 0.1),
            (0.25, 0.9),
            (0.4, 1),
            (0, 1),
            (0.15, 0.9),
            (0.15, 0.1),
        ]
        shape = np.array(beam if sum(self.at) % 4 == 0 else arrow) * size + self.at
        colours = ("white", "black") if self.fixed[2] < 0.5 else ("black", "white")
        if self.fixed[2] > 0.88:  # Recorders draw a halo around it.
            halo = [*(each - size for each in self.at), *(each + size for each in self.at)]
            ImageDraw.Draw(image, "RGBA").ellipse(halo, (255, 240, 0, 110))
        draw.polygon(shape.ravel().tolist(), *colours)

    def hover(self, image, draw, number):
        """A button lights up under the pointer."""
        if self.page.items and sum(self.at) % 2:
            left, top, right, bottom = self.page.items[sum(self.at) % len(self.page.items)].box
            if bottom - top < 2 * self.page.letter:
                box = left - 6, top - 2, right + 6 + 99 * (self.fixed[3] < 0.4), bottom + 4
                lit = Image.new("RGB", image.crop(box).size, (60, 130, 240))
                image.paste(Image.blend(image.crop(box), lit, 0.1 + 0.25 * self.fixed[9]), box)

    def click(self, image, draw, number):
        """The pointer rests on a word."""
        if self.page.items and self.chance.random() < 0.3:
            self.at = [max(0, each + 3) for each in self.chance.choice(self.page.items).box[:2]]
        if "pointer" not in self.active:
            self.pointer(image, draw, number)

    def stress(self, image, draw, number):
        """For a while, some words are selected, or drawn in a bright colour."""
        own = random.Random(self.offset + number // 4)
        words = [each for each in self.shown if each.kind == "text" and each in self.page.items]
        first, is_selected = own.randrange(len(words) + 1), self.fixed[5] < 0.35
        colour = tuple(own.sample([own.randint(0, 60), own.randint(0, 200), 200], 3))
        for item in words[first : first + own.choice([0, 1, 3, 6])]:
            left, top, right, bottom = item.box
            paper = self.page.paper
            if is_selected:
                paper = tuple((2 * a + b) // 3 for a, b in zip(paper, colour, strict=True))
            draw.rectangle((left - 1, top + 1, right + 1, bottom + item.size // 5), paper)
            ink = self.page.inks[0] if is_selected else colour
            draw.text((left, top), item.value, ink, font_of(self.page.font, item.size))

    def film(self, image, draw, number):
        """An inset in which everything changes all the time, colours too."""
        size = [round((0.12 + 0.2 * self.fixed[10]) * side) for side in image.size]
        noise = np.random.default_rng(number + self.offset)
        if self.fixed[11] < 0.5:
            shown = self.page.photos[noise.integers(len(self.page.photos))]
        else:
            shown = Image.fromarray(
                noise.integers(256, size=(2 + self.offset % 5, 4, 3), dtype="B")
            )
        margin = round(0.03 * image.height * self.fixed[9])
        top = margin + round(
            (image.height - size[1] - 2 * margin) * [0, 1, 1, 0.4][self.offset % 4]
        )
        left = image.width - size[0] - margin if self.offset % 5 else margin
        image.paste(shown.resize(size), (left, top))
        self.hidden = left, top, left + size[0], top + size[1]

    def stamp(self, image, draw, number):
        """A camera's name and time, whose digits each change at their own pace."""
        seconds = 37 * self.offset + number * [0.5, 1, 1.7, 3.3][self.offset % 4]
        text = f"{seconds // 3600:02.0f}:{seconds // 60 % 60:02.0f}:{seconds % 60:06.3f}"
        text = "CAM 1  " * (self.fixed[4] < 0.5) + (text if self.fixed[7] < 0.4 else text[:8])
        room = image.width - self.font.getlength(text)
        left = room * (0.15 * self.fixed[5] if self.offset % 3 else 1 - 0.15 * self.fixed[5])
        top = 0.03 * image.height if self.fixed[6] < 0.7 else image.height - 1.5 * self.font.size
        draw.text((left, top), text, "white", self.font, stroke_width=1, stroke_fill="black")

    def pan(self, image, draw, number):
        pace = 0.05 + 0.25 * self.fixed[0]
        left = 0.1 * image.width * (1 + math.sin(pace * number + self.offset))
        top = 0.1 * image.height * (1 + math.cos(0.7 * pace * number))
        box = left, top, left + 0.8 * image.width, top + 0.8 * image.height
        return image.resize(image.size, Image.Resampling.NEAREST, box)

    def grain(self, image, draw, number):
        """A sensor's noise, in light that drifts."""
        noise = np.random.default_rng(number).standard_normal((*image.size[::-1], 1), "f")
        noise = noise * (2 + 5 * self.fixed[8]) + 20 * math.sin(number / 9 + self.offset)
        return Image.fromarray((np.asarray(image) + noise).clip(0, 255).astype(np.uint8))

    def visitors(self, image, draw, number):
        """Real footage, cut and mirrored in many ways."""
        shown = self.people[(self.offset + number) % len(self.people)]
        left, top, share = 130 * self.fixed[0], 60 * self.fixed[1], 1 - 0.3 * self.fixed[2]
        shown = shown.crop((left, top, left + (512 - left) * share, top + (288 - top) * share))
        shown = shown.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if self.offset % 2 else shown
        return shown.resize(image.size, Image.Resampling.BILINEAR)

    def flash(self, image, draw, number):
        if (number + self.offset) % 5 == 0 or self.chance.random() < 0.05:
            return image.point(lambda level: level * (1.2 - self.fixed[7] / 2) + 110)

    def cursor(self, image, draw, number):
        if self.page.items and self.chance.random() < 0.2 + 0.6 * self.fixed[6]:
            _, top, right, _ = self.page.items[-1].box
            width = self.page.letter * 0.55 if self.fixed[3] < 0.5 else 1
            draw.rectangle(
                (right + 2, top, right + 2 + width, top + self.page.letter * 1.1), self.page.inks[0]
            )

    def clock(self, image, draw, number):
        ticks = number if self.fixed[4] < 0.6 else number // 14
        font = (
            self.font
            if self.fixed[4] < 0.4
            else font_of(self.page.font, min(self.page.letter, self.font.size))
        )
        text = f"10:{(ticks + self.first_tick) // 60:02}:{(ticks + self.first_tick) % 60:02}"
        left = 6 if self.fixed[5] < 0.25 else image.width - font.getlength(text) - 8
        top = 3 if self.fixed[6] < 0.6 else image.height - 1.4 * font.size
        draw.text((left, top), text, "white", font, stroke_width=1, stroke_fill="black")

    def subtitles(self, image, draw, number):
        if number % (3 + round(2 * self.fixed[7])) == 0:
            count = self.chance.choice([0, 3, 4, 5, 6, 7])
            self.subtitle = " ".join(self.page.word() for _ in range(count))
        place = image.width / 2, image.height * (0.87 + 0.08 * self.fixed[8])
        if self.fixed[9] < 0.3:
            draw.rectangle(draw.textbbox(place, self.subtitle, self.font, "mm"), "black")
        ink, outline = (self.page.inks[0], 0) if self.fixed[9] > 0.7 else ("white", 1)
        draw.text(
            place, self.subtitle, ink, self.font, "mm", stroke_width=outline, stroke_fill="black"
        )

    def ticker(self, image, draw, number):
        draw.rectangle((0, 0.91 * image.height, *image.size), "darkred")
        text = " ".join(self.page.word() for _ in range(20))
        draw.text((0, 0.92 * image.height), text, "white", self.font)

    def toolbar(self, image, draw, number):
        if (number + self.offset) % 13 < 4:
            top, width = image.height * (0.89 + 0.04 * self.fixed[8]), 0.2 + 0.35 * self.fixed[9]
            draw.rectangle((6, top, image.width * width, top + 0.07 * image.height), (70, 70, 70))
            draw.text((12, top), "<  >  Pen  Menu  End"[: round(45 * width)], "white", self.font)

    def inset(self, image, draw, number):
        share = 0.12 + 0.14 * self.fixed[10] if self.fixed[10] < 0.85 else 0.42
        size = [round(share * side) for side in image.size]
        face = self.people[(self.offset + number) % len(self.people)]
        face = face.crop((130, 20, 380, 200)) if self.fixed[11] < 0.6 else face
        top = round((image.height - size[1]) * [0, 1, 0.4][self.offset % 3])
        left = (image.width - size[0]) * (self.offset % 5 > 0)
        image.paste(face.resize(size), (left, top))
        self.hidden = left, top, left + size[0], top + size[1]

    def presenter(self, image, draw, number):
        width, height = image.size
        sway = math.sin(number * (0.1 + self.fixed[0]) + self.offset)
        if self.fixed[11] < 0.3:
            x, top = width * (0.5 + 0.35 * self.fixed[1] * sway), height * (0.35 + 0.04 * sway)
            self.hidden = x - width * 0.08, top - height * 0.16, x + width * 0.08, height + 20
            draw.rounded_rectangle(
                (self.hidden[0], top, *self.hidden[2:]), width // 24, (60, 50, 70)
            )
            draw.ellipse((x - width * 0.04, self.hidden[1], x + width * 0.04, top), (190, 140, 110))
            return
        person = self.cutouts[(self.offset + number) % len(self.cutouts)].resize(image.size, 0)
        shift = round(width * (0.6 * self.fixed[1] - 0.3 + 0.1 * sway * (self.fixed[2] < 0.5)))
        image.paste(person, (shift, 0), person)
        box = person.getbbox()
        self.hidden = box and (box[0] + shift, box[1], box[2] + shift, box[3])

    def camera(self, image, draw, number):
        """Film it: on a wall, faint, in drifting light, and perhaps by hand."""
        scale, shake = 1.05 + 0.8 * self.fixed[3] ** 2, 0.012 * (self.fixed[4] < 0.3)
        turn = shake * math.sin(number)
        moves = [shake * image.width * math.sin(number * rate) for rate in (1.9, 1.3)]
        left, top = (
            side * (1 - scale) / 2 + move for side, move in zip(image.size, moves, strict=True)
        )
        terms = scale, -turn, left, turn, scale, top
        image = image.filter(ImageFilter.BoxBlur(0.6)).transform(
            image.size,
            Image.Transform.AFFINE,
            terms,
            Image.Resampling.BILINEAR,
            fillcolor=(90, 85, 70),
        )
        gain = (0.2 + 0.7 * self.fixed[5]) * (1 + 0.08 * math.sin(number / 3))
        lift = 200 * (1 - gain) * self.fixed[6]
        lit = np.asarray(image.point(lambda level: min(248, level * gain + lift)))
        grain = np.random.default_rng(number).integers(
            0, 2 + 6 * self.fixed[8], (*lit.shape[:2], 1), np.uint8
        )
        return Image.fromarray(lit + grain)


def write(path: Path, seed: int, photos: list, people: list, cutouts: list) -> None:
    chance = random.Random(seed)
    kind = chance.choices(["slide", "screen", "board", "photo", "room"], [10, 7, 3, 1.5, 2])[0]
    size = chance.choice(SIZES[5:] if kind == "screen" else SIZES[:-1])
    if seed >= GRAINY_FROM:
        kind, size = (
            chance.choice(["slide", "photo", "room"]),
            chance.choice([(512, 288), (640, 360)]),
        )
    elif seed >= CROWDED_FROM:
        kind = chance.choice(["slide", "slide", "screen"])
        size = chance.choice(SIZES[5:-1] if kind == "screen" else [*SIZES[:4], (960, 540)])
    page = Page(chance, size, kind, photos)
    disturbances = Disturbances(page, people, cutouts, seed)
    labels, numbers, next_change = [], {}, 0
    pace = chance.choice([3, 4, 5, 9])
    with av.open(path, "w") as container:
        options = {"preset": "superfast", "crf": str(chance.randint(22, 38)), "threads": "1"}
        options |= {"crf": str(19 + seed % 7)} if seed >= GRAINY_FROM else {}  # or no grain is left
        stream = container.add_stream("libx264", 10, options | {"g": str(chance.randint(4, 30))})
        stream.codec_context.width, stream.codec_context.height = size
        for number in range(FRAMES):
            if number == next_change:
                page.change()
                (image, items), next_change = page.draw(), number + chance.randint(2, pace)
            frame = av.VideoFrame.from_image(disturbances.apply(image, items, number))
            container.mux(stream.encode(frame))
            hidden = disturbances.hidden or (0, 0, 0, 0)
            there = {numbers.setdefault(item, len(numbers)): item for item in items}
            seen = [n for n, item in there.items() if covered(item.box, hidden) < 0.1]
            labels.append({"there": list(there), "seen": seen})
        container.mux(stream.encode())
    about = {"kind": kind, "disturbances": disturbances.active, "frames": labels}
    path.with_suffix(".json").write_text(json.dumps(about))


def cut_out(image: Image.Image, room: Image.Image) -> Image.Image:
    mask = ImageChops.difference(image, room).convert("L").filter(ImageFilter.BoxBlur(3))
    person = image.copy()
    person.putalpha(mask.point(lambda level: 255 * (level > 22)))
    return person


if __name__ == "__main__":
    folder, count = Path(sys.argv[1]), int(sys.argv[4]) if len(sys.argv) > 4 else 590
    folder.mkdir(parents=True, exist_ok=True)
    people = frames_of(sys.argv[2], 0.5, 270)
    photos = frames_of(sys.argv[3], 4, 40)[3:]
    cutouts = [cut_out(image, people[0]) for image in people]
    # Where the camera has changed its exposure, the floor is cut out too.
    cutouts = [each for each in cutouts if np.asarray(each)[..., 3].mean() < 0.16 * 255]
    for seed in range(count):
        if not (folder / f"{seed}.json").exists():
            write(folder / f"{seed}.mp4", seed, photos, people, cutouts)
