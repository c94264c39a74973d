from string import ascii_letters, digits

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vidsift.urls import public_name, without_secrets

VIDEO = "https://host/a.mp4"
SIGNED = {
    "s3": "X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Credential=A%2Fs3&X-Amz-Date=20260101T000000Z"
    "&X-Amz-Expires=60&X-Amz-SignedHeaders=host&X-Amz-Security-Token=t&X-Amz-Signature=f0",
    "old s3": "AWSAccessKeyId=A&Signature=x%3D&Expires=1",
    "cloudfront": "Policy=e30_&Signature=x~&Key-Pair-Id=K",
    "google": "X-Goog-Algorithm=RSA&X-Goog-Credential=a&X-Goog-Date=1&X-Goog-Signature=f",
    "old google": "GoogleAccessId=a@b.c&Expires=1&Signature=x",
    "azure": "sp=r&st=2026-01-01T00:00:00Z&se=2026-01-02&spr=https&sv=2024-11-04&sr=b&sig=x%3D",
}
NAMES = "token access_token authToken KEY apikey api-key client_secret password auth %74oken"


@pytest.mark.parametrize("fields", [*SIGNED.values(), *(f"{name}=x" for name in NAMES.split())])
def test_secret_fields_go_and_the_others_stay(fields):
    assert public_name(f"{VIDEO}?{fields}") == VIDEO
    assert public_name(f"{VIDEO}?id=1&{fields}&v=a%20b#t=5") == f"{VIDEO}?id=1&v=a%20b#t=5"
    assert without_secrets(f"error: {VIDEO}?{fields}: HTTP 403") == f"error: {VIDEO}: HTTP 403"


@pytest.mark.parametrize(
    ("url", "public"),
    [
        ("https://me:p@ss@host:8/a.mp4", "https://host:8/a.mp4"),
        ("https://me:p/s#s@host/a.mp4", VIDEO),
        ("s3://id:secret@bucket/a.mp4", "s3://bucket/a.mp4"),
        ("http://host/a b.mp4?token=x", "http://host/a b.mp4"),
        (f"{VIDEO}#access_token=x", VIDEO),
        (f"{VIDEO}?u=http%3A%2F%2Fb%2F%3Fkey%3Dx", f"{VIDEO}?u=http%3A%2F%2Fb%2F"),
    ],
)
def test_secrets_in_other_places(url, public):
    assert public_name(url) == public
    assert without_secrets(f"'{url}' or ({url}).") == f"'{public}' or ({public})."


@pytest.mark.parametrize(
    "name",
    [
        f"{VIDEO}?author=me&keyframe=2&monkey=1&st=30&expires=never&&x",
        f"{VIDEO}?",
        "https://host:8080/@me/a@2x.mp4",
        "http://[::1]:8080/@me.mp4",
        "abfs://container@account.dfs.core.windows.net/a.mp4",
        "folder/what?token=1.mp4",
    ],
)
def test_what_is_no_secret_stays_as_it_is(name):
    assert public_name(name) == without_secrets(name) == name


@given(st.text(), st.text(ascii_letters + digits + "%-_~+=", max_size=20), st.text())
def test_no_text_keeps_a_secret(before, tail, after):
    text = f"{before} https://me:SECRET{tail}@host/a?id=1&token=SECRET{tail} {after}"
    assert "SECRET" not in without_secrets(text)
    assert "https://host/a?id=1 " in without_secrets(text)
