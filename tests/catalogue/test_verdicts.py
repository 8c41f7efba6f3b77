from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from copyhound import CopyhoundError, Licence, Rights, Thresholds, Verdict
from copyhound.catalogue import Reference
from copyhound.findings import Finding, Region
from copyhound.verdicts import GRAVEST_FIRST, judge

WHOLE = Region(((0, 0), (1, 0), (1, 1), (0, 1)), 1.0)
CORNER = Region(((0, 0), (0.4, 0), (0.4, 0.4), (0, 0.4)), 0.16)
LICENSED = {"licences": [{"uploader": "shop", "from": "2024-03-01", "until": "2024-03-31"}]}


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def reference(name="work", **rights):
    return {name: Reference(id=name, sha256="0", rights=Rights(**rights), registered_at="2024-01-01")}


def found(score=0.99, name="work", region=WHOLE):
    return Finding(name, score, region, WHOLE)


def outcome(verdict):
    return verdict.verdict, verdict.reason


@pytest.mark.parametrize(
    ("score", "wanted"),
    [
        (0.29, ("clear", None)),
        (0.3, ("review", "uncertain")),
        (0.89, ("review", "uncertain")),
        (0.9, ("violation", None)),
    ],
)
def test_the_thresholds_divide_the_scores(score, wanted):
    assert outcome(judge([found(score)], reference(), thresholds=Thresholds(0.3, 0.9))) == wanted


@pytest.mark.parametrize(("review", "violation"), [(0.9, 0.3), (0, 0.5), (0.5, 1.5), (float("nan"), 0.9)])
def test_thresholds_that_make_no_sense_are_refused(review, violation):
    with pytest.raises(CopyhoundError):
        Thresholds(review, violation)


@pytest.mark.parametrize(
    ("uploader", "moment", "wanted"),
    [
        ("shop", "2024-02-29T23:59", ("violation", None)),
        ("shop", "2024-03-01T00:00", ("licensed", "licence")),
        ("shop", "2024-03-31T23:59", ("licensed", "licence")),
        ("shop", "2024-04-01T00:00", ("violation", None)),
        ("stranger", "2024-03-15T00:00", ("violation", None)),
        (None, "2024-03-15T00:00", ("review", "uploader_unknown")),
    ],
)
def test_a_licence_is_judged_at_the_time_of_upload(uploader, moment, wanted):
    assert outcome(judge([found()], reference(**LICENSED), uploader, at(moment))) == wanted


def test_the_holder_may_upload_their_own_work():
    references = reference(holder_accounts=["studio"])
    assert outcome(judge([found()], references, "studio")) == ("licensed", "holder")
    assert outcome(judge([found()], references)) == ("review", "uploader_unknown")


def test_an_upload_older_than_the_work_is_only_reviewed():
    early = at("2023-06-01")
    assert outcome(judge([found()], reference(), "x", early)) == ("review", "uploaded_before_publication")
    assert judge([found()], reference(published_at="2020-01-01"), "x", early).verdict == "violation"


def test_a_match_names_no_other_licensee():
    references = reference(
        licences=[Licence(uploader="shop"), Licence(uploader="rival")], holder_accounts=["own"]
    )
    text = judge([found()], references, "shop").model_dump_json()
    assert "shop" in text
    assert "rival" not in text
    assert '"own"' not in text


def test_a_pause_ends_by_itself():
    assert judge([found()], reference(paused_until="2999-01-01")) == Verdict(verdict="clear")
    assert judge([found()], reference(paused_until="2020-01-01")).verdict == "violation"


def test_a_shadow_is_counted_and_never_named():
    verdict = judge([found()], reference(shadow=True))
    assert (verdict.verdict, verdict.shadowed, verdict.dismissed) == ("clear", ("work",), ())
    assert "work" not in verdict.model_dump_json()


def test_a_held_or_withdrawn_reference_accuses_nobody():
    held = {"work": reference()["work"].model_copy(update={"conflicts": ("other",)})}
    assert judge([found()], held) == judge([found()], {}) == Verdict(verdict="clear")


def test_nobody_can_claim_free_content():
    references = reference() | reference("template", free=True)
    verdict = judge([found(), found(name="template")], references)
    assert verdict.verdict == "clear"
    assert [match.reason for match in verdict.dismissed] == ["free_content"] * 2


def test_a_work_pasted_onto_free_content_is_still_claimed():
    references = reference() | reference("template", free=True)
    verdict = judge([found(region=CORNER), found(name="template")], references)
    assert [(match.reference_id, match.verdict) for match in verdict.matches] == [("work", "violation")]


def test_a_trial_and_a_flood_cap_violations():
    assert outcome(judge([found()], reference(), trial=True)) == ("review", "trial_mode")
    assert outcome(judge([found()], reference(), flooding={"work"})) == ("review", "reference_flooding")


@pytest.mark.parametrize("score", [0.1, 0.5, 0.99])
@pytest.mark.parametrize(
    ("decision", "wanted"), [("confirmed", "violation"), ("permitted", "licensed"), ("not_a_copy", "clear")]
)
def test_a_decision_overrules_the_score(score, decision, wanted):
    assert judge([found(score)], reference(), decisions={"work": decision}).verdict == wanted


RIGHTS = st.fixed_dictionaries(
    {"shadow": st.booleans(), "free": st.booleans(), "holder_accounts": st.sampled_from([[], ["a"], ["b"]])}
)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.floats(0, 1), RIGHTS), max_size=5), st.sampled_from([None, "a"]), st.booleans())
def test_an_upload_takes_its_gravest_match_in_any_order(pairs, uploader, trial):
    findings = [found(score, str(number)) for number, (score, _) in enumerate(pairs)]
    references = {str(n): reference(str(n), **rights)[str(n)] for n, (_, rights) in enumerate(pairs)}
    verdict = judge(findings, references, uploader, trial=trial)
    assert verdict == judge(reversed(findings), references, uploader, trial=trial)
    assert verdict.verdict == min(
        (m.verdict for m in verdict.matches), key=GRAVEST_FIRST.index, default="clear"
    )
    assert all(match.reason for match in verdict.matches if match.verdict == "review")
    assert not (trial and verdict.verdict == "violation")
    assert Verdict.model_validate_json(verdict.model_dump_json()).matches == verdict.matches
