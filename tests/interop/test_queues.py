"""Stock clients get the same shares and the same answers from both schedulers.

Passing on stock shows that the tests expect what Hadoop really does.
"""

import json
from contextlib import ExitStack

import pytest

from tests.interop.queues import Elastane, Policy, Stock
from tests.interop.scenarios import SCENARIOS, percents

SIDES = [Elastane, pytest.param(Stock, marks=pytest.mark.slow)]


@pytest.fixture(scope="module", params=SIDES, ids=lambda side: side.name)
def cluster_with(request, tmp_path_factory):
    """Gives a cluster with a policy and a tree of queues. Only a new policy takes a restart."""
    side = None

    def provide(policy, tree):
        nonlocal side
        if side and side.policy == policy:
            side.refresh(tree)
        else:
            side = None
            stack.close()
            directory = tmp_path_factory.mktemp(request.param.name)
            side = stack.enter_context(request.param(directory, policy).running(tree))
        return side

    with ExitStack() as stack:
        yield provide


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.name)
def test_steady_shares(cluster_with, scenario):
    side = cluster_with(scenario.policy, scenario.tree)
    mode = "hold" if scenario.policy.preempts else "churn"
    shares = json.loads(side.java("Contest", mode, *map(str, scenario.rivals)))
    assert shares == [rival.expects(side.name) for rival in scenario.rivals]


@pytest.mark.parametrize("suite", ["AskTest", "QueueTest"])
def test_suite_passes(cluster_with, suite):
    tree = {"a": {"capacity": "25%", "maximum": "75%"}, **percents(default=75)}
    side = cluster_with(Policy(preempts=True, has_licences=True), tree)
    side.java("org.junit.runner.JUnitCore", suite)
