"""The mesh in 3-D, coloured by its hot spots."""

import math
from collections.abc import Sequence

import numpy as np

from echoform.contracts import Array, Data

from ..charts import Chart, Trace, colorbar
from ..tables import joined, number
from .cross_section import about_cut
from .parts import Parts

_MOST_FACETS = 60_000
_DEPTH_DB = 50
_HEAT = [[0, "#c9d1da"], [0.2, "#9db8d6"], [0.5, "#ffe066"], [0.75, "#f77f00"], [1, "#b3001b"]]
_MARKS = [(0, -55), (-40, -35), (40, -35)]  # pixels from each of the strongest parts to its number
_FACE = "RCS of a face (dBsm)"


def mesh_charts(views: Sequence[tuple[Parts, Data]]) -> list[Chart]:
    """From each view's target and one sample of its hot spots. All share a colour scale."""
    levels = [10 * np.log10(np.maximum(hot["strength"][0, parts.pol], 1e-20, dtype=float)) for parts, hot in views]
    tops = [math.ceil(level.max()) for level in levels]
    return [
        _mesh(parts, parts.hot[hot["id"][0]], level, (min(tops) - _DEPTH_DB, max(tops)))
        for (parts, hot), level in zip(views, levels, strict=True)
    ]


def _mesh(parts: Parts, place: int, level: Array, scale: tuple[int, int]) -> Chart:
    cut = parts.at(place)
    mesh, part, names = (np.asarray(cut.echoes.about(cut.target, key)) for key in ("mesh", "mesh_part", "part_name"))
    level, look, reach = level[: len(mesh)], cut.look[0], np.ptp(mesh, axis=(0, 1)).max()
    surface = _surface(mesh, level, names[part], scale)
    # The strongest parts are pointed out, since a small reflector would go unseen, and shares its echo among faces.
    # Their names stand in a key, where no turn of the view can make them cover each other.
    marked = parts.strongest(place)
    faces = (names[part] == name for name, _ in marked)
    # A large face is marked on the radar's side, since its middle may lie under another part.
    places = [max(mesh[own & (level == level[own].max())].mean(axis=1), key=look.dot) for own in faces]
    key = "\n".join(f"{n}  {name}: {number(own, '.1f')} dBsm" for n, (name, own) in enumerate(marked, 1))
    bow = np.array([mesh[..., 0].max(), *cut.center[1:]]) + np.outer([0, 0.08 * reach], [1, 0, 0])
    radar = (places[0] if places else cut.center) + np.outer([0, 0.3 * reach], look)
    labels = [_label("bow", bow[1], showarrow=False, yshift=12, xanchor="right")]
    labels += [_label("to the radar", radar[1], showarrow=False, yshift=-12, xanchor="left")]
    for n in reversed(range(len(places))):  # the strongest on top
        labels.append(_label(str(n + 1), places[n], ax=_MARKS[n][0], ay=_MARKS[n][1], bordercolor="#333"))
    corner = {"xref": "paper", "x": 0, "yref": "paper", "y": 1, "yanchor": "bottom", "showarrow": False}
    layout = {"scene": _scene(np.vstack([*mesh.transpose(1, 0, 2), radar, bow]), look) | {"annotations": labels}}
    more = {"showlegend": False, "annotations": [{"text": key, "align": "left", **corner}] if key else []}
    note = f"Colours give each flat face's RCS, and the key each part's. Grey is {number(scale[0])} dBsm or less."
    if len(mesh) > _MOST_FACETS:
        note += f" Drawn with {len(surface['i']):,} of its {len(mesh):,} triangles."
    title, about = f"Hot spots: {joined(parts.title, cut.aspects)}", {**parts.about, **about_cut(cut)}
    traces = [surface, _pointer(radar, "#0072b2"), _pointer(bow, "#333")]
    return Chart(title, traces, layout | more, note, wide=True, ratio=0.68, about=about)


def _surface(mesh: Array, level: Array, names: Array, scale: tuple[int, int]) -> Trace:
    """`level` and `names` are each triangle's."""
    vertices, faces, kept = _simplified(mesh, level)
    level, names = level[kept].round(1), names[kept].tolist()
    surface = {"type": "mesh3d", **_xyz(vertices), **dict(zip("ijk", faces.T, strict=True)), "flatshading": True}
    surface |= {"intensity": level, "intensitymode": "cell", "cmin": scale[0], "cmax": scale[1]}
    surface |= {"colorscale": _HEAT, "colorbar": colorbar(_FACE) | {"len": 0.8}}
    surface |= {"lighting": {"ambient": 0.75, "diffuse": 0.4, "specular": 0, "facenormalsepsilon": 0}}
    words = (f"{number(x, '.1f')} dBsm" if x > scale[0] else f"{number(scale[0])} dBsm or less" for x in level)
    surface["hovertext"] = [f"a face of {name}: {x}" for name, x in zip(names, words, strict=True)]
    # Plotly's own x, y and z of a coloured triangle are in the units of its drawing, not in metres.
    surface["customdata"] = mesh[kept].mean(axis=1).round(3 - math.floor(math.log10(np.ptp(vertices, axis=0).max())))
    middle = ", ".join(f"{name} %{{customdata[{n}]}}" for n, name in enumerate("xyz"))
    surface["hovertemplate"] = f"%{{hovertext}}<br>triangle's middle (m):<br>{middle}<extra></extra>"
    middles = {f"triangle's {name} (m)": f"customdata.{n}" for n, name in enumerate("xyz")}
    return surface | {"numbers": {"part": names, **middles, _FACE: "intensity"}}


def _scene(points: Array, look: Array) -> dict[str, object]:
    """Axes to scale round the (point, 3), seen from beside the radar, so that its line shows."""
    margin = 0.02 * np.ptp(points, axis=0).max()
    low, high = points.min(axis=0) - margin, points.max(axis=0) + margin
    extent = high - low
    axes = {
        f"{name}axis": {"title": {"text": f"{name} (m)"}, "range": [a, b], "nticks": n}
        for name, a, b, n in zip("xyz", low, high, (3 + 5 * extent / extent.max()).astype(int).tolist(), strict=True)
    }
    turn = math.atan2(look[1], look[0]) + 0.45
    eye = 2.4 * np.array([math.cos(turn), math.sin(turn), 0.45 if look[2] > -0.1 else -0.45])
    shape = 2.1 * extent / np.linalg.norm(extent)
    return {
        **axes,
        "aspectmode": "manual",
        "aspectratio": _xyz(shape),
        "camera": {"eye": _xyz(eye), "center": {"z": -0.15}},
    }


def _xyz(points: Array) -> dict[str, Array]:
    return dict(zip("xyz", points.T, strict=True))


def _pointer(ends: Array, color: str) -> Trace:
    return {
        "type": "scatter3d",
        **_xyz(ends),
        "mode": "lines",
        "line": {"color": color, "width": 5},
        "hoverinfo": "skip",
    }


def _label(text: str, at: Array, **more: object) -> dict[str, object]:
    return {"text": text, **_xyz(at), "bgcolor": "rgba(255,255,255,0.8)", "arrowwidth": 1, "arrowhead": 6, **more}


def _simplified(mesh: Array, level: Array) -> tuple[Array, Array, Array]:
    """Vertices, faces and each face's triangle. Close vertices are merged until a browser can draw what is left."""
    corners, order = mesh.reshape(-1, 3), np.argsort(-level, kind="stable")
    unit = (corners - corners.min(axis=0)) / np.ptp(corners, axis=0).max()
    cells = 2**20 if len(mesh) <= _MOST_FACETS else 1024
    while True:
        keys = np.rint(unit * cells).astype(np.int64) @ [1, 2**21, 2**42]
        _, first, index = np.unique(keys, return_index=True, return_inverse=True)
        faces = index.reshape(-1, 3)
        kept = order[(np.diff(np.sort(faces[order]), axis=1) > 0).all(axis=1)]
        if len(kept) <= _MOST_FACETS:
            used, faces = np.unique(faces[kept], return_inverse=True)
            return corners[first[used]], faces.reshape(-1, 3), kept
        cells = int(cells * min(0.8, math.sqrt(_MOST_FACETS / len(kept))))
