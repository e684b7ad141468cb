import json
import os
import shutil
from html.parser import HTMLParser
from pathlib import Path

import pytest
from footage import film, write
from typer.testing import CliRunner

from uhdseg import InputError
from uhdseg.cli.app import app

# Windows allows no angle brackets or quotation marks in a name.
ODD = "é &amp; 'x'.mp4" if os.name == "nt" else "é <b onclick=\"x\"> &amp; 'x'.mp4"


def run(*arguments):
    return CliRunner().invoke(app, ["library", *arguments], catch_exceptions=False)


def document(*arguments):
    return json.loads(run(*arguments, "--json").stdout)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    write(folder / "long.mp4", film(1), crf=12)
    write(folder / ODD, film(1)[25:65])
    write(folder / "other.mp4", film(2, count=20))
    (folder / "bad.mp4").touch()
    added = run("add", str(folder / "videos.db"), str(folder), "--workers", "2")
    assert added.exit_code == 1
    assert "bad.mp4 is empty" in added.stderr and "3 added, 1 failed" in added.stderr
    return folder


@pytest.fixture(autouse=True)
def _in_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)


def test_groups_as_json_and_as_text(folder):
    pair, lone = document("groups", "videos.db")
    assert pair["members"] == [pair["representative"], str(folder / ODD)]
    assert (pair["copy_bytes"], lone["members"]) == (Path(ODD).stat().st_size, [str(folder / "other.mp4")])
    text = run("groups", "videos.db", "--copies").stdout
    assert pair["description"] in text and "long.mp4  (longest; best quality)" in text and "other.mp4" not in text


def test_the_page_shows_every_video_and_keeps_names_as_text():
    for _ in range(2):
        assert run("groups", "videos.db", "--html", "page.html").exit_code == 0
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda *tag: tags.append(tag), texts.append
    parser.feed(Path("page.html").read_text(encoding="utf-8"))
    assert {ODD, "longest", "best quality", "spare"} <= set(texts)
    assert [dict(found)["src"][:27] for tag, found in tags if tag == "img"] == ["data:image/jpeg;base64,/9j/"] * 3
    assert not any("onclick" in dict(found) for _, found in tags)


def test_find_tree_and_rerank(folder):
    assert "excerpt of long.mp4, from 0:01.0 to 0:02.6" in run("find", "videos.db", ODD).stdout
    assert document("find", "videos.db", "other.mp4") == []
    root, *below = document("tree", "videos.db")
    assert (root["size"], sum(len(cluster.get("members", ())) for cluster in below)) == (3, 3)
    assert run("tree", "videos.db").stdout.count("- ") == 3
    Path("ranking.txt").write_text(f"\ufeff{ODD}\r\n\r\nother.mp4\r\nlong.mp4", encoding="utf-8", newline="")
    assert run("rerank", "videos.db", "--list", "ranking.txt").stdout.splitlines() == ["long.mp4", "other.mp4", ODD]


def test_an_emptied_library_answers_every_command(tmp_path):
    file = str(shutil.copy("videos.db", tmp_path))
    assert len(document("remove", file, ".")["removed"]) == 3
    assert [document(*command) for command in [("groups", file), ("tree", file), ("rerank", file)]] == [[]] * 3
    assert document("find", file, "long.mp4") == []


def test_a_mistyped_library_is_not_created():
    with pytest.raises(InputError, match="There is no library"):
        run("groups", "typo.db")
    assert not Path("typo.db").exists()
