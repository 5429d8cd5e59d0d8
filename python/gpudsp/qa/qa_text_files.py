# SPDX-License-Identifier: GPL-3.0-or-later
"""Codes files, site files, lists and logs, as people type them and as programs save them."""

import json
import os
import unicodedata

import numpy as np
import pytest
from gnuradio import gpudsp
from gnuradio.gpudsp.cli.batch.lists import with_lists_read
from gnuradio.gpudsp.results.lines import spreadsheet_text
from gnuradio.gpudsp.results.station_logs import StationLog, split_name
from gnuradio.gpudsp.text.codes import bits_of, code_lines
from gnuradio.gpudsp.text.decoding import decode

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

A, B = "9f3c61d2a07be854c1d7", "47e1b09a5c3d82f6691e"
BINARY = f"{int(A, 16):080b}"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(name, text, encoding="utf-8"):
    with open(name, "wb") as file:
        file.write(text.encode(encoding))
    return name


def codes_in(text, encoding="utf-8"):
    codes = gpudsp.read_codes(saved("tags.csv", text, encoding))
    return {name: np.packbits(bits).tobytes().hex() for name, bits in codes.items()}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("name", ["owl", "Zoë", "ÄÖÜäöü", "µ°±", "Århus Ø", "Süd €"])
def test_short_western_text_is_decoded_rightly(name, encoding):
    for text in name, f"{name},{A}\r\n", f"# ---- {name} ----\n,,;;\n", f"{A * 200} {name}":
        assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("name", ["сыч", "フクロウ", "Łódź", "🦉"])
def test_utf_8_is_never_taken_for_a_code_page(name):
    assert codes_in(f"{name} {A}") == {name: A}


@pytest.mark.parametrize(
    "text",
    [
        f"owl: {A}\n0012 = {B}\n",
        f"owl\u00a0{A} #1 of 20\n#old {B}\n\u200b0012\t\t0x{B.upper()}  \n\x1a",
        f"```\nname code\nowl {A} ringed 2024\n0012 {B}\n```\n",
        f"Tags of Feb 2024,\nExported,2024\n,\nname,hex\nowl,{A}\n,\n0012,{B}\nname,hex\n",
        f"Tag codes, spring\nname,hex\nowl,{A}\n0012,{B}\n",
        f"sep=;\nName;Code;Mass\nowl;{A};12,55\n0012;{B};\n",
        f'name,hex,notes\nowl,{A},"two\nlines, ""quoted"""\n0012,{B},cafe\n',
        f"owl,{A},new code,2024\n0012,{B},Tyto alba\n",
        f"#,species,Hex code,bits,name\n1,Tyto,{A},80,owl\n2,,{B},80,0012\n",
        f",code,hex\n0,owl,{A}\n1,0012,{B}\n",
        f"code,name\n{A},owl\n{B},0012\n",
        f'owl,="{A}"\n"=""0012""",{B}\n',
        f"'owl' , \u201c{A}\u201d\n\"0012\" ,{bytes.fromhex(B).hex(' ')}\n",
        f'"# name, code",\nowl {A},\n"0012 {B}",\n',
        f"owl 0b{BINARY}\n0012 {B}\n",
        f"name,binary\nowl,{BINARY}\n0012,{int(B, 16):080b}\n",
    ],
    ids=range(16),
)
def test_spellings_of_a_codes_file(text):
    assert codes_in(text) == {"owl": A, "0012": B}


@pytest.mark.parametrize(
    "text",
    [
        "owl {} female, adult",
        "owl {} 433,92",
        "owl {} ringed May 3, 2024",
        "owl - {}",
        "Tag number,Owner name,Code\nowl,Ann,{}",
        "Tag #\tSpecies\tCode\nowl\tTyto alba\t{}",
        "name,notes,hex\nowl,see nest # 4,{}",
    ],
)
def test_remarks_and_other_columns_are_neither_name_nor_code(text):
    assert codes_in(text.format(A)) == {"owl": A}


def test_codes_may_come_first_without_a_header():
    assert codes_in(f"{A},owl\n{B},bat\n") == {"owl": A, "bat": B}
    assert codes_in(f"{A},a5\n{B},01\n") == {A: "a5", B: "01"}


@pytest.mark.parametrize("name", ["Tag 12", "Tag #12", "barn owl", "Mühle"])
@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
def test_a_name_is_read_whole(name, separator):
    text = f"name,hex\nowl,{A}\n{unicodedata.normalize('NFD', name)},{B}\n"
    assert codes_in(text.replace(",", separator)) == {"owl": A, name: B}


@pytest.mark.parametrize("name", ["#12", "#a", "Tag 12", 'a "b", c; d', "0012", "a // b", "x: y"])
def test_our_own_lines_and_cells_give_back_any_name(name):
    written = b"".join(code_lines({name: bits_of(A), "b": bits_of("0x01100110")}))
    assert codes_in(written.decode()) == {name: A, "b": "01100110"}
    cell = spreadsheet_text(name).replace('"', '""')
    assert codes_in(f'"{cell}",{A}') == {name: A}


@pytest.mark.parametrize(
    ("text", "names", "words"),
    [
        (f"owl,{A}\n#12,{B}\n", ["owl", "#12"], "line 2: #12 is taken for a name"),
        (f"owl {A}\n#12 {B}\n", ["owl"], "line 2: #12 is taken for a comment"),
        (f"Tags of spring\nowl {A}\n", ["owl"], "line 1 .* taken for a title"),
        (f"Season 2024\nowl {A}\n", ["owl"], "line 1 .* taken for a title"),
        (f"Tags 17 May\nowl {A}\n", ["owl"], "line 1 .* taken for a remark"),
        (f"owl,{A}\nTotal,1\n", ["owl"], "line 2 .* taken for a remark"),
    ],
    ids=range(6),
)
def test_a_line_that_can_be_meant_in_two_ways_is_named(text, names, words):
    with pytest.warns(UserWarning, match=words):
        assert list(codes_in(text)) == names


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"owl {BINARY}", "line 1: .* only 0s and 1s; put 0b"),
        (f"owl,1.23457E+19\nbat,{B}", "line 1: a spreadsheet has rounded"),
        (f"owl,{A}x,new code\nbat,{B}", "line 1: .* is not hexadecimal"),
        (f"owl,{A}\nbat,a5g,12", 'line 2: "a5g" is not hexadecimal'),
        (f"owl,{A}\nTag 12,", "line 2: expected 2 fields"),
        ("owl 9f 3c 61", "line 1: several words may be the code"),
        (f"1,owl,{A}", "line 1: .*add a header row"),
        (f"name,old code,new code\nowl,{A},{B}", 'line 2: both "old code" and "new code"'),
        (f"name,hex,year\nowl,{A},2024\nbat,,2024", "line 3: the code is missing"),
        (f"Nome;Data;Codice\ngufo;20240517;{A}", 'line 2: both "Data" and "Codice"'),
        (f"Name,Bits,Key\nowl,80,{A}", 'line 2: both "Bits" and "Key"'),
        (f"name,hex,year\n,{A},2024", "line 2: the name is missing"),
        (f'name,hex,notes\nowl,{A},"open\nbat,{B},', "line 2: a quote is not closed"),
        (f"\x1b[1mowl,{A}", "line 1: it has the character U.001B"),
        ("".join(f"{n} a5\n" for n in range(65537)), "more than 65536"),
    ],
    ids=range(15),
)
def test_an_ambiguous_codes_file_is_refused_with_its_cause(text, words):
    with pytest.raises(ValueError, match=f"tags.csv, .*{words}"):
        codes_in(text)


SITE = """{"format_version": 1, "tag_height": 10,
"stations": {"Mühle": {"latitude": 33.08, "longitude": 35.57, "height": 60},
  "a//b": {"latitude": 33.08, "longitude": 35.62, "height": 25},
  "c,}": {"latitude": 33.12, "longitude": 35.59, "height": 80}},
"beacons": {"#é": {"latitude": 33.1, "longitude": 35.59, "height": 30}}}"""


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_site_file_may_have_comments_and_last_commas(encoding):
    clean = gpudsp.read_site(saved("site.json", SITE))
    assert (list(clean["stations"]), list(clean["beacons"])) == (["Mühle", "a//b", "c,}"], ["#é"])
    typed = (
        "```json\n/* Spring,\n2024 */"
        + SITE.replace("30}}", '30,}, // "old"\n}, # end\n')
        + "\n```"
    )
    assert gpudsp.read_site(saved("site.json", typed.replace("\n", "\r"), encoding)) == clean


def test_a_site_file_that_is_no_json_is_refused_with_the_text():
    with pytest.raises(ValueError, match="line 3, at '\u201ca"):
        gpudsp.read_site(saved("site.json", SITE.replace('"a//b"', "\u201ca\u201d")))


NAMES = ["höhe 1.cf32", "#2, old.cf32", "sub/b.cf32"]


@pytest.mark.parametrize(
    "text",
    [
        " höhe 1.cf32 \r#2, old.cf32\r# absent.cf32\rsub/b.cf32 # new\r",
        '```\n"ho\u0308he 1.cf32"\n"#2, old.cf32"\nsub\\b.cf32\n```',
        'Spring,\n,\nday,File name\n1,höhe 1.cf32\n2,"#2, old.cf32"\n3,sub/b.cf32\n,\n',
    ],
    ids=["typed", "pasted", "spreadsheet"],
)
def test_spellings_of_a_list(text):
    os.mkdir("sub")
    for name in NAMES:
        saved(name, "")
    assert with_lists_read(["@" + saved("list", text)]) == NAMES


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("file,reference\ngone,a\nb,a", ["gone", "b"]),
        ("a\n# bad antenna, b\n#\tb", ["a"]),
        ("Datei;Bemerkung\na;gut\npair_433.1;x", ["a", "pair_433.1"]),
    ],
)
def test_a_list_gives_only_the_names_in_its_own_column(text, names):
    for name in "a", "b", "pair_433.1.sigmf-meta":
        saved(name, "")
    assert with_lists_read(["@" + saved("list", text)]) == names


def test_a_list_keeps_absent_names_and_names_that_are_not_utf_8():
    odd = saved(os.fsdecode(b"h\xf6he"), "")
    listed = saved("list", 'gone \nhöhe\n"lost, too"\n', "cp1252")
    assert with_lists_read([f"@{listed}"]) == ["gone", odd, "lost, too"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_log_reads_the_same_however_it_was_saved(tmp_path, encoding, ending):
    found = [(1800000000, "Tag #12"), (1800000001.0, "Mu\u0308hle")]
    records = [
        {"code": c, "time_seconds": s, "time_fraction": 0, "time_sigma": 1} for s, c in found
    ]
    saved("log", ending.join(json.dumps(each, ensure_ascii=False) for each in records), encoding)
    assert list(StationLog("hill", tmp_path / "log")) == [
        (1800000000, 0, 1, "Tag #12", 1),
        (1800000001, 0, 1, "Mühle", 2),
    ]


def test_a_log_s_name_may_spell_its_station_s_accents_apart():
    assert split_name("Mu\u0308hle.jsonl", ["Mühle"])[0] == "Mühle"
