from tests.service.fixtures import *  # noqa: F403
