"""Seeded bodies of many builds, with no names and no skin, and with things on them that are not limbs."""

import cProfile

import numpy as np
import pytest
import rigs

from footfall.motion import quat
from footfall.retarget.bones import Bones
from footfall.retarget.mapping import humanoid


def body(seed):
    random = np.random.default_rng(seed)
    between, chance = random.uniform, lambda odds: random.random() < odds
    parents, heads, roles = [], [], {}

    def chain(parent, points, *names):
        for point, role in zip(points, [*names, *[None] * len(points)]):
            parents.append(parent)
            heads.append(np.array(point, float))
            parent = len(heads) - 1
            roles.update({role: parent} if role else {})
        return parent

    def line(start, step, count):
        return [np.add(start, np.multiply(step, i)) for i in range(count)]

    leg, trunk, arm, ankle = between(0.4, 1.0), between(0.35, 0.6), between(0.4, 0.75), between(0.05, 0.12)
    hip_x, shoulder_x, top = between(0.07, 0.14), between(0.14, 0.25), ankle + leg + trunk
    hips = chain(chain(-1, [(0, 0, 0)]) if chance(0.6) else -1, [(0, 0, ankle + leg + between(-0.02, 0.08))], "hips")
    spines = int(random.integers(1, 6))
    chest = chain(hips, line((0, 0, ankle + leg + 0.12), (0, 0, (trunk - 0.2) / spines), spines))
    head = chain(chain(chest, [(0, 0, top + 0.04)]) if chance(0.8) else chest, [(0, 0, top + 0.13)])
    knee_at, elbow_at, droop = between(0.42, 0.58), between(0.45, 0.58), between(0, 1.2)
    clavicles, twists, fingers, toes, hair, skirt, wings, poles = (
        chance(odds) for odds in (0.8, 0.25, 0.5, 0.7, 0.3, 0.3, 0.2, 0.3)
    )
    if chance(0.3):
        chain(hips, line((0, 0.1, ankle + leg), (0, 0.15, -0.05), 5))  # a tail
    for side, sign in (("L", 1), ("R", -1)):
        mirror, out = np.array([sign, 1, 1]), np.array([sign * np.cos(droop), 0, -np.sin(droop)])
        shoulder = np.array([sign * shoulder_x, 0, top])
        elbow, wrist = shoulder + out * arm * elbow_at + [0, 0.01, 0], shoulder + out * arm
        start = chain(chest, [(sign * 0.03, 0, top)]) if clavicles else chest
        upper, fore = (
            chain(start, [shoulder, (shoulder + elbow) / 2][: 1 + twists], f"upper_arm.{side}"),
            [elbow, (elbow + wrist) / 2],
        )
        hand = chain(chain(upper, fore[: 1 + twists], f"forearm.{side}"), [wrist], f"hand.{side}")
        for finger in range(4 * fingers):
            chain(hand, line(wrist + out * 0.08 + [0, 0.02 * finger - 0.03, 0], out * 0.03, 3))
        points = [
            (hip_x, 0, ankle + leg),
            (hip_x, -0.015, ankle + leg * knee_at),
            (hip_x, 0, ankle),
            (hip_x, -0.12, 0.02),
        ]
        chain(hips, np.array(points[: 3 + toes]) * mirror, f"thigh.{side}", f"shin.{side}", f"foot.{side}")
        for wanted, parent, extra in (
            (hair, head, line((0.1, 0.05, top + 0.25), (0.03, 0.02, -0.16), 5)),
            (skirt, hips, line((hip_x + 0.05, 0.05, ankle + leg), (0.04, 0.02, -leg / 5), 4)),
            (wings, chest, line((0.06, 0.12, top - 0.1), (0.13, 0.08, 0.05), 3)),
            (poles, 0, [(hip_x, -0.5, ankle + leg / 2)]),
        ):
            chain(parent, np.array(extra) * mirror) if wanted else None
    heads = quat.rotate(quat.yaw(between(-3, 3)), np.array(heads)) * 10 ** between(-2, 2)
    tails = heads + (heads - heads[parents]) * 0.5
    return Bones(tuple(map(str, range(len(heads)))), tuple(parents), heads, tails, quat.identity(len(heads))), roles


@pytest.mark.parametrize("batch", range(4))
def test_limbs_are_found_by_shape_alone(batch):
    wrong = {}
    for seed in range(50 * batch, 50 * batch + 50):
        bones, expected = body(seed)
        found = humanoid.detect(bones).roles
        if misses := {role: (found.get(role), bone) for role, bone in expected.items() if found.get(role) != str(bone)}:
            wrong[seed] = misses
    assert not wrong


def hairy(strands):
    """A plain body with strands of five bones on its head."""
    plan = rigs.plain()
    for strand in range(strands):
        start = (0.1 * np.cos(strand), 0.1 * np.sin(strand), 1.7)
        plan.dangle(plan.roles["head"], f"strand{strand}_", start, (0, 0, -0.05 - 1e-5 * strand), 5)
    places = {name: place for place, name in enumerate(plan.bones)}
    parents = tuple(places.get(parent, -1) for parent, _ in plan.bones.values())
    heads = np.array([head for _, head in plan.bones.values()], float)
    return Bones(tuple(places), parents, heads, heads, quat.identity(len(heads))), plan.roles


def test_the_work_of_mapping_grows_in_step_with_the_bones():
    calls = []
    for strands in (30, 300):
        bones, roles = hairy(strands)
        with cProfile.Profile() as profile:
            mapped = humanoid.detect(bones).roles
        calls.append(sum(entry.callcount for entry in profile.getstats()))
        assert all(mapped[role] == roles[role] for role in humanoid.REQUIRED)
    assert calls[1] < 11 * calls[0]
