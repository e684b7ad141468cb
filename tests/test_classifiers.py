"""The two public estimators."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from uhdseg import ClusterRegularizedClassifier, InputError, KernelFuzzyCMeans

EXAMPLE = np.array([[0, 0], [0, 1], [4, 0], [4, 1], [1, 0.5], [3, 0], [2.2, 1]]), [0, 0, 1, 1, -1, -1, -1]


@pytest.fixture(
    params=[
        KernelFuzzyCMeans(),
        KernelFuzzyCMeans(kernel="polynomial", m=1.5),
        KernelFuzzyCMeans(centers_per_class=3),
        ClusterRegularizedClassifier(),
    ],
    ids=["gaussian", "polynomial", "three centres", "cluster-regularised"],
)
def model(request):
    return replace(request.param)


def blobs(classes=3, features=5):
    rng = np.random.default_rng(0)
    truth = np.arange(30 * classes) % classes
    points = 10 * rng.normal(size=(classes, features))[truth] + rng.normal(size=(len(truth), features))
    return points, np.where(np.arange(len(truth)) < 4 * classes, truth, -1), truth


def test_fuzzy_cmeans_follows_the_worked_example():
    points, labels = EXAMPLE
    first, once, settled = (KernelFuzzyCMeans(max_iter=rounds).fit(points, labels) for rounds in (0, 1, 50))
    assert first.sigma_ == pytest.approx(0.835256, abs=1e-6)
    assert first.predict_proba(points[4:])[:, 0] == pytest.approx([0.567698, 0.454544, 0.498484], abs=1e-6)
    assert np.ravel(once.centers_) == pytest.approx([0.052375, 0.500057, 3.963675, 0.483471], abs=1e-6)
    assert (once.converged_, settled.converged_, settled.n_iter_) == (False, True, 4)
    assert settled.predict_proba(points[4:])[:, 0] == pytest.approx([0.583509, 0.443891, 0.498286], abs=1e-6)


def test_a_point_on_a_centre_belongs_wholly_to_it():
    shares = KernelFuzzyCMeans().fit([[0], [5]], [0, 1]).predict_proba([[0], [5]])
    assert shares == pytest.approx(np.eye(2))


@pytest.mark.parametrize("classes", [2, 10])
def test_few_labels_classify_blobs(model, classes):
    points, labels, truth = blobs(classes)
    assert model.fit(points, labels).score(points, truth) > 0.98
    assert model.predict_proba(points).sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_units_and_memory_order_do_not_matter(model, scale):
    points, labels, truth = blobs()
    points = np.asfortranarray(scale * (points + 1000))
    assert (model.fit(points, labels).predict(points[::-1]) == truth[::-1]).all()


@pytest.mark.parametrize(
    ("paper", "model"),
    [
        (KernelFuzzyCMeans(), KernelFuzzyCMeans(centers_per_class=10)),
        (ClusterRegularizedClassifier(fit_intercept=False), ClusterRegularizedClassifier()),
    ],
)
def test_a_class_may_surround_another_only_beyond_the_papers_settings(paper, model):
    points = np.random.default_rng(0).uniform(-1, 1, (500, 2))
    truth = (np.hypot(*points.T) < 0.5).astype(int)
    labels = np.where(np.arange(500) < 200, truth, -1)
    assert paper.fit(points, labels).score(points, truth) < 0.7 < 0.85 < model.fit(points, labels).score(points, truth)


def test_regularisation_moves_the_boundary_into_the_gap():
    rng = np.random.default_rng(0)
    truth = np.arange(200) % 2
    points = rng.normal(size=(200, 2)) * (0.3, 1) + truth[:, None] * (4, 0)
    points[:2] = [[0, -2.5], [4, 2.5]]
    labels = np.where(np.arange(200) < 2, truth, -1)
    plain, regularised = (
        ClusterRegularizedClassifier(regularization=weight, n_clusters=2).fit(points, labels) for weight in (0, 0.2)
    )
    assert plain.score(points, truth) < regularised.score(points, truth) == 1


def test_names_and_fuzzy_labels_mean_the_same_as_numbers(model):
    points, labels, truth = blobs()
    crisp = model.fit(points, labels).predict_proba(points)
    names = ["abc"[label] if label >= 0 else -1 for label in labels]
    for given in (names, np.array(names, object), labels[:, None] == np.arange(3)):
        assert np.array_equal(model.fit(points, given).predict_proba(points), crisp)
    fuzzy = np.where(labels[:, None] < 0, -1, 0.01 + 0.97 * (labels[:, None] == np.arange(3)))
    assert (model.fit(points, fuzzy).predict(points) == truth).all()


def test_the_seed_decides():
    points, labels, _ = blobs()
    a, b, c = (ClusterRegularizedClassifier(random_state=seed).fit(points, labels).coefs_[0] for seed in (1, 1, 2))
    assert np.array_equal(a, b) and not np.array_equal(a, c)


def test_scikit_learn_takes_them(model):
    points, labels, truth = blobs()
    assert is_classifier(model) and clone(model).get_params() == model.get_params()
    pipeline = pickle.loads(pickle.dumps(make_pipeline(StandardScaler(), clone(model)).fit(points, labels)))
    assert (pipeline.predict(points) == truth).all()
    assert GridSearchCV(model, {"max_iter": [20, 40]}, cv=2).fit(points, truth).best_score_ == 1


def test_one_point_and_identical_points(model):
    assert model.fit([[1, 2]], [7]).predict([[9, 9]]).tolist() == [7]
    shares = model.fit(np.full((20, 3), 0.1), [0, 1] + [-1] * 18).predict_proba([[0.1] * 3])
    assert shares[0] == pytest.approx([0.5, 0.5], abs=0.01)


@pytest.mark.parametrize(
    ("points", "labels", "cause"),
    [
        ([[0], [np.nan]], [0, 1], "NaN"),
        ([[0], [1]], [0, np.nan], "NaN"),
        ([[0], [1]], [-1, -1], "Every label"),
        ([[0], [1]], [0.3, 0.7], "continuous"),
        ([[0], [1]], [[1, 0], [0, 0]], "Class 1 has no labelled point"),
        ([[0], [1]], [0], "one label for each"),
        ([0, 1], [0, 1], "a row for each point"),
        ([["a"], ["b"]], [0, 1], "numbers"),
    ],
)
def test_bad_data_names_the_cause(model, points, labels, cause):
    with pytest.raises(InputError, match=cause):
        model.fit(points, labels)


def test_misuse_names_the_cause(model):
    with pytest.raises(InputError, match="not fitted"):
        model.predict([[0]])
    with pytest.raises(InputError, match="expecting 2 features"):
        model.fit(*EXAMPLE).predict([[0]])
    with pytest.raises(InputError, match="no parameter 'rounds'"):
        model.set_params(rounds=3)
    with pytest.raises(InputError, match="max_iter"):
        model.set_params(max_iter=-1).fit(*EXAMPLE)
