"""The image, run as the manifest for Kubernetes says."""

from checks import cluster
from checks.suite import Suite


class TestCluster(cluster.Checks, Suite):
    kernel, timeout = "6.12", 300
