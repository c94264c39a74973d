import os

import pytest
import spoken


@pytest.fixture(scope="session")
def real_speech():
    pytest.importorskip("faster_whisper")
    is_installed = spoken.READINGS.exists() and any(spoken.GREETINGS.glob("fr*"))
    if not is_installed and not os.environ.get("VIDSIFT_TEST_ALL"):
        pytest.skip("needs Debian's pocketsphinx-testdata and asterisk-core-sounds-fr-gsm")
