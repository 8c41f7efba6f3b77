"""The demonstration's pictures: free-licensed photos from scikit-image's wheel, and edits of them."""

from importlib.resources import files
from pathlib import Path

from PIL import Image, ImageDraw, ImageEnhance, ImageFont, ImageOps

from copyhound.errors import CopyhoundError

PHOTOS = {
    "astronaut": "astronaut.png",
    "coffee": "coffee.png",
    "cat": "chelsea.png",
    "rocket": "rocket.jpg",
    "camera": "camera.png",
    "coins": "coins.png",
    "tissue": "ihc.png",
    "galaxies": "hubble_deep_field.jpg",
}
REGISTERED = ("astronaut", "coffee", "cat", "rocket", "camera")
_MARKER = ".copyhound-demo"


def photo(name: str) -> Image.Image:
    with files("skimage").joinpath("data", PHOTOS[name]).open("rb") as file:
        return Image.open(file).convert("RGB")


def _meme(picture: Image.Image) -> Image.Image:
    meme = ImageOps.expand(ImageOps.mirror(picture), (0, 70, 0, 0), "white")
    ImageDraw.Draw(meme).text((16, 18), "When the upload looks familiar", "black", ImageFont.load_default(28))
    return meme


def _screenshot(picture: Image.Image) -> Image.Image:
    page = Image.new("RGB", (640, 640), "#eef1f5")
    pen = ImageDraw.Draw(page)
    pen.rectangle((0, 0, 640, 56), "#24457a")
    pen.text((20, 14), "My feed", "white", ImageFont.load_default(24))
    pen.rounded_rectangle((90, 84, 550, 600), 12, "white")
    pen.ellipse((110, 100, 154, 144), "#c9d2df")
    pen.text((168, 110), "Took this one myself!", "#222222", ImageFont.load_default(20))
    page.paste(ImageOps.contain(picture, (420, 320)), (110, 164))
    for top, right in ((480, 500), (510, 430), (540, 470)):
        pen.rounded_rectangle((110, top, right, top + 12), 6, "#dde2ea")
    return page


def _inset(picture: Image.Image, host: Image.Image) -> Image.Image:
    host = ImageOps.contain(host, (720, 720))
    host.paste(ImageOps.contain(picture, (330, 330)), (340, 60))
    return host


def _uploads() -> dict[str, Image.Image]:
    faded = ImageEnhance.Contrast(photo("astronaut").crop((60, 0, 460, 380))).enhance(0.7)
    return {
        "astronaut-cropped-sepia": ImageOps.colorize(faded.convert("L"), "#2b1a08", "#fff3d6"),
        "cat-mirrored-meme": _meme(photo("cat")),
        "coffee-screenshot": _screenshot(photo("coffee")),
        "rocket-rotated": photo("rocket").rotate(
            14, Image.Resampling.BICUBIC, expand=True, fillcolor="white"
        ),
        "camera-inset": _inset(photo("camera"), photo("galaxies")),
        "unrelated-coins": photo("coins"),
        "unrelated-screenshot": _screenshot(photo("tissue")),
    }


def write_samples(folder: Path) -> tuple[Path, Path]:
    """Fill a folder of references and one of uploads. An upload's name starts with the work it copies."""
    pictures = {"references": {name: photo(name) for name in REGISTERED}, "uploads": _uploads()}
    if folder.exists() and any(folder.iterdir()) and not (folder / _MARKER).exists():
        raise CopyhoundError(f"{folder} holds other files: name a new folder for the demonstration")
    for part, named in pictures.items():
        (folder / part).mkdir(parents=True, exist_ok=True)
        (folder / _MARKER).touch()
        for name, picture in named.items():
            picture.save(folder / part / f"{name}.jpg", quality=92 if part == "references" else 70)
    return folder / "references", folder / "uploads"
