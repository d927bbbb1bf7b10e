"""Passages of a text: finding them, agreeing on them, scoring them and keeping them private."""

import unicodedata
import zipfile

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import poliprompt as pp
from poliprompt.data.context import clean_texts
from poliprompt.data.offsets import Excerpt
from poliprompt.tables import read_table
from poliprompt.tasks.passages import read_passages

TARGET = {"type": "quotes", "question": "Who is attacked?", "labels": ["person", "party"]}
KIND = pp.Task(**TARGET).kind
PLAIN = pp.Task("What is pledged?", type="quotes").kind


def found(text, *quotes):
    label, dropped = PLAIN.place(PLAIN.parse([{"quote": quote} for quote in quotes]), text)
    return [(one.start, text[one.start : one.end]) for one in read_passages(label)], len(dropped)


@pytest.mark.parametrize(
    ("text", "quote", "words"),
    [
        ("Help the  working\npoor.", "THE working poor", "the  working\npoor"),
        ("The “so-called” nurses’ pay", '"so–called" nurses\' pay', "“so-called” nurses’ pay"),
        ("They said no.", '"said no"', "said no"),
        ("Labour ’ s plan", "Labour's plan", "Labour ’ s plan"),
        ("😀 Die Straße", "STRASSE", "Straße"),
        ("Le café ferme", unicodedata.normalize("NFD", "Café"), "café"),
        ("İşçiler geldi", "işçiler", "İşçiler"),
        ("我们支持工人阶级", "工人", "工人"),
        ("For all workers", "worker", "worker"),
        ('A | B: "c"; [1:2]', 'A | B: "c"; [1:2]', 'A | B: "c"; [1:2]'),
        ("He said Smith lies, again", "…Smith lies.", "Smith lies"),
        ("Up 5 points", ".5", None),
        ("The government", "men", None),
        ("An apartment", "a part", None),
        ("We back the rich", "We back the poor", None),
        ("Le café", "cafe", None),
        ("Some text", '"', None),
    ],
)
def test_a_quote_is_found_or_dropped(text, quote, words):
    assert found(text, quote) == (([(text.index(words), words)], 0) if words else ([], 1))


def test_repeated_mentions_go_to_successive_places():
    text = "Women and men, young men, old men."
    assert found(text, "men", "men") == ([(10, "men"), (21, "men")], 0)
    assert found(text, "young men", "men") == ([(15, "young men"), (30, "men")], 0)
    assert found(text, *["men"] * 4)[1] == 1


TEXTS = st.text(" \r\n\"'’|:[]aAbé́e😀ß", min_size=1, max_size=25)


@given(TEXTS, st.lists(st.tuples(st.integers(0, 25), st.integers(1, 8)), max_size=3))
def test_a_label_survives_a_cell_and_stands_in_the_users_text(raw, spans):
    [text] = clean_texts(pd.Series([raw]))
    quotes = [{"quote": text[start : start + size], "label": "party"} for start, size in spans]
    label = KIND.place(KIND.parse(quotes), text).label
    assert KIND.code(KIND.shown(label, text), text) == label
    passages = read_passages(label)
    for one, moved in zip(passages, Excerpt("", 0, raw, text).in_document(passages), strict=True):
        assert moved.quote == raw[moved.start : moved.end]
        assert clean_texts(pd.Series([moved.quote]))[0] == text[one.start : one.end]


@pytest.mark.parametrize(
    "cell",
    [
        'person: "Ann" | party: "the Blues"',
        "Party: the blues\nperson: ann",
        "person “Ann”; party “the Blues”",
        "person[0:3] | party[8:17]",
        '[{"quote": "Ann", "label": "person"}, {"quote": "the Blues", "label": "party"}]',
    ],
)
def test_a_person_can_type_passages(cell):
    assert KIND.code(cell, "Ann and the Blues") == "person[0:3] | party[8:17]"


@pytest.mark.parametrize("cell", ["skip", "Ann", 'group: "Ann"', 'person: "Bo"', "person[0:99]"])
def test_other_cells_hold_no_code(cell):
    assert KIND.code(cell, "Ann and the Blues") is None


def test_votes_agree_by_overlap():
    one = "person[0:10] | party[20:30]"
    assert KIND.agree([one, "person[5:12] | party[29:40]"]) and KIND.agree(["none", "none"])
    for other in ("person[10:12] | party[20:30]", "party[0:10] | party[20:30]", "person[0:30]"):
        assert not KIND.agree([one, other]) and KIND.combine([one, other]) == (None, True)
    assert KIND.combine(["none", "person[1:4]", "person[0:4]"]) == ("person[0:4]", False)


def test_span_f1():
    gold = pd.Series(["person[0:5] | person[6:9]", "party[0:4]", "none", "party[2:4]"])
    given = pd.Series(["person[0:9]", "party[0:4] | person[5:6]", "none", "person[2:4]"])
    scores = pp.evaluate(given, gold, KIND.task)
    assert (scores.exact_f1, scores.overlap_f1, scores.accuracy) == (1 / 4, 2 / 4, 1 / 4)
    assert scores.per_class.recall.tolist() == [0.5, 0.5]
    assert scores.per_class.precision.tolist() == [1 / 3, 1]


DOCUMENTS = [
    "  😀 Zoe\u0308 lied.\r\nThe Blue\r\nAlliance and Zoe\u0308 must go. ",
    "😀 Zoë lied.\nThe Blue\nAlliance and Zoë must go.",
    "Nobody is attacked here.",
    "Quillfeather raised taxes. Shame on Quillfeather!",
    "Wrenhollow lost. The Blue Alliance hid it.",
]
SECRETS = ("Quillfeather", "Wrenhollow", "Alliance", "Phantasm", "Zoë")


def quote(call, text):
    """Voter b misses Wrenhollow, and all invent a quote."""
    text = " ".join(text.split())
    names = ["Zoë", "Quillfeather", *["Wrenhollow"] * (call.model != "b"), "Blue Alliance"]
    said = [name for name in names for _ in range(text.count(name))] + ["Phantasm"]
    return [{"quote": one.lower(), "label": "party" if " " in one else "person"} for one in said]


@pytest.fixture
def attacks(project, server):
    server.decide = quote
    models = {"voters": [server.model("a"), server.model("b")], "judge": server.model("j")}
    table = pd.DataFrame({"id": range(5), "text": DOCUMENTS, "title": [" Ad ", "", "", "", "Ad"]})
    return project.set(table, task=TARGET, pool=0, **models)


def standing(project, documents=DOCUMENTS):
    quotes = project.read("quotes.csv").astype({"id": int, "start": int, "end": int})
    assert list(quotes) == ["id", "variable", "start", "end", "label", "quote"]
    assert [documents[q.id][q.start : q.end] for q in quotes.itertuples()] == quotes.quote.tolist()
    return quotes


@pytest.mark.parametrize("settings", [{}, {"pack": 3}, {"batch": True}])
def test_every_quote_stands_in_the_users_text(attacks, server, settings):
    attacks.set(**settings)
    for _ in range(4):  # a round of batches for each stage
        server.finish_batches()
        summary = pp.Run(attacks.file).run().to_dict()
    assert summary["sources"] == {"consensus": 4, "judge": 1} and summary["dropped_quotes"] == 13
    assert standing(attacks).quote.tolist()[:4] == [
        "Zoe\u0308",
        "Blue\r\nAlliance",
        "Zoe\u0308",
        "Zoë",
    ]
    assert len(standing(attacks)) == 10
    assert attacks.read().label[4] == 'person: "Wrenhollow" | party: "Blue Alliance"'
    assert 'Label: party: "Blue Alliance"' in server.calls[-1].prompt


@pytest.mark.parametrize("unit", ["document", "sentence"])
def test_offsets_count_in_joined_columns_and_across_units(attacks, server, unit):
    attacks.settings["data"] |= {"text": ["title", "text"], "unit": unit}
    attacks.set().cli("run")
    joined = [f" Ad \n\n{DOCUMENTS[0]}", *DOCUMENTS[1:4], f"Ad\n\n{DOCUMENTS[4]}"]
    assert standing(attacks, joined).id.value_counts()[[3, 4]].tolist() == [2, 2]


def test_quotes_as_a_variable_with_a_condition(attacks, server):
    del attacks.settings["task"]
    tone = {"question": "Tone?", "labels": ["attack", "other"]}
    server.decide = lambda call, text: (
        quote(call, text) if "party" in str(call.schema) else tone["labels"]["lied" not in text]
    )
    attacks.set(variables={"tone": tone, "target": TARGET | {"when": {"tone": "attack"}}}).cli(
        "run"
    )
    assert attacks.read().target_source.tolist()[2:] == ["not_applicable"] * 3
    assert set(standing(attacks).variable) == {"target"} and len(standing(attacks)) == 6


GOLD = pd.DataFrame(
    [
        (0, 4, 8, "person", "Zoe\u0308"),
        (3, 0, 12, "person", ""),
        (3, 36, 48, "person", ""),
        (4, None, None, "party", "the blue alliance"),
    ],
    columns=["id", "start", "end", "label", "quote"],
)


@pytest.mark.parametrize(("unit", "rows"), [("document", 5), ("sentence", 11)])
def test_gold_spans_come_from_a_file(attacks, unit, rows):
    GOLD.to_csv(attacks.folder / "spans.csv", index=False)
    attacks.settings["data"] |= {"unit": unit}
    assert "blank_gold" in attacks.set(gold="spans.csv").cli("run", status=2).output
    attacks.settings["data"] |= {"blank_gold": "none"}
    attacks.set().cli("run")
    scores = attacks.json("evaluate")
    assert (scores["n"], scores["overlap_recall"], scores["exact_recall"]) == (rows, 1, 0.75)
    GOLD.replace({"id": {4: 40}}).to_csv(attacks.folder / "spans.csv", index=False)
    assert "lacks: '40'" in attacks.cli("evaluate", status=2).output
    GOLD.assign(quote="Nobody else").to_csv(attacks.folder / "spans.csv", index=False)
    assert "does not hold 'Nobody else'" in attacks.cli("evaluate", status=2).output


def code(project, name, cells):
    sheet = project.read(name)
    sheet["label"] = [next(cell for word, cell in cells if word in text) for text in sheet.text]
    sheet.to_csv(project.output / name, index=False)


CELLS = [
    ("Quill", 'person: "quillfeather"'),
    ("Blue Alliance", "party: Blue Alliance"),
    ("", "none"),
]


def test_typed_quotes_teach_the_models(attacks, server):
    attacks.set(pool={"size": 3, "selector": "random"}).cli("pool")
    code(attacks, "pool.csv", [("", 'person: "Nobody else"')])
    assert "does not hold 'Nobody else'" in attacks.cli("run", status=2).output
    code(attacks, "pool.csv", CELLS)
    attacks.cli("run")
    assert any('coded this text as: party: "Blue Alliance"' in c.prompt for c in server.calls)
    examples = str(next(call for call in server.calls if call.examples).body["messages"])
    assert '"label": "party"' in examples and standing(attacks).id.nunique() == 4


@pytest.mark.parametrize("unit", ["document", "sentence"])
def test_a_bundle_without_texts_holds_offsets_and_no_quote(attacks, server, unit):
    gold = ["", "", "none", 'person: "Quillfeather"', 'party: "Blue Alliance"']
    attacks.settings["data"] |= {"unit": unit}
    table = pd.DataFrame({"id": range(5), "text": DOCUMENTS, "gold": gold})
    attacks.set(table, "gold", pool={"size": 1, "selector": "random"})
    dropped = attacks.json("run")["dropped_quotes"]
    attacks.cli("audit", "--size", 3)
    code(attacks, "audit.csv", CELLS)
    attacks.cli("run")
    for texts in ([], ["--no-texts"]):
        folder = attacks.folder / f"shared{len(texts)}"
        zipfile.ZipFile(attacks.json("bundle", *texts)["path"]).extractall(folder)
        assert pp.Run(folder / "run.yaml").run().dropped_quotes == dropped
        for codes in ("gold", "audit"):
            scores = (pp.evaluate_run(f, codes=codes) for f in (attacks.file, folder / "run.yaml"))
            assert len({one.overlap_f1 for one in scores}) == 1
        quotes = pd.read_csv(folder / "output/quotes.csv", dtype=str, keep_default_na=False)
        assert quotes.equals(attacks.read("quotes.csv").assign(**{"quote": ""} if texts else {}))
    pp.report(folder / "run.yaml", with_map=False)
    assert not leaked(folder)


def leaked(folder):
    held = b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file()).lower()
    return [secret for secret in SECRETS if secret.lower().encode() in held]


def test_a_codebook_of_all_kinds_is_shared_without_a_quote(attacks, server):
    warmth = {"type": "number", "question": "How warm?", "range": [0, 9]}
    pledge = {"type": "quotes", "question": "What is pledged?"}
    server.decide = lambda call, text: 3 if call.variable == "warmth" else quote(call, text)
    del attacks.settings["task"]
    GOLD.to_csv(attacks.folder / "spans.csv", index=False)
    attacks.settings["data"] |= {"blank_gold": "none", "gold": {"target": "spans.csv"}}
    attacks.set(variables={"warmth": warmth, "target": TARGET, "pledge": pledge}).cli("run")
    assert standing(attacks).variable.value_counts().to_dict() == {"target": 10, "pledge": 10}
    attacks.cli("report", "--no-map")
    exported = pp.labelled_data(attacks.file)
    assert exported.warmth.sum() == 15 and exported.pledge[3] == '"Quillfeather" | "Quillfeather"'
    folder = attacks.folder / "shared"
    zipfile.ZipFile(attacks.json("bundle", "--no-texts")["path"]).extractall(folder)
    assert pp.Run(folder / "run.yaml").run().complete
    assert pp.evaluate_run(folder / "run.yaml", variable="target").overlap_recall == 1
    pp.report(folder / "run.yaml", with_map=False)
    assert not leaked(folder) and len(pd.read_csv(folder / "output/quotes.csv")) == 20


def test_the_quotes_file_follows_the_data_and_the_task(attacks, server):
    attacks.cli("run")
    moved, paid = [f"   {text}" for text in DOCUMENTS] + [""], len(server.calls)
    attacks.set(pd.DataFrame({"id": range(6), "text": moved})).cli("run")
    assert len(standing(attacks, moved)) == 10 and len(server.calls) == paid
    server.decide = lambda call, text: "yes"
    attacks.set(task={"question": "Is it an attack?", "labels": ["no", "yes"]}).cli("run")
    assert not (attacks.output / "quotes.csv").exists()


def test_a_label_of_quotes_can_be_renamed_and_be_a_condition(attacks):
    attacks.set(pool={"size": 5, "selector": "random"}).cli("pool")
    code(attacks, "pool.csv", CELLS)
    attacks.cli("pool")
    attacks.set(task=TARGET | {"labels": ["person", "group"]})
    attacks.cli("confirm", "--rename", "party=group")
    assert 'group: "Blue Alliance"' in attacks.read("pool.csv").label.tolist()
    fair = pp.Task("Is it fair?", ["no", "yes"], when={"target": "Party"})
    applies = pp.Codebook({"target": KIND.task, "fair": fair}).applies
    assert applies("fair", {"target": "party[0:3]"}) and not applies("fair", {"target": "none"})


def test_in_python_a_function_can_quote_and_the_result_has_the_quotes():
    voter = lambda text: [{"quote": name, "label": "person"} for name in ("zoë", "Bo")]  # noqa: E731
    result = pp.Annotator(KIND.task, voters=[voter]).annotate(pd.Series(DOCUMENTS[:1], [7]))
    assert result.quotes.to_numpy().tolist() == [[7, "label", 4, 8, "person", "Zoe\u0308"]]
    assert result.labels.label[7] == 'person: "Zoë"' and result.summary.dropped_quotes == 1


def test_the_pool_tells_how_long_a_reply_gets(server):
    names = [f"Senator Name{n}" for n in range(40)]
    texts = [f"Ad {n}: {', '.join(names)}." for n in range(12)]
    server.decide = lambda call, text: [{"quote": name, "label": "person"} for name in names]
    annotator = pp.Annotator(pp.Task(**TARGET), voters=[server.model("a")], shots=0, rules=False)
    annotator.fit(texts[:2], [" | ".join(f"person: {name}" for name in names)] * 2)
    estimated = annotator.estimate(texts[2:]).output_tokens
    annotator.annotate(texts[2:])
    written = [tokens for _, _, tokens in server.billed]
    assert max(written) < server.calls[0].cap and 0.7 < estimated / sum(written) < 1.4


def test_voters_that_cannot_quote_are_refused():
    for voters in (["local/embedding"], ["keywords/epu"], None):
        with pytest.raises(pp.InputError, match="name LLMs"):
            pp.Annotator(KIND.task, **{"voters": voters} if voters else {})


def test_a_quote_that_starts_like_a_formula_is_text_and_comes_back_exactly(attacks, server):
    quotes = ["@whitlock", "=SUM(A1)", "+Europa", "-gate", "@workers'"]
    server.decide = lambda call, text: [{"quote": q, "label": "party"} for q in quotes if q in text]
    texts = [f"{one} must go, said nobody." for one in quotes]
    attacks.set(pd.DataFrame({"id": range(5), "text": texts})).cli("run")
    filed, cells = attacks.read("quotes.csv"), [f'party: "{one}"' for one in quotes]
    assert filed.quote.str.startswith("'").all()
    filed.assign(start="", end="").to_csv(attacks.folder / "spans.csv", index=False)  # saved anew
    for path in (attacks.output / "quotes.csv", attacks.folder / "spans.csv"):
        assert read_table(path).quote.tolist() == quotes
    attacks.set(gold="spans.csv").cli("run")
    assert attacks.json("evaluate")["exact_f1"] == 1
    attacks.cli("export", attacks.folder / "out.xlsx")
    for table in (pp.labelled_data(attacks.file), read_table(attacks.folder / "out.xlsx")):
        assert (table.label.tolist(), table.text.tolist()) == (cells, texts)
    zipfile.ZipFile(attacks.json("bundle")["path"]).extractall(shared := attacks.folder / "shared")
    pp.Run(shared / "run.yaml").run()
    assert read_table(shared / "output/quotes.csv").quote.tolist() == quotes
    annotator = pp.Annotator(pp.Task(**TARGET), voters=[server.model("a")], output=shared / "own")
    assert annotator.annotate(texts).quotes.quote.tolist() == quotes
