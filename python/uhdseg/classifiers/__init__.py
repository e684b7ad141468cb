"""Semi-supervised classifiers that follow scikit-learn's conventions."""

from uhdseg.classifiers.cluster_regularized import ClusterRegularizedClassifier
from uhdseg.classifiers.estimator import Classifier
from uhdseg.classifiers.fuzzy_cmeans import KernelFuzzyCMeans

__all__ = ["Classifier", "ClusterRegularizedClassifier", "KernelFuzzyCMeans"]
