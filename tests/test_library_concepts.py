import shutil

import numpy as np
import pytest
from footage import film, write

from uhdseg import InputError, Library
from uhdseg.library.concepts import DEFAULT_WORDS, LEVELS, Concepts, summarise

SCORES = "video,Outdoor,Person\na.mp4,0.9,0.1\nb.mp4,0.8,0.5\nc.mp4,0.1,\n"


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    for scene, name in enumerate("abc"):
        write(folder / f"{name}.mp4", film(scene, count=10 + scene))
    return folder


@pytest.fixture
def library(tmp_path):
    with Library(tmp_path / "videos.db") as opened:
        yield opened


def levels(library):
    tree = library.tree()
    return {path.stem: dict(tree.leaf(str(path)).counts.keys()) for path in library}


def table(library, text):
    path = library.path.with_name("scores.csv")
    path.write_text(text, encoding="utf-8")
    return path


def test_coding_with_and_without_a_seed():
    def code(concepts, *series):
        return "".join(LEVELS[level] for level in concepts.levels(np.array([summarise([s]) for s in series]))[:, 0])

    seeded = Concepts("scores", ["x"], seed=summarise([(0.9, 0.8, 0.7)]).tolist())
    assert code(seeded, (0.7, 0.8, 0.9), (0.6,), (0, 0.2), (0.8, 0.7, 0.6), ()) == "HMLH?"
    assert code(Concepts("scores", ["x"]), (0.33,), (1 / 3,), (0, 1), (2 / 3,), ()) == "LMMH?"


def test_built_in_attributes_say_what_a_clip_is_like(library, tmp_path):
    still = film(1, count=1)[0]
    write(tmp_path / "night.mp4", [(still * (0.15, 0.15, 0.9)).astype(np.uint8)] * 20)
    write(tmp_path / "pan.mp4", [np.roll(film(2, count=1)[0] // 2 + 128, 2 * step, axis=1) for step in range(20)])
    library.add(tmp_path)
    found = levels(library)
    assert [found["night"][name] for name in ("brightness", "camera motion", "action", "blue")] == list("LLLH")
    assert [found["pan"][name] for name in ("brightness", "camera motion", "action")] == list("HHL")
    night, pan = (group.description for group in library.groups())
    assert "dark" in night and "bright" in pan


@pytest.mark.parametrize(
    "text",
    [
        SCORES,
        "video,Outdoor,Notes,Person\na,0.9,take 2,0.1\nb,0.8,,0.5\nc,0.1,checked,\n",
        "\ufeffMy scores\n\nFile;Outdoor;Person\nA.MP4;0,9;0,1\n\nb;0,8;0,5\nc.mp4;0,1;?\n",
        "video,frame,Outdoor,Person\na,0,1,0\na,1,0.8,0.2\nb,0,0.8,0\nb,9,0.8,1\nc,0,0.1,\n",
        "video,concept,score\na,Outdoor,.9\na,Person,.1\nb,outdoor,.8\nb,Person,.5\nc,Outdoor,.1\n",
    ],
)
def test_scores_in_any_shape_give_the_same_levels(library, videos, text):
    library.add(videos, scores=table(library, text))
    assert levels(library) == {
        "a": {"Outdoor": "H", "Person": "L"},
        "b": {"Outdoor": "H", "Person": "M"},
        "c": {"Outdoor": "L"},
    }


def test_a_seed_recodes_every_video_and_outlives_its_file(library, videos):
    library.add(videos, scores=table(library, SCORES))
    library.add(seed_video=videos / "b.mp4")
    assert [path.stem for path in library.rerank()] == ["b", "a", "c"]
    assert levels(library)["b"] == {"Outdoor": "H", "Person": "H"}
    library.remove(videos / "b.mp4")
    assert levels(library) == {"a": {"Outdoor": "H", "Person": "L"}, "c": {"Outdoor": "L"}}
    assert library.groups()[1].description == "unlike the seed in Outdoor"


def test_new_scores_replace_old_ones_and_a_video_without_any_is_reported(library, videos):
    report = library.add(videos, scores=table(library, "video,Outdoor,Person\na,0.9,0.1\n"))
    assert sorted(path.stem for path in report.failed) == ["b", "c"]
    report = library.add(videos / "a.mp4", scores=table(library, "video,person,outdoor\na,0.9,0.5\n"))
    assert (len(report.unchanged), levels(library)) == (1, {"a": {"Outdoor": "M", "Person": "H"}})
    with pytest.raises(InputError, match="Outdoor, Person"):
        library.add(videos, scores=table(library, "video,Dog\na,1\n"))


@pytest.mark.parametrize(("score", "cause"), [("NaN", "not a number"), ("85", "between 0 and 1")])
def test_a_bad_score_names_its_line_and_changes_nothing(library, videos, score, cause):
    with pytest.raises(InputError, match=f"line 3.*{cause}"):
        library.add(videos, scores=table(library, f"video,Dog\na,1\nb,{score}\n"))
    assert (len(library), library.concepts.source) == (0, "attributes")


def test_a_name_that_fits_two_videos_needs_its_folder(library, videos, tmp_path):
    copies = [shutil.copytree(videos, tmp_path / name) / "a.mp4" for name in ("x", "y")]
    with pytest.raises(InputError, match="could mean"):
        library.add(copies, scores=table(library, SCORES))
    library.add(copies, scores=table(library, "video,Dog\nx/a.mp4,1\ny\\a.mp4,0\n"))
    assert [group.description for group in library.groups(depth=1)] == ["high Dog", "low Dog"]


def test_words_are_scored_as_the_model_itself_scores_them(library, videos, tmp_path):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    from tokenizers import Tokenizer, models, pre_tokenizers

    from uhdseg.library.siglip import word_scorer

    torch.manual_seed(0)
    tiny = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.SiglipConfig(
        text_config=tiny | {"vocab_size": 4, "max_position_embeddings": 12, "bos_token_id": 0, "eos_token_id": 0},
        vision_config=tiny | {"image_size": 32},
    )
    model, folder = transformers.SiglipModel(config).eval(), tmp_path / "model"
    model.logit_scale.data.fill_(2)
    model.logit_bias.data.fill_(-10)
    model.save_pretrained(folder)
    words = Tokenizer(models.WordLevel({"?": 0, "pad": 1, "outdoor": 2, "room": 3}, unk_token="?"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="pad")
    tokenizer.save_pretrained(folder)

    with pytest.raises(InputError, match="Cannot load"):
        library.add(videos, model=videos)
    assert len(library.add(videos, model=folder).added) == 3
    assert [tuple(found) for found in levels(library).values()] == [DEFAULT_WORDS] * 3

    pictures = film(1, count=2)[:, :32, :32]
    prompts = [f"this is a photo of {word.lower()}." for word in DEFAULT_WORDS]
    tokens = tokenizer(prompts, padding="max_length", max_length=12, return_tensors="pt")["input_ids"]
    expected = model(tokens, torch.tensor(pictures).permute(0, 3, 1, 2) / 127.5 - 1).logits_per_text.detach().numpy()
    assert word_scorer(str(folder.resolve()), DEFAULT_WORDS).logits(pictures) == pytest.approx(expected, abs=0.1)
