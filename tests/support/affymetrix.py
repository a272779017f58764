"""Writers of CEL and CDF files, from the formats' descriptions, and a small simulated chip."""

import io
import struct
import tarfile

import numpy as np


def _settings(shape, chip):
    scanner = f"[0..46101]  a scan:CLS=4733 RWS=4733 2.0 03/04/05 15:39:14  \x14  \x14 {chip}.1sq \x14 6"
    corners = "".join(f"GridCorner{corner}=0 0\n" for corner in ("UL", "UR", "LR", "LL"))
    algorithm = "Algorithm=Percentile\nAlgorithmParameters=Percentile:75\n"
    return f"Cols={shape[1]}\nRows={shape[0]}\n{corners}DatHeader={scanner}\n{algorithm}"


def text_cel(image, chip="Tiny", newline="\n"):
    """A version 3 file of a rows x columns image."""
    cells = "".join(
        f"{x:3}\t{y:3}\t{mean}\t1.0\t 25\n" for (y, x), mean in np.ndenumerate(image.astype(float))
    )
    text = (
        f"[CEL]\nVersion=3\n\n[HEADER]\n{_settings(image.shape, chip)}\n[INTENSITY]\n"
        f"NumberCells={image.size}\nCellHeader=X\tY\tMEAN\tSTDV\tNPIXELS\n{cells}\n"
        "[MASKS]\nNumberCells=0\nCellHeader=X\tY\n"
    )
    return text.replace("\n", newline).encode()


def binary_cel(image, chip="Tiny"):
    """A version 4 file, with one outlier."""
    cells = np.zeros(image.size, "<f4,<f4,<i2")
    cells["f0"] = image.ravel()
    texts = (_settings(image.shape, chip).encode(), b"Percentile", b"Percentile:75")
    head = struct.pack("<5i", 64, 4, *image.shape, image.size)
    head += b"".join(struct.pack("<i", len(text)) + text for text in texts)
    return head + struct.pack("<iIIi", 2, 1, 0, 0) + cells.tobytes() + bytes(4)


def _narrow(raw):
    return struct.pack(">i", len(raw)) + raw


def _wide(text):
    return struct.pack(">i", len(text)) + text.encode("utf-16-be")


def _data_header(kind, parameters, parents):
    out = _narrow(kind) + _narrow(b"id") + _wide("") + _wide("en-US") + struct.pack(">i", len(parameters))
    for name, value in parameters.items():
        is_text = isinstance(value, str)
        raw = value.encode("utf-16-be") + bytes(6) if is_text else struct.pack(">i12x", value)
        mime = "text/plain" if is_text else "text/x-calvin-integer-32"
        out += _wide(f"affymetrix-{name}") + _narrow(raw) + _wide(mime)
    return out + struct.pack(">i", len(parents)) + b"".join(parents)


def calvin_cel(image, chip="Tiny"):
    """A Command Console file, with a spare byte between its data sets."""
    scan = _data_header(b"affymetrix-calvin-scan-acquisition", {"scan-date": "2005-03-04T15:39:14Z"}, [])
    parameters = {"array-type": chip, "cel-cols": image.shape[1], "cel-rows": image.shape[0]}
    header = _data_header(b"affymetrix-calvin-intensity", parameters, [scan])
    out = struct.pack(">BBiI", 59, 1, 1, 10 + len(header)) + header
    out += struct.pack(">IIi", 0, len(out) + 16, 2) + _wide("")
    for name, values in (("Intensity", image), ("StdDev", image / 10)):
        head = _wide(name) + struct.pack(">iI", 0, 1) + _wide(name) + struct.pack(">biI", 6, 4, image.size)
        first_row = len(out) + 8 + len(head)
        out += struct.pack(">II", first_row, first_row + 4 * image.size + 1) + head
        out += values.astype(">f4").tobytes() + b"\0"
    return out[:-1]


def _pairs(cells, cols):
    """Each perfect match with a mismatch in cell 0; every other pair has the mismatch first."""
    for atom, cell in enumerate(cells):
        pair = [(atom, cell % cols, cell // cols, "G", "C"), (atom, 0, 0, "C", "C")]
        yield from pair[:: -1 if atom % 2 else 1]


def text_cdf(shape, probe_sets, chip="Tiny", newline="\n"):
    """A text CDF of ``{name: perfect-match cells}``, with a QC unit and a genotyping unit to be skipped."""
    units = [(3, name, cells) for name, cells in probe_sets.items()] + [(2, "snp", [0])]
    lines = ["[CDF]", "Version=GC3.0", "", "[Chip]", f"Name={chip}", f"Rows={shape[0]}", f"Cols={shape[1]}"]
    lines += [f"NumberOfUnits={len(units)}", "", "[QC1]", "NumberCells=1", "CellHeader=X\tY", "Cell1=0\t0"]
    for unit, (kind, name, cells) in enumerate(units, 1):
        lines += ["", f"[Unit{unit}]", "Name=NONE", f"UnitType={kind}", "NumberBlocks=1", ""]
        lines += [f"[Unit{unit}_Block1]", f"Name={name}", f"NumCells={2 * len(cells)}"]
        lines.append("CellHeader=X\tY\tQUAL\tPBASE\tTBASE\tATOM")
        for number, (atom, x, y, probe, target) in enumerate(_pairs(cells, shape[1]), 1):
            lines.append(f"Cell{number}={x}\t{y}\t{name}\t{probe}\t{target}\t{atom}")
    return newline.join([*lines, ""]).encode()


def binary_cdf(shape, probe_sets):
    """A binary CDF of version 1, with a genotyping unit to be skipped."""
    units = [(2, "snp", [0])] + [(1, name, cells) for name, cells in probe_sets.items()]
    head = struct.pack("<iiHHiii", 67, 1, shape[1], shape[0], len(units), 0, 0)
    head += b"".join(struct.pack("64s", name.encode()) for _, name, _ in units)
    offsets, body = [], bytearray()
    for number, (kind, name, cells) in enumerate(units):
        offsets.append(len(head) + 4 * len(units) + len(body))
        body += struct.pack("<HBiiiiB", kind, 1, len(cells), 1, 2 * len(cells), number, 2)
        body += struct.pack("<iiBBii64s", len(cells), 2 * len(cells), 2, 1, 0, 0, name.encode())
        for atom, x, y, probe, target in _pairs(cells, shape[1]):
            body += struct.pack("<iHHicc", atom, x, y, atom, probe.encode(), target.encode())
    return head + np.array(offsets, "<i4").tobytes() + body


def tar_of(files, mode="w"):
    """A tar of ``{name: content}``."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def simulated_chip(n_arrays=5, shape=(30, 41), n_sets=100):
    """Images of background plus signal in whole numbers, and probe sets of 1 to 12 cells."""
    rng = np.random.default_rng(0)
    ends = np.cumsum(np.arange(n_sets) % 12 + 1)
    cells = np.split(rng.permutation(np.arange(1, shape[0] * shape[1])), ends)[:-1]
    signal = rng.exponential(300, shape) * rng.lognormal(0, 0.3, (n_arrays, *shape))
    images = (signal + rng.normal(100, 15, signal.shape)).round()
    return images, {f"set{number}_at": members.tolist() for number, members in enumerate(cells)}
