"""The public data set that the guides use."""

from xlmarkov.samples.datasets import seattle_rain

__all__ = ["seattle_rain"]
