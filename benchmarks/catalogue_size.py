"""How recall, false verdicts and cost move with the size of the catalogue.

    OMP_NUM_THREADS=1 OPENCV_FOR_THREADS_NUM=1 python -m benchmarks.catalogue_size SET PADDING

SET has references/, uploads/ and truth.csv. PADDING is a catalogue of other pictures. For the two
small sizes, the set's references are split into catalogues, and a copy meets the one with its work.
"""

import sys
import tempfile
import time
from functools import cache
from pathlib import Path

from copyhound import Catalogue, pipeline
from copyhound.benchmarking.labelled_set import LabelledSet
from copyhound.benchmarking.results import Results
from copyhound.catalogue.intake import register_all
from copyhound.catalogue.manifest import Entry
from copyhound.catalogue.rights import Rights
from copyhound.catalogue.upgrading import bring_up_to_date
from copyhound.findings import REVIEW_SCORE, VIOLATION_SCORE
from copyhound.pictures import decode
from copyhound.shortlist import Index
from copyhound.threads import cores


def main(truth, padding, catalogue):
    wanted = [Entry(path, path.name, Rights()) for path in truth.references]
    answers = register_all(catalogue, wanted, jobs=cores(), descriptors=False)
    names = [answer.reference_id for answer in answers if answer.outcome == "indexed"]
    work_of = {upload: names.index(name) for upload, name in sorted(truth.copies) if name in names}

    def with_references(index, start, size):
        for name in names[start : start + size]:
            index.add(name, catalogue.subject(name).features)
        return index

    @cache
    def part(start, size):
        return with_references(Index(), start, size)

    def subject(reference_id):
        return catalogue.subject(reference_id) or padding.subject(reference_id)

    bring_up_to_date(padding, cores())
    padded = with_references(padding.follower.index, 0, len(names))
    sizes = [1, 100, len(names), len(padded)]
    scores, milliseconds = {size: {} for size in sizes}, {size: [] for size in sizes}
    for number, (name, group) in enumerate(truth.groups.items()):
        start = time.process_time()
        picture = decode(truth.upload(name).read_bytes())
        upload = pipeline.upload_subject(picture)
        extraction, work = time.process_time() - start, work_of.get(name, number % len(names))
        for size in sizes:
            index = padded if size > len(names) else part(work // size * size, size)
            start = time.process_time()
            findings = pipeline.verify(upload, index.search(upload.features), subject)
            if group == "unrelated":
                milliseconds[size].append(1000 * (extraction + time.process_time() - start))
            scores[size] |= {(name, finding.reference_id): finding.score for finding in findings}

    print("| references | recall at 99% | `violation` recall | false `violation` | false `review` | ms |")
    print("|---|---|---|---|---|---|")
    for size in sizes:
        wrong = {pair: score for pair, score in scores[size].items() if pair not in truth.copies}
        accused = {pair: score for pair, score in wrong.items() if score >= VIOLATION_SCORE}
        found = sum(scores[size].get(pair, 0) >= VIOLATION_SCORE for pair in truth.copies)
        print(
            f"| {size:,} | {100 * Results(truth, scores[size], {}).recall_at(0.99):.1f} "
            f"| {100 * found / len(truth.copies):.1f} | {len(accused)} "
            f"| {sum(score >= REVIEW_SCORE for score in wrong.values()) - len(accused)} "
            f"| {sum(milliseconds[size]) / len(milliseconds[size]):.1f} |"
        )
        print(size, "false violations:", accused, file=sys.stderr)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(
            LabelledSet.read(Path(sys.argv[1])),
            Catalogue.open(sys.argv[2]),
            Catalogue.open(scratch, create=True),
        )
