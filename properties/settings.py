"""What Footfall stores in a .blend: the panel's settings on the scene, and the bone map on each rig."""

import math

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from ..inference.registry import ENGINES
from ..motion.dials import DIALS
from . import overrides, preferences
from .posing import HANDLE_ITEMS, FootfallPointTarget, FootfallRotationTarget
from .preferences import RELATIVE

VERSION = 1
LAST_FRAME = 1_048_574  # Blender's own limit
UNMET = -LAST_FRAME - 1

# Enum values are stored as their numbers, so a number must never be reused.
ENGINE_ITEMS = [
    ("AUTO", "Automatic", "The engine that does best in the benchmark at this kind of work", 0),
    *(
        (name, each.label, each.description + ". For a person, paths only" * ("keys" not in each.honours), each.number)
        for name, each in ENGINES.items()
    ),
]
FACING_ITEMS = [
    ("FORWARD", "Forward", "Face the way that the path goes", 0),
    ("BACKWARD", "Backward", "Walk backwards", 1),
    ("LEFT", "Left", "Face to the left of the path, and go sideways", 2),
    ("RIGHT", "Right", "Face to the right of the path, and go sideways", 3),
    ("TRACK", "Object", "Keep facing an object", 4),
]
STYLE_ITEMS = [
    ("NEUTRAL", "Neutral", "Take the manner from the key poses", 0),
    ("ZOMBIE", "Zombie", "Lurch on stiff legs, with the arms held out", 1),
    ("INJURED", "Injured", "Limp, with a hand on the bad leg", 2),
    ("SKIP", "Skip", "Hop on each foot in turn", 3),
    ("CROUCH", "Crouch", "Walk low, on bent knees", 4),
    ("CRAWL", "Crawl", "Go on the belly, slowly", 5),
    ("SNEAK", "Sneak", "Creep with long, high steps", 6),
    ("PROUD", "Proud", "Stroll with the chest out", 7),
    ("OLD", "Old", "Stoop, and take short steps", 8),
    ("HAPPY", "Happy", "Bounce, with a big swing of the arms", 9),
    ("SAD", "Sad", "Trudge with the head down", 10),
    ("ANGRY", "Angry", "Stamp along, leaning forward", 11),
    ("MARCH", "March", "Lift the knees high", 12),
    ("ACTION", "From Action", "Take the gait or the posture of one of your own actions", 13),
]
PART_ITEMS = [
    ("HAND_R", "Right Hand", "The wrist", 0),
    ("HAND_L", "Left Hand", "The wrist", 1),
    ("FOOT_R", "Right Foot", "The ankle", 2),
    ("FOOT_L", "Left Foot", "The ankle", 3),
    ("HIPS", "Hips", "", 4),
    ("HEAD", "Head", "", 5),
    ("BODY", "Whole Body", "A ghost of the rig, which you pose and place", 6),
]
TRAINER_ITEMS = [
    ("LEARNED_MATCHING", "Learned Motion Matching", "For paths. The quickest to take on a performer's look", 0),
    ("DIRECT", "Direct", "For in-betweens and paths", 1),
    ("BRICKS", "Motion Bricks", "For in-betweens and paths", 2),
    ("PFNN", "Phase-Functioned Network", "For paths", 3),
    ("MANN", "Mode-Adaptive Network", "For people on paths", 4),
    ("MANN_ANIMAL", "Animal", "The same for four legs", 5),
    ("RAGDOLL", "Ragdoll", "Its balance", 6),
]
SMART_ITEMS = [
    ("PICK_UP", "Pick Up", "Close a hand on it, or both, and carry it", 0),
    ("PRESS", "Press", "Stand in front of it, and push", 1),
    ("SIT", "Sit", "Turn round, sit on it for a while, and get up", 2),
    ("STEP_OVER", "Step Over", "Lift each foot over it", 3),
    ("PUT_DOWN", "Put Down", "Put what is in hand on this surface", 4),
    ("OPEN", "Open", "Push a door open. It is hinged at its origin", 5),
    ("HAND_OVER", "Hand Over", "Give it to the partner", 6),
    ("SHAKE_HANDS", "Shake Hands", "Meet the partner, and shake hands", 7),
]
HAND_ITEMS = [
    ("AUTO", "Automatic", "The nearer hand, or both for a large prop", 0),
    ("LEFT", "Left", "", 1),
    ("RIGHT", "Right", "", 2),
    ("BOTH", "Both", "", 3),
]


OUTPUT_ITEMS = [
    ("KEYS", "Keys", "Into the active action", 0),
    ("NLA", "NLA Strip", "Push the active action down unchanged, and add a strip with an influence slider", 1),
    ("ACTION", "New Action", "Into a new action. The active one is kept as it is", 2),
]
PARTS_ITEMS = [
    ("LEGS", "Legs", "And the hips", 1),
    ("SPINE", "Spine", "", 2),
    ("ARMS", "Arms", "", 4),
    ("HEAD", "Head", "And the neck", 8),
    ("FINGERS", "Fingers", "Those that you have not keyed or posed", 16),
]
ROOT_ITEMS = [
    ("HIPS", "Hips", "The hips travel, and the root stays", 0),
    ("ROOT", "Root", "The root bone travels, or the object if there is none", 1),
    ("IN_PLACE", "In Place", "Nothing travels", 2),
]
ORIGIN_ITEMS = [
    ("AUTO", "Automatic", "Source for authored clips, and Start for capture", 0),
    ("SOURCE", "Source", "Keep the clip's place about its origin, and its height", 1),
    ("START", "Start", "Start where the rig stands, on the floor", 2),
]
LEAD_ITEMS = [("AUTO", "Either", "", 0), ("LEFT", "Left", "", 1), ("RIGHT", "Right", "", 2)]


class OutputProperties:
    """The panel has these, and so does every operator that bakes."""

    output: EnumProperty(name="Output", items=OUTPUT_ITEMS, options={"SKIP_SAVE"})
    parts: EnumProperty(
        name="Parts",
        description="What to generate. The other parts keep the curves that they have",
        items=PARTS_ITEMS,
        default={name for name, *_ in PARTS_ITEMS},
        options={"ENUM_FLAG", "SKIP_SAVE"},
    )
    key_tolerance: FloatProperty(
        name="Tolerance (m)",
        description="0 keys every frame. More makes the fewest keys that keep each joint within this many metres",
        min=0,
        soft_max=0.05,
        max=1,
        step=0.1,
        precision=3,
        options={"SKIP_SAVE"},
    )
    step: IntProperty(
        name="Step",
        description="Hold each pose for this many frames: 2 is on twos. Over 1, it wins over the tolerance",
        default=1,
        min=1,
        max=12,
        options={"SKIP_SAVE"},
    )
    root_motion: EnumProperty(name="Root Motion", items=ROOT_ITEMS, options={"SKIP_SAVE"})
    root_turn: BoolProperty(
        name="Turning", description="Root motion takes the body's turns", default=True, options={"SKIP_SAVE"}
    )
    root_height: BoolProperty(
        name="Height",
        description="Root motion takes the climb of steps and slopes",
        default=True,
        options={"SKIP_SAVE"},
    )
    avoid: BoolProperty(
        name="Avoid Collisions",
        description="Keep the character's skin out of itself, the ground and the set. Your key poses stay as they are",
        default=True,
        options={"SKIP_SAVE"},
    )
    loop: BoolProperty(name="Loop", description="Make the last frame repeat the first", options={"SKIP_SAVE"})


class DialProperties:
    """The panel has these, where they can be keyed, and so does every generator."""

    second_style: EnumProperty(name="Second Style", items=STYLE_ITEMS, options={"SKIP_SAVE"})


DialProperties.__annotations__ |= {
    name: FloatProperty(
        name=each.label,
        description=each.description,
        default=each.default,
        min=each.least,
        max=each.most,
        subtype="ANGLE" if each.is_angle else "FACTOR",
        options={"SKIP_SAVE", "ANIMATABLE"},
    )
    for name, each in DIALS.items()
}


def _is_other_armature(_self: bpy.types.PropertyGroup, obj: bpy.types.Object) -> bool:
    return obj.type == "ARMATURE" and obj != bpy.context.object


def _own_speeds(self: "FootfallSettings", _context: bpy.types.Context) -> None:
    self.usual_speeds = False


class FootfallSettings(bpy.types.PropertyGroup, OutputProperties, DialProperties):
    version: IntProperty(default=VERSION, options={"HIDDEN"})
    use_range: BoolProperty(name="Limit Range", description="Work on these frames only, and not on all of the keys")
    frame_start: IntProperty(name="Start", default=1, min=-LAST_FRAME, max=LAST_FRAME)
    frame_end: IntProperty(name="End", default=120, min=-LAST_FRAME, max=LAST_FRAME)
    style: EnumProperty(name="Style", items=STYLE_ITEMS, options=set())
    style_action: PointerProperty(name="Action", description="For the style From Action", type=bpy.types.Action)
    prop: PointerProperty(
        name="Prop",
        description="A mesh to make a smart object of",
        type=bpy.types.Object,
        poll=lambda _, obj: obj.type == "MESH",
    )
    engine: EnumProperty(name="Engine", items=ENGINE_ITEMS)
    seed: IntProperty(name="Seed", description="Another seed gives another take", min=0)
    lead: EnumProperty(name="Leading Foot", description="The foot to set off with", items=LEAD_ITEMS, options=set())
    live: BoolProperty(
        name="Live Update",
        description="When a key pose, proxy, footprint or curve changes, make the frames that it affects again",
        options=set(),
    )
    show_handles: BoolProperty(
        name="Auto Pose",
        description="Show handles on the character. Drag one, and the whole body follows",
        options=set(),
    )
    show_ghosts: BoolProperty(name="Ghosts", description="Draw the poses round this frame", options=set())
    show_body: BoolProperty(name="Show Volume", description="Draw the shapes that stand for the skin", options=set())
    show_trails: BoolProperty(
        name="Trails", description="Draw where the head, hands and feet go. Drag a dot to change that", options=set()
    )
    library: StringProperty(
        name="Library",
        description="A model pack to use in place of a shipped one, or a folder of clips to match",
        subtype="DIR_PATH",
        options=RELATIVE,
    )
    use_actions: BoolProperty(
        name="Match Actions", description="Follow paths by matching this file's other actions for the rig"
    )
    action_filter: StringProperty(name="Containing", description="Match only the actions whose names contain this")
    ground: PointerProperty(
        name="Ground", description="A mesh to walk on. With none, the floor is level", type=bpy.types.Object
    )
    ground_collection: PointerProperty(
        name="Or Collection", description="Meshes to walk on, if no one mesh is chosen", type=bpy.types.Collection
    )
    obstacles: PointerProperty(
        name="Set",
        description="The meshes to keep clear of. With none, all that are visible and keep still",
        type=bpy.types.Collection,
    )
    partner: PointerProperty(
        name="Partner", description="For Hand Over and Shake Hands", type=bpy.types.Object, poll=_is_other_armature
    )
    gaze_target: PointerProperty(name="Look At", description="An object to look at", type=bpy.types.Object)
    clip: PointerProperty(name="Clip", description="An action of this rig's to play", type=bpy.types.Action)
    trainer: EnumProperty(name="Model", items=TRAINER_ITEMS, options=set())
    clips: StringProperty(
        name="Clips", description="A folder of BVH, FBX or glTF files", subtype="DIR_PATH", options=RELATIVE
    )
    pack: StringProperty(
        name="Pack", description="A new folder for the trained model", subtype="DIR_PATH", options=RELATIVE
    )
    minutes: FloatProperty(name="Minutes", description="How long to train for", default=10, min=0.1, options=set())
    show_overlay: BoolProperty(
        name="Show Path and Footprints", description="Draw them for the selected characters", default=True
    )
    usual_speeds: BoolProperty(
        name="Usual Speeds", description="Walk and run as suits the character's size", default=True, options=set()
    )
    walk_speed: FloatProperty(name="Walk (m/s)", default=1.25, min=0, options=set(), update=_own_speeds)
    run_speed: FloatProperty(name="Run (m/s)", default=3.2, min=0, options=set(), update=_own_speeds)
    set_root_motion: EnumProperty(name="Root Motion", items=ROOT_ITEMS, default="ROOT", options=set())
    prefix: StringProperty(name="Prefix", description="Text to start the name of each action of the set with")
    takes: StringProperty(name="Takes", description="A pattern, such as Walk*, for the takes or actions to retarget")
    origin: EnumProperty(name="Origin", items=ORIGIN_ITEMS, options=set())
    mirror: BoolProperty(name="Mirror", description="Exchange the source's left and right", options=set())
    source_root: BoolProperty(
        name="Source's Root Motion",
        description="Put it on the root bone, even if Root Motion is set to Hips",
        default=True,
        options=set(),
    )
    trim: BoolProperty(name="Trim", description="Retarget only these frames of the source", options=set())
    trim_start: IntProperty(name="Start", default=1, min=-LAST_FRAME, max=LAST_FRAME, options=set())
    trim_end: IntProperty(name="End", default=120, min=-LAST_FRAME, max=LAST_FRAME, options=set())
    source: PointerProperty(
        name="Source",
        description="The animated armature to take motion from",
        type=bpy.types.Object,
        poll=_is_other_armature,
    )


def _picked(self: "FootfallRole", _context: bpy.types.Context) -> None:
    self.picked, self.doubt, self.number = True, False, self.id_data.data.bones.find(self.bone)


class FootfallRole(bpy.types.PropertyGroup):
    """Its name is the role."""

    bone: StringProperty(name="Bone", description="The bone that plays this role", update=_picked)
    doubt: BoolProperty(description="Footfall is not sure of this one")
    picked: BoolProperty(description="Chosen by the animator, so kept when the rig is analysed again")
    number: IntProperty(default=-1, description="The bone's place in the armature, which finds it after a rename")


class FootfallBodyPart(bpy.types.PropertyGroup):
    """The animator's changes to one shape of a character's volume. Its name is the shape's."""

    enabled: BoolProperty(
        name="Solid", description="Keep limbs and the ground out of this part", default=True, options=set()
    )
    scale: FloatProperty(
        name="Scale", description="Its size, against the skin's", default=1, min=0.1, max=3, step=1, options=set()
    )


def _retimed(self: "FootfallProxy", context: bpy.types.Context) -> None:
    if self.marker and (marker := context.scene.timeline_markers.get(self.marker)):
        marker.frame = self.marked = self.frame


class FootfallProxy(bpy.types.PropertyGroup):
    """On an object that has a rig here. It is a proxy, or else the socket that a smart object's proxies hang from."""

    version: IntProperty(options={"HIDDEN"})
    rig: PointerProperty(name="Character", type=bpy.types.Object, poll=lambda _, obj: obj.type == "ARMATURE")
    enabled: BoolProperty(name="Enabled", default=True, options=set())
    part: EnumProperty(name="Part", items=PART_ITEMS, options=set())
    frame: IntProperty(
        name="Frame",
        description="Under a smart object, this counts from that object's frame",
        options=set(),
        update=_retimed,
    )
    hold: IntProperty(name="Hold", description="For how many more frames it holds", min=0, options=set())
    tolerance: FloatProperty(
        name="Tolerance",
        description="0 is exact. More lets natural motion win within that distance",
        subtype="DISTANCE",
        min=0,
        options=set(),
    )
    use_rotation: BoolProperty(
        name="Match Rotation", description="Turn the part's bone as this is turned", options=set()
    )
    curve: PointerProperty(
        name="Curve",
        description="The part goes along this curve, from its first point on Frame to its last when Hold ends",
        type=bpy.types.Object,
        poll=lambda _, obj: obj.type == "CURVE",
    )
    planted: BoolProperty(name="On the Ground", description="Stand the foot on the ground below this", options=set())
    prop: StringProperty(description="What it was last seen parented to, so that a deleted prop is noticed")
    smart: StringProperty(name="Smart Object", description="On a socket: the name of what the character does there")
    socket: StringProperty(description="On a socket: the rule that placed it on its mesh")
    approach: EnumProperty(
        name="Approach",
        items=[
            ("FIXED", "Fixed", "The character faces along the socket's -Y", 0),
            ("EITHER", "Either Side", "The socket turns half round for a character that comes from behind it", 1),
            ("ANY", "Any Side", "The socket turns to suit the character", 2),
            ("FREE", "Free", "The socket stays as it is, and the character stands where it likes", 3),
        ],
        options=set(),
    )
    kind: StringProperty(description="On a beat that has no proxies: a handling, GAZE or ACTION", options={"HIDDEN"})
    hand: EnumProperty(name="Hand", items=HAND_ITEMS, options=set())
    partner: PointerProperty(name="Partner", type=bpy.types.Object, poll=lambda _, obj: obj.type == "ARMATURE")
    target: PointerProperty(name="Target", description="What is looked at", type=bpy.types.Object)
    action: PointerProperty(name="Clip", type=bpy.types.Action)
    marker: StringProperty(description="The name of its marker on the timeline", options={"HIDDEN"})
    marked: IntProperty(description="The frame that the marker was last put on", options={"HIDDEN"})
    met_on: IntProperty(default=UNMET, description="The frame that a path last gave it", options={"HIDDEN"})
    when_met: BoolProperty(
        name="When the Path Gets There",
        description="Use it only if a path meets it, and let the path set the frame until you change that",
        default=True,
        options=set(),
    )


class FootfallFootprint(bpy.types.PropertyGroup):
    """On an object that has a rig here."""

    version: IntProperty(options={"HIDDEN"})
    rig: PointerProperty(name="Character", type=bpy.types.Object)
    number: IntProperty(options={"HIDDEN"})
    foot: IntProperty(options={"HIDDEN"})
    start: FloatProperty(name="Lands", description="The frame", step=100, precision=0, options=set())
    end: FloatProperty(name="Leaves", description="The frame", step=100, precision=0, options=set())
    pinned: BoolProperty(
        name="Pinned", description="Keep it when the motion is generated again. Editing one pins it", options=set()
    )
    laid: FloatVectorProperty(size=6, description="Its place, heading and frames at the last bake", options={"HIDDEN"})


class FootfallRig(bpy.types.PropertyGroup):
    version: IntProperty(options={"HIDDEN"})
    fingerprint: StringProperty(options={"HIDDEN"})
    is_animal: BoolProperty(name="Four Legs", description="The arms in the map are forelegs", options=set())
    roles: CollectionProperty(type=FootfallRole)
    body_parts: CollectionProperty(type=FootfallBodyPart)
    path: PointerProperty(name="Path", description="A curve, or an animated object, to follow", type=bpy.types.Object)
    facing: EnumProperty(name="Facing", items=FACING_ITEMS, options=set())
    look_at: PointerProperty(name="Look At", type=bpy.types.Object)
    standing_ends: BoolProperty(
        name="Start and Stop",
        description="Set off from standing and come to a halt. Turn off to be on the move at both ends",
        default=True,
        options=set(),
    )
    progress: FloatProperty(
        name="Timing",
        description="On a curve: how far along it the character is. Key it to ease, wait or arrive on a frame",
        subtype="PERCENTAGE",
        min=0,
        max=100,
    )
    style: EnumProperty(name="Style", description="On a path: key this to change style along it", items=STYLE_ITEMS)
    proxy: PointerProperty(type=FootfallProxy)
    footprint: PointerProperty(type=FootfallFootprint)
    pinned: EnumProperty(
        name="Pinned", description="The parts that Auto Pose keeps in place", items=HANDLE_ITEMS, options={"ENUM_FLAG"}
    )
    show_prints: BoolProperty(description="Its footprints are laid out as objects", options={"HIDDEN"})
    take: IntProperty(default=1, description="The take that is shown", options={"HIDDEN"})
    first_seed: IntProperty(description="That of the first take", options={"HIDDEN"})
    first_engine: EnumProperty(items=ENGINE_ITEMS, description="That of the first take", options={"HIDDEN"})
    arm_spacing: FloatProperty(
        name="Arm Spacing",
        description="Hold retargeted arms further from the body",
        subtype="ANGLE",
        min=-math.pi / 4,
        max=math.pi / 3,
    )
    hip_height: FloatProperty(
        name="Hip Height",
        description="Raise or lower retargeted hips, as a share of the leg's length",
        subtype="PERCENTAGE",
        min=-40,
        max=10,
    )


CLASSES = (
    *preferences.CLASSES,
    FootfallPointTarget,
    FootfallRotationTarget,
    FootfallSettings,
    FootfallRole,
    FootfallBodyPart,
    FootfallProxy,
    FootfallFootprint,
    FootfallRig,
)


def register() -> None:
    for group in (FootfallRole, FootfallBodyPart, FootfallRig):
        overrides.allow(group)
    for each in CLASSES:
        bpy.utils.register_class(each)
    bpy.types.Scene.footfall = PointerProperty(type=FootfallSettings)
    bpy.types.Object.footfall = PointerProperty(type=FootfallRig, override={"LIBRARY_OVERRIDABLE"})
    overrides.register()


def unregister() -> None:
    overrides.unregister()
    del bpy.types.Object.footfall, bpy.types.Scene.footfall
    for each in reversed(CLASSES):
        bpy.utils.unregister_class(each)
