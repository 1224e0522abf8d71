"""Small robots of the tests' own, written as URDF or MJCF. They face +X, with Z up."""

from typing import NamedTuple

import numpy as np

X, Y, Z = np.eye(3)


class Hinge(NamedTuple):
    name: str
    parent: str
    offset: tuple
    axis: np.ndarray
    low: float
    high: float
    speed: float = 12.0


def _chain(side, parent, rows):
    sign, hinges = 1 if side == "left" else -1, []
    for name, (x, y, z), axis, low, high in rows:
        low, high = (low, high) if sign > 0 or axis is Y else (-high, -low)
        hinges.append(Hinge(f"{side}_{name}", parent, (x, sign * y, z), axis, low, high))
        parent = hinges[-1].name
    return hinges


def legs(parent="base", drop=0.08, rolls=True):
    """The hip's three axes do not meet."""
    rows = [
        ("hip_yaw", (0, 0.08, -drop), Z, -0.6, 0.6),
        ("hip_roll", (0.03, 0.005, -0.04), X, -0.4, 0.8),
        ("hip_pitch", (-0.03, 0.02, -0.02), Y, -2.0, 0.9),
        ("knee", (0, 0, -0.3), Y, -0.1, 2.4),
        ("ankle_pitch", (0, 0, -0.29), Y, -0.9, 0.6),
        ("ankle_roll", (0, 0, -0.015), X, -0.3, 0.3),
    ]
    return [each for side in ("left", "right") for each in _chain(side, parent, rows[: 5 + rolls])]


def arms(parent, rise, wrists=True):
    """At zero the forearms point forwards."""
    rows = [
        ("shoulder_pitch", (0, 0.12, rise), Y, -3.0, 2.0),
        ("shoulder_roll", (0, 0.06, -0.01), X, -0.3, 2.6),
        ("shoulder_yaw", (0, 0, -0.08), Z, -1.4, 4.0),
        ("elbow", (0.01, 0, -0.13), Y, -1.0, 1.8),
        ("wrist_roll", (0.1, 0, 0), X, -2.0, 2.0),
        ("wrist_yaw", (0.09, 0, 0), Z, -1.2, 1.2),
    ]
    return [each for side in ("left", "right") for each in _chain(side, parent, rows[: 4 + 2 * wrists])]


WAIST = [Hinge("waist", "base", (0, 0, 0.03), Z, -1.5, 1.5), Hinge("torso", "waist", (0, 0, 0.02), Y, -0.4, 0.8)]
NECK = [Hinge("neck", "torso", (0, 0, 0.34), Z, -1.2, 1.2), Hinge("skull", "neck", (0, 0, 0.04), Y, -0.5, 0.6)]
FULL = [*arms("torso", 0.27), *legs(), *WAIST, *NECK]  # not in the order of the tree
SPARE = [*legs(rolls=False), WAIST[0], *arms("waist", 0.3, wrists=False)]  # no ankle rolls, no wrists and no neck
HUNG = [*arms("base", 0.15), Hinge("pelvis", "base", (0, 0, -0.12), Z, -1.5, 1.5), *legs("pelvis")]  # from its chest


def _text(values):
    return " ".join(f"{each:g}" for each in values)


def _centre(name):
    return (0.1, 0, 0) if name.endswith("elbow") else (0.02, 0, -0.02) if "ankle" in name else (0, 0, 0)


def urdf(hinges=FULL, extra="", visual=""):
    """`visual` is a geometry for the root link."""

    def link(name, more=""):
        inertia = '<inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/>'
        mass = f'<inertial><origin xyz="{_text(_centre(name))}"/><mass value="1"/>{inertia}</inertial>'
        return f'<link name="{name}">{mass}{more}</link>'

    lines = ['<robot name="Pip">', link("base", visual and f"<visual><geometry>{visual}</geometry></visual>")]
    for each in hinges:
        lines += [
            link(each.name),
            f'<joint name="{each.name}_joint" type="revolute"><parent link="{each.parent}"/><child link="{each.name}"/>'
            f'<origin xyz="{_text(each.offset)}"/><axis xyz="{_text(each.axis)}"/>'
            f'<limit lower="{each.low}" upper="{each.high}" velocity="{each.speed}" effort="50"/></joint>',
        ]
    return "\n".join([*lines, extra, "</robot>"])


def mjcf(hinges=FULL, extra="", heading=0, ref=0):
    """In degrees, as MJCF is by default, with its sizes in a class. `ref` is added to every angle."""

    def below(parent):
        return "".join(
            f'<body name="{each.name}" pos="{_text(each.offset)}"><geom pos="{_text(_centre(each.name))}"/>'
            f'<joint name="{each.name}_joint" axis="{_text(each.axis)}" ref="{ref}" '
            f'range="{_text(np.degrees([each.low, each.high]) + ref)}"/>{below(each.name)}</body>\n'
            for each in hinges
            if each.parent == parent
        )

    root = f'<body name="base" pos="1 2 0.8" euler="0 0 {heading}" childclass="part"><freejoint/><geom/>'
    return (
        '<mujoco model="Pip"><default><default class="part"><geom type="box" size="0.04 0.02 0.02"/></default>'
        f'</default><worldbody><geom type="plane" size="5 5 1"/>{root}{below("base")}</body></worldbody>'
        f"{extra}</mujoco>"
    )
