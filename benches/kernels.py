"""Times the keypoint kernels against their peers, through the Python calls and on one thread.

pip install faiss-cpu scikit-fuzzy scikit-learn
python benches/kernels.py
"""

import os

os.environ.update(RAYON_NUM_THREADS="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import warnings
from functools import partial
from time import perf_counter

import cv2
import faiss
import numpy as np
import skfuzzy
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

import uhdseg

SIZES = (500, 5_000, 50_000)
ROUNDS, EPOCHS = 50, 200
rng = np.random.default_rng(0)


def best_time(call, budget=0.5):
    """The least seconds that a call takes within the budget, and its answer."""
    times = []
    while sum(times) < budget:
        start = perf_counter()
        answer = call()
        times.append(perf_counter() - start)
    return min(times), answer


def row(task, ours, peer, theirs):
    print(f"| {task} | {1e3 * ours:.3g} | {peer} | {1e3 * theirs:.4g} | {theirs / ours:.1f} |", flush=True)


def hamming(size):
    query, train = rng.integers(256, size=(2, size, 32), dtype=np.uint8)
    task = f"Hamming search, {size:,} in {size:,}"
    ours, (index, distance) = best_time(partial(uhdseg.hamming_nearest, query, train))

    theirs, matches = best_time(partial(cv2.BFMatcher(cv2.NORM_HAMMING).match, query, train))
    assert [(match.trainIdx, match.distance) for match in matches] == list(zip(index, distance, strict=True))
    row(task, ours, "cv2.BFMatcher", theirs)

    flat = faiss.IndexBinaryFlat(256)
    flat.add(train)
    theirs, (distances, indices) = best_time(partial(flat.search, query, 1))
    assert np.array_equal(distances[:, 0], distance) and np.array_equal(indices[:, 0], index)
    row(task, ours, "faiss.IndexBinaryFlat", theirs)


def classifiers():
    truth = np.arange(500) % 2
    points = rng.normal(size=(500, 4)) + 0.5 * truth[:, None]
    labels = np.where(np.arange(500) < 50, truth, -1)

    ours, model = best_time(partial(uhdseg.KernelFuzzyCMeans(tol=0, max_iter=ROUNDS).fit, points, labels))
    theirs, answer = best_time(partial(skfuzzy.cmeans, points.T, 2, 2.0, 0, ROUNDS, seed=0))
    row("Fuzzy c-means, 500 points, one round", ours / model.n_iter_, "skfuzzy.cmeans", theirs / answer[5])

    model = uhdseg.ClusterRegularizedClassifier(max_iter=EPOCHS)
    ours, _ = best_time(partial(model.fit, points, labels))
    for name, batch in [("MLPClassifier", "auto"), ("MLPClassifier, one batch", 500)]:
        peer = MLPClassifier((model.hidden_units,), "tanh", batch_size=batch, max_iter=EPOCHS, n_iter_no_change=EPOCHS)
        theirs, _ = best_time(partial(peer.fit, points, truth))
        assert peer.n_iter_ == EPOCHS
        row(f"Cluster-regularised fit, 500 points, {EPOCHS} epochs", ours, name, theirs)


def matching(size, area):
    """Nanoseconds a point, with the gates of a 4K frame and the points spread over `area` such frames."""
    positions = (rng.random((size, 2)) * (3840, 2160) * area**0.5).astype(np.float32)
    descriptors = rng.integers(256, size=(size, 32), dtype=np.uint8)
    tracker = uhdseg.KeypointTracker()

    times = []
    for _ in range(20):
        # The processor would learn the branches of a small frame that came again unchanged.
        order = rng.permutation(size)
        positions, descriptors = positions[order] + rng.normal(0, 3, (size, 2)).astype(np.float32), descriptors[order]
        start = perf_counter()
        points = tracker.match(positions, descriptors, width=3840)
        times.append(perf_counter() - start)
    assert points.matched_share == 1
    return 1e9 * min(times[10:]) / size


def main():
    cv2.setNumThreads(1)
    warnings.simplefilter("ignore", ConvergenceWarning)
    print("| Task | uhdseg, ms | Peer | Peer, ms | Ratio |\n| --- | --- | --- | --- | --- |")
    for size in SIZES:
        hamming(size)
    classifiers()
    print("\n| Gated matching, points | At one density, ns a point | All in one 4K frame |\n| --- | --- | --- |")
    for size in SIZES:
        print(f"| {size:,} | {matching(size, size / SIZES[0]):.0f} | {matching(size, 1):.0f} |")


if __name__ == "__main__":
    main()
