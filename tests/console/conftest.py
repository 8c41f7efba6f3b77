import pytest

from tests.console.site import serving
from tests.service.fixtures import *  # noqa: F403


@pytest.fixture
def bare_site(service):
    with serving(service) as site:
        yield site


@pytest.fixture
def site(bare_site, photos):
    """Has the cat registered."""
    bare_site.desk.register("cat", photos["cat"], title="Chelsea", holder="Studio", published_at="2020-01-01")
    return bare_site
