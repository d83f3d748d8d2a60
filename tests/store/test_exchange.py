"""Each format against the tool that owns it, in both directions."""

import importlib
import shutil
import struct
import tracemalloc
import warnings
from pathlib import Path

import h5py
import numpy as np
import pytest

import ladderlab
from ladderlab import InputError
from ladderlab.core.libraries import import_library
from ladderlab.operations import x25519 as curve
from ladderlab.store.formats import cwp, importer
from ladderlab.store.secrets import load_secrets
from support.captures import folder_bytes, write_capture
from support.cli import cw

RNG = np.random.default_rng(0)
TRACES = RNG.integers(-512, 512, (12, 50), np.int16)
POINTS = RNG.integers(0, 256, (12, 32), np.uint8)
GROUPS = np.arange(12, dtype=np.uint8) % 2
KEY = RNG.bytes(32)
PUBLIC = curve.x25519(KEY, curve.BASE_POINT)
WITH_METADATA = [".npz", ".ets", ".trs", ".cwp"]


@pytest.fixture(autouse=True)
def _small_batches_in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(importer, "_BATCH_SAMPLES", 260)


@pytest.fixture
def tool(missing):
    def load(name):
        try:
            with warnings.catch_warnings(action="ignore"):
                return importlib.import_module(name)
        except ImportError:
            missing(name)

    return load


@pytest.fixture
def stored():
    return write_capture(Path("stored"), TRACES, points=POINTS, groups=GROUPS, key=KEY, shard_traces=8)


def imported(source, **options):
    return ladderlab.import_traces(source, out="imported", **options)


@pytest.mark.parametrize("suffix", WITH_METADATA)
def test_a_round_trip_keeps_all_that_is_public_and_nothing_else(suffix):
    first = ladderlab.open_capture(Path(__file__).with_name("format-1"))
    exported = cw("export", first.path, "--out", f"out/é x{suffix}", "--json").json
    assert (exported["traces"], exported["samples"]) == first.traces.shape
    key, written = load_secrets(first.path).key, b"".join(folder_bytes(Path("out")).values())
    assert key not in written
    assert key.hex().encode() not in written
    second = imported(exported["path"])
    for name in ("traces", "points", "outputs", "groups", "public_key", "window", "inputs_kind"):
        assert np.array_equal(getattr(second, name), getattr(first, name)), name
    assert (second.origin, second.settings["source_origin"]) == ("imported", "simulated")
    assert "never overwritten" in cw("export", first.path, "--out", exported["path"]).err


@pytest.mark.parametrize("suffix", WITH_METADATA)
def test_a_round_trip_of_bare_floats_keeps_their_scale(suffix):
    first = ladderlab.import_traces(TRACES / 1024 + 100.3, out="first")
    second = imported(ladderlab.export_traces(first, out=f"x{suffix}"))
    assert (second.points, second.groups, second.public_key) == (None, None, None)
    values = second.traces[:] * second.settings["scale"] + second.settings["offset"]
    assert np.abs(values - (TRACES / 1024 + 100.3)).max() < 1e-12


BOARD = {
    "scope": "Husky",
    "serial": "5020",
    "samples_per_cycle": 4,
    "gain": 21.5,
    "bits": 8,
    "streamed": True,
}


def through(capture, suffix):
    name = f"{capture.path.name}-again"
    return ladderlab.import_traces(ladderlab.export_traces(capture, out=name + suffix), out=name)


@pytest.mark.parametrize("suffix", WITH_METADATA)
def test_every_setting_survives_two_round_trips(suffix):
    settings = BOARD | {"stitched": 2, "a later caveat": {"clipped": [3, 4]}}
    first = write_capture(Path("c"), TRACES, origin="measured", settings=settings, frozen_rng=True)
    last = through(through(first, suffix), suffix)
    for name, value in settings.items():
        assert last.settings[f"source_{name}" if name in ("scope", "serial", "gain") else name] == value
    assert (last.settings["source_origin"], last.frozen_rng) == ("measured", True)
    assert "Each trace is stitched from 2 runs" in cw("info", last.path).out


@pytest.mark.parametrize("suffix", WITH_METADATA)
def test_an_earlier_import_s_rounding_and_notes_survive(suffix):
    np.savez("x.npz", traces=np.random.default_rng(1).normal(size=(12, 50)), temperature=np.arange(12))
    first = imported("x.npz")
    assert first.settings["max_error"] > 0
    assert "Not used: temperature" in first.settings["notes"][0]
    second = through(first, suffix).settings
    assert (second["exact"], second["max_error"]) == (False, first.settings["max_error"])
    assert first.settings["notes"][0] in second["notes"]


def test_joined_exports_keep_the_caveats_of_each():
    for name, more in (("a", {}), ("b", {"stitched": 3, "gain": 30})):
        capture = write_capture(Path(name), TRACES, origin="measured", settings=BOARD | more)
        ladderlab.export_traces(capture, out=f"{name}.npz")
    settings = imported("?.npz").settings
    assert (settings["stitched"], settings["bits"], settings["source_origin"]) == (3, 8, "measured")
    assert "The files differ in source_gain: 21.5, 30." in settings["notes"]
    ladderlab.export_traces(write_capture(Path("c"), TRACES, settings={"scale": 2}), out="c.npz")
    with pytest.raises(InputError, match="different scales or settings"):
        ladderlab.import_traces("?.npz", out="other")


@pytest.mark.parametrize(
    "text", ["[", '{"settings": {"x": NaN}}', '{"settings": {"scale": "2"}, "window": 3, "public_key": "x"}']
)
def test_metadata_that_makes_no_sense_is_left_out(text):
    np.savez("x.npz", traces=TRACES, ladderlab=text)
    capture = imported("x.npz")
    assert (capture.settings["scale"], capture.window, capture.public_key) == (1, None, None)


def trs_bytes(items, records):
    """A TRS file of 12 traces of 50 int16, built without trsfile."""
    header = {0x41: struct.pack("<I", 12), 0x42: struct.pack("<I", 50), 0x43: b"\x02", **items, 0x5F: b""}
    tagged = (
        (
            struct.pack("<BB", tag, len(value))
            if len(value) < 128
            else struct.pack("<BBI", tag, 0x84, len(value))
        )
        + value
        for tag, value in header.items()
    )
    return b"".join([*tagged, *records])


def test_a_trs_file_of_version_1_with_windows_text():
    items = {
        0x44: b"\x24\0",
        0x45: b"\2",
        0x49: b"\xb5s",
        0x3A: b"odd",
        0x6B: b"\4\0\0\0",
        0x6E: b"\x20\0\0\0",
    }
    rows = zip(POINTS, TRACES, strict=True)
    content = trs_bytes(items, (b"\xe9 ...." + point.tobytes() + trace.tobytes() for point, trace in rows))
    Path("x.trs").write_bytes(content)
    capture = imported("x.trs")
    assert np.array_equal(capture.traces, TRACES)
    assert np.array_equal(capture.points, POINTS)
    for damaged, cause in (
        (content[:-1], "unexpected length"),
        (content + b"\0", "unexpected length"),
        (bytes(1 << 20), "no complete header"),
    ):
        Path("x.trs").write_bytes(damaged)
        with pytest.raises(InputError, match=cause):
            ladderlab.import_traces("x.trs", out="other")


def test_a_trs_export_has_the_bytes_that_version_0_1_0_wrote():
    about = (
        b'{"origin": "measured", "target": null, "variant": null, "inputs": null, "frozen_rng": false, '
        b'"window": null, "public_key": null, "settings": {"stitched": 2}}'
    )
    fields = struct.pack("<HH5sBHHH5sBHH", 2, 5, b"INPUT", 1, 32, 0, 5, b"GROUP", 1, 1, 32)
    items = {0x44: b"\x21\0", 0x45: b"\0", 0x47: about, 0x4C: struct.pack("<f", 1), 0x4F: b"\2", 0x77: fields}
    rows = zip(POINTS, GROUPS, TRACES, strict=True)
    content = trs_bytes(items, (part.tobytes() for row in rows for part in row))
    known = {"points": POINTS, "groups": GROUPS, "origin": "measured", "settings": {"stitched": 2}}
    assert (
        ladderlab.export_traces(write_capture(Path("c"), TRACES, **known), out="x.trs").read_bytes()
        == content
    )
    capture = imported("x.trs")
    assert np.array_equal(capture.groups, GROUPS)
    assert capture.settings["stitched"] == 2


def test_numpy_opens_our_files(stored):
    assert np.array_equal(np.load(ladderlab.export_traces(stored, out="x.npy")), TRACES)
    with np.load(ladderlab.export_traces(stored, out="x.npz")) as file:
        assert np.array_equal(file["traces"], TRACES)
        assert (file["points"].tobytes(), file["public_key"].tobytes()) == (POINTS.tobytes(), PUBLIC)


def test_estraces_both_ways(stored, tool):
    estraces = tool("estraces")
    theirs = estraces.read_ths_from_ets_file(ladderlab.export_traces(stored, out="ours.ets"))
    assert np.array_equal(theirs.samples[:], TRACES)
    assert np.array_equal(theirs.point, POINTS)
    writer = estraces.ETSWriter("theirs.ets")
    writer.add_trace_header_set(
        estraces.read_ths_from_ram(TRACES.astype("f4"), plaintext=POINTS, group=GROUPS)
    )
    writer.close()
    ours = imported("theirs.ets")
    assert all(map(np.array_equal, (ours.traces, ours.points, ours.groups), (TRACES, POINTS, GROUPS)))


def test_trsfile_both_ways(stored, tool):
    trsfile = tool("trsfile")
    with trsfile.open(str(ladderlab.export_traces(stored, out="ours.trs"))) as theirs:
        assert np.array_equal([trace.samples for trace in theirs], TRACES)
        assert bytes(theirs[3].parameters["INPUT"].value) == POINTS[3].tobytes()
    with trsfile.trs_open("theirs.trs", "w") as file:
        for trace, point in zip(TRACES, POINTS, strict=True):
            fields = trsfile.parametermap.TraceParameterMap()
            fields["TIME"] = trsfile.traceparameter.DoubleArrayParameter([0.5])
            fields["INPUT"] = trsfile.traceparameter.ByteArrayParameter(point.tobytes())
            file.append(trsfile.Trace(trsfile.SampleCoding.FLOAT, trace / 256, fields))
    content = Path("theirs.trs").read_bytes()
    Path("theirs.trs").write_bytes(b"\x3a\x03odd" + content)
    ours = imported("theirs.trs")
    assert np.array_equal(ours.traces, TRACES)
    assert np.array_equal(ours.points, POINTS)


def test_chipwhisperer_both_ways(stored, tool):
    chipwhisperer = tool("chipwhisperer")
    theirs = chipwhisperer.open_project(str(ladderlab.export_traces(stored, out="ours.cwp")))
    assert np.array_equal(list(theirs.waves), TRACES)
    assert np.array_equal(list(theirs.textins), POINTS)
    project = chipwhisperer.create_project("home/theirs")
    points = np.where(GROUPS[:, None], POINTS, POINTS[0])
    for trace, point in zip(TRACES, points, strict=True):
        project.traces.append(
            chipwhisperer.Trace(trace / 1024, bytearray(point), bytearray(32), bytearray(KEY))
        )
    project.save()
    ours = imported(Path(shutil.move("home", "moved")) / "theirs.cwp")
    assert all(map(np.array_equal, (ours.traces, ours.points, ours.groups), (TRACES, points, GROUPS)))
    assert (ours.settings["scale"], ours.public_key, load_secrets(ours.path).key) == (1 / 1024, PUBLIC, KEY)


def test_a_project_of_several_segments(tool):
    traces = np.arange(2 * 10_007, dtype=np.int16).reshape(-1, 2)
    path = ladderlab.export_traces(write_capture(Path("long"), traces), out="long.cwp")
    theirs = tool("chipwhisperer").open_project(str(path))
    assert np.array_equal([theirs.waves[row] for row in (0, 9_999, 10_006)], traces[[0, 9_999, 10_006]])
    assert np.array_equal(imported(path).traces, traces)


def test_the_outside_samples(outside_data, tool):
    ets, trs, floats = (
        outside_data(f"formats/{name}")
        for name in ("estraces_test.ets", "estraces_aes.trs", "pyecsca_float_traces.npy")
    )
    ours = [ladderlab.import_traces(path, out=path.stem) for path in (ets, trs, floats)]
    assert np.array_equal(ours[0].traces, tool("estraces").read_ths_from_ets_file(ets).samples[:])
    with tool("trsfile").open(str(trs)) as theirs:
        assert np.array_equal(ours[1].traces, [trace.samples for trace in theirs])
        assert imported(trs, points="data[0:32]").points[7].tobytes() == theirs[7].parameters.serialize()
    assert np.array_equal(ours[2].traces[:] / 1024, np.load(floats))
    assert ours[0].points is ours[1].points is None


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize(
    "traces", [TRACES, np.asfortranarray(TRACES), TRACES.astype(">i4"), TRACES.astype("f2")]
)
def test_arrays_as_numpy_saves_them(save, traces):
    save("x.npz", waves=traces, textin=POINTS.astype(int), group=GROUPS == 1, public_key=PUBLIC.hex())
    capture = imported("x.npz")
    assert all(
        map(np.array_equal, (capture.traces, capture.points, capture.groups), (TRACES, POINTS, GROUPS))
    )
    assert capture.public_key == PUBLIC


def test_one_dimension_is_one_trace_and_files_join_by_number():
    for number, trace in enumerate(TRACES):
        np.savez(f"t{number}.npz", trace=trace, point=POINTS[number])
    capture = imported("t*.npz")
    assert np.array_equal(capture.traces, TRACES)
    assert np.array_equal(capture.points, POINTS)


def test_options_supply_what_the_file_lacks():
    np.save("t.npy", TRACES.T)
    np.save("groups.npy", GROUPS)
    Path("points.txt").write_text(
        "point\r\n" + "".join(f'"0x{row.tobytes().hex()}"\r\n' for row in POINTS), "utf-16"
    )
    options = [
        "--points",
        "points.txt",
        "--groups",
        "groups.npy",
        "--public-key",
        PUBLIC.hex(),
        "--steps",
        "all",
    ]
    finished = cw("import", "t.npy", "--out", "c", "--layout", "columns", *options)
    assert finished.out.endswith("Next: cw tvla c\n")
    capture = ladderlab.open_capture("c")
    assert all(
        map(np.array_equal, (capture.traces, capture.points, capture.groups), (TRACES, POINTS, GROUPS))
    )
    assert (capture.public_key, capture.window) == (PUBLIC, (0, 255, "steps"))
    assert imported(TRACES, points="09" + "00" * 31).points.tobytes() == curve.BASE_POINT * 12


def test_one_table_serves_points_and_groups():
    lines = [
        f"{row};{group};{point.tobytes().hex()}"
        for row, (group, point) in enumerate(zip(GROUPS, POINTS, strict=True))
    ]
    Path("log.csv").write_text("\n".join([";Group;Point", *lines]))
    capture = imported(TRACES, points="log.csv", groups="log.csv")
    assert np.array_equal(capture.points, POINTS)
    assert np.array_equal(capture.groups, GROUPS)


def with_value(value):
    traces = TRACES / 7
    traces[9, 4] = value
    return traces


@pytest.mark.parametrize(
    ("arrays", "options", "cause"),
    [
        ({"traces": with_value(np.nan)}, {}, "trace 9, sample 4 is NaN"),
        ({"traces": with_value(-np.inf)}, {}, "trace 9, sample 4 is infinite"),
        ({"traces": with_value(9.9e37)}, {}, "outliers"),
        ({"traces": np.array([[1], [1, 2]], object)}, {}, "pickled.*ragged"),
        ({"traces": TRACES + 1j}, {}, "real numbers"),
        ({"traces": TRACES[None]}, {}, "one or two dimensions"),
        ({"traces": TRACES[:0]}, {}, "no samples"),
        ({"a": TRACES, "b": TRACES}, {}, r"`array='NAME'`.*a \(12, 50\)"),
        ({"traces": TRACES, "points": POINTS[1:]}, {}, "mismatched lengths.*11 rows, for 12"),
        ({"traces": TRACES, "points": POINTS[:, :16]}, {}, "32 bytes"),
        ({"traces": TRACES, "points": POINTS.astype(int) + 200}, {}, "must be bytes"),
        ({"traces": TRACES, "groups": GROUPS + 1}, {}, "row 1 .* holds 2"),
        ({"traces": TRACES}, {"groups": "labels"}, "neither a file nor a field"),
        ({"traces": TRACES}, {"key": KEY, "public_key": KEY}, "does not belong"),
        ({"traces": TRACES}, {"column": "CH1"}, "does not apply"),
    ],
)
def test_faults_are_named_and_leave_nothing(arrays, options, cause):
    np.savez("x.npz", **arrays)
    with pytest.raises(InputError, match=cause):
        imported("x.npz", **options)
    assert [path.name for path in Path().iterdir()] == ["x.npz"]


def test_damage_that_shows_only_at_the_end_leaves_nothing():
    np.savez("x.npz", traces=np.tile(TRACES, (20, 1)))
    content = bytearray(Path("x.npz").read_bytes())
    content[20_000] ^= 1
    Path("x.npz").write_bytes(content)
    with pytest.raises(InputError, match="CRC"):
        imported("x.npz")
    assert not Path("imported").exists()


class Unpickled:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


def test_a_project_is_not_unpickled_nor_followed_out_of_its_folder(stored):
    path = ladderlab.export_traces(stored, out="p/x.cwp")
    np.save(cwp.data_folder(path) / "traces/segment_0textin.npy", np.array([Unpickled()] * 12))
    assert "Left out textin: it is pickled." in imported(path).settings["notes"]
    assert not Path("unpickled").exists()
    Path("q").mkdir()
    Path("q/y.cwp").write_text(path.read_text().replace("x_data", "../p/x_data"))
    with pytest.raises(InputError, match="not in its folder"):
        ladderlab.import_traces("q/y.cwp", out="other")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda file: file.update(traces=h5py.ExternalLink("other.ets", "traces")), "of its own"),
        (lambda file: file.create_dataset("traces", (3, 5), "i2", chunks=(1, 5)), "never written"),
        (lambda file: file.create_dataset("traces", (3,), h5py.vlen_dtype("i2")), "ragged"),
    ],
)
def test_hdf5_that_does_not_hold_its_traces(stored, make, cause):
    ladderlab.export_traces(stored, out="other.ets")
    with h5py.File("x.ets", "w") as file:
        make(file)
    with pytest.raises(InputError, match=cause):
        imported("x.ets")


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".ets", ".trs", ".cwp"])
def test_both_directions_stream(suffix, monkeypatch):
    monkeypatch.setattr(importer, "_BATCH_SAMPLES", 1 << 16)
    monkeypatch.setattr("ladderlab.store.manifest._SHARD_BYTES", 1 << 20)
    monkeypatch.setattr("ladderlab.store.traces._BATCH_BYTES", 1 << 20)
    capture = write_capture(Path("big"), np.ones((160, 1 << 16), np.int16))
    tracemalloc.start()
    try:
        again = imported(ladderlab.export_traces(capture, out=f"big{suffix}"))
        assert tracemalloc.get_traced_memory()[1] < again.traces.nbytes / 3
    finally:
        tracemalloc.stop()


@pytest.mark.slow
def test_scared_and_lascar_read_on_demand(stored, tool, monkeypatch):
    tool("estraces")
    handling = np.geterr()
    try:
        import_library("lascar")
    except InputError:
        tool("lascar")
    assert np.geterr() == handling
    rows_read, read = [], type(stored.traces)._read
    monkeypatch.setattr(
        type(stored.traces), "_read", lambda *given: rows_read.extend(given[1]) or read(*given)
    )
    headers, container = stored.to_scared(), stored.to_lascar()
    assert len(set(rows_read)) <= 1
    random = headers.filter(lambda trace: trace.group == 1)
    assert np.array_equal(random.samples[:], TRACES[1::2])
    assert np.array_equal(random[1:4].samples[[2, 0], [5, 1, 9]], TRACES[[7, 3]][:, [5, 1, 9]])
    assert np.array_equal(headers[4].samples[3:9], TRACES[4, 3:9])
    assert np.array_equal(random.point, POINTS[1::2])
    assert np.array_equal(container[2:11].leakages, TRACES[2:11])
    assert np.array_equal(container[5].value["point"], POINTS[5])
