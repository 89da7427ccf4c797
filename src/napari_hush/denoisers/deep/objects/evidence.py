"""Where objects are looked for: in planes, and in means of them and their neighbours."""

from typing import NamedTuple, Self

import numpy as np

from napari_hush.aliases import Array

#: The first picture is the planes themselves. In a stack, the second is the mean of many: an object
#: that lasts shows best there, and is measured there. All others are measured in the plane.
OWN, MEAN = 0, 1


class SpotEvidence(NamedTuple):
    """Noisy pictures of the surroundings of several planes."""

    #: Along pictures, planes, Y and X.
    pictures: Array
    #: Along pictures and planes, the share of one plane's noise variance. It is infinite for a
    #: picture that a plane does not have.
    variances: Array
    #: That share for each pixel of the mean.
    mean_variance: Array
    #: For each picture, whether an object that shows best there is near enough to light the plane.
    has_light: Array

    @classmethod
    def alone(cls, planes: Array) -> Self:
        ones = np.broadcast_to(np.ones(planes.shape[-1], np.float32), planes.shape)
        return cls(planes[None], np.ones((1, len(planes))), ones, np.ones(1, bool))

    def variance_at(self, numbers: Array, places: Array) -> Array:
        """In these pictures. A row of places holds a plane, a Y and an X."""
        even = self.variances[numbers, places[:, 0]]
        return np.where(numbers == MEAN, self.mean_variance[*places.T], even)


class Neighbourhood(NamedTuple):
    """What a stack tells of some of its planes."""

    evidence: SpotEvidence
    #: What each plane has in common with its neighbours, without noise.
    lasting: Array
