"""Reading robots' files, and finding their bodies. None of it needs Blender."""

import re

import numpy as np
import pytest
from robot_files import FULL, HUNG, SPARE, WAIST, Hinge, X, Y, arms, legs, mjcf, urdf

from footfall.motion.errors import FootfallError
from footfall.robots import anatomy, files, primitives
from footfall.robots.meshes import STL_TRIANGLE, MeshFiles


def study(folder, text, encoding="utf-8"):
    (path := folder / "robot.xml").write_bytes(text.encode(encoding))
    return anatomy.study(files.read(path))


def links_of(found):
    return {role: found.robot.links[link].name for role, (link, _) in found.joints.items()}


def centres(found):
    return np.array([point for _, point in found.joints.values()])


@pytest.mark.parametrize(
    ("hinges", "expected"),
    [
        (FULL, ("base", "torso", "skull", "left_wrist_yaw", "right_ankle_roll")),
        (SPARE, ("base", "waist", "waist", "left_elbow", "right_ankle_pitch")),
        (HUNG, ("pelvis", "base", "base", "left_wrist_yaw", "right_ankle_roll")),
        (legs(), ("base", "base", "base", "base", "right_ankle_roll")),
    ],
)
def test_the_body_is_found_from_the_hinges(tmp_path, hinges, expected):
    found = study(tmp_path, urdf(hinges))
    assert tuple(links_of(found)[role] for role in ("hips", "chest", "head", "hand.L", "foot.R")) == expected
    assert links_of(found)["shin.L"] == "left_knee" and found.joints["thigh.L"][1][0] > 0.05
    assert found.scale == pytest.approx(0.61 / 0.85, abs=0.02)


@pytest.mark.parametrize("heading", [0, 90, 180, -37])
def test_a_robot_with_no_telling_names_faces_forwards_however_its_file_does(tmp_path, heading):
    text = re.sub("left|right|hip|knee|ankle|shoulder|elbow|wrist", lambda word: word[0][::-1], mjcf(heading=heading))
    np.testing.assert_allclose(centres(study(tmp_path, text)), centres(study(tmp_path, mjcf())), atol=1e-6)


@pytest.mark.parametrize(
    ("change", "encoding"),
    [
        (lambda text: text.replace("\n", "\r\n"), "utf-8-sig"),
        (lambda text: '\n\n<?xml version="1.0" encoding="UTF-16"?>\n' + text, "utf-16"),
        (lambda text: text + "<!-- fait à Montréal, déjà vérifié -->", "cp1252"),
    ],
)
@pytest.mark.parametrize("write", [urdf, mjcf])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, write, change, encoding):
    np.testing.assert_allclose(centres(study(tmp_path, change(write()), encoding)), centres(study(tmp_path, write())))


def test_a_world_link_and_undeclared_prefixes_change_nothing(tmp_path):
    extra = (
        '<link name="world"/><joint name="free" type="floating"><parent link="world"/><child link="base"/></joint>'
        "<gazebo><sensor:camera/></gazebo>"
    )
    found = study(tmp_path, urdf(extra=extra))
    assert found.robot.links[0].name == "base"
    np.testing.assert_allclose(centres(found), centres(study(tmp_path, urdf())))


def test_an_mjcf_scene_includes_its_robot(tmp_path):
    (tmp_path / "pip.xml").write_text(mjcf())
    scene = (
        '<mujoco><include file="pip.xml"/><worldbody><body><freejoint/><geom size="0.1"/></body></worldbody></mujoco>'
    )
    assert len(study(tmp_path, scene).robot.links) == len(FULL) + 1


SECOND_PARENT = '<joint name="rod" type="fixed"><parent link="base"/><child link="left_knee"/></joint>'
HIND = [each._replace(name=f"hind_{each.name}", parent=f"hind_{each.parent}") for each in legs()]
BACKWARDS = [each._replace(low=-2.4, high=0.1) if "knee" in each.name else each for each in FULL]
REFUSED = {
    'closed loop: the link "left_knee"': urdf(extra=SECOND_PARENT),
    "closed loop: an equality": mjcf(
        extra='<equality><connect body1="left_knee" body2="base" anchor="0 0 0"/></equality>'
    ),
    "no legs": urdf([*WAIST, *arms("torso", 0.27)]),
    "4 legs": urdf([*legs(), Hinge("hind_base", "base", (-0.5, 0, 0), X, -1, 1), *HIND]),
    "no ankle": urdf([each for each in FULL if "ankle" not in each.name])
    .replace('"left_knee"><inertial><origin xyz="0 0 0"', '"left_knee"><inertial><origin xyz="0 0 -0.15"')
    .replace('"right_knee"><inertial><origin xyz="0 0 0"', '"right_knee"><inertial><origin xyz="0 0 -0.15"'),
    "bends backwards": urdf(BACKWARDS),
    '"torso_joint" slides': urdf().replace('"torso_joint" type="revolute"', '"torso_joint" type="prismatic"'),
    "ball joint": mjcf().replace('<joint name="neck_joint"', '<joint type="ball" limited="false" name="neck_joint"'),
    "damaged on line 10": "\n".join(urdf().splitlines()[:10])[:-9],
    'line 4, the xyz of <origin> is "0 nan 0.27"': urdf().replace("0 0.12 0.27", "0 nan 0.27"),
    'the parent "tors", which is not a link': urdf().replace('parent link="torso"', 'parent link="tors"'),
    'second link called "base"': urdf(extra='<link name="base"/>'),
    "has no direction": urdf([*FULL, Hinge("ear", "skull", (0, 0, 0), 0 * Y, 0, 1)]),
    "lower limit": urdf([*FULL, Hinge("ear", "skull", (0, 0, 0), Y, 1, 0)]),
    "xacro": urdf(extra="<xacro:leg/>"),
    "MuJoCo cannot read it": mjcf(extra="<nonsense/>"),
    "<svg>": "<svg/>",
    "empty": "",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_robot_gets_its_true_cause(tmp_path, cause):
    with pytest.raises(FootfallError, match=re.escape(cause)):
        study(tmp_path, REFUSED[cause])


@pytest.mark.parametrize("write", [urdf, mjcf])
def test_any_damage_gives_a_robot_or_a_message(tmp_path, write):
    random, text, refused = np.random.default_rng(0), write(SPARE), 0
    values = list(re.finditer('(?<==")[^"]*', text))
    for _ in range(60):
        hit, junk = values[random.integers(len(values))], random.choice(["", "0", "0 0 0", "1e300", "base", "-1 9 x"])
        try:
            assert np.isfinite(centres(study(tmp_path, text[: hit.start()] + junk + text[hit.end() :]))).all()
        except FootfallError:
            refused += 1
    assert 10 < refused < 60


BOX = primitives.box(np.array([1.0, 2.0, 3.0]))
CORNERS = BOX.points[BOX.triangles]


def binary_stl():
    table = np.zeros(len(CORNERS), STL_TRIANGLE)
    table["corners"] = CORNERS
    return b"solid, as some exporters begin".ljust(80) + len(table).to_bytes(4, "little") + table.tobytes()


def lines(word, rows):
    return "".join(f"{word} {' '.join(map(str, row))}\n" for row in rows.tolist())


MESHES = {
    "a.STL": binary_stl(),
    "b.stl": ("solid b\n" + lines("vertex", CORNERS.reshape(-1, 3))).encode(),
    "c.obj": (lines("v", BOX.points) + lines("f", BOX.triangles + 1).replace("\n", "/1\n")).encode(),
    "d.dae": (
        '<COLLADA><asset><unit meter="0.01"/></asset><geometry id="g"><mesh><source id="s">'
        f'<float_array>{lines("", BOX.points)}</float_array></source><vertices id="v"><input semantic="POSITION" '
        'source="#s"/></vertices><triangles><input semantic="VERTEX" source="#v" offset="0"/>'
        f"<p>{lines('', BOX.triangles)}</p></triangles></mesh></geometry><library_visual_scenes><visual_scene><node>"
        '<scale>100 100 100</scale><instance_geometry url="#g"/></node></visual_scene></library_visual_scenes>'
        "</COLLADA>"
    ).encode(),
}


@pytest.mark.parametrize("name", MESHES)
def test_a_mesh_is_read_whole_or_not_at_all(tmp_path, name):
    (tmp_path / "urdf").mkdir()
    (tmp_path / name).write_bytes(MESHES[name])
    (tmp_path / f"cut {name}").write_bytes(MESHES[name][:40])
    meshes = MeshFiles(tmp_path / "urdf")
    mesh = meshes.get(f"package://pip_description/{name}")
    assert np.linalg.det(mesh.points[mesh.triangles]).sum() / 6 == pytest.approx(48)  # its volume, facing outwards
    assert meshes.get(f"../cut {name}") is None and meshes.get("absent.stl") is None
