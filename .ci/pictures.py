#!/usr/bin/env python3
"""Draws the release binary's own screens.

With no arguments: the pictures of the manual, and the README's animation.
With `--panes FOLDER [TOPOLOGY]`: every pane and page, in a dark and a light theme at three sizes, to look over.
"""

import glob
import os
import re
import sys
from pathlib import Path

import pyte
from PIL import Image, ImageDraw, ImageFont

sys.dont_write_bytecode = True
sys.path.append(str(Path(__file__).resolve().parent.parent / "benches"))
from common import BINARY, PROJECT, Console  # noqa: E402

# Keys, and how many seconds to stay.
Scene = tuple[str, float]

WIDTH, HEIGHT = 8, 16
FONTS = [ImageFont.truetype(glob.glob(f"/usr/share/fonts/**/DejaVuSansMono{weight}.ttf", recursive=True)[0], 13) for weight in ("", "-Bold")]
SIZES = [(80, 24), (120, 35), (200, 50)]
ESC = "\x1b"
MEND_FABRIC: list[Scene] = [("", 4.0), ("f", 2.5), ("\t", 2.5), ("ufm1", 0.5), ("\r", 6.0)]
MEND_HOSTS: list[Scene] = [("f", 4.0), ("f", 2.0), ("f", 5.0), ("f", 2.0), ("f", 5.0)]
TOUR: list[Scene] = [("2n", 2.5), ("vm", 2.5), ("3n", 3.0), ("4", 3.0), ("5", 2.0), ("1", 3.0)]
TEST: list[Scene] = [("h\r", 8.0), ("b\r", 12.0), ("vv1w", 3.0)]
VIEWS = ["1", "2n", "\r", "2vmn", "v", "v", "v3n", "\r", "3v", "v", "v4", "5", "v", "v", "v6", "7", "v", "v", "v8uname -r\r", ESC + " 9", "v", "vB", "1?"]
MANUAL = {"overview": "1", "fleet": "2nn", "rails": "2vmn" + "n" * 8, "versions": "v", "fabric": "3n", "trees": "4", "bench": "5v", "briefing": "B"}


class Camera:
    def __init__(self, theme: str, columns: int, rows: int, *arguments: str) -> None:
        self.console = Console([BINARY, "demo", "--theme", theme, "--ticket", "CHG-1042", *arguments], columns, rows)
        self.screen = pyte.Screen(columns, rows)
        self.stream = pyte.ByteStream(self.screen)

    def press(self, keys: str, seconds: float) -> None:
        """A space only parts an Esc from the key after it."""
        for part in keys.replace(ESC + " ", ESC + "\0").split("\0"):
            os.write(self.console.terminal, part.encode())
            self.stream.feed(self.console.drain(0.2))
        self.stream.feed(self.console.drain(seconds))

    def play(self, scenes: list[Scene]) -> None:
        for keys, seconds in scenes:
            self.press(keys, seconds)

    def shoot(self, keys: str, seconds: float = 0.3) -> Image.Image:
        self.press(keys, seconds)
        picture = Image.new("RGB", (self.screen.columns * WIDTH, self.screen.lines * HEIGHT))
        pen = ImageDraw.Draw(picture)
        cells = [(x * WIDTH, y * HEIGHT, self.screen.buffer[y][x]) for y in range(self.screen.lines) for x in range(self.screen.columns)]
        for left, top, cell in cells:
            pen.rectangle((left, top, left + WIDTH, top + HEIGHT), f"#{cell.fg if cell.reverse else cell.bg}".replace("#default", "black"))
        for left, top, cell in cells:
            if cell.data != " ":
                pen.text((left, top), cell.data, f"#{cell.bg if cell.reverse else cell.fg}".replace("#default", "white"), FONTS[cell.bold])
        return picture


def animation() -> None:
    camera = Camera("dark", 120, 35)
    scenes = MEND_FABRIC + MEND_HOSTS + TOUR
    frames = [camera.shoot(keys if step == 0 else "", 0.2) for keys, seconds in scenes for step in range(int(seconds * 2))]
    camera.console.close()
    # A viewer that does not animate shows the first frame, so the fullest one goes first.
    palette = frames[-1].quantize(128, Image.Quantize.MAXCOVERAGE)
    first, *rest = [frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in [frames[-1], *frames]]
    first.save(PROJECT / "docs/demo.gif", save_all=True, append_images=rest, duration=[2000] + [500] * len(rest), loop=0)


def manual() -> None:
    camera = Camera("dark", 120, 35)
    camera.play(MEND_FABRIC + TEST + [("", 8.0)])
    while not re.search(r"Trees [3-9] jobs", "".join(camera.screen.display)):
        camera.press("", 0.5)
    for name, keys in MANUAL.items():
        camera.shoot(keys).quantize(128, Image.Quantize.MAXCOVERAGE).save(PROJECT / f"docs/pictures/{name}.png", optimize=True)
    camera.console.close()


def contact_sheets(shots: list[Image.Image], stem: Path) -> None:
    across, down = 2000 // shots[0].width, 1700 // shots[0].height
    for start in range(0, len(shots), across * down):
        sheet = Image.new("RGB", ((shots[0].width + 8) * across, (shots[0].height + 8) * down), "gray")
        for place, shot in enumerate(shots[start : start + across * down]):
            sheet.paste(shot, (place % across * (shot.width + 8), place // across * (shot.height + 8)))
        sheet.save(f"{stem}-{start:02}.png")


def panes(folder: Path, topology: list[str]) -> None:
    for theme, columns, rows in [(theme, *size) for theme in ("dark", "light") for size in SIZES]:
        camera = Camera(theme, columns, rows, *(["--topology", *topology] if topology else []))
        shots = [camera.shoot(keys, seconds) for keys, seconds in MEND_FABRIC]
        camera.play(TEST)
        shots = shots[:2] + [camera.shoot(keys) for keys in VIEWS]
        camera.console.close()
        contact_sheets(shots, folder / f"{theme}-{columns}x{rows}")


os.environ["COLORTERM"] = "truecolor"
if sys.argv[1:2] == ["--panes"]:
    panes(Path(sys.argv[2]), sys.argv[3:])
else:
    manual()
    animation()
