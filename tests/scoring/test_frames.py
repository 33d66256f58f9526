import pandas as pd
import pytest

from atlas_core.scoring.frames import left_join


def test_a_join_keeps_the_left_order_and_refuses_to_multiply_rows():
    left, right = pd.DataFrame({"key": ["b", "c", "a"]}), pd.DataFrame({"key": ["a", "b"], "n": [1, 2]})
    pd.testing.assert_frame_equal(left_join(left, right, ["key"]), left.merge(right, how="left"))
    with pytest.raises(ValueError, match="repeats a key"):
        left_join(left, pd.concat([right, right]), ["key"])
