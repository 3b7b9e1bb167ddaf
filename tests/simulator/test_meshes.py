import base64
import json
import re
import struct
from pathlib import Path

import numpy as np
import pytest
import trimesh
from PIL import Image

from echoform.contracts import InputError
from echoform.simulator.targets import read_mesh
from echoform.simulator.targets.describe import describe_mesh
from echoform.simulator.targets.meshes import stored
from echoform.simulator.targets.meshes.files import mesh_files

# No two axes alike and no symmetry, so any wrong turn or mirroring shows.
CORNERS = np.array([(1, 1, 1), (9, 1, 1), (1, 3, 1), (1, 1, 5)], dtype=float)
FACES = np.array([(0, 2, 1), (0, 1, 3), (0, 3, 2), (1, 2, 3)])
WEDGE = CORNERS[FACES]
OBJ = "v 1 1 1\nv 9 1 1\nv 1 3 1\nv 1 1 5\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
# A cylinder of radius 250 mm and height 400 mm, and two spheres of radius 50 mm above it. Written by OpenCASCADE.
MAST = Path(__file__).with_name("data") / "mast.step"
# An outline of area 7 in the shape of a U: a fan from any corner covers the notch.
NOTCHED = [(0, 0), (3, 0), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3)]
SQUARE = [(0, 0, 0), (2, 0, 0), (2, 2, 0), (0, 2, 0)]
HALVES = {frozenset(SQUARE) - {SQUARE[corner]} for corner in (1, 3)}


def triangles_in(path, **placement):
    return read_mesh(path, **placement).triangles


def export(path, file_type=None):
    trimesh.Trimesh(CORNERS, FACES, process=False).export(path, file_type=file_type)
    return path


def save(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def area(triangles):
    return trimesh.triangles.area(triangles).sum()


def ply(vertices, faces):
    header = ["ply", "format ascii 1.0", f"element vertex {len(vertices)}", *(f"property float {a}" for a in "xyz")]
    header += [f"element face {len(faces)}", "property list uchar int vertex_indices", "end_header"]
    rows = [*vertices, *((len(face), *face) for face in faces)]
    return "\n".join(header + [" ".join(map(str, row)) for row in rows]) + "\n"


def dae(vertices, faces, asset="", transform="", url="#g"):
    numbers = " ".join(map(str, np.ravel(vertices)))
    return f"""<?xml version="1.0"?>
<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1"><asset>{asset}</asset>
<library_materials><material id="paint"><instance_effect url="#lost"/></material></library_materials>
<library_geometries><geometry id="g"><mesh>
<source id="p"><float_array id="a" count="{3 * len(vertices)}">{numbers}</float_array><technique_common>
<accessor source="#a" count="{len(vertices)}" stride="3"><param name="X" type="float"/><param name="Y" type="float"/>
<param name="Z" type="float"/></accessor></technique_common></source>
<vertices id="v"><input semantic="POSITION" source="#p"/></vertices>
<polylist count="{len(faces)}"><input semantic="VERTEX" source="#v" offset="0"/>
<vcount>{" ".join(str(len(face)) for face in faces)}</vcount>
<p>{" ".join(str(index) for face in faces for index in face)}</p></polylist></mesh></geometry></library_geometries>
<library_visual_scenes><visual_scene id="s"><node id="n">{transform}<instance_geometry url="{url}"/></node>
</visual_scene></library_visual_scenes><scene><instance_visual_scene url="#s"/></scene></COLLADA>"""


def gltf(folder, nodes=({"mesh": 0},), uri="wedge data.bin", **more):
    save(folder / "wedge data.bin", WEDGE.astype("<f4").tobytes())
    header = {
        "asset": {"version": "2.0"},
        "buffers": [{"uri": uri, "byteLength": 144}],
        "bufferViews": [{"buffer": 0, "byteLength": 144}],
        "accessors": [{"bufferView": 0, "componentType": 5126, "count": 12, "type": "VEC3"}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
        "images": [{"uri": "absent.png"}],
        "nodes": list(nodes),
        "scenes": [{"nodes": [0]}],
    }
    return save(folder / "wedge.gltf", json.dumps(header | more))


@pytest.mark.parametrize(
    ("name", "file_type"),
    [("a.stl", None), ("A.STL", "stl"), ("a.stl", "stl_ascii"), ("a.obj", None), ("a.Ply", "ply")],
)
def test_a_format_that_states_nothing_is_neither_turned_nor_moved(tmp_path, name, file_type):
    path = export(tmp_path / name, file_type)
    np.testing.assert_allclose(triangles_in(path, units="mm"), WEDGE / 1000)
    with pytest.raises(InputError, match=r"states no units, and measures 8 x 2 x 4. Give units"):
        triangles_in(path)


def test_gltf_is_metres_with_y_up_and_z_forward(tmp_path):
    for path in (export(tmp_path / "a.glb"), gltf(tmp_path)):
        np.testing.assert_allclose(triangles_in(path), WEDGE[..., [2, 0, 1]])
        np.testing.assert_allclose(triangles_in(path, up="y"), WEDGE[..., [2, 0, 1]])


def test_what_the_user_gives_wins(tmp_path):
    path = export(tmp_path / "a.glb")
    np.testing.assert_allclose(triangles_in(path, up="z", units="ft"), WEDGE * 0.3048)
    np.testing.assert_allclose(triangles_in(path, forward="-x"), WEDGE[..., [0, 2, 1]] * [-1, 1, 1])


@pytest.mark.parametrize("up", ["x", "-x", "y", "-y", "+z", "-z"])
def test_every_choice_of_axes_is_a_rotation(tmp_path, up):
    path = save(tmp_path / "a.obj", OBJ)
    for forward in {"x", "-x", "y", "-y", "z", "-z"} - {up[-1], f"-{up[-1]}"}:
        turned = triangles_in(path, units="m", up=up, forward=forward)
        np.testing.assert_allclose(np.linalg.det(turned), np.linalg.det(WEDGE), atol=1e-9)
        for axis, given in ((0, forward), (2, up)):
            sign = -1 if given[0] == "-" else 1
            np.testing.assert_array_equal(turned[..., axis], sign * WEDGE[..., "xyz".index(given[-1])])


def test_a_mesh_that_length_leaves_sideways_is_refused_until_forward_is_given(tmp_path, caplog):
    path = export(tmp_path / "broad.glb")
    with pytest.raises(InputError, match=r"65 m from bow to stern, and 130 m in the beam.*'forward: x'"):
        triangles_in(path, length=130)
    triangles_in(path)
    assert "broad.glb is wider than it is long" in caplog.text
    np.testing.assert_allclose(np.ptp(triangles_in(path, forward="x", length=130), axis=(0, 1)), [130, 65, 32.5])
    np.testing.assert_allclose(np.ptp(triangles_in(path, forward="z", length=130), axis=(0, 1)), [130, 260, 65])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"units": "m", "length": 3}, "units or length, not both"),
        ({"units": "furlong"}, "unknown units 'furlong'. Choose from: m, km"),
        ({"length": 0}, "length must be above 0"),
        ({"units": "m", "up": "w"}, "unknown axis 'w'"),
        ({"units": "m", "up": "y", "forward": "-y"}, "lie on one axis"),
        ({"units": "m", "up": "x"}, r"up \(x\) and forward \(x\) lie on one axis: give both"),
    ],
)
def test_a_placement_that_makes_no_sense_is_refused(tmp_path, given, message):
    with pytest.raises(InputError, match=message):
        triangles_in(save(tmp_path / "a.obj", OBJ), **given)


def test_gltf_nodes_place_each_instance(tmp_path):
    quarter_turn = [0, 0, np.sqrt(0.5), np.sqrt(0.5)]
    nodes = [
        {"children": [1, 2], "scale": [2, 2, 2]},
        {"mesh": 0, "translation": [100, 0, 0]},
        {"mesh": 0, "rotation": quarter_turn},
    ]
    found = triangles_in(gltf(tmp_path, nodes), up="z", forward="x")
    found = found[np.argsort(found[:, 0, 0] > 100, kind="stable")]
    expected = np.concatenate([WEDGE[..., [1, 0, 2]] * [-1, 1, 1], WEDGE + np.array([100, 0, 0])])
    np.testing.assert_allclose(found, 2 * expected, atol=1e-9)


def test_gltf_buffers_are_side_files_and_textures_are_not(tmp_path):
    path = gltf(tmp_path, uri="wedge%20data.bin")
    assert mesh_files(path) == [path, tmp_path / "wedge data.bin"]
    assert len(triangles_in(path)) == 4
    with pytest.raises(InputError, match=r"wedge.gltf: its geometry is in 'lost.bin', which is not beside it"):
        triangles_in(gltf(tmp_path, uri="lost.bin"))


@pytest.mark.parametrize("extension", ["EXT_meshopt_compression", "EXT_mesh_gpu_instancing", "ACME_new_shape"])
def test_a_gltf_extension_that_is_not_known_is_refused_by_name(tmp_path, extension):
    with pytest.raises(InputError, match=f"uses {extension}"):
        triangles_in(gltf(tmp_path, extensionsUsed=["KHR_materials_sheen", extension]))


def test_collada_units_up_axis_and_transforms_are_believed(tmp_path):
    asset, transform = '<unit meter="0.1"/><up_axis>Z_UP</up_axis>', "<translate>10 0 0</translate>"
    path = save(tmp_path / "a.dae", dae(CORNERS, FACES, asset, transform))
    np.testing.assert_allclose(triangles_in(path), (WEDGE + np.array([10, 0, 0])) / 10)
    np.testing.assert_allclose(triangles_in(save(path, dae(CORNERS, FACES))), WEDGE[..., [0, 2, 1]] * [1, -1, 1])


@pytest.mark.parametrize(
    ("tag", "lists"),
    [
        ("triangles", ["0 1 2 0 2 3"]),
        ("tristrips", ["1 0 2 3"]),
        ("trifans", ["0 1 2 3"]),
        ("polygons", ["0 1 2", "2 3 0"]),
    ],
)
def test_each_collada_primitive_takes_its_own_column_of_indices(tmp_path, tag, lists):
    inputs = '<input semantic="NORMAL" source="#p" offset="0"/><input semantic="VERTEX" source="#v" offset="1"/>'
    rows = "".join(f"<p>3 {' 3 '.join(indices.split())}</p>" for indices in lists)
    text = re.sub("(?s)<polylist.*</polylist>", f"<{tag}>{inputs}{rows}</{tag}>", dae(SQUARE, []))
    found = triangles_in(save(tmp_path / "a.dae", text), up="z")
    assert {frozenset(map(tuple, corners)) for corners in found.tolist()} == HALVES


@pytest.mark.parametrize(("mode", "indices"), [(4, [0, 1, 2, 0, 2, 3]), (5, [1, 0, 2, 3]), (6, [0, 1, 2, 3])])
def test_gltf_triangles_strips_and_fans_with_interleaved_positions(tmp_path, mode, indices):
    content = np.hstack([np.full((4, 2), 7), SQUARE]).astype("<f4").tobytes() + bytes(indices)
    path = gltf(
        tmp_path,
        uri=f"data:application/octet-stream;base64,{base64.b64encode(content).decode()}",
        bufferViews=[
            {"buffer": 0, "byteLength": 80, "byteStride": 20},
            {"buffer": 0, "byteOffset": 80, "byteLength": len(indices)},
        ],
        accessors=[
            {"bufferView": 0, "byteOffset": 8, "componentType": 5126, "count": 4, "type": "VEC3"},
            {"bufferView": 1, "componentType": 5121, "count": len(indices), "type": "SCALAR"},
        ],
        meshes=[{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1, "mode": one} for one in (mode, 1)]}],
    )
    found = triangles_in(path, up="z", forward="x")
    assert {frozenset(map(tuple, corners)) for corners in found.tolist()} == HALVES
    assert trimesh.triangles.cross(found)[:, 2].tolist() in ([4, 4], [-4, -4])


def nested_dae(depth):
    """Each level holds the one below twice. One of them is doubled in size, and then moved."""
    twice = "<node><translate>20 0 0</translate><scale>2 2 2</scale>{0}</node>{0}"
    nodes = ['<node id="n0" name="wedge"><instance_geometry url="#g"/></node>']
    nodes += [f'<node id="n{n + 1}">' + twice.format(f'<instance_node url="#n{n}"/>') + "</node>" for n in range(depth)]
    text = dae(CORNERS, FACES).replace('<instance_geometry url="#g"/>', f'<instance_node url="#n{depth}"/>')
    return text.replace("<scene>", f"<library_nodes>{''.join(nodes)}</library_nodes><scene>")


def test_collada_nodes_are_placed_at_each_use(tmp_path):
    body = read_mesh(save(tmp_path / "a.dae", nested_dae(1)), up="z")
    np.testing.assert_array_equal(body.triangles, [*2 * WEDGE + [20, 0, 0], *WEDGE])
    assert len(body.parts["wedge"]) == 8


def test_a_file_is_read_again_once_it_or_its_side_file_changes(tmp_path):
    path = gltf(tmp_path)
    before = triangles_in(path)
    save(tmp_path / "wedge data.bin", (2 * WEDGE).astype("<f4").tobytes())
    np.testing.assert_array_equal(triangles_in(path), 2 * before)


@pytest.mark.parametrize("suffix", ["obj", "ply", "dae"])
@pytest.mark.parametrize("first", range(0, 8, 3))
@pytest.mark.parametrize("step", [1, -1])
def test_quads_and_concave_faces_keep_their_area(tmp_path, suffix, first, step):
    dart = [(0, 0, 5), (2, 1, 5), (4, 0, 5), (2, 3, 5)]  # area 4
    vertices = [(x, 0.6 * y, 0.8 * y) for x, y in NOTCHED] + dart
    faces = [np.roll(np.arange(8), first)[::step], np.roll(np.arange(8, 12), first)[::step], (8, 9, 10)]
    lines = [f"v {x} {y} {z}" for x, y, z in vertices] + ["f " + " ".join(str(i + 1) for i in face) for face in faces]
    text = {"obj": "\n".join(lines), "ply": ply(vertices, faces), "dae": dae(vertices, faces)}[suffix]
    assert area(triangles_in(save(tmp_path / f"a.{suffix}", text), units="m")) == pytest.approx(7 + 4 + 2)


def test_ply_of_quads_alone(tmp_path):
    text = ply(SQUARE, [(0, 1, 2, 3)])
    header = text[: text.index("end_header\n") + 11].replace("ascii", "binary_little_endian").encode()
    for content in (text, header + np.array(SQUARE, "<f4").tobytes() + struct.pack("<B4i", 4, 0, 1, 2, 3)):
        assert area(triangles_in(save(tmp_path / "a.ply", content), units="m")) == pytest.approx(4)


SAVED_AS = {
    "byte order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "blank lines": lambda text: text.replace("\n", "\n\n"),
    "indented": lambda text: text.replace("\n", " \n  "),
    "tabs": lambda text: text.replace(" ", "\t"),
    "no last newline": str.rstrip,
}


@pytest.mark.parametrize("how", SAVED_AS)
def test_text_reads_the_same_however_it_was_saved(tmp_path, how):
    texts = {"obj": OBJ, "ply": ply(CORNERS, FACES), "stl": export(tmp_path / "clean.stl", "stl_ascii").read_text()}
    for suffix, text in texts.items():
        np.testing.assert_array_equal(
            triangles_in(save(tmp_path / f"a.{suffix}", SAVED_AS[how](text)), units="m"), WEDGE
        )


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_ply_comment_may_say_anything(tmp_path, encoding):
    comment = "comment Fähre, format binary, element face 9999999, end_header\n".encode(encoding)
    for content in (ply(CORNERS, FACES).encode(), export(tmp_path / "a.ply").read_bytes()):
        path = save(tmp_path / "a.ply", content.replace(b"element vertex", comment + b"element vertex"))
        np.testing.assert_array_equal(triangles_in(path, units="m"), WEDGE)


def test_obj_with_relative_indices_comments_and_textures(tmp_path):
    text = (
        "mtllib absent.mtl\no b\xe5t\nv 0 0 0 1 0 0\nv 1 0 0\nv 0 1 0 # C:\\ships\\\nf -3/1/1 -2/1/1 -1/1/1\n"
        "usemtl steel\nv 0 0 7\nv 1 0 7\nv 0 1 7\nl 1 2\nf -3//1 \\\n -2//1 -1//1\n"
    )
    triangle = np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0)])
    found = triangles_in(save(tmp_path / "a.obj", text.encode("latin-1")), units="m")
    np.testing.assert_array_equal(found, [triangle, triangle + np.array([0, 0, 7])])


@pytest.mark.parametrize("suffix", ["stl", "obj", "ply", "gltf", "glb", "dae", "3mf", "nas", "msh", "unv", "igs"])
@pytest.mark.parametrize("content", [b"", b"<html>Not found</html>\n", np.random.default_rng(0).bytes(500)])
def test_empty_and_junk_files_are_refused_by_name(tmp_path, suffix, content):
    with pytest.raises(InputError, match=rf"junk\.{suffix}: "):
        triangles_in(save(tmp_path / f"junk.{suffix}", content), units="m")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.obj", OBJ.replace("9", "nan"), "3 of its 4 triangles have NaN"),
        ("a.obj", OBJ.replace("9", "9,5"), "decimal points and no commas, found 'v 9,5 1 1'"),
        ("a.obj", OBJ.replace("9 1 1", "9 1"), "expected three numbers"),
        ("a.obj", OBJ + "f 1 2 5\n", "vertex|index"),
        ("a.obj", OBJ + "f 0 1 2\n", "vertex before the first"),
        ("a.obj", "v 0 0 0\nv 1 1 1\nv 2 2 2\nf 1 2 3\n", "no triangle with an area"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\n", "no triangle with an area"),
        ("a.ply", ply(CORNERS, FACES)[:-8], "promises 8 lines of data, and it has 7"),
        ("a.ply", ply(CORNERS, [(0, 1, 4)]), "not among the file's 4"),
        ("a.ply", ply(CORNERS, []), "no triangle with an area"),
        ("a.dae", dae(CORNERS, FACES, url="#lost"), "lost"),
        ("nan.dae", dae(np.where(CORNERS == 9, np.nan, CORNERS), FACES), "3 of its 4 triangles have NaN"),
        ("bare.dae", re.sub("<p>.*</p>", "", dae(CORNERS, FACES)), "a <polylist> has no <p>"),
        ("short.dae", dae(CORNERS, FACES).replace("3 3 3 3", "3 3 3"), "promise 9 corners, and it lists 12"),
        pytest.param("a.dae", nested_dae(30), "4,294,967,296 triangles", id="nested"),
        ("a.blend", "BLENDER", r"expected a mesh file \(.stl, .obj, .*found '.blend'. Open it in Blender"),
        ("a.stl", "version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 9\n", "Git LFS"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        triangles_in(save(tmp_path / name, content), units="m")


@pytest.mark.parametrize(
    ("name", "file_type"), [("a.stl", None), ("a.stl", "stl_ascii"), ("a.ply", None), ("a.glb", None)]
)
def test_a_file_cut_short_is_refused(tmp_path, name, file_type):
    path = export(tmp_path / name, file_type)
    with pytest.raises(InputError, match=r"cut short|damaged"):
        triangles_in(save(path, path.read_bytes()[:-30]), units="m")


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"cannot read absent.stl \(No such file"):
        triangles_in(tmp_path / "absent.stl", units="m")


def test_limits(tmp_path, monkeypatch):
    with (tmp_path / "huge.stl").open("wb") as file:
        file.truncate(stored.MAX_BYTES + 2**20)
    with pytest.raises(InputError, match="513 MiB; the limit is 512 MiB"):
        triangles_in(tmp_path / "huge.stl", units="m")
    monkeypatch.setattr(stored, "MAX_TRIANGLES", 3)
    for name in ("a.stl", "a.obj", "a.ply", "a.glb"):
        with pytest.raises(InputError, match="4 triangles; the limit is 3"):
            triangles_in(export(tmp_path / name), units="m")


def parts_in(path, **placement):
    """The area of each part."""
    body = read_mesh(path, **placement)
    return {name: round(area(body.triangles[rows]), 4) for name, rows in body.parts.items()}


def test_obj_parts_are_its_objects_groups_and_materials(tmp_path):
    text = (
        "v 0 0 0\nv 2 0 0\nv 2 2 0\nv 0 2 0\nv 0 0 1\nf 1 2 5\n"
        "o br\xfccke\nusemtl steel\nf 1 2 3\nf 1 2 3 4\nusemtl safety glass\nf 1 4 5\n"
        "o hull\ng port\nusemtl steel\nf 1 2 3 4\n"
    )
    found = parts_in(save(tmp_path / "mein Schiff \xe9 [1].obj", text), units="m")
    assert found == {"br\xfccke": 7, "steel": 10, "safety glass": 1, "hull": 4, "port": 4}


def test_gltf_parts_are_its_nodes_meshes_and_materials(tmp_path):
    nodes = [{"name": "ship", "children": [1, 2]}, {"name": "boat", "mesh": 0}, {"mesh": 0, "scale": [2, 2, 2]}]
    primitives = [{"attributes": {"POSITION": 0}}, {"attributes": {"POSITION": 0}, "material": 0}]
    path = gltf(tmp_path, nodes, meshes=[{"name": "wedge", "primitives": primitives}], materials=[{"name": "glass"}])
    shares = {"ship": 10, "boat": 2, "wedge": 10, "glass": 5}
    assert parts_in(path) == pytest.approx({name: share * area(WEDGE) for name, share in shares.items()}, abs=1e-3)
    with pytest.raises(InputError, match="contains itself"):
        read_mesh(gltf(tmp_path, [{"mesh": 0, "children": [0]}]))


def test_collada_and_stl_parts(tmp_path):
    text = dae(CORNERS, FACES).replace('id="n"', 'id="n" name="hull"').replace("<polylist", '<polylist material="wood"')
    assert parts_in(save(tmp_path / "a.dae", text)) == dict.fromkeys(["hull", "wood"], round(area(WEDGE), 4))
    facet = "facet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex {} 0 0\nvertex 0 2 0\nendloop\nendfacet"
    text = "".join(f"solid {name}\n{facet.format(x)}\nendsolid {name}\n" for name, x in [("Hull", 3), ("mast", 1)])
    assert parts_in(save(tmp_path / "a.stl", text), units="m") == {"Hull": 3, "mast": 1}


def test_step_is_in_metres_with_its_parts_and_within_the_tolerance():
    mast = read_mesh(MAST, tolerance=1e-4)
    np.testing.assert_allclose(np.ptp(mast.triangles, axis=(0, 1)), [0.5, 0.5, 0.65], atol=2e-4)
    assert set(mast.parts) == {"mast", "pole", "lamp"}
    assert area(mast.triangles[mast.parts["lamp"]]) == pytest.approx(2 * 4 * np.pi * 0.05**2, rel=0.003)
    assert 1e-5 < sagitta_of_the_pole(mast) < 1e-4


def test_a_scaled_step_file_keeps_its_tolerance_in_metres_however_it_was_saved(tmp_path):
    text = MAST.read_text().replace("lamp", "Glühbirne").replace("\n", "\r\n")
    mast = read_mesh(save(tmp_path / "mât.step", text.encode("utf-8-sig")), length=5, tolerance=2e-3)
    assert "Glühbirne" in mast.parts
    assert 2e-4 < sagitta_of_the_pole(mast) < 2e-3


def with_sliver(text):
    """A face that runs up the pole's seam and back."""
    sliver = """/* it isn't; wide */ #200 = ADVANCED_FACE('a;b''s',(#201),#206,.T.);
        #201 = FACE_BOUND('',#202,.T.); #202 = EDGE_LOOP('',(#203,#204));
        #203 = ORIENTED_EDGE('',*,*,#56,.T.); #204 = ORIENTED_EDGE('',*,*,#205,.F.);
        #205 = EDGE_CURVE('',#57,#48,#59,.T.); #206 = PLANE('',#207);
        #207 = AXIS2_PLACEMENT_3D('',#58,#75,#62);"""
    return text.replace("(#43,#76,#85));", f"(#43,#76,#85,#200));\n{sliver}")


def test_a_step_face_with_no_area_is_no_loss(tmp_path):
    mast = read_mesh(save(tmp_path / "a.step", with_sliver(MAST.read_text())), tolerance=1e-4)
    assert area(mast.triangles[mast.parts["pole"]]) == pytest.approx(2 * np.pi * 0.25 * (0.4 + 0.25), rel=0.003)


def sagitta_of_the_pole(mast):
    pole = mast.triangles[mast.parts["pole"]]
    walls = pole[np.ptp(pole[..., 2], axis=1) > 0, :, :2]
    return np.linalg.norm(walls, axis=2).max() - np.linalg.norm(walls + np.roll(walls, 1, axis=1), axis=2).min() / 2


@pytest.mark.parametrize(
    ("change", "given", "message"),
    [
        (lambda text: text[:3000], {}, "cut short"),
        (lambda text: "solid a", {}, "no STEP file"),
        (lambda text: text.replace("CYLINDRICAL_SURFACE(", "CYLINDRICAL_SURFACE((,"), {}, "damaged .Incorrect Syntax"),
        (lambda text: text.replace("CYLINDRICAL_SURFACE", "WARPED_SURFACE"), {}, "left out 1 of its 4 faces"),
        (lambda text: text.replace("SPHERICAL_SURFACE", "WARPED_SURFACE"), {}, "left out 1 of its 4 faces"),
        (lambda text: text.replace("#72,250.", "#72,-250."), {}, "left out 1 of its 4 faces"),
        (lambda text: text.replace("#76 = ADVANCED", "#76 = ODD"), {}, "left out 1 of its 4 faces"),
        (lambda text: with_sliver(text).replace("#120 = SPHERICAL", "#120 = ODD"), {}, "left out 1 of its 5 faces"),
        (lambda text: text, {"units": "mm"}, "states its own units"),
        (lambda text: text, {"tolerance": None}, "needs a tolerance"),
        (lambda text: text, {"tolerance": 1e-9}, r"need about [\d,]+ triangles.*limit is 2,000,000"),
    ],
)
def test_a_bad_step_file_is_refused_and_prints_nothing(tmp_path, capfd, change, given, message):
    with pytest.raises(InputError, match=message):
        read_mesh(save(tmp_path / "a.STP", change(MAST.read_text())), **{"tolerance": 1e-3} | given)
    assert capfd.readouterr() == ("", "")


def test_describe_sketches_and_draws_the_mesh(tmp_path):
    facts = describe_mesh(save(tmp_path / "a.obj", "o sail\n" + OBJ), picture=tmp_path / "a.png")
    assert facts["parts"] == "sail (4)"
    caption, *rows = facts["from the side"].split("\n")
    assert caption == "x to the right, z up"
    assert len(rows[0]) < len(rows[len(rows) // 2]) < len(rows[-2])  # the wedge is tall at its stern
    with Image.open(tmp_path / "a.png") as picture:
        assert picture.size == (1280, 720)
    assert describe_mesh(gltf(tmp_path))["from above"].startswith("z to the right, x up")


def test_describe_counts_defects(tmp_path):
    clean = describe_mesh(save(tmp_path / "a.obj", OBJ))
    assert (clean["triangles"], clean["defects"], clean["center"]) == ("4", "none", "5, 2, 3")
    assert clean["size"].startswith("8 x 2 x 4")
    assert clean["units"].startswith("not stated")
    cases = {
        OBJ.removesuffix("f 2 3 4\n"): "3 open edges",
        OBJ + "f 4 3 2\n": "3 non-manifold edges, 1 duplicate faces",
        OBJ.replace("f 2 3 4", "f 4 3 2"): "3 edges between oppositely wound faces",
    }
    for text, defects in cases.items():
        assert describe_mesh(save(tmp_path / "a.obj", text))["defects"].startswith(defects)
    stated = describe_mesh(gltf(tmp_path))
    assert (stated["up"], stated["side files"]) == ("y, stated by the file", "wedge data.bin")


@pytest.mark.parametrize(
    ("name", "given", "triangles", "size", "defects"),
    [
        ("sketchfab_cargo/scene.gltf", {"forward": "x"}, 9610, (0.782, 0.31, 0.512), "1,522 open edges"),
        ("kenney_ship-cargo-a.glb", {}, 1060, (10.55, 3.92, 3.38), "214 open edges, 8 non-manifold"),
        ("laker_freighter.obj", {"units": "m", "up": "y"}, 823, (204.9, 22.52, 26.85), "35 degenerate faces, 30 dup"),
        ("vorc_cora_boat.dae", {}, 8844, (12.17, 3.71, 5.94), "1,084 open edges"),
        ("vesseljs_ship.stl", {"units": "m"}, 20222, (211, 50, 85), "9,738 non-manifold edges, 6,500 duplicate"),
        ("vesseljs_fpso.stl", {"units": "m"}, 916, (316, 54, 47), "none"),
    ],
)
def test_meshes_found_in_the_wild(reference_data, name, given, triangles, size, defects):
    path = reference_data / "meshes" / name
    found = triangles_in(path, **given)
    assert len(found) == triangles
    np.testing.assert_allclose(np.ptp(found, axis=(0, 1)), size, rtol=2e-3)
    assert defects in describe_mesh(path)["defects"]


@pytest.mark.parametrize("name", ["sketchfab_cargo/scene.gltf", "kenney_ship-cargo-a.glb"])
def test_gltf_found_in_the_wild_has_the_corners_that_trimesh_finds(reference_data, name):
    path = reference_data / "meshes" / name
    ours, theirs = triangles_in(path, up="z", forward="x"), trimesh.load_mesh(path, process=False).triangles
    np.testing.assert_allclose(*(np.sort(x.reshape(-1, 3), axis=0) for x in (ours, theirs)), atol=1e-6)
    assert area(ours) == pytest.approx(area(theirs))


def test_collada_found_in_the_wild_has_the_area_and_middle_that_pycollada_finds(reference_data):
    """By pycollada 0.9.3, in the file's decimetres."""
    found = triangles_in(reference_data / "meshes" / "vorc_cora_boat.dae", units="m", up="z", forward="x")
    assert area(found) == pytest.approx(14467.055)
    np.testing.assert_allclose(found.mean(axis=(0, 1)), [-20.513929, 0.366919, 10.351204], atol=1e-5)
