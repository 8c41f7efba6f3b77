"""What each kind of worker does with one entry. `drain` feeds them, and copes with what goes wrong."""

from copyhound_workers import keys
from copyhound_workers.stages.extract import Extract
from copyhound_workers.stages.index import Index
from copyhound_workers.stages.stage import Stage
from copyhound_workers.stages.verify import Verify

STAGES: dict[keys.StageName, type[Stage]] = {"extract": Extract, "index": Index, "verify": Verify}
