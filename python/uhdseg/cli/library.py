"""`uhdseg library`: near-duplicate groups and a concept hierarchy for a collection of videos."""

from __future__ import annotations

import io
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from uhdseg.cli.display import print_json, progress, say
from uhdseg.errors import InputError

if TYPE_CHECKING:
    from uhdseg.library.groups import Group
    from uhdseg.workflows.library import Library

library = typer.Typer(no_args_is_help=True, help="Find the near-duplicates in a collection of videos.")

File = Annotated[Path, Argument(metavar="LIBRARY", help="The library's file, such as videos.db.", show_default=False)]
Paths = Annotated[list[Path], Argument(metavar="PATH", help="Videos, or folders of them.", show_default=False)]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Copies = Annotated[bool, Option("--copies", help="Only edited copies of the same footage, not takes of one scene.")]
Depth = Annotated[int | None, Option(min=0, metavar="N", help="Group by level N of the concept tree instead.")]
Similarity = Annotated[float | None, Option(metavar="X", help="How alike takes of a scene must be, from 0.71 to 1.")]
Text = str | None


def _open(file: Path, *, create: bool = False) -> Library:
    from uhdseg import threads

    threads.set_budget()
    from uhdseg.workflows.library import Library

    # A file's name may hold characters that the terminal's encoding lacks.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="surrogateescape" if sys.stdout.encoding == "utf-8" else "backslashreplace")
    return Library(file, create=create)


def _short(path: Path | str) -> str:
    """Relative to the working folder, where it is inside it."""
    return str(Path(path).relative_to(Path.cwd())) if Path(path).is_relative_to(Path.cwd()) else str(path)


@library.command()
def add(
    file: File,
    paths: Paths,
    concepts: Annotated[
        Text, Option(metavar="WORD,...", help="Describe videos by these words, or by 'default' ones, with SigLIP.")
    ] = None,
    model: Annotated[Text, Option(metavar="NAME", help="A SigLIP model on huggingface.co, or its folder.")] = None,
    scores: Annotated[Path | None, Option(metavar="FILE.csv", help="Describe videos by your own scores.")] = None,
    seed_video: Annotated[Path | None, Option(metavar="VIDEO", help="Describe videos by likeness to this one.")] = None,
    workers: Annotated[int | None, Option(metavar="N", help="Processes to read with. Default: one a core.")] = None,
    scheduler: Annotated[Text, Option(metavar="ADDRESS", help="Read on this Dask cluster.")] = None,
    as_json: Json = False,
) -> None:
    """Add videos, and notice those that changed, moved or went."""
    from uhdseg import threads

    with _open(file, create=True) as videos, progress("Reading", "videos") as report_progress:
        # Each process would load a model of its own.
        if workers is None and not (scheduler or concepts or model or videos.concepts.source == "model"):
            workers = threads.budget()
        report = videos.add(
            paths,
            concepts=concepts,
            model=model,
            scores=scores,
            seed_video=seed_video,
            workers=workers,
            scheduler=scheduler,
            progress=report_progress,
        )
        total = len(videos)
    for message in report.failed.values():
        say(f"Skipped: {message}")
    outcome = vars(report)
    say(f"{', '.join(f'{len(found)} {what}' for what, found in outcome.items() if found)}; {total} in {file}.")
    if as_json:
        print_json(outcome | {"failed": [{"path": path, "error": error} for path, error in report.failed.items()]})
    if report.failed:
        raise typer.Exit(1)


@library.command()
def remove(file: File, paths: Paths, as_json: Json = False) -> None:
    """Forget videos. Their files are left alone."""
    with _open(file) as videos:
        removed = videos.remove(paths)
        say(f"{len(removed)} removed; {len(videos)} in {file}.")
    if as_json:
        print_json({"removed": removed})


@library.command()
def groups(
    file: File,
    copies: Copies = False,
    depth: Depth = None,
    similarity: Similarity = None,
    html: Annotated[Path | None, Option(metavar="FILE", help="Write a page with thumbnails.")] = None,
    as_json: Json = False,
) -> None:
    """List the groups of near-duplicates, each with its longest video first."""
    with _open(file) as videos:
        found = videos.groups(copies=copies, depth=depth, similarity=similarity)
        if html:
            videos.write_html(html, found)
            say(f"Wrote {html}")
    from uhdseg.library.page import summary

    if as_json:
        print_json([_group_json(group) for group in found])
    elif not html:
        for number, group in enumerate(found, 1):
            if len(group.details) > 1:
                _print_group(number, group)
    say(summary(found))


def _group_json(group: Group) -> dict[str, object]:
    details = [
        {
            **{name: getattr(video, name) for name in ("path", "seconds", "width", "height", "size")},
            "spare": spare,
            "stale": stale,
            "match": asdict(match) if match else None,
        }
        for video, match, spare, stale in group.details
    ]
    plain = ("representative", "members", "description", "best_quality", "copy_bytes")
    traits = [trait._asdict() for trait in group.traits]
    return {name: getattr(group, name) for name in plain} | {"traits": traits, "details": details}


def _print_group(number: int, group: Group) -> None:
    from uhdseg.library.matches import clock
    from uhdseg.library.page import marks, size_in_words

    print(f"Group {number}: {group.description}")
    for (video, match, *_), labels in marks(group):
        notes = "; ".join([*labels, match.describe(match.path.name)] if match else labels)
        facts = f"{clock(video.seconds):>7} {f'{video.width}x{video.height}':>9} {size_in_words(video.size):>7}"
        print(f"  {facts}  {_short(video.path)}{f'  ({notes})' if notes else ''}")
    print()


@library.command()
def tree(
    file: File,
    depth: Annotated[int | None, Option(min=0, metavar="N", help="Show only the first N levels.")] = None,
    as_json: Json = False,
) -> None:
    """Print the concept hierarchy, with what sets each cluster apart."""
    with _open(file) as videos:
        hierarchy, concepts = videos.tree(), videos.concepts
    from uhdseg.library.page import counted

    clusters = []
    ancestors: list[int] = []
    for number, (level, cluster) in enumerate(hierarchy.walk(depth)):
        description, leaf = concepts.describe(cluster.description), not cluster.children
        if as_json:
            ancestors[level:] = [number]
            place = {"id": number, "parent": ancestors[-2] if level else None, "depth": level, "size": len(cluster)}
            members = {"members": cluster.members} if leaf or level == depth else {}
            clusters.append({**place, "description": description, "representative": cluster.representative, **members})
            continue
        longest = "" if leaf else f"  (longest: {_short(str(cluster.representative))})"
        print(f"{'  ' * level}{counted(len(cluster), 'video')}: {description}{longest}")
        for member in cluster.members if leaf else ():
            print(f"{'  ' * level}  - {_short(str(member))}")
    if as_json:
        print_json(clusters)
    elif not len(hierarchy):
        say(f"{file} is empty.")


@library.command()
def find(
    file: File,
    video: Annotated[Path, Argument(help="It need not be in the library.", show_default=False)],
    copies: Copies = False,
    as_json: Json = False,
) -> None:
    """List the stored copies of a video and takes of its scene."""
    with _open(file) as videos:
        matches = videos.find(video, copies=copies)
    if as_json:
        print_json([asdict(match) for match in matches])
        return
    for match in matches:
        print(f"{match.similarity:.2f}  {match.describe(_short(match.path))}")
    if not matches:
        say(f"Nothing else in {file} matches {video}.")


@library.command()
def rerank(
    file: File,
    ranking: Annotated[list[Path] | None, Argument(metavar="VIDEO", help="Best first. Default: all.")] = None,
    listing: Annotated[Path | None, Option("--list", metavar="FILE", help="The ranking, one video a line.")] = None,
    novel_only: Annotated[bool, Option("--novel-only", help="Drop the near-duplicates.")] = False,
    copies: Copies = False,
    depth: Depth = None,
    similarity: Similarity = None,
    as_json: Json = False,
) -> None:
    """Reorder a ranking so that one video of each group comes before any near-duplicate."""
    if listing:
        try:
            lines = listing.read_text(encoding="utf-8-sig").splitlines()
        except (OSError, UnicodeDecodeError) as error:
            raise InputError(f"Cannot read {listing}: {error}. Give a UTF-8 text file, one video a line.") from None
        ranking = [*(ranking or ()), *(Path(name) for line in lines if (name := line.strip().strip('"')))]
    with _open(file) as videos:
        order = videos.rerank(ranking, copies=copies, depth=depth, similarity=similarity, novel_only=novel_only)
    if as_json:
        print_json(order)
        return
    for path in order:
        print(_short(path))
