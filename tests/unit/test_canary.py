"""The check that every test run makes for a leaked secret."""

from base64 import b64encode

import pytest

from tests.lab.product import CANARY, assert_no_secret


@pytest.mark.parametrize("before", ["", "a", "ab", '{"password":"'])
@pytest.mark.parametrize("after", ["", "z", '"}'])
def test_a_secret_is_seen_in_base64_at_any_offset(before, after):
    with pytest.raises(AssertionError, match="a secret reached"):
        assert_no_secret(b64encode(f"{before}{CANARY}{after}".encode()).decode())
