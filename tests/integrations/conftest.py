import pytest
import stamped


@pytest.fixture(scope="session")
def uneven(tmp_path_factory):
    """A picture's number is its time in tenths of a second, and most numbers are missing."""
    path = tmp_path_factory.mktemp("uneven") / "uneven.mp4"
    return stamped.write(path, numbers=[*range(12), 90, 91, 250, 400, 401, 402, 600])
