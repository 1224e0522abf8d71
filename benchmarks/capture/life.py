"""In-between held-out capture from keys a second apart, with and without life, and compare its liveliness."""

from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np

from ...motion import measures
from ...motion.arrays import Array, norm
from ...motion.errors import FootfallError
from ...motion.skeleton import FPS
from ...samples import mannequin
from ...training.data import corpus, manifests
from ..measure import track
from . import captured, naturalness

SPACING = 30
LIVES = (0.0, 1.0)
PLOTTED_KINDS = ("walk", "everyday", "dance", "sport and fight")
PLOTTED_JOINTS = {"hips": "hips", "head": "head", "hand.R": "wrist", "shin.L": "knee", "foot.L": "ankle"}


@dataclass(frozen=True, eq=False)
class Trial:
    """The joints of one take on the baked rig."""

    performer: str
    truth: Array
    solved: Array  # the truth after Fix Feet, so that a classifier cannot go by the solver's marks
    bezier: Array
    ours: dict[float, Array]  # for each of LIVES


def trial(rig: bpy.types.Object, sample: corpus.Sample, performer: str, seed: int, library: str) -> Trial:
    clip, ours = captured.middle(sample.clip, SPACING), {}
    for life in LIVES:
        bezier = captured.keyed(rig, clip, SPACING).joints
        bpy.ops.footfall.inbetween(life=life, seed=seed, library=library)
        ours[life] = track(rig, 0, len(clip) - 1).joints
    truth = captured.keyed(rig, clip, 1).joints
    if np.asarray(clip.contacts).any():
        bpy.ops.footfall.fix_feet()
    return Trial(performer, truth, track(rig, 0, len(clip) - 1).joints, bezier, ours)


def _totals(joints: Array, truth: Array) -> Array:
    """Pose error, acceleration, jitter and the upper body's movement in each band, weighted by the take's length."""
    jitter = norm(np.diff(joints, 3, axis=0)).mean()
    bands = naturalness.band_amplitudes(joints)[:, naturalness.UPPER].mean(1)
    return np.array([measures.pose_error(joints, truth), naturalness.acceleration(joints), jitter, *bands]) * len(truth)


def _ratios(trials: list[Trial], life: float) -> Array:
    """Pose error over Bezier's, and the other measures over the truth's."""
    reference = np.sum([_totals(each.truth, each.truth) for each in trials], 0)
    reference[0] = sum(_totals(each.bezier, each.truth)[0] for each in trials)
    return np.sum([_totals(each.ours[life], each.truth) for each in trials], 0) / reference


def _told_apart(labelled: list[tuple[Array, bool, str]]) -> float:
    """The classifier's accuracy on motions, each with its label and performer."""
    rows = [naturalness.windows(joints) for joints, _, _ in labelled]
    labels, performers = (np.repeat([each[i] for each in labelled], [len(each) for each in rows]) for i in (1, 2))
    return naturalness.accuracy(np.concatenate(rows), labels, performers)


def report(data: Path, split: str, most: int, library: str, plot: Path | None = None) -> None:
    entries, rig = manifests.entries(data), mannequin.add(bpy.context)
    performers = {entry.name: entry.performer for entry in entries}
    kinds = {
        kind: [trial(rig, sample, performers[sample.name], seed, library) for seed, sample in enumerate(samples)]
        for kind, samples in captured.held_out(data, split, most).items()
    }
    if not (every := [each for trials in kinds.values() for each in trials]):
        raise FootfallError(f"{data} has no take of over two seconds. Give a folder that does.")
    print("\nKeys a second apart. Pose error is over Bezier's, and the rest are over the capture's.\n")
    bands = "".join(f" {low} to {high} Hz |" for low, high in naturalness.BANDS)
    print(f"| Kind | Takes | Life | Pose error | Vigour | Jitter |{bands}\n" + "|---" * 9 + "|")
    for kind, trials in (kinds | {"all": every}).items():
        for life in LIVES:
            print(f"| {kind} | {len(trials)} | {life:g} |" + "".join(f" {x:.2f} |" for x in _ratios(trials, life)))
    if len({each.performer for each in every}) > 1:
        _report_naturalness(every)
    if plot:
        _plot({kind: trials[len(trials) // 2] for kind, trials in kinds.items()}, plot)


def _plot(trials: dict[str, Trial], out: Path) -> None:
    """The speeds of some joints beside the capture's, for one take of each of a few kinds."""
    from matplotlib.figure import Figure

    kinds = [each for each in PLOTTED_KINDS if each in trials] or list(trials)[:4]
    figure = Figure((3.2 * len(kinds), 7), layout="constrained")
    for kind, column in zip(kinds, figure.subplots(len(PLOTTED_JOINTS), len(kinds), sharex="col", squeeze=False).T):
        motions = {"capture": trials[kind].solved} | {f"Life {life:g}": trials[kind].ours[life] for life in LIVES}
        for axes, (name, label) in zip(column, PLOTTED_JOINTS.items()):
            for (source, joints), colour in zip(motions.items(), ("black", "lightsteelblue", "tab:orange")):
                speeds = norm(np.diff(joints[: 5 * SPACING + 1, measures.JOINTS.index(name)], axis=0)) * FPS
                axes.plot(np.arange(len(speeds)) + 0.5, speeds, color=colour, label=source, linewidth=1.2)
            axes.set(ylabel=f"{label}, m/s" * (kind == kinds[0]), xticks=range(0, len(speeds) + 1, SPACING))
            axes.grid(axis="x")
        column[0].set(title=kind)
        column[-1].set(xlabel="frame, with a key on each line")
    figure.axes[0].legend()
    figure.savefig(out, dpi=85)
    print(f"Wrote {out}")


def _report_naturalness(trials: list[Trial]) -> None:
    seconds = sum(len(each.truth) // naturalness.WINDOW for each in trials)
    print(f"\nHow often a classifier tells a second of motion from capture, over {seconds} seconds. Chance is 0.5.\n")
    print("| Motion | Accuracy |\n|---|---|")
    halves = [(each.solved, number % 2 == 1, each.performer) for number, each in enumerate(trials)]
    print(f"| Other capture | {_told_apart(halves):.2f} |")
    capture = [(each.solved, True, each.performer) for each in trials]
    motions = {"Bezier curves": [each.bezier for each in trials]}
    motions |= {f"Life {life:g}": [each.ours[life] for each in trials] for life in LIVES}
    for name, made in motions.items():
        others = [(joints, False, each.performer) for joints, each in zip(made, trials)]
        print(f"| {name} | {_told_apart(capture + others):.2f} |")
