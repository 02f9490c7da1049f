import random

import pytest

from graphparity.graph.errors import UsageError
from graphparity.harness.campaign.schedule import BATCH_CASES, Schedule, parse_shard
from graphparity.harness.runs.summary import Summary


def work(summary, limit, rng):
    """Three workers do random parts of their ranges, and lose some of them whole."""
    schedule, out, done = Schedule(summary, limit), [], []
    while out or not schedule.exhausted:
        while len(out) < 3 and (taken := schedule.take(3 - len(out))):
            out.append(taken)
        start, stop = out.pop(rng.randrange(len(out)))
        reached = rng.choice([start, stop, rng.randint(start, stop)])
        schedule.settle(start, stop, reached)
        done += range(start, reached)
    return done


@pytest.mark.parametrize("seed", range(20))
def test_invocations_do_the_first_cases_once_each(seed):
    rng, summary, done = random.Random(seed), Summary(seed=0), []
    for limit in (rng.randint(1, 4000) for _ in range(3)):
        total = len(done) + limit
        done += work(summary, limit, rng)
        assert sorted(done) == list(range(total))


def test_shards_share_out_all_the_cases():
    parts = [work(Summary(seed=0, shard=(i, 3)), 2 * BATCH_CASES, random.Random(i)) for i in (1, 2, 3)]
    assert sorted(index for part in parts for index in part) == list(range(6 * BATCH_CASES))


def test_a_short_run_is_shared_among_the_workers():
    schedule = Schedule(Summary(seed=0), 100)
    assert [schedule.take(2), schedule.take(1), schedule.take(1)] == [(0, 50), (50, 100), None]


def test_shards_count_from_either_end():
    assert [parse_shard(text) for text in ("1/4", " 4 / 4 ", "0/4")] == [(1, 4), (4, 4), (4, 4)]


@pytest.mark.parametrize("text", ["5/4", "0/0", "-1/4", "1", "a/b", "1/2/3", "", "1/" + "9" * 5000])
def test_a_bad_shard_is_refused(text):
    with pytest.raises(UsageError, match="I/N"):
        parse_shard(text)
