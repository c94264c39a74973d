import pytest

from vidsift.corpus.worker import thread_limits

NAMES = "VIDSIFT_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"


@pytest.mark.parametrize(
    ("user", "expected"),
    [
        ({}, "4"),
        ({"VIDSIFT_THREADS": "2"}, "2"),
        ({"OMP_NUM_THREADS": "1"}, "1"),
        ({"OMP_NUM_THREADS": "3,2", "MKL_NUM_THREADS": "4"}, "3"),
        ({"OMP_NUM_THREADS": "64", "MKL_NUM_THREADS": "0", "VIDSIFT_THREADS": ""}, "4"),
    ],
)
def test_a_worker_stays_within_its_share_and_the_users_limits(user, expected):
    assert thread_limits(4, user) == dict.fromkeys(NAMES, expected)
