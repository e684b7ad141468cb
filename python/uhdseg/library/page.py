"""The groups as one self-contained web page."""

from base64 import b64encode
from collections.abc import Callable, Iterator
from html import escape
from importlib.resources import files

from uhdseg.library.groups import Group, Member
from uhdseg.library.matches import clock

MARK = '<meta name="generator" content="uhdseg library">'
_MOST_LONE_PICTURES = 1000


def size_in_words(size: float) -> str:
    for unit in ("B", "kB", "MB", "GB", "TB"):
        if size < 999.5 or unit == "TB":
            break
        size /= 1000
    return f"{size:.3g} {unit}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def summary(groups: list[Group]) -> str:
    shared = [group for group in groups if len(group.details) > 1]
    alone = len(groups) - len(shared)
    return (
        f"{counted(sum(len(group.details) for group in groups), 'video')}: {counted(len(shared), 'group')} "
        f"and {alone:,} alone. Spare copies take {size_in_words(sum(group.copy_bytes for group in shared))}."
    )


def marks(group: Group) -> Iterator[tuple[Member, list[str]]]:
    """Each member with the labels that it earns."""
    best, several = group.best_quality, len(group.details) > 1
    for member in group.details:
        earned = {
            "longest": several and member is group.details[0],
            "best quality": several and member.video.path == best,
            "spare": member.spare,
            "changed or missing": member.stale,
        }
        yield member, [label for label, holds in earned.items() if holds]


def render(title: str, groups: list[Group], poster: Callable[[int], bytes]) -> Iterator[str]:
    style = files(__package__).joinpath("page.css").read_text("utf-8")
    yield f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
{MARK}
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(title)}</title>
<style>{style}</style>
<h1>{escape(title)}</h1>
<p>{summary(groups)}</p>
<p class="note">A copy is spare when all its pictures are also in a file that is not. Sound is not compared.</p>
"""
    for group in (group for group in groups if len(group.details) > 1):
        space = f"spare copies take {size_in_words(group.copy_bytes)}" if group.copy_bytes else "no spare copies"
        yield f"<section><h2>{escape(group.representative.name)}</h2>\n"
        yield f'<p>{escape(group.description)}</p><p class="note">{len(group.details)} videos, {space}</p>\n<ul>\n'
        for member, labels in marks(group):
            relation = member.match.describe(member.match.path.name) if member.match else ""
            yield _card(member, labels, relation, poster(member.video.id))
        yield "</ul></section>\n"
    if alone := [group for group in groups if len(group.details) == 1]:
        yield f"<section><h2>{counted(len(alone), 'video')} without a duplicate</h2>\n<ul>\n"
        for group in alone[:_MOST_LONE_PICTURES]:
            yield _card(group.details[0], [], group.description, poster(group.details[0].video.id))
        unseen = len(alone) - _MOST_LONE_PICTURES
        yield f"</ul>{f'<p>And {unseen:,} more.</p>' if unseen > 0 else ''}</section>\n"


def _card(member: Member, labels: list[str], text: str, poster: bytes) -> str:
    video = member.video
    badges = "".join(f'<span class="{label.split()[0]}">{label}</span>' for label in labels)
    picture = f'<img alt="" loading="lazy" src="data:image/jpeg;base64,{b64encode(poster).decode()}">'
    return (
        f'<li><a href="{escape(video.path.as_uri())}">{picture}<b>{escape(video.path.name)}</b></a>'
        f'<div class="badges">{badges}</div>'
        f"<p>{clock(video.seconds)} · {video.width} x {video.height} · {size_in_words(video.size)}</p>"
        f'<p>{escape(text)}</p><p class="note">{escape(str(video.path.parent))}</p></li>\n'
    )
