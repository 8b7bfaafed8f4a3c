import itertools

import pytest

from tests.chaos import plan
from tests.chaos.audit import WrongRows
from tests.chaos.run import play


@pytest.mark.parametrize("seed", range(20))
def test_a_seed_gives_the_same_rounds_with_every_kind_and_no_two_faults_on_one_subject(seed):
    rounds = plan.rounds(seed, 200)
    assert rounds == plan.rounds(seed, 200) != plan.rounds(seed + 1, 200)
    assert sum(map(len, rounds)) == 200
    assert {fault.kind for faults in rounds for fault in faults} == plan.KINDS.keys()
    assert not any(a.takes & b.takes for faults in rounds for a, b in itertools.combinations(faults, 2))


@pytest.mark.slow
@pytest.mark.timeout(1200)
def test_no_row_is_lost_or_doubled_under_one_fault_of_each_kind(tmp_path):
    tally = play(tmp_path, plan.rounds(seed=1, count=len(plan.KINDS)), seed=1)
    assert tally.faults == dict.fromkeys(plan.KINDS, 1)
    assert tally.schema_changes


@pytest.mark.slow
@pytest.mark.timeout(1200)
def test_without_fencing_a_frozen_writer_spoils_the_target(tmp_path):
    with pytest.raises(WrongRows, match="The target's"):
        play(tmp_path, plan.rounds(seed=1, count=15, kinds=["freeze_writer"]), seed=1, fencing=False)
