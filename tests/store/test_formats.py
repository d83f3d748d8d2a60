"""HDF5, MATLAB, LeCroy, structured arrays and zipped projects, as other programs write them."""

import importlib
import shutil
import tracemalloc
import warnings
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy.io import savemat

import ladderlab
from ladderlab import InputError, LadderlabWarning
from ladderlab.store.formats import importer, named_arrays
from support.captures import write_capture
from support.cli import cw
from support.lecroy import trc_bytes

RNG = np.random.default_rng(5)
TRACES = RNG.integers(-128, 128, (12, 50), np.int16)
POINTS = RNG.integers(0, 256, (12, 32), np.uint8)
GROUPS = np.arange(12, dtype=np.uint8) % 2
HEXES = [point.tobytes().hex() for point in POINTS]


@pytest.fixture(autouse=True)
def _small_batches_in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(importer, "_BATCH_SAMPLES", 260)


def imported(source, **options):
    shutil.rmtree("c", ignore_errors=True)
    return ladderlab.import_traces(source, out="c", **options)


def whole(capture):
    return all(
        map(np.array_equal, (capture.traces, capture.points, capture.groups), (TRACES, POINTS, GROUPS))
    )


def values(capture):
    return capture.traces[:] * capture.settings["scale"] + capture.settings["offset"]


def records(**members):
    table = np.zeros(12, [(name, rows.dtype, rows.shape[1:]) for name, rows in members.items()])
    for name, rows in members.items():
        table[name] = rows
    return table


def test_ascad_s_two_groups():
    with h5py.File("x.h5", "w") as file:
        for name, order in (("Profiling_traces", -1), ("Attack_traces", 1)):
            file.create_dataset(f"{name}/traces", data=TRACES[::order].astype("i1"), compression="gzip")
            file[f"{name}/labels"] = GROUPS[::order].astype(int)
            metadata = records(plaintext=POINTS, key=POINTS[:, :16], desync=np.zeros((12, 1), "u4"))
            file[f"{name}/metadata"] = metadata[::order]
    refused = cw("import", "x.h5", "--out", "c")
    assert refused.status == 2
    assert all(
        word in refused.err for word in ("--array", "Attack_traces/traces (12, 50)", "Profiling_traces/")
    )
    assert whole(imported("x.h5", array="/Attack_traces/traces", groups="labels"))
    assert whole(imported("x.h5", array="Attack_traces", groups="/Attack_traces/labels"))
    other = imported("x.h5", array="Profiling_traces", points="Attack_traces/metadata/plaintext")
    assert all(map(np.array_equal, (other.traces, other.points), (TRACES[::-1], POINTS)))


def test_hdf5_at_any_path_in_either_direction_with_text():
    with h5py.File("x.hdf5", "w") as file:
        file["bench/day 2/power"] = TRACES.T
        file["bench/day 2/point"] = HEXES
        file["bench/day 2/metadata/group"] = GROUPS == 1
    assert whole(imported("x.hdf5", layout="columns"))
    with h5py.File("y.h5", "w") as file:
        file["runs"] = records(wave=TRACES, point=np.array(HEXES, h5py.string_dtype()), group=GROUPS)
    assert whole(imported("y.h5"))


def test_hdf5_with_a_dataset_for_each_trace():
    with h5py.File("x.h5", "w") as file:
        for number, trace in enumerate(TRACES):
            file[f"Waveforms/Channel 1/Seg{number}Data"] = trace
    assert np.array_equal(imported("x.h5", array="Waveforms/Channel 1/Seg*").traces, TRACES)


def save_v73(path, variables):
    """A file as MATLAB's -v7.3 has it: a text header, and HDF5 with every matrix transposed."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, matrix in variables.items():
            is_text = np.asarray(matrix).dtype.kind == "U"
            matrix = [[ord(letter) for letter in row] for row in matrix] if is_text else matrix
            file[name] = np.atleast_2d(matrix).T.astype("u2" if is_text else "f8")
            file[name].attrs["MATLAB_class"] = np.bytes_("char" if is_text else "double")
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


@pytest.mark.parametrize("save", [pytest.param(savemat, marks=pytest.mark.slow), save_v73])
def test_matlab_in_either_direction(save):
    save("x.mat", {"traces": TRACES, "points": HEXES, "groups": GROUPS, "fs": 1e9})
    assert whole(imported("x.mat"))
    save("x.mat", {"power": TRACES.T, "points": POINTS.T, "groups": GROUPS[:, None]})
    assert whole(imported("x.mat"))
    save("x.mat", {"A": TRACES.T})
    with pytest.raises(InputError, match=rf"`layout='columns'`.* 50 x 12 starts:\n +{TRACES[0, 0]} "):
        imported("x.mat")
    assert np.array_equal(imported("x.mat", layout="columns").traces, TRACES)
    save("x.mat", {"A": TRACES.reshape(-1, 1), "Tinterval": 1e-9})
    assert np.array_equal(imported("x.mat", segment_samples=50).traces, TRACES)


@pytest.mark.slow
def test_matlab_s_structs_and_cells():
    cells = np.empty(12, object)
    cells[:] = list(TRACES)
    savemat("x.mat", {"run": {"traces": cells, "points": POINTS, "groups": GROUPS}}, do_compression=True)
    assert whole(imported("x.mat"))


@pytest.mark.slow
@pytest.mark.parametrize(("order", "kind"), [("<", "i2"), (">", "i2"), ("<", "i1")])
def test_lecroy_sequences_and_single_sweeps(order, kind):
    Path("all.trc").write_bytes(trc_bytes(TRACES, order, kind))
    assert np.array_equal(values(imported("all.trc")), TRACES / 4 + 1.5)
    for number, gain in enumerate((0.25, 0.5)):
        Path(f"C1--{number}.trc").write_bytes(
            trc_bytes(TRACES[number, None], order, kind, gain, (2, 47))[11:]
        )
    assert np.array_equal(values(imported("C1*.trc")), TRACES[:2, 2:48] * [[0.25], [0.5]] + 1.5)


@pytest.mark.slow
def test_a_file_from_a_lecroy_scope(outside_data):
    from RigolWFM import lecroy

    path = outside_data("formats/lecroy_single.trc")
    (theirs,) = (volts for volts in lecroy.from_file(str(path)).header.channel_data if volts is not None)
    assert np.allclose(values(imported(path)), theirs[None], atol=1e-6)
    assert len(theirs) == 502


@pytest.mark.slow
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (trc_bytes(TRACES)[:-1], "truncated"),
        (trc_bytes(TRACES)[:200], "damaged"),
        (trc_bytes(TRACES, gain=0), "make no sense"),
        (trc_bytes(TRACES, record=9), "peak detect"),
        (b"PathFileType 4", "no WAVEDESC"),
    ],
    ids=range(5),
)
def test_lecroy_files_that_cannot_be_used(content, cause):
    Path("x.trc").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        imported("x.trc")


def test_structured_arrays():
    np.save("x.npy", records(point=POINTS, trace=TRACES.astype(">f4"), group=GROUPS))
    assert whole(imported("x.npy"))
    np.savez("x.npz", traces=TRACES, metadata=records(plaintext=POINTS, group=GROUPS))
    assert whole(imported("x.npz"))
    np.save("x.npy", records(em=-TRACES, power=TRACES, point=np.array(HEXES), group=GROUPS))
    with pytest.raises(InputError, match=r"`array='NAME'`.*em \(12, 50\), power"):
        imported("x.npy")
    assert whole(imported("x.npy", array="power"))


@pytest.mark.parametrize("shape", [(600,), (1, 600), (3, 200)])
def test_any_array_can_be_cut_into_segments(shape):
    assert np.array_equal(imported(TRACES.reshape(shape), segment_samples=50).traces, TRACES)


@pytest.mark.slow
def test_a_project_that_chipwhisperer_zipped(missing):
    try:
        with warnings.catch_warnings(action="ignore"):
            import chipwhisperer
    except ImportError:
        missing("chipwhisperer")
    project = chipwhisperer.create_project("theirs")
    for trace, point in zip(TRACES, POINTS, strict=True):
        project.traces.append(
            chipwhisperer.Trace(trace / 1024, bytearray(point), bytearray(32), bytearray(32))
        )
    assert whole(imported(project.export("theirs.zip"), groups=GROUPS))


@pytest.fixture
def project():
    capture = write_capture(Path("stored"), TRACES, points=POINTS, groups=GROUPS)
    return ladderlab.export_traces(capture, out="home/day 1/p.cwp")


def zipped(*more, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile("p.zip", "w", method) as archive:
        for path in Path("home").rglob("*"):
            archive.write(path, path.relative_to("home"))
        for name, content in more:
            archive.writestr(name, content)
    return Path("p.zip")


def test_a_zipped_project_and_the_archives_that_are_refused(project, monkeypatch):
    assert whole(imported(zipped(("__MACOSX/day 1/._p.cwp", ""))))
    monkeypatch.setattr("ladderlab.store.formats.project_files._SMALL_BYTES", 1 << 20)
    for member, cause in [
        (("../outside", "x"), "leads out of it"),
        (("q.cwp", ""), "2 ChipWhisperer projects"),
        (("zeros", bytes(1 << 22)), "200 times its size"),
    ]:
        with pytest.raises(InputError, match=cause):
            imported(zipped(member))
    with pytest.raises(InputError, match="not packed with deflate"):
        imported(zipped(method=zipfile.ZIP_BZIP2))
    project.write_text(project.read_text().replace("config_segment_0", "../../../../other"))
    with pytest.raises(InputError, match="not in its folder"):
        imported(zipped())


def test_damage_in_a_zipped_project_s_samples_is_found(project):
    np.save(project.with_name("p_data") / "traces/segment_0traces.npy", np.pad(TRACES, ((0, 999), (0, 0))))
    content = zipped(method=zipfile.ZIP_STORED).read_bytes()
    Path("p.zip").write_bytes(content.replace(TRACES[3].tobytes(), TRACES[4].tobytes()))
    with pytest.raises(InputError, match=r"damaged.*CRC"):
        imported("p.zip")


def test_a_segment_that_a_project_lists_again_is_named(project):
    again = "tracefile1 = p_data/traces/config_segment_0.cfg\n[ChipWhisperer]"
    project.write_text(project.read_text().replace("[ChipWhisperer]", again))
    with pytest.warns(LadderlabWarning, match=r"12 traces are repeated \(rows 12-23\)"):
        assert "lists config_segment_0.cfg 2 times" in imported(project).settings["notes"][0]


@pytest.mark.slow
def test_damage_that_crashes_scipy_is_refused():
    savemat("x.mat", {"traces": TRACES})
    tag = np.array([3, TRACES.nbytes], "<u4").tobytes()
    Path("x.mat").write_bytes(Path("x.mat").read_bytes().replace(tag, bytes(4) + tag[4:]))
    with pytest.raises(InputError, match=r"x\.mat is damaged"):
        imported("x.mat")


@pytest.mark.slow
@pytest.mark.parametrize(("name", "save"), [("x.mat", savemat), ("x.mat", save_v73), ("x.h5", save_v73)])
def test_a_file_that_was_cut_short(name, save):
    save(name, {"traces": TRACES})
    Path(name).write_bytes(Path(name).read_bytes()[:-100])
    with pytest.raises(InputError, match=f"{name} is damaged"):
        imported(name)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["x.h5", "x.mat", "x.npy", "x.trc"])
def test_large_files_stream(name, monkeypatch):
    traces = RNG.integers(-99, 99, (160, 1 << 16), np.int16)
    if name == "x.npy":
        np.save(name, traces.view([("trace", "i2", 1 << 16)])[:, 0])
    elif name == "x.trc":
        Path(name).write_bytes(trc_bytes(traces))
    else:
        with h5py.File(name, "w") as file:
            file["traces"] = traces.T if name == "x.mat" else traces
    for module in ("lecroy", "matlab"):
        importlib.import_module(f"ladderlab.store.formats.{module}")
    monkeypatch.setattr(importer, "_BATCH_SAMPLES", 1 << 16)
    monkeypatch.setattr(named_arrays, "_BATCH_BYTES", 1 << 20)
    monkeypatch.setattr("ladderlab.store.manifest._SHARD_BYTES", 1 << 20)
    tracemalloc.start()
    try:
        layout = None if name == "x.trc" else "rows"
        capture = importer.import_files(name, Path("c"), importer.Known(), lambda *_: None, layout=layout)
        assert tracemalloc.get_traced_memory()[1] < traces.nbytes / 3
    finally:
        tracemalloc.stop()
    assert np.array_equal(capture.traces[-2:], traces[-2:])
