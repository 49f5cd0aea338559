import numpy as np

import minigrad as mg


def test_a_warp_keeps_the_middle_and_moves_each_pixel_by_a_share_of_its_distance(rng):
    places = np.indices((21, 21))[None].repeat(200, axis=0)  # each pixel holds its row and its column
    moves = mg.data.augment(places, rng, warp=0.2) - places
    assert not moves[:, :, 10, 10].any() and abs(moves[:, :, 5, 5]).max() == 2
    assert len({image.tobytes() for image in moves}) > 190
