import pytest

from tests.moderation.desk import Desk


@pytest.fixture
def desk(catalogue, photos):
    """Has the cat registered."""
    desk = Desk(catalogue)
    desk.register("cat", photos["cat"], title="Chelsea", holder="Studio", published_at="2020-01-01")
    desk.revise()
    return desk
