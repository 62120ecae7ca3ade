from pathlib import Path

import pytest

from netedge.runtime import fingerprint


@pytest.mark.parametrize(
    ("file", "content", "matters"),
    [
        ("signals/linear.py", b"x = 2\n", True),
        ("signals/linear.py", b"x = 1\r\n", False),
        ("signals/linear.pxd", b"cdef int x", True),
        ("features/sets/price.yaml", b"up: close", True),
        ("examples/configs/etfs.yaml", b"seed: 1", False),
        ("signals/linear.so", b"built here", False),
    ],
)
def test_the_fingerprint_covers_what_can_change_a_result(monkeypatch, file, content, matters):
    def fingerprint_with(file, content):
        (path := Path("package", file)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return fingerprint.own_code.__wrapped__()

    monkeypatch.setattr(fingerprint, "__file__", "package/runtime/fingerprint.py")
    before = fingerprint_with("signals/linear.py", b"x = 1\n")
    assert (fingerprint_with(file, content) != before) == matters
