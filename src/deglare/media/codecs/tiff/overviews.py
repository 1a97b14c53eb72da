"""Making a TIFF's reduced copies again, since the old ones show the glare."""

import cv2
import numpy as np

from deglare.media.codecs.tiff.samples import Samples
from deglare.media.encoding import Encoding
from deglare.media.picture import Pixels


def reduced(stored: Pixels, height: int, width: int, samples: Samples) -> Pixels:
    """Each cell's mean, or its middle sample where a mean means nothing: for indices and beside nodata."""
    rows, columns = (
        ((np.arange(count) + 0.5) * side / count).astype(int)
        for count, side in zip((height, width), stored.shape, strict=False)
    )
    middles: Pixels = stored[np.ix_(rows, columns)]
    if samples.palette is not None:
        return middles

    def mean(band: Pixels) -> Pixels:
        usable = np.ascontiguousarray(band, np.float32 if band.dtype in (bool, np.float16) else None)
        return cv2.resize(usable, (width, height), interpolation=cv2.INTER_AREA)

    missing = Encoding(samples.colours, 1, nodata=samples.nodata).missing
    for number in range(stored.shape[2]):
        band = stored[..., number]
        means = mean(band).astype(stored.dtype)
        sound = samples.nodata is None or ~((mean(missing(band)) > 0) | missing(means))
        np.copyto(middles[..., number], means, where=sound)
    return middles
