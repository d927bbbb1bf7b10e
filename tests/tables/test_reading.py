import datetime
import gzip
import io
import json
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from poliprompt.errors import InputError
from poliprompt.tables import (
    column_names,
    read_chunks,
    read_table,
    reading,
    stata_spss_reader,
    storage,
    write_table,
)

CLEAN = 'id,text,tone\n007,"Grüße, aus ""Köln""",NA\n1234567890123456789,"Schön;\nwäre es",null\n'
SEMICOLONS = CLEAN.replace(",", ";").replace("e; a", "e, a")
TABS = CLEAN.replace(",", "\t").replace("e\t a", "e, a")
EXPECTED = {
    "id": ["007", "1234567890123456789"],
    "text": ['Grüße, aus "Köln"', "Schön;\nwäre es"],
    "tone": ["NA", "null"],
}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="t.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def zipped(**members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


AS_SAVED = {
    "clean.csv": CLEAN,
    "bom.CSV": CLEAN.encode("utf-8-sig"),
    "windows.csv": SEMICOLONS.encode("cp1252"),
    "unicode.txt": TABS.encode("utf-16"),
    "no mark.tsv": TABS.encode("utf-16-le"),
    "hint.csv": "sep=;\n" + SEMICOLONS,
    "title.csv": "Campaign ads\n\n" + CLEAN,
    "one word title.csv": "Ads\n" + CLEAN,
    "padded title.csv": "Anzeigen, 2018;;\nStand:;1.2.2019;\n;;\n" + SEMICOLONS,
    "empty rows.csv": CLEAN.replace("NA\n", "NA\n\n  \n,,\n") + ",,\n\n",
    "names.csv": CLEAN.replace("id,text,tone", " ID,Text ,TONE\xa0"),
    "trailing.csv": CLEAN.replace("tone", "tone,").replace("NA", "NA,").replace("null", "null,"),
    "spaced.csv": CLEAN.replace(",", ", ").replace(",  ", ", "),
    "mac.csv": CLEAN.replace("tone\n", "tone\r").replace("NA\n", "NA\r\n").rstrip(),
    "backslashes.tsv": TABS.replace('""K', '\\"K').replace('n""', 'n\\"'),
    "brackets [1].csv.gz": gzip.compress(CLEAN.encode()),
    "archive.zip": zipped(ads=CLEAN),
}


@pytest.mark.parametrize("name", AS_SAVED)
def test_files_as_people_save_them(saved, name):
    path = saved(AS_SAVED[name], name)
    assert read_table(path, list(EXPECTED)).to_dict("list") == EXPECTED
    assert [name.lower() for name in column_names(path)] == list(EXPECTED)


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ("text\nHello, world\nBye, now\n", ["Hello, world", "Bye, now"]),
        ("text\none\n\nthree\n\n\n", ["one", "", "three"]),
        ('id\ttext\n1\t"Hi" he said\n2\t"open\n3\tend\n', ['"Hi" he said', '"open', "end"]),
        ('id,text\n1,a 5" nail\n2,\n', ['a 5" nail', ""]),
        ('"","text"\n"a","one"\n"b","two"\n', ["one", "two"]),
        ("Pool for coding,\ntext,label\none,\ntwo,\n", ["one", "two"]),
        ("id,text\n1,~{ab~} \x1b[31m\0\n", ["~{ab~} \x1b[31m\0"]),
        ("id,text\n", []),
    ],
)
def test_texts(saved, content, texts):
    (chunk,) = read_chunks(saved(content), ["text"])
    assert chunk.text.tolist() == texts
    assert chunk.text.dtype == "str"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", 'id,text\n1,a\n2,"open\n3,c\n', "line 3: a quote"),
        ("t.csv", 'id,text\n1,"open\n2,"b"\n3,c\n', "line 2: a quote"),
        ("t.csv", 'id,text\n1,"a\nb"\n2,c, d\n', "line 4: the header has 2 columns"),
        ("t.csv", "id,text\na,one,two\nb,three,four\n", "line 2: the header has 2 columns"),
        ("t.csv", "id,text,tone\n1,broken\nline,pos\n", "line 2: the header has 3 columns"),
        ("t.csv", "id,text,tone\n1,a,\n2,b, c,\n", "line 3: the header has 3 columns"),
        ("t.csv", "id,texts\n1,a\n", "Did you mean 'texts'"),
        ("t.csv", "text,text\na,b\n", "Rename one"),
        ("t.csv", "", "is empty"),
        ("t.csv", "id,text\n1,Grüße aus Köln\n2,caf".encode() + b"\xe9\n", "not valid utf-8"),
        ("t.csv.gz", gzip.compress(CLEAN.encode())[:-12], "Cannot read"),
        ("t.csv", zipped(ads=CLEAN), "not a text file"),
        ("t.zip", zipped(a=CLEAN, b=CLEAN), "'a', 'b'"),
        ("t.jsonl", '{"text": "a"}\n{"text": \n', "line 2"),
        ("t.jsonl", '"a"\n', "line 1: Not an object"),
        ("t.json", '{"id": [1, 2, 3], "text": ["a", "b", "c"]}', "holds the whole table"),
        ("t.json", json.dumps({key: {"text": "a"} for key in "xyz"}), "holds the whole table"),
        ("t.rds", "x", "Save it as CSV"),
        *((f"t.{suffix}", CLEAN, "Cannot read") for suffix in ["xlsx", "parquet", "dta", "sav"]),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_bad_files(saved, name, content, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(content, name), ["text"])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_the_first_accent_comes_late(saved, encoding):
    content = "id,text\n" + "1,plain words\n" * 100_000 + "2,Grüße aus Köln\n"
    assert read_table(saved(content.encode(encoding))).text.iloc[-1] == "Grüße aus Köln"


def test_a_late_byte_of_another_encoding(saved):
    path = saved(("id,text\n" + "1,Grüße\n" * 100_000).encode() + b"2,caf\xe9 noir\n")
    with pytest.raises(InputError, match=r"caf. noir.*CSV UTF-8.*`data.encoding`"):
        read_table(path)


def test_a_named_encoding(saved):
    path = saved("text\nДа\n".encode("koi8-r"))
    assert read_table(path, encoding="koi8-r").text.tolist() == ["Да"]
    with pytest.raises(InputError, match="Unknown encoding"):
        read_table(path, encoding="klingon")


def test_workbook(tmp_path):
    rows = [[], [None, "Ads of 2018"], [], [None, "ID ", "Text", "day"]]
    rows += [[None, 3.0, "NA", datetime.datetime(2018, 1, 31)], [], [None, "007", 0.5, None]]
    assert read_table(workbook(tmp_path / "t.xlsx", ads=rows)).to_dict("list") == {
        "ID": ["3", "007"],
        "Text": ["NA", "0.5"],
        "day": ["2018-01-31", ""],
    }


def test_several_sheets(tmp_path):
    path = workbook(tmp_path / "t.xlsx", notes=[["text"]], ads=[["text"], ["a"], [], ["c"]])
    assert read_table(path, sheet="Ads").text.tolist() == ["a", "", "c"]
    with pytest.raises(InputError, match=r"'notes', 'ads'.*`sheet`"):
        read_table(path)
    with pytest.raises(InputError, match="Did you mean 'ads'"):
        read_table(path, sheet="adds")


def test_sheets_of_notes_are_passed_over(tmp_path):
    codebook = [["name", "meaning"], ["a", "b"], ["c", "d"]]
    path = workbook(tmp_path / "t.xlsx", codebook=codebook, ads=[["Text"], ["a"]])
    assert column_names(path) == ["Text"]
    path = workbook(tmp_path / "t.xlsx", notes=[["Read me"]], ads=[["Nr", "Inhalt"], [1, "a"]])
    assert column_names(path) == ["Nr", "Inhalt"]


@pytest.mark.parametrize("suffix", ["dta", "sav"])
@pytest.mark.parametrize("rows", [4, 5])
def test_stata_and_spss_in_steps(tmp_path, monkeypatch, suffix, rows):
    monkeypatch.setattr(stata_spss_reader, "STEP_ROWS", 2)
    frame = pd.DataFrame({"text": [str(n) * 300 for n in range(rows)]})
    write_table(frame, tmp_path / f"t.{suffix}")
    pd.testing.assert_frame_equal(read_table(tmp_path / f"t.{suffix}"), frame)


def test_stata_and_spss(tmp_path):
    frame = pd.DataFrame({"tone": [1, 2, np.nan], "x": np.float32([0.1, 3, np.nan])})
    frame["day"] = pd.to_datetime(["2018-01-31", None, "2018-02-01"])
    labels = {"tone": {1: "attack"}}
    frame.to_stata(tmp_path / "t.dta", value_labels=labels, convert_dates={"day": "td"})
    pyreadstat.write_sav(
        frame.assign(x=[0.1, 3, None]), tmp_path / "t.sav", variable_value_labels=labels
    )
    for name in ["t.dta", "t.sav"]:
        assert read_table(tmp_path / name, list(frame)).to_dict("list") == {
            "tone": ["attack", "2", ""],
            "x": ["0.1", "3", ""],
            "day": ["2018-01-31", "", "2018-02-01"],
        }


def test_json_records_differ(saved):
    lines = [
        '{"id": 1234567890123456789, "text": "cut \\ud83d"}',
        "",
        '{"id": 3.0, "Gold": ["a", 2]}',
    ]
    expected = {"id": ["1234567890123456789", "3"], "text": ["cut \ufffd", ""], "gold": ["", "a|2"]}
    for path in saved("\n".join(lines), "t.jsonl"), saved(f"[\n{lines[0]},\n{lines[2]}]", "t.json"):
        assert read_table(path, list(expected)).to_dict("list") == expected
        assert column_names(path) == ["id", "text", "Gold"]


def test_parquet_types(tmp_path):
    frame = pd.DataFrame({"n": [1e15, np.nan], "tags": [["a", "b"], None]})
    frame["at"] = pd.to_datetime(["2018-01-31 10:30", None])
    frame.to_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet").to_dict("list") == {
        "n": ["1000000000000000", ""],
        "tags": ["a|b", ""],
        "at": ["2018-01-31T10:30:00", ""],
    }


def test_a_folder_of_texts(tmp_path, saved):
    with pytest.raises(InputError, match=r"no \.txt files"):
        read_table(tmp_path)
    (tmp_path / "2018").mkdir()
    saved("Grüße aus Köln".encode("utf-16"), "2018/b.TXT")
    saved("", "a.txt")
    saved("hidden", "._a.txt")
    assert read_table(tmp_path).values.tolist() == [["2018/b", "Grüße aus Köln"], ["a", ""]]


def test_shards(tmp_path, saved):
    saved("Text;ID\nb;2\n", "2.csv")
    saved("id,text\n1,a\n", "1.csv")
    assert read_table(tmp_path / "*.csv").to_dict("list") == {"id": ["1", "2"], "text": ["a", "b"]}
    saved("id,text,more\n3,c,x\n", "3.csv")
    assert read_table(tmp_path / "*.csv", ["text"]).text.tolist() == ["a", "b", "c"]
    with pytest.raises(InputError, match=r"3\.csv has the columns"):
        read_table(tmp_path / "*.csv")
    with pytest.raises(InputError, match="There is no file"):
        read_table(tmp_path / "*.tsv")


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "dta"])
def test_chunks_are_bounded_in_rows_and_bytes(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(reading, "CHUNK_BYTES", 1000)
    texts = ["a"] * 700 + ["b" * 450] * 3 + ["c" * 5000, "d"]
    write_table(pd.DataFrame({"text": texts}), tmp_path / f"t.{suffix}")
    chunks = list(read_chunks(tmp_path / f"t.{suffix}", rows=300))
    assert [len(chunk) for chunk in chunks] == [300, 300, 102, 1, 1, 1]
    pd.testing.assert_series_equal(pd.concat(chunks).text, pd.Series(texts, name="text"))


def test_chunks_come_before_the_file_is_read(saved):
    chunks = read_chunks(saved("id,text\n" + "1,plain words\n" * 200_000 + "2,a,b\n"))
    assert len(next(chunks)) == 10_000
    with pytest.raises(InputError, match="line 200002"):
        list(chunks)


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_the_limit_on_a_cell(tmp_path, suffix):
    write_table(pd.DataFrame({"text": ["x" * 1_000_000]}), path := tmp_path / f"t.{suffix}")
    assert len(read_table(path).text[0]) == 1_000_000
    write_table(pd.DataFrame({"text": ["x" * (storage.MAX_CELL + 1)]}), path)
    with pytest.raises(InputError, match="limit of 10,000,000 characters"):
        read_table(path)


@pytest.mark.parametrize("suffix", ["csv.gz", "xlsx", "parquet"])
def test_the_limit_on_unpacked_size(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(storage, "MAX_UNPACKED", 100_000)
    monkeypatch.setattr(storage, "MAX_RATIO", 5)
    texts = [f"{n}{'x' * 30_000}" for n in range(50)]
    write_table(pd.DataFrame({"text": texts}), tmp_path / f"t.{suffix}")
    with pytest.raises(InputError, match="unpacks to over"):
        read_table(tmp_path / f"t.{suffix}")


def test_the_limit_on_a_line(saved, monkeypatch):
    monkeypatch.setattr(storage, "MAX_LINE", 1_000_000)
    with pytest.raises(InputError, match="line over the limit"):
        read_table(saved(b"," * 2_000_000))


def test_nested_fields_have_dotted_names(saved, tmp_path):
    posts = [
        {"post": {"text": "a", "by": {"name": "Ada"}}, "n": 1},
        {"post": {"text": "b"}, "n": 2},
    ]
    pd.DataFrame(posts).to_parquet(tmp_path / "t.parquet")
    for path in [
        saved("\n".join(map(json.dumps, posts)), "t.jsonl"),
        saved("\n".join(json.dumps({"data": [post], "meta": {}}) for post in posts), "pages.jsonl"),
        saved(json.dumps({"count": 2, "results": posts}, indent=2), "t.json"),
        saved(json.dumps({"response": {"status": "ok", "results": posts}}), "wrapped.json"),
        tmp_path / "t.parquet",
    ]:
        expected = {"post.text": ["a", "b"], "post.by.name": ["Ada", ""], "n": ["1", "2"]}
        assert read_table(path).to_dict("list") == expected
        assert read_table(path, ["Post.Text"])["Post.Text"].tolist() == ["a", "b"]


def test_the_replies_to_a_post_are_not_a_page(saved):
    path = saved(json.dumps({"post": {"body": "a b", "children": [{"body": "c"}]}}), "t.jsonl")
    assert read_table(path)["post.body"].tolist() == ["a b"]


def test_a_repeated_name_is_told_apart_by_its_number(saved):
    path = saved("id,Note,Note\n1,a,b\n")
    assert read_table(path, ["Note (column 3)", "Note (column 2)"]).values.tolist() == [["b", "a"]]
    with pytest.raises(InputError, match=r"'Note \(column 2\)', 'Note \(column 3\)'"):
        read_table(path, ["Note"])


def test_a_bare_na_is_missing_where_r_wrote_it(saved):
    path = saved('"","text","n"\n"1",NA,2\n"2","NA",NA\n"3","a,NA,\n""NA""",3\n')
    assert read_table(path, ["text", "n"]).values.tolist() == [
        ["", "2"],
        ["NA", ""],
        ['a,NA,\n"NA"', "3"],
    ]
    assert read_table(saved('"text"\nNA\n"NA"\n')).text.tolist() == ["", "NA"]


def test_zstd_with_a_long_window(saved):
    """A frame that asks for a window of 2 GB, and holds one raw block."""
    block = (len(CLEAN.encode()) << 3 | 1).to_bytes(3, "little") + CLEAN.encode()
    frame = b"\x28\xb5\x2f\xfd\x00" + bytes([(31 - 10) << 3]) + block
    assert read_table(saved(frame, "t.csv.zst")).to_dict("list") == EXPECTED
    with pytest.raises(InputError, match="Cannot read"):
        read_table(saved(frame[:-9], "t.csv.zst"))


@pytest.mark.parametrize(
    ("encoding", "texts"),
    [
        ("cp1252", ["Où est l'hôtel", "Perché è così", "Ärger über Mieten", "Ça coûte cher"]),
        ("cp1252", ["più", "città", "£5"]),
        ("cp1252", ["Prices rose by 7½ per cent over the whole of the last year"] * 20),
        ("mac_roman", ["Schön wäre es", "Grüße"]),
        ("cp1250", ["Ceny rosną szybciej niż płace"]),
        ("cp1251", ["Правительство снизит налоги", "Цены растут"]),
        ("shift_jis", ["政府は税金を下げる"]),
        ("utf-8", ["<meta charset=koi8-r> Grüße", "\0é\0a\0"]),
    ],
)
def test_an_encoding_is_right_or_asked_for(saved, encoding, texts):
    path = saved("\n".join(["text", *texts]).encode(encoding))
    assert read_table(path, encoding=encoding).text.tolist() == texts
    try:
        assert read_table(path).text.tolist() == texts
    except InputError as error:
        assert "`data.encoding`" in str(error) and encoding != "utf-8"
