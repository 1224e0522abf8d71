"""What the animator is told about a ragdoll bake."""

from typing import Any

import bpy

from ...keyframes import fcurves, nla
from ...motion.arrays import norm
from ...ragdoll.results import Failed, Mode
from ...ragdoll.simulate import Simulated
from ...ragdoll.simulator import body

MOST_EVENTS = 8  # that are named


def explain(failure: Failed, frame: int) -> str:
    if failure.kind == "inside":
        return (
            f'The character is inside the collider "{failure.collider}" on frame {frame}. '
            "Move one of them, or start on a frame where they are apart."
        )
    if failure.collider:
        return (
            f'The simulation diverged on frame {frame}, at "{failure.collider}". '
            "Slow that object down, and do not let it crush the character or another object."
        )
    return f"The simulation diverged on frame {frame}. Smooth the animation there, or end the range before it."


def assist_used(simulated: Simulated) -> dict[str, float]:
    """Forces as shares of the body's weight, and the torque in newton metres. Get-ups are counted apart."""
    take = simulated.take
    rising, forces = take.modes == Mode.RISING, norm(take.assist[:, :3]) / body.WEIGHT
    used = {
        "mean": forces[~rising].mean(),
        "peak": forces[~rising].max(),
        "torque": norm(take.assist[~rising, 3:]).mean(),
        "get_up": forces[rising].mean() if rising.any() else 0.0,
    }
    return {name: round(float(value), 4) for name, value in used.items()}


def summary(name: str, start: int, end: int, used: dict[str, float], events: list[dict[str, Any]]) -> str:
    verbs = {"fell": "fell", "limp": "went limp", "blocked": "was stopped", "rose": "was up again"}
    told = [
        f"{verbs[each['kind']]} on frame {each['frame']}" + (f' ("{each["collider"]}")' if each["collider"] else "")
        for each in events[:MOST_EVENTS]
    ]
    text = f'Simulated "{name}" over frames {start} to {end}. '
    text += f"It {', '.join(told)}{', and so on' * (len(events) > MOST_EVENTS)}. " if told else ""
    text += (
        f"Assist: {used['mean']:.0%} of its weight on average and {used['peak']:.0%} at most, "
        f"with {used['torque']:.0f} N m of torque on average"
        if used["peak"]
        else "Assist: none"
    )
    return text + (f". Getting up was lifted by {used['get_up']:.0%} of its weight" if used["get_up"] else "")


def warnings(obj: bpy.types.Object, end: int, simulated: Simulated, events: list[dict[str, Any]]) -> list[str]:
    warnings = [
        f"The body could not balance on frame {each['frame']}, with nothing hitting it and an assist of up to "
        f"{assist_used(simulated)['peak']:.0%} of its weight. Raise Assist or Strength to hold that motion"
        for each in events
        if each["kind"] == "fell" and not each["collider"]
    ][:1]
    if not simulated.rejoined and nla.animated(obj)[1] > end + fcurves.SAME_FRAME:
        warnings.append(
            f"The body is not back with its source on frame {end}, so the animation cuts there. "
            "Extend the range, or key what follows"
        )
    return warnings
