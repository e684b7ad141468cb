import csv
import itertools
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

from uhdseg import Cobweb, InputError

TABLES = Path(__file__).parents[2] / "shared" / "data" / "cobweb"
CONCEPTS = ["Outdoor", "Person", "Room", "Running", "Singing", "Talking", "Standing", "Stadium", "Dancing"]
VIDEOS = {
    "s": ("H" * 9, 60),
    "d": ("H" * 9, 90),
    "u": ("LLLMHLLHH", 30),
    "v": ("LLLMHLLHH", 45),
    "w": ("LLLMHLLHM", 50),
}


def grow(names):
    tree = Cobweb()
    for name in names:
        levels, length = VIDEOS[name]
        tree.add(name, dict(zip(CONCEPTS, levels, strict=True)), length=length)
    return tree


def draw(cluster):
    if cluster.children:
        return f"({' '.join(map(draw, cluster.children))})"
    return "+".join(map(str, cluster.members))


def squares(cluster):
    return sum(count**2 for count in cluster.counts.values())


def test_the_two_clusters_of_the_source_form_in_any_order():
    for order in itertools.permutations("sduv"):
        tree = grow(order)
        assert sorted(map(draw, tree.cut())) == ["d+s", "v+u"]
        assert tree.root.category_utility == pytest.approx(3 / 2)
        assert list(tree) == list(order)


def test_descriptions_hold_only_what_sets_a_cluster_apart():
    tree = grow("sduv")
    seed, novel = tree.cut()
    telling = ["Outdoor", "Person", "Room", "Running", "Talking", "Standing"]
    assert seed.description == [(concept, "H", 1, 1) for concept in telling]
    assert [trait.value for trait in novel.description] == list("LLLMLL")
    assert [trait.attribute for trait in tree.root.description] == ["Singing", "Stadium", "Dancing"]


def test_deleting_keeps_counts_and_representatives_right():
    tree = grow("sduvw")
    assert [cluster.representative for cluster in tree.cut()] == ["d", "w"]
    for key, shape, total in [("d", "(s (v+u w))", 102), ("w", "(s v+u)", 57), ("s", "v+u", 36), ("v", "u", 9)]:
        tree.remove(key)
        assert (draw(tree.root), squares(tree.root)) == (shape, total)
    tree.remove("u")
    assert (tree.root, len(tree), tree.cut()) == (None, 0, [])


def test_all_four_operators():
    tree, shapes = Cobweb(), []
    for key, levels in enumerate(["HHHL", "MHHL", "MMMH", "HLHH", "HMHL"], 1):
        tree.add(key, dict(zip("abcd", levels, strict=True)))
        shapes.append(draw(tree.root))
    assert shapes == ["1", "(1 2)", "(1 2 3)", "((1 4) 2 3)", "(3 4 (1 2 5))"]
    tree.remove(1)
    assert draw(tree.root) == "(3 4 (2 5))"


def test_cut_and_rerank():
    tree = grow("sduvw")
    assert [cluster.members for cluster in tree.cut(0)] == [list("dswvu")]
    assert tree.rerank("sudwv") == list("dwsuv")
    assert tree.rerank("sudwv", depth=2) == list("dvwsu")
    assert tree.rerank("usv", novel_only=True) == list("vs")
    assert tree.leaf("u").parent.members == list("wvu")
    for ranking in ("sx", "ss"):
        with pytest.raises(InputError, match="ranking"):
            tree.rerank(ranking)


def test_rebuilding_forgets_removed_instances():
    tree = grow("dwsuv")
    tree.remove("d")
    tree.rebuild()
    assert draw(tree.root) == draw(grow("wsuv").root)


def test_missing_values_add_no_count_and_numpy_values_are_saved(tmp_path):
    tree = Cobweb()
    tree.add(np.int64(1), {"a": np.int32(3), "b": "?", "c": None, "d": np.str_("x")})
    tree.add(2, {"a": 3, "d": "x"})
    tree.save(tmp_path / "tree.json")
    root = Cobweb.load(tmp_path / "tree.json").root
    assert (draw(root), root.counts) == ("1+2", {("a", 3): 2, ("d", "x"): 2})


@pytest.mark.parametrize(
    ("key", "attributes", "length"),
    [
        ("s", {"New": "H"}, 1),
        ("s", {"Room": "H"}, 1),
        ("x", {"New": "H", "Room": float("nan")}, 1),
        ("x", {"Room": ["H"]}, 1),
        ("x", {"New": "H"}, float("nan")),
        ("x", {"New": "H"}, -1),
        (1.5, {"New": "H"}, 1),
    ],
)
def test_a_failed_add_changes_nothing(key, attributes, length):
    tree = grow("sduv")
    before = pickle.dumps(tree)
    with pytest.raises(InputError):
        tree.add(key, attributes, length=length)
    assert pickle.dumps(tree) == before


def test_a_cluster_taken_before_a_change_is_refused():
    tree = grow("sduv")
    cluster = tree.leaf("u")
    tree.remove("u")
    with pytest.raises(InputError, match="changed"):
        len(cluster)


def test_a_pickled_tree_grows_like_the_original():
    tree = pickle.loads(pickle.dumps(grow("sduv")))
    tree.add("w", dict(zip(CONCEPTS, VIDEOS["w"][0], strict=True)), length=50)
    assert tree.__getstate__() == grow("sduvw").__getstate__()


def test_the_first_format_loads_and_damage_is_named(tmp_path):
    saved = {
        "version": 1,
        "attributes": ["a"],
        "features": [["a", "H"], ["a", "L"]],
        "shape": [2, 0, 0],
        "leaves": [[0], [1]],
        "members": [["x", 1.0, 0], [7, 2.0, 1]],
    }
    path = tmp_path / "tree.json"
    path.write_text(json.dumps(saved))
    assert draw(Cobweb.load(path).root) == "(x 7)"
    for damage in ({"version": 2}, {"shape": [3, 0, 0]}, {"leaves": [[0], [2]]}, {"members": None}):
        path.write_text(json.dumps(saved | damage))
        with pytest.raises(InputError, match="Cannot load"):
            Cobweb.load(path)


@pytest.mark.skipif(not TABLES.is_dir(), reason="needs the shared data")
@pytest.mark.parametrize(
    ("name", "sizes", "utility", "total", "nodes"),
    [
        ("voting", [195, 240], 1.454275, 1404798, 527),
        ("soybean", [446, 237], 1.165546, 7980608, 978),
        ("mushroom", [1296, 1710, 5118], 1.005800, 693985152, 12906),
    ],
)
def test_uci_tables(name, sizes, utility, total, nodes):
    tree = Cobweb()
    for key, row in enumerate(csv.DictReader((TABLES / f"{name}.csv").read_text().splitlines())):
        del row["class"]
        tree.add(key, row)
    assert [len(cluster) for cluster in tree.cut()] == sizes
    assert tree.root.category_utility == pytest.approx(utility, abs=1e-6)
    assert (squares(tree.root), len(list(tree.walk()))) == (total, nodes)
