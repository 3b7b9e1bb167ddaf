"""NASTRAN bulk data, in free, small and large fields. It states no units.

The cards are read here because meshio fails on a shell's optional fields, and passes over large-field elements,
coordinate systems and included files in silence; and pyNastran needs NumPy 1.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from echoform.contracts import Array, InputError

from .elements import Elements, surface
from .stored import StoredMesh, check_known
from .text import decoded, numbers


class _Card(NamedTuple):
    shape: str
    corners: int
    nodes: int
    """With the middles of its edges, and its centre."""
    offset: int | None = None
    """Which of its fields is ZOFFS."""


_ELEMENTS = {
    **dict.fromkeys(("CBAR", "CBEAM", "CBEND", "CROD", "CTUBE", "CONROD"), _Card("line", 2, 2)),
    **dict.fromkeys(("CTRIA3", "CTRIAR"), _Card("triangle", 3, 3, 6)),
    **dict.fromkeys(("CQUAD4", "CQUADR"), _Card("quad", 4, 4, 7)),
    "CSHEAR": _Card("quad", 4, 4),
    "CTRIA6": _Card("triangle", 3, 6, 9),
    "CQUAD8": _Card("quad", 4, 8, 15),
    "CQUAD": _Card("quad", 4, 9),
    "CTETRA": _Card("tetra", 4, 4),
    **dict.fromkeys(("CPYRAM", "CPYRA"), _Card("pyramid", 5, 5)),
    "CPENTA": _Card("wedge", 6, 6),
    "CHEXA": _Card("hexahedron", 8, 8),
}
_CANNOT_MATTER = (
    r"P(SHELL|COMP\w*|L?SOLID|LPLANE|SHEAR|BAR\w*|BEAM\w*|BEND|BUSH\w*|ROD|TUBE|ELAS\w*|DAMP\w*|GAP|MASS|VISC)",
    r"MAT\w+|TABLE\w+|TABDMP1|NSM\w*|BAROR|BEAMOR",  # materials, and defaults for beams
    r"CORD\w+",  # a node that uses one is refused
    r"CONM[12]|C(MASS|ELAS|DAMP)\d|CBUSH\w*|CGAP|CVISC|CWELD|CFAST|PWELD|PFAST|[SE]POINT|PLOTEL",  # no area
    r"RBE\d|RBAR1?|RROD|RSPLINE|RTRPLT1?|[MS]PC\w*|SUPORT1?|(A|B|C|Q|U)?SET\d?|OMIT1?|BC\w+|BSURFS?|BG\w+",  # links
    r"(FORCE|MOMENT|ACCEL|TEMP)\w*|[PDRTS]?LOAD\w*|GRAV|RFORCE|DAREA|DELAY|DPHASE|LSEQ",  # loads
    r"PARAM|MDLPRM|EIG\w+|FREQ\d?|NL\w+|TSTEP\w*|DESVAR|DVPREL\d|DRESP\d|DCONSTR|DOPTPRM",  # the analysis
)
# Properties are named in comments, by HyperMesh, ANSA and Femap.
_NAMED = re.compile(
    r'^\$(?:HMNAME PROP\s+(\d+)\s*"([^"]*)|ANSA_NAME_COMMENT;(\d+);P\w+;([^;]*)| Femap.* Property (\d+) : (.*))',
    re.MULTILINE,
)
_BARE_EXPONENT = re.compile(r"(?<=[\d.])(?=[-+])")  # 1.5-3 is 1.5e-3
_BEGIN = re.compile(r"BEGIN\s+BULK[ \t]*\n")  # what comes before it controls the analysis
_WAY = "export one file, with plain shells or solids and no superelements"


def read_nastran(path: Path) -> StoredMesh:
    text = decoded(path.read_bytes())
    names = {"".join(found[::2]): "".join(found[1::2]) for found in _NAMED.findall(text)}
    labels, places = [], []
    groups: dict[tuple[str, str, str], list[list[str]]] = defaultdict(list)
    others = set()
    for card, *fields in _cards(text):
        if card in ("GRID", "GRDSET"):
            if (system := fields[1].strip()) not in ("", "0"):
                raise InputError(
                    f"its nodes are in coordinate system {system}, which is not read: export them in the basic one"
                )
            if card == "GRID":
                labels.append(fields[0])
                places += [field.replace(" ", "") or "0" for field in fields[2:5]]
        elif card in _ELEMENTS:
            shape, corners, count, offset = _ELEMENTS[card]
            nodes = fields[1:3] if card == "CONROD" else fields[2 : 2 + count]  # it alone names no property
            if count > corners:
                shape, nodes = _with_middles(shape, nodes[:corners], nodes[corners:])
            zoffs = fields[offset].strip() if offset and offset < len(fields) else ""
            groups[shape, fields[1].strip(), zoffs].append(nodes)
        else:
            others.add(card)
    check_known(others, *_CANNOT_MATTER, way=_WAY)
    check_known([offset for *_, offset in groups], r"[-+.\dED]*", called="ZOFFS = {}", way="give it as a number")
    blocks = (
        Elements(
            shape, np.array(rows, np.int64), (part and f"property {part}", names.get(part, "")), _reals(offset).sum()
        )
        for (shape, part, offset), rows in groups.items()
    )
    return StoredMesh(surface(np.array(labels, np.int64), _reals(" ".join(places)).reshape(-1, 3), blocks))


def _reals(text: str) -> Array:
    return numbers(_BARE_EXPONENT.sub("E", text.replace("D", "E")))


def _with_middles(shape: str, corners: list[str], others: list[str]) -> tuple[str, list[str]]:
    """An edge with no middle node is straight, so its first corner can stand in for that."""
    given = {place: node for place, node in enumerate(others) if node.strip(" 0")}
    if not given:
        return shape, corners
    nodes = corners + list((dict(enumerate(corners)) | given).values())
    return f"{shape}{len(nodes)}", nodes


def _cards(text: str) -> Iterator[list[str]]:
    """Each card's name and its fields, with those of its continuation lines."""
    text = re.sub(r"\$.*", "", text).upper()
    begins = _BEGIN.search(text)
    bulk, end, _ = text[begins.end() if begins else 0 :].partition("ENDDATA")
    if begins and not end:
        raise InputError("it is cut short: bulk data ends in ENDDATA")
    if ("BEGIN" in bulk or "INCLUDE" in bulk) and (more := re.search(r"BEGIN[ \w=]*|INCLUDE", bulk)):
        raise InputError(f"it uses {more[0].strip()}, which is not read: {_WAY}")
    card: list[str] = []
    expected = ""
    for line in filter(str.strip, bulk.expandtabs(8).split("\n")):
        is_free = "," in line
        head, *fields = line.split(",") if is_free else [line[:8]]
        count = 4 if "*" in head else 8
        if is_free:
            mark = fields.pop() if len(fields) == count + 1 else ""
            fields += [""] * (count - len(fields))
        else:
            mark, fields = line[72:80], [line[start : start + 64 // count] for start in range(8, 72, 64 // count)]
        if (name := head.strip().rstrip("*"))[:1] not in ("", "+", "*"):
            yield from [card] if card else ()
            card = [name, *fields]
        elif not card or (name[1:] and expected.strip(" +*") not in ("", name[1:].strip())):
            raise InputError(f"the continuation line {name} does not follow its card: export it unsorted")
        else:
            card += fields
        expected = mark
    yield from [card] if card else ()
