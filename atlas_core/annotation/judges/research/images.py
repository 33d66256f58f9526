"""A run's plots, as a model is sent them."""

import base64
import io

from atlas_core.annotation.judges.chat import IMAGE_PIXELS
from atlas_core.files.limits import MAX_PIXELS
from atlas_core.importers.research.artifacts import Unreadable

_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")  # no other decoder may meet a run's bytes
_TOO_LARGE = f"it is too large an image, with over {MAX_PIXELS:,} pixels"


def is_image(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES)


def image_url(raw: bytes) -> str:
    """A data URL of the image, on white, without its metadata, and small enough to cost at most IMAGE_TOKENS."""
    from PIL import Image

    try:
        with Image.open(io.BytesIO(raw), formats=_FORMATS) as opened:
            if opened.width * opened.height > MAX_PIXELS:
                raise Unreadable(_TOO_LARGE)
            image = opened.convert("RGBA")
    except Image.DecompressionBombError:
        raise Unreadable(_TOO_LARGE) from None
    except (OSError, ValueError, SyntaxError):
        raise Unreadable("it is not a whole PNG, JPEG, GIF or WebP image") from None
    image.thumbnail((IMAGE_PIXELS, IMAGE_PIXELS))
    flat, out = Image.new("RGB", image.size, "white"), io.BytesIO()
    flat.paste(image, mask=image)
    flat.save(out, "JPEG", quality=85, subsampling=0)
    return f"data:image/jpeg;base64,{base64.b64encode(out.getvalue()).decode()}"
