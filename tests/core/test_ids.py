import re
import time

from hypothesis import given
from hypothesis import strategies as st

from bridle.ids import ID_PATTERN, id_from, new_id

numbers = st.integers(0, 2**85 - 1)


@given(numbers, numbers)
def test_ids_sort_as_their_numbers_do(first, second):
    assert re.fullmatch(f"run_{ID_PATTERN}", id_from("run", first))
    assert (id_from("run", first) < id_from("run", second)) == (first < second)


def test_a_later_id_sorts_later():
    made = []
    for _ in range(200):
        made.append(new_id("run"))
        time.sleep(0.00001)

    assert made == sorted(set(made))
