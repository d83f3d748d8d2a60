"""A CSV file is read in the one way that it allows, or refused with the option that then reads it."""

import re
from pathlib import Path

import numpy as np
import pytest

import ladderlab
from ladderlab import InputError
from ladderlab.store.formats import csv_file, csv_segments
from ladderlab.store.formats.source import Reading
from support.cli import cw

CASES = Path(__file__).with_name("csv")
RNG = np.random.default_rng(3)
VOLTS = RNG.integers(-128, 128, (12, 24)) * 0.004
CODES = RNG.integers(900, 1100, (12, 24))
TIMES = (np.arange(24) - 5) * 2e-9
WAVES = VOLTS / 10 + np.sin(np.arange(24))
GROUPS = np.arange(12) % 2
POINTS, OUTPUTS = RNG.integers(0, 256, (2, 12, 32), np.uint8)
HEXES = [[row.tobytes().hex() for row in rows] for rows in (POINTS, OUTPUTS)]
FOUR = VOLTS[:4]
IDS, STEPS = np.repeat(range(4), 24), np.tile(range(24), 4)
AS_TEXT = sorted(range(24), key=str)
DATES = [f"2026-03-01 12:00:{second:02}.25" for second in range(24)]


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def lines(*columns, separator=","):
    """A table from its columns. An array of two dimensions gives several."""
    flat = [one for column in columns for one in (column.T if np.ndim(column) == 2 else [column])]
    cells = [[cell if isinstance(cell, str) else f"{cell:.12g}" for cell in column] for column in flat]
    return "".join(separator.join(row) + "\n" for row in zip(*cells, strict=True))


def named(pattern, count):
    return ",".join(pattern.format(number) for number in range(count))


def read(content, **how):
    Path("x.csv").write_text(content, "utf-8")
    return csv_file.read(Path("x.csv"), Reading(Path(), **how)).traces.load()


def imported(content, *options):
    Path("x.csv").write_text(content, "utf-8")
    finished = cw("import", "x.csv", "--out", "c", *options)
    assert finished.status == 0, finished.err
    return ladderlab.open_capture("c")


def same(found, expected):
    return found.shape == np.shape(expected) and np.abs(found - expected).max() < 1e-9


@pytest.mark.parametrize(
    ("name", "options", "skipped", "columns", "shape"),
    [
        ("us_time_adc_header", [], 1, [1], (1, 20)),
        ("lecroy_4seg", [], 8, [1], (4, 20)),
        ("tek_fastframe", [], 11, [1], (4, 20)),
        ("rows_label", [], 1, range(1, 11), (100, 10)),
        ("labelled_channels", ["--column", "Shunt"], 1, [1], (1, 20)),
        ("index_time_value", [], 1, [2], (1, 20)),
        ("rows_timestamp", [], 1, range(1, 13), (30, 12)),
        ("rows_time_header", [], 1, range(12), (5, 12)),
        ("rows_hex_head", [], 1, range(2, 32), (10, 30)),
        ("long_format", [], 1, [2], (4, 20)),
        ("keysight_blank_first", [], 3, [1], (1, 20)),
        ("tek_tds_2ch", ["--column", "5"], 0, [4], (1, 20)),
    ],
)
def test_ordinary_files(name, options, skipped, columns, shape):
    path = CASES / f"{name}.csv"
    if options:
        refused = cw("import", path, "--out", "c")
        assert refused.status == 2
        assert re.search(
            rf"several channels \({options[1]}, .*--column.*\n.*\n.*\n +0.000e\+00 ", refused.err
        )
    capture = imported(path.read_text(), *options)
    expected = np.loadtxt(path, delimiter=",", skiprows=skipped, usecols=columns).reshape(shape)
    assert same(capture.traces[:] * capture.settings["scale"] + capture.settings["offset"], expected)


def test_hex_columns_give_points_and_outputs_and_a_label_gives_groups_when_asked():
    content = f"Label,Point (hex),output,{named('s{}', 24)}\n" + lines(GROUPS, *HEXES, CODES)
    capture = imported(content, "--groups", "Label")
    found = (capture.traces, capture.points, capture.outputs, capture.groups)
    assert all(map(np.array_equal, found, (CODES, POINTS, OUTPUTS, GROUPS)))


def test_hex_without_a_name_must_be_named():
    with pytest.raises(InputError, match=r"hex in column 1 and column 2.*`points='1'`"):
        read(lines(*HEXES, CODES))
    capture = imported(lines(*HEXES, CODES), "--points", "2", "--outputs", "1")
    assert all(
        map(np.array_equal, (capture.traces, capture.points, capture.outputs), (CODES, OUTPUTS, POINTS))
    )


def test_points_in_a_column_for_each_byte_and_hex_of_another_size():
    content = f"{named('plaintext_{}', 32)},ciphertext,{named('s{}', 24)}\n"
    capture = imported(content + lines(POINTS, [text[:32] for text in HEXES[1]], CODES))
    assert np.array_equal(capture.traces, CODES)
    assert np.array_equal(capture.points, POINTS)
    assert "Not used: ciphertext (12, 16)" in capture.settings["notes"][-1]


def test_the_long_format_keeps_what_is_known_of_each_trace():
    words = np.repeat(["fixed", "random", "random", "fixed"], 24)
    table = lines(IDS, words, np.repeat(HEXES[0][:4], 24), STEPS, CODES[:4].ravel())
    capture = imported("trace_id,group,point,t,adc\n" + table)
    assert all(map(np.array_equal, (capture.traces, capture.points), (CODES[:4], POINTS[:4])))
    assert capture.groups.tolist() == [0, 1, 1, 0]


def test_a_label_without_a_name_gives_the_groups_when_asked():
    capture = imported(lines(CODES, GROUPS), "--groups", "25")
    assert all(map(np.array_equal, (capture.traces, capture.groups), (CODES, GROUPS)))


ONE = lines(TIMES, VOLTS[0])
SEQUENCE = lines(np.tile(TIMES, 4), FOUR.ravel())
LECROY = "LECROYWR,1,Waveform\nSegments,{},SegmentSize,24\nSegment,TrigTime,TimeSinceSegment1\n{}Time,Ampl\n"
TEKTRONIX = ['"Record Length",24,"Points"', '"FastFrame Count",4,"Frames"', *[",,"] * 94]
CLEAR = {
    "Keysight Infiniium": (
        "Revision:,0\nPoints:,24\nXInc:,2e-9\nDate:,1 MAR 2026\nData:,\n" + ONE,
        VOLTS[:1],
    ),
    "Keysight, empty at the end": ("x-axis,1\nsecond,Volt\n" + ONE + "1e-7,\n2e-7,\n", VOLTS[:1]),
    "Keysight segments": ("x-axis,1\nsecond,Volt\n" + lines(STEPS * 1e-9 + IDS, FOUR.ravel()), FOUR),
    "Siglent": (
        "Record Length,Analog:24\nVertical Scale,CH1:0.5\nSource,CH1\nSecond,Value\n" + ONE,
        VOLTS[:1],
    ),
    "Rigol DHO": ("Time(s),CH1V\n" + ONE, VOLTS[:1]),
    "Rigol without times": (
        "CH1V,t0 =-1e-8,tInc = 2e-9\n" + lines(VOLTS[0]).replace("\n", ",,\n"),
        VOLTS[:1],
    ),
    "Rohde & Schwarz": ("in s,C1 in V\n" + ONE, VOLTS[:1]),
    "PicoScope": ("Zeit;Kanal A\n(us);(mV)\n\n" + ONE.replace(",", ";").replace(".", ","), VOLTS[:1]),
    "LeCroy with times that run on": (LECROY.format(4, "") + lines(np.arange(96) * 1e-9, FOUR.ravel()), FOUR),
    "LeCroy with more titles than lines": (
        LECROY.format(1200, "#1,01-Jan-2020 00:00:00,0\n" * 1200) + SEQUENCE * 300,
        np.tile(FOUR, (300, 1)),
    ),
    "FastFrame beside settings": (lines(TEKTRONIX, np.arange(96) * 1e-9, FOUR.ravel()), FOUR),
    "FastFrame side by side": ("FastFrame Count,4\nTIME,CH1,CH1,CH1,CH1\n" + lines(TIMES, FOUR.T), FOUR),
    "files joined with their titles": ("".join("Time,CH1\n" + lines(TIMES, row) for row in FOUR), FOUR),
    "segments without names": (SEQUENCE, FOUR),
    "long, by sample": (
        "sample,variable,value\n" + lines(np.repeat(range(24), 4), ["a", "b", "c", "d"] * 24, FOUR.T.ravel()),
        FOUR,
    ),
    "long, without times": ("trace,sample\n" + lines(IDS, CODES[:4].ravel()), CODES[:4]),
    "long, with an index": (",Segment,Time (s),V\n" + lines(range(96), IDS, STEPS / 8, FOUR.ravel()), FOUR),
    "samples named trace": ("time,trace\n" + ONE, VOLTS[:1]),
    "samples named sample": ("t,sample\n" + lines(range(24), CODES[0]), CODES[:1]),
    "dates": ("when,current\n" + lines(DATES, VOLTS[0]), VOLTS[:1]),
    "a timestamp and a value": ("timestamp,adc\n" + lines(1.7e9 + np.arange(24), CODES[0]), CODES[:1]),
    "an index and times without names": (lines(range(24), TIMES, VOLTS[0]), VOLTS[:1]),
    "traces by name": (f"time,{named('trace_{}', 4)},trigger\n" + lines(TIMES, FOUR.T, TIMES > 0), FOUR),
    "traces by name, without times": (named("Trace {}", 4) + "\n" + lines(FOUR.T), FOUR),
    "many traces beside times": (lines(TIMES, VOLTS.T), VOLTS),
    "a pandas series": (",0\n" + lines(range(24), VOLTS[0]), VOLTS[:1]),
    "a shuffled pandas index": (f",{named('{}', 24)}\n" + lines(RNG.permutation(12), VOLTS), VOLTS),
    "pandas saved twice": (f",Unnamed: 0,{named('{}', 24)}\n" + lines(range(12), range(12), VOLTS), VOLTS),
    "pandas with a label last": (f"{named('{}', 24)},label\n" + lines(VOLTS, GROUPS), VOLTS),
    "pandas with times for names": (f",{lines(TIMES[None])}" + lines(range(12), VOLTS), VOLTS),
    "R": (named('"V{}"', 24) + "\n" + lines([f'"{n}"' for n in range(1, 13)], VOLTS), VOLTS),
    "NumPy with remarks": ("# time (s) power (V)\n" + ONE.replace(",", " ") + "# the end\n", VOLTS[:1]),
    "a time for each trace": (f"time,{named('s{}', 24)}\n" + lines(np.arange(12) / 2, VOLTS), VOLTS),
    "an epoch for each trace": (lines(1.7e9 + 2 * np.arange(12), CODES), CODES),
    "another measure beside samples": (f"{named('s{}', 24)},temp\n" + lines(VOLTS, CODES[:, 0]), VOLTS),
    "one name for all samples": ("label,trace\n" + lines(GROUPS, VOLTS), VOLTS),
    "names sorted as text": (",".join(f"s{n}" for n in AS_TEXT) + "\n" + lines(VOLTS[:, AS_TEXT]), VOLTS),
    "a separator after two whole numbers": (
        "micros,adc,\n" + lines(1000 + 112 * np.arange(24), CODES[0], [""] * 24),
        CODES[:1],
    ),
    "long, by id": ("id,value\n" + lines(IDS, FOUR.ravel()), FOUR),
    "a running count beside times": (
        "sample,time,CH1\n" + lines(range(96), np.tile(TIMES, 4), FOUR.ravel()),
        FOUR,
    ),
    "named rows": (lines([f"shot {n}.bin" for n in range(12)], VOLTS), VOLTS),
    "a tall table of one waveform": (lines(np.tile(WAVES, (30, 1))), np.tile(WAVES, (30, 1))),
    "Excel's empty margins": (
        ";;;\n;Time;CH1;\n" + lines([""] * 24, TIMES, VOLTS[0], separator=";"),
        VOLTS[:1],
    ),
    "a name over decimal commas": ("Spannung\n" + lines(CODES[0] + 0.5).replace(".", ","), CODES[:1] + 0.5),
}


@pytest.mark.parametrize("name", CLEAR)
def test_a_file_that_allows_one_reading(name, monkeypatch):
    content, traces = CLEAR[name]
    monkeypatch.setattr(csv_segments, "_BLOCK", 47)
    assert same(read(content), traces)


PAIRS = lines(CODES[0], CODES[1] + 100)
THOUSANDS = "".join(f"{step}\t{code:,}\n" for step, code in enumerate(CODES[0]))
OPEN = {
    "channels without names": (lines(TIMES, FOUR.T), {"column": "3"}, FOUR[1:2]),
    "Keysight channels": (
        "x-axis,1,2\nsecond,Volt,Volt\n" + lines(TIMES, FOUR[:2].T),
        {"column": "2"},
        FOUR[1:2],
    ),
    "channels without times": ("Shunt,GPIO\n" + lines(FOUR[:2].T), {"column": "shunt"}, FOUR[:1]),
    "many channels": (
        f"Time,{named('D{}', 11)},CH1\n" + lines(TIMES, VOLTS.T),
        {"column": "CH1"},
        VOLTS[11:],
    ),
    "channels of segments": (
        "Time,C1,C2\n" + lines(np.tile(TIMES, 4), FOUR.ravel(), VOLTS[4:8].ravel()),
        {"column": "all"},
        VOLTS[:8],
    ),
    "channels in the long format": (
        "channel,time,value\n" + lines(IDS, np.tile(TIMES, 4), FOUR.ravel()),
        {"column": "all"},
        FOUR,
    ),
    "the long format without names": (lines(IDS, STEPS, FOUR.ravel()), {"column": "3"}, FOUR),
    "a narrow table": (lines(FOUR.T), {"layout": "columns"}, FOUR),
    "a narrow pandas table": (",0,1,2\n" + lines(range(24), FOUR[:3].T), {"layout": "columns"}, FOUR[:3]),
    "a waveform down the columns": (lines(WAVES.T), {"layout": "columns"}, WAVES),
    "a tall table": (lines(np.tile(VOLTS, 6).T), {"layout": "columns"}, np.tile(VOLTS, 6)),
    "a waveform beside even times": (lines(np.arange(12) / 2e3, WAVES), {"layout": "rows"}, WAVES),
    "a label without a name": (lines(GROUPS, CODES), {"column": "2:"}, CODES),
    "a byte without a name": (lines(VOLTS, CODES[:, 0]), {"column": ":24"}, VOLTS),
    "two series": (
        f"{named('power{}', 12)},{named('em{}', 12)}\n" + lines(VOLTS),
        {"column": "em0:em11", "layout": "rows"},
        VOLTS[:, 12:],
    ),
    "two numbers or one": (
        PAIRS,
        {"decimal": "comma"},
        [[float(x.replace(",", ".")) for x in PAIRS.split()]],
    ),
    "one number or two": (
        lines(np.cumsum(CODES[0] ** 9 % 999), CODES[1]),
        {"separator": "comma"},
        CODES[1:2],
    ),
    "thousands": (THOUSANDS, {"decimal": "point"}, CODES[:1]),
    "German thousands": (THOUSANDS.replace(",", ".").replace("\t", ";"), {"decimal": "comma"}, CODES[:1]),
    "the name of a pandas series": ("0\n" + lines(CODES[0]), {"header_lines": 1}, CODES[:1]),
    "blocks": ("\n".join(map(lines, FOUR)), {"segment_samples": 24}, FOUR),
    "several records": ("Record Length,24\nCH1\n" + lines(FOUR.ravel()), {"segment_samples": 24}, FOUR),
    "unequal segments": (ONE + ONE.partition("\n")[2], {"segment_samples": 47}, [[*VOLTS[0], *VOLTS[0, 1:]]]),
    "a timestamp for each segment": (
        "timestamp,adc\n" + lines(1.7e9 + IDS, FOUR.ravel()),
        {"segment_samples": 24},
        FOUR,
    ),
    "a label among pandas' numbers": (named("{}", 25) + "\n" + lines(GROUPS, VOLTS), {"column": "1:"}, VOLTS),
    "many named channels": (
        "time,a,b,e,f,g,h,j,l,m,o,p,q\n" + lines(TIMES, VOLTS.T),
        {"column": "b"},
        VOLTS[1:2],
    ),
    "slow times": (f"time,{named('x{}', 24)}\n" + lines(np.arange(12) * 2, VOLTS), {"layout": "rows"}, VOLTS),
    "a missing segment": (LECROY.format(5, "") + SEQUENCE, {"segment_samples": 24}, FOUR),
}


@pytest.mark.parametrize("name", OPEN)
def test_an_open_question_is_asked_and_its_answer_works(name):
    content, answer, traces = OPEN[name]
    with pytest.raises(InputError, match=r"read as:\n  column \d") as refusal:
        read(content)
    assert all(f"`{keyword}=" in str(refusal.value) for keyword in answer)
    assert same(read(content, **answer), traces)


def test_segments_that_the_file_does_not_show():
    assert np.array_equal(imported(lines(CODES.ravel()), "--segment-samples", "24").traces, CODES)
    for count, cause in (("25", "288 rows, which --segment-samples 25 does not divide"), ("0", "at least 1")):
        assert cause in cw("import", "x.csv", "--out", "d", "--segment-samples", count).err


def test_groups_for_each_row_settle_a_tall_table():
    table = np.loadtxt(CASES / "rows_label.csv", delimiter=",", skiprows=1)[:, 1:6]
    capture = imported(lines(table), "--groups", CASES / "rows_label_groups.txt")
    assert np.array_equal(capture.traces, table)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Time,CH1\n" + ONE.replace("\n0,", "\n-1e-9,\n0,"), "line 7, column 2: an empty cell"),
        (lines(VOLTS[:, :9], [""] * 12, VOLTS[:, 9:]), "line 1, column 10: an empty cell"),
        ("Time,CH1\n" + ONE + "1e-7,∞\n", "line 26, column 2: '∞' is not a number"),
        (lines(np.abs(VOLTS) + 1e-3).replace(".", ","), "commas both between its numbers and inside them"),
        ("Time,CH1\n" + ONE + "Time,CH2\n" + ONE, "line 26, column 2: 'CH2'"),
        ("trace,sample,value\n" + lines(IDS, STEPS, ["12 mV"] * 96), "line 2, column 3: '12 mV'"),
        ("trace,sample\n" + lines(IDS, STEPS), "no column of samples"),
        (f"index,{named('s{}', 24)}\n" + lines([*range(11), "Total"], VOLTS), "line 13: the row 'Total'"),
        (f"{named('s{}', 25)}\n" + lines(VOLTS, [""] * 12), "line 2 has 24 values"),
    ],
    ids=range(9),
)
def test_gaps_and_damage_are_refused(content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)
