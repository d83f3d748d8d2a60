import itertools

import numpy as np
import pytest

import ladderlab
from ladderlab import InputError
from ladderlab.store.formats import csv_file

VOLTS = np.random.default_rng(0).integers(-128, 128, (3, 40)) * 0.004
TIMES = (np.arange(40) - 5) * 2e-9


@pytest.fixture
def read(tmp_path):
    names = itertools.count()

    def values(content, **options):
        path = tmp_path / f"{next(names)}.CSV"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        capture = ladderlab.import_traces(path, out=path.with_suffix(""), **options)
        return capture.traces[:] * capture.settings["scale"] + capture.settings["offset"]

    return values


def table(rows, separator=",", point=".", cell="{:.6g}", end="\n"):
    return "".join(
        separator.join(cell.format(value).replace(".", point) for value in row) + end for row in rows
    )


def same(found, expected):
    return found.shape == expected.shape and np.abs(found - expected).max() < 1e-9


SAVED = [
    {},
    {"separator": ", "},
    {"separator": ";", "point": ","},
    {"separator": "\t", "point": ",", "cell": "{:+.4E}"},
    {"separator": "   "},
    {"separator": " ", "point": ","},
    {"point": ",", "cell": '"{:.6g}"'},
    {"separator": ";", "end": ";\r\n"},
    {"end": "\r"},
    {"end": "\r\r\n"},
]


@pytest.mark.parametrize("style", SAVED)
@pytest.mark.parametrize("title", ["", "Bench 2, probe µ\n\n"])
def test_each_layout_as_people_save_it(read, style, title):
    assert same(read(title + table(VOLTS, **style)), VOLTS)
    assert same(read(title + table(zip(TIMES, VOLTS[0], strict=True), **style)), VOLTS[:1])
    assert same(read(title + table(VOLTS[0, :, None], **style)), VOLTS[:1])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_encodings(read, encoding):
    assert same(read(table(VOLTS).encode(encoding)), VOLTS)
    assert same(
        read(("Zeit (µs);Kanal A\n" + table(zip(TIMES, VOLTS[0], strict=True), ";", ",")).encode(encoding)),
        VOLTS[:1],
    )


def test_files_that_were_joined_with_their_byte_order_marks(read):
    assert same(read(b"".join(table([row]).encode("utf-8-sig") for row in VOLTS)), VOLTS)


ONE_CHANNEL = table(zip(TIMES, VOLTS[0], strict=True))
SETTINGS = ["Record Length,4.0e+01,", "Sample Interval,2e-9,", "Source,CH1,", *[",,"] * 37]


@pytest.mark.parametrize(
    "content",
    [
        "x-axis,1\nsecond,Volt\n" + ONE_CHANNEL,
        "Time,Channel A\n(ms),(V)\n\n" + ONE_CHANNEL,
        "Model,MSO44\nRecord Length,40\nSample Interval,2e-9\n\nTIME,CH1\n" + ONE_CHANNEL,
        "LECROY,1,Waveform\nSegments,1,SegmentSize,40\nSegment,TrigTime,Since\n#1,1:02:03,0\nTime,Ampl\n"
        + ONE_CHANNEL,
        "X,CH1,Start,Increment,\nSequence,VOLT,-1e-8,2e-9\n" + table(enumerate(VOLTS[0]), end=",\n"),
        "".join(f"{left},{line},\n" for left, line in zip(SETTINGS, ONE_CHANNEL.splitlines(), strict=True)),
        "Points\n40\nTime,Ampl\n" + ONE_CHANNEL,
        "CH1,Time\n" + table(zip(VOLTS[0], TIMES, strict=True)),
        "Time,CH1,remark\n" + ONE_CHANNEL.replace("\n", ",probe_1\n", 3),
        "sep=,\n" + ONE_CHANNEL + "\n\x1a",
    ],
)
def test_oscilloscopes_title_rows(read, content):
    assert same(read(content), VOLTS[:1])


def test_row_and_column_numbers_are_no_samples(read):
    header = ",".join(map(str, range(40))) + "\n"
    assert same(read(header + table(VOLTS)), VOLTS)
    assert same(read("," + header + table(np.column_stack([range(3), VOLTS]))), VOLTS)


def test_a_group_column_is_no_sample(read, tmp_path):
    header = "group," + ",".join(f"s{number}" for number in range(40)) + "\n"
    assert same(read(header + table(np.column_stack([[1, 0, 1], VOLTS]))), VOLTS)
    assert ladderlab.open_capture(tmp_path / "0").groups.tolist() == [1, 0, 1]


def test_channels_must_be_chosen(read):
    columns = table(zip(TIMES, *VOLTS, strict=True))
    content = "Time (s),CH1 (V),CH2 (V),CH3 (V)\n" + columns
    with pytest.raises(InputError, match=r"several channels \(CH1 \(V\), CH2"):
        read(content)
    assert same(read(content, column="ch2"), VOLTS[1:2])
    assert same(read(content, column="4"), VOLTS[2:])
    assert same(read(content, column="all"), VOLTS)
    assert same(read(columns, column="all"), VOLTS)
    assert same(read(table(VOLTS.T), layout="columns"), VOLTS)


def test_a_file_of_many_chunks(read, monkeypatch):
    monkeypatch.setattr(csv_file, "_CHUNK", 300)
    volts = np.tile(VOLTS[0], 60)
    content = "Time,Ampl\n" + table(zip(np.arange(2400) * 1e-9, volts, strict=True))
    assert same(read(content), volts[None])
    with pytest.raises(InputError, match="line 2402 has 1 value,"):
        read(content + "2.4e-6")


ROW = "5,3,8,1,9\n"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (ROW * 3 + "5,3,8,1\n", "ragged rows: line 4 has 4 values"),
        ("5,3,8,1\n" + ROW * 3, "ragged rows: line 1 has 4 values"),
        (ROW + "5,3,NaN,1,9\n", "line 2, column 3: 'NaN' is NaN"),
        ("5,,8,1,9\n" + ROW * 3, "line 1, column 2: an empty cell"),
        ("#N/A,3,8,1,9\n" + ROW * 3, "line 1, column 1: '#N/A' is not a number"),
        (ROW * 3 + "end\n", "line 4 has 1 value"),
        (ROW + "5,1_0,8,1,9\n", "line 2, column 2"),
        ("Time,CH1\nn/a,0.5\n" + ONE_CHANNEL, "line 2, column 1: 'n/a'"),
        ("Time,CH1\n" + table(TIMES[:, None], end=",\n"), "no column of samples"),
        (table(VOLTS[:2].T), "`column='N'`"),
        ("Time,CH1\n", "no row of numbers"),
        ("", "no row of numbers"),
    ],
)
def test_faults_are_named_by_line(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_a_line_past_the_limit(read, monkeypatch):
    monkeypatch.setattr(csv_file, "LINE_LIMIT", 100)
    with pytest.raises(InputError, match="limit of 100 characters"):
        read("1," * 51)
