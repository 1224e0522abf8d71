"""The inputs of DIRECT and BRICKS. Their features are computed inside the graphs, so they exist only once."""

from ...motion.body import HUMAN

WINDOW = 128  # frames that a network sees at once
JOINTS = len(HUMAN.skeleton)
FEET = len(HUMAN.legs)
LEG_JOINTS = [joint for leg in HUMAN.legs for joint in (*leg.joints, leg.toe)]
# The tags of takes that the networks learn to tell apart.
LABELS = tuple(
    "neutral zombie injured skip crouch crawl sneak proud old drunk happy sad angry scared march childish".split()
)

# The shape of one frame of each. An input whose "given" flag is zero is ignored.
INPUTS: dict[str, tuple[int, ...]] = {
    "valid": (),  # zero on the padding of a short window
    "rotations": (JOINTS, 4),
    "root": (3,),
    "known": (JOINTS + 1,),  # for each rotation, and then for the root's position
    "path": (3,),  # x, y and heading
    "path_given": (),
    "style": (len(LABELS),),
    "ground": (),  # height under the root
    "ground_given": (),
    "targets": (JOINTS, 3),  # world positions
    "targets_given": (JOINTS,),
    "planted": (FEET,),
    "planted_given": (),
}
GUIDE_INPUTS = tuple(name for name in INPUTS if not name.startswith("planted"))
