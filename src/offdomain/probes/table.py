"""The table of probes, by their names in study.yaml."""

from offdomain.probes import attribution, chunking, counterfactuals, preprocessing, representations

PROBES = {
    "counterfactuals": counterfactuals.PROBE,
    "chunking": chunking.PROBE,
    "representations": representations.PROBE,
    "attribution": attribution.PROBE,
    "preprocessing": preprocessing.PROBE,
}
