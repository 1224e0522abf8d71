"""The sizes that BRICKS' networks and the code round them agree on."""

from ..windowed.inputs import WINDOW

STRIDE = 4  # frames to a token
TOKENS = WINDOW // STRIDE
HEADS = 8
CODES = 16  # in each head's codebook; this number itself stands for a masked token
