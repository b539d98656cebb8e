"""Contests between greedy masters for a cluster of 24 slots, and who should hold how many."""

from dataclasses import dataclass, field

from tests.interop.queues import SLOT_MB, Policy


@dataclass(frozen=True)
class Rival:
    queue: str
    holds: int  # Containers, in the steady state.
    on_stock: int | None = None  # If that differs; the scenario then says why.
    user: str = "alice"
    priority: int = 0
    memory_slots: int = 1
    vcores: int = 1

    def __str__(self):
        memory_mb = self.memory_slots * SLOT_MB
        return f"{self.user},{self.queue},{self.priority},{memory_mb},{self.vcores}"

    def expects(self, side):
        return self.on_stock if side == "stock" and self.on_stock is not None else self.holds


@dataclass(frozen=True)
class Scenario:
    name: str
    tree: dict
    rivals: list[Rival]  # In order of arrival. The first takes all that it may.
    policy: Policy = field(default_factory=Policy)


def percents(**capacities):
    return {name: {"capacity": f"{percent}%"} for name, percent in capacities.items()}


def weights(**capacities):
    return {name: {"capacity": f"{weight}w"} for name, weight in capacities.items()}


def one_queue(settings):
    return {"a": {"capacity": "100%", **settings}}


NESTED = {"team": {"capacity": "75%", "queues": weights(x=2, y=1)}, **percents(b=25)}
MEMORY_HEAVY = {"memory_slots": 4, "vcores": 1}
CPU_HEAVY = {"memory_slots": 1, "vcores": 2}

SCENARIOS = [
    Scenario("percentages", percents(a=25, b=75), [Rival("a", 6), Rival("b", 18)]),
    Scenario("weights", weights(a=1, b=2, c=3), [Rival("a", 4), Rival("b", 8), Rival("c", 12)]),
    Scenario("nested", NESTED, [Rival("y", 6), Rival("b", 6), Rival("x", 12)]),
    Scenario("idle_capacity_stays_in_its_branch", NESTED, [Rival("b", 6), Rival("y", 18)]),
    Scenario(
        "idle_capacity_is_lent_in_proportion",
        percents(a=12.5, b=37.5, c=50),
        [Rival("a", 6), Rival("b", 18)],
    ),
    Scenario(
        "borrowing_stops_at_the_maximum",
        {"a": {"capacity": "25%", "maximum": "50%"}, **percents(b=75)},
        [Rival("a", 12)],
    ),
    Scenario(
        "a_parents_maximum_binds_its_children",
        {"team": {"capacity": "25%", "maximum": "50%", "queues": weights(x=2, y=1)}}
        | percents(b=75),
        [Rival("y", 4), Rival("x", 8)],
    ),
    # Stock checks a user's limit before a grant, not after, so in the next four it grants one more.
    Scenario(
        "user_limit_factor",
        {"a": {"capacity": "25%", "user-limit-factor": 1.5}, **percents(b=75)},
        [Rival("a", 9, on_stock=10), Rival("a", 0), Rival("a", 9, on_stock=10, user="bob")],
    ),
    Scenario(
        "a_user_waits_if_the_minimum_leaves_nothing",
        one_queue({"user-minimum-share": "50%"}),
        [
            Rival("a", 12, on_stock=13),
            Rival("a", 12, on_stock=11, user="bob"),
            Rival("a", 0, user="carol"),
        ],
    ),
    Scenario(
        "a_second_application_gains_a_user_nothing",
        one_queue({"user-minimum-share": "25%", "order": "fair"}),
        [
            Rival("a", 4, on_stock=5),
            Rival("a", 4),
            Rival("a", 8, user="bob"),
            Rival("a", 8, on_stock=7, user="carol"),
        ],
    ),
    Scenario(
        "users_share_equally_above_the_minimum",
        one_queue({"user-minimum-share": "25%"}),
        [
            Rival("a", 8, on_stock=9),
            Rival("a", 8, on_stock=9, user="bob"),
            Rival("a", 8, on_stock=6, user="carol"),
        ],
    ),
    Scenario("fifo", one_queue({"order": "fifo"}), [Rival("a", 24), Rival("a", 0, user="bob")]),
    Scenario(
        "fair",
        one_queue({"order": "fair"}),
        [Rival("a", 8), Rival("a", 8), Rival("a", 8, user="bob")],
    ),
    Scenario("priority", one_queue({"order": "fifo"}), [Rival("a", 0), Rival("a", 24, priority=5)]),
    # Stock's fair order ignores priority.
    Scenario(
        "priority_in_fair_order",
        one_queue({"order": "fair"}),
        [Rival("a", 0, on_stock=12), Rival("a", 24, on_stock=12, priority=5)],
    ),
    # Each has two thirds of the resource that it takes most of.
    Scenario(
        "dominant_shares_between_queues",
        percents(a=50, b=50),
        [Rival("a", 4, **MEMORY_HEAVY), Rival("b", 8, **CPU_HEAVY)],
    ),
    # Here each has 15 of the 24. Stock's fair order compares memory alone, whatever the calculator.
    Scenario(
        "dominant_shares_within_a_queue",
        one_queue({"order": "fair"}),
        [
            Rival("a", 5, on_stock=4, memory_slots=3, vcores=1),
            Rival("a", 3, on_stock=4, memory_slots=3, vcores=5),
        ],
    ),
    # Each has half of the memory, and together they have more vcores than the node.
    Scenario(
        "memory_alone",
        percents(a=50, b=50),
        [Rival("a", 3, **MEMORY_HEAVY), Rival("b", 12, **CPU_HEAVY)],
        Policy(share_by="memory"),
    ),
    # With preemption there is no churn: no master gives anything back.
    Scenario(
        "a_late_queue_gets_its_guarantee",
        percents(a=25, b=75),
        [Rival("a", 6), Rival("b", 18)],
        Policy(preempts=True),
    ),
    # Preemption restores the guarantee. Capacity beyond that changes hands only as containers end.
    Scenario(
        "preemption_and_idle_capacity",
        percents(a=25, b=25, c=50),
        [Rival("a", 18), Rival("b", 6)],
        Policy(preempts=True),
    ),
]
