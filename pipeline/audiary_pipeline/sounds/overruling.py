"""When one correction speaks for a whole cluster.

A sound may hold several clusters, and the user may have named it with only one of them in mind. So when they correct a
take near the centroid of a cluster, the whole cluster changes its sound. A take far from the centroid may have strayed
in, and changes only itself. A cluster that is nearly all of its sound must be what the user named, and never changes.
"""

import numpy as np

from audiary_pipeline.ids import UNKNOWN
from audiary_pipeline.sounds.clustering import centroids, numbered
from audiary_pipeline.sounds.distances import squared_distances
from audiary_pipeline.sounds.metric import Metric
from audiary_pipeline.sounds.pins import TAUGHT, Pins
from audiary_pipeline.sounds.takes import Takes, weights_of

TYPICAL = 0.15  # the squared distance from a centroid within which a take is typical. Higher overrules more clusters
MOST_SHARE = 0.8  # the largest share of its sound that such a cluster may be. Higher lets a correction take more


def overruled(metric: Metric, takes: Takes, pins: Pins) -> dict[int, int]:
    """The new sound of each such cluster, by its place among them. Corrections that disagree cancel out."""
    pins = pins[(pins["start"] != TAUGHT) & ~pins["inherited"] & (pins["width"] >= len(metric.centre))]
    if not len(pins) or not len(takes):
        return {}
    cluster = numbered(takes["cluster"])
    centres, weights = centroids(metric.points(takes["vector"]), weights_of(takes), cluster)
    sound = takes["sound"][np.unique(cluster, return_index=True)[1]]
    distances = squared_distances(metric.points(pins["vector"]), centres)
    nearest = np.where(distances.min(axis=1) < TYPICAL, distances.argmin(axis=1), -1)
    verdicts = {}
    for place in set(nearest.tolist()) - {-1}:
        own, said = sound[place], pins[nearest == place]
        affirmed = set(said["sound"][~said["wrong"]].tolist())
        denied = own in said["sound"][said["wrong"]]
        minor = weights[place] < MOST_SHARE * weights[sound == own].sum()
        if minor and (len(affirmed) == 1 or (denied and not affirmed)):
            verdicts[place] = affirmed.pop() if affirmed else UNKNOWN
    return verdicts
