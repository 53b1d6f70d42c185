#!/usr/bin/env python3
"""Draws the release binary's own screens: docs/demo.gif, or with `--panes FOLDER` each pane in a dark and a light theme."""

import glob
import os
import sys
from pathlib import Path

import pyte
from PIL import Image, ImageDraw, ImageFont

sys.dont_write_bytecode = True
sys.path.append(str(Path(__file__).resolve().parent.parent / "benches"))
from common import BINARY, PROJECT, Console  # noqa: E402

WIDTH, HEIGHT = 8, 16
FONTS = [ImageFont.truetype(glob.glob(f"/usr/share/fonts/**/DejaVuSansMono{weight}.ttf", recursive=True)[0], 13) for weight in ("", "-Bold")]
# Each scene's keys, and how many seconds it lasts.
SCRIPT = [("", 3.0), ("f", 2.5), ("ufm1", 0.5), ("\r", 3.0), ("f", 2.0), ("ufm1\r", 4.0), ("f", 6.0), ("f", 2.0), ("f", 5.0), ("2", 2.0), ("3", 2.5), ("5", 2.5), ("1", 3.0)]


class Camera:
    def __init__(self, theme: str, columns: int, rows: int) -> None:
        self.console, self.screen = Console([BINARY, "demo", "--theme", theme, "--ticket", "CHG-1042"], columns, rows), pyte.Screen(columns, rows)
        self.stream = pyte.ByteStream(self.screen)

    def shoot(self, keys: str, seconds: float) -> Image.Image:
        os.write(self.console.terminal, keys.encode())
        self.stream.feed(self.console.drain(seconds))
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
    camera = Camera("dark", 120, 30)
    frames = [camera.shoot(keys if step == 0 else "", 0.4) for keys, seconds in SCRIPT for step in range(int(seconds * 2))]
    camera.console.close()
    # A viewer that does not animate shows the first frame, so the fullest one goes first.
    palette = frames[-1].quantize(128, Image.Quantize.MAXCOVERAGE)
    first, *rest = [frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in [frames[-1], *frames]]
    first.save(PROJECT / "docs/demo.gif", save_all=True, append_images=rest, duration=[2000] + [500] * len(rest), loop=0)


def panes(folder: Path) -> None:
    for theme, columns, rows in [(theme, *size) for theme in ("dark", "light") for size in ((80, 24), (200, 50))]:
        camera = Camera(theme, columns, rows)
        for keys, seconds in SCRIPT[:9]:
            camera.shoot(keys, seconds)
        shots = [camera.shoot(keys, 0.5) for keys in ["1", "2", "3", "4", "5", "6", "7", "8uname\r", "\t"]]
        camera.console.close()
        across = 3 if columns == 80 else 1
        for start in range(0, len(shots), across * 3):
            sheet = Image.new("RGB", (shots[0].width * across, shots[0].height * 3))
            for place, shot in enumerate(shots[start : start + across * 3]):
                sheet.paste(shot, (place % across * shot.width, place // across * shot.height))
            sheet.save(folder / f"{theme}-{columns}x{rows}-{start}.png")


os.environ["COLORTERM"] = "truecolor"
if sys.argv[1:2] == ["--panes"]:
    panes(Path(sys.argv[2]))
else:
    animation()
