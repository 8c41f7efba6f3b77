"""Takes over a Redis from the workers of an earlier format.

All that they stored is read as it is. They cannot read what these workers write, and would call sound
uploads `unreadable`. So the two never work side by side: these wait until those are gone.
"""

from copyhound_workers import keys
from copyhound_workers.service import Service
from copyhound_workers.status import replicas


def take_over(service: Service) -> bool:
    """Whether this version may work now. From then on, an earlier one refuses to start."""
    database = service.database
    if int(database.redis.get(database.key.format) or keys.FORMAT) < keys.FORMAT:
        # A running index worker reports, and one of the running verify workers is the reviser.
        if replicas(service) or database.redis.exists(database.key.turn(keys.REVISER)):
            return False
        database.redis.set(database.key.format, keys.FORMAT)
    return True
