"""`uhdseg export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from uhdseg.cli import display
from uhdseg.exports.formats import FORMATS

_LINES = (
    f"{name:<9}{spec.summary} ({', '.join(suffix or 'folder' for suffix in spec.suffixes)})"
    for name, spec in FORMATS.items()
)
# The backspace keeps the list from being reflowed.
EPILOG = "\b\nFormats:\n  " + "\n  ".join(_LINES)


def export(
    result: Annotated[Path, Argument(metavar="OUT", help="A folder that `uhdseg segment` wrote.")],
    format: Annotated[str, Option("--format", "-f", metavar="FORMAT", help="One of the formats below.")],
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="DEST", help="A file or folder; by default in OUT/exports."),
    ] = None,
    objects: Annotated[
        list[str] | None, Option("--object", metavar="ID|NAME", help="Export only this object; may repeat.")
    ] = None,
    size: Annotated[int | None, Option(metavar="PIXELS", help="Reduce an overlay to this longer side.")] = None,
    feather: Annotated[
        float | None, Option(metavar="PIXELS", help="The width of a matte's soft edge; 4 at 4K by default.")
    ] = None,
    choke: Annotated[float, Option(metavar="PIXELS", help="Move a matte's edge inward; if negative, outward.")] = 0,
    every: Annotated[int, Option(metavar="N", help="Keep every Nth frame of frames or annotations.")] = 1,
    polygons: Annotated[bool, Option("--polygons", help="Write polygons instead of masks (cvat, labelme).")] = False,
    no_images: Annotated[bool, Option("--no-images", help="Leave out the frames (labelme, yolo).")] = False,
    png: Annotated[bool, Option("--png", help="Write frames as PNG instead of JPEG.")] = False,
    video: Annotated[Path | None, Option(metavar="PATH", help="Where the video is now, if it has moved.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace what is at DEST.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print the path that was written as JSON.")] = False,
) -> None:
    """Write a result as a video, a matte or annotations for another tool."""
    from uhdseg.workflows import export as workflow

    with display.progress(f"Exporting {format}") as progress:
        path = workflow.export(
            result,
            format,
            output,
            objects=objects or None,
            size=size,
            feather=feather,
            choke=choke,
            every=every,
            polygons=polygons,
            images=not no_images,
            png=png,
            video=video,
            overwrite=overwrite,
            progress=progress,
            report=display.say,
        )
    display.say(f"Wrote {path}")
    if as_json:
        display.print_json({"format": format, "path": path})
