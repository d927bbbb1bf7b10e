"""The methods paragraph tells what made the labels, and nothing else."""

import pytest

import poliprompt as pp
from poliprompt.display import dollars
from poliprompt.runs.manifest import Manifest
from tests.page.coding import to_code
from tests.planning.conftest import World
from tests.planning.test_plan import PACKED
from tests.project import TOPICS, news
from tests.relabelling.test_relabel import code as code_sheet
from tests.server import error


def methods(project):
    return pp.report(project.file, with_map=False).methods


def test_a_first_run_and_a_cached_one_say_the_same(judged, server):
    labels = dict.fromkeys(TOPICS) | {"tech": "Chips and\nsoftware"}
    task = {"question": "Which?", "labels": labels, "instructions": "Read twice."}
    voters = [server.model("a", temperature=0.7), server.model("b", effort="high")]
    judged.set(task=task, voters=voters).cli("run")
    first = methods(judged)
    for fact in (
        *("tech (“Chips and software”)", "Read twice.", "k-means", "reduced by PCA"),
        "openai/a (reported as a-v1; temperature 0.7)",
        "b-v1; the provider's default temperature; reasoning effort high",
        "a language model, openai/j (reported as j-v1), wrote",
        *(
            "with the reasons",
            "up to 5 coded texts",
            "up to 20 texts",
            "agreement was not measured",
        ),
    ):
        assert fact in first
    asked = len(server.calls)
    judged.set(output="cached").cli("run")
    assert len(server.calls) == asked
    assert methods(judged).rpartition("$")[0] == first.rpartition("$")[0]


def test_a_changed_run_names_only_its_own_models_and_cost(planned, server, articles):
    planned.set(articles.assign(text=[*articles.text[:60]] * 2), judge=server.model("j"), pack=1)
    planned.cli("run")
    planned.set(voters=[server.model("a"), server.model("c")], judge=server.model("k")).cli("run")
    said = methods(planned)
    assert "c-v1" in said and "No text needed the judge" in said
    assert not [name for name in ("openai/b", "b-v1", "openai/j", "j-v1") if name in said]
    votes = [
        bill for bill, call in zip(server.billed, server.calls, strict=True) if not call.reasoned
    ]
    usd = sum(sent + written for model, sent, written in votes if model in "ac") / 1e6
    assert Manifest.read(planned.output).usd == pytest.approx(usd, rel=0.02)
    assert usd < 0.7 * server.usd() and dollars(Manifest.read(planned.output).usd) in said


def test_failed_votes_are_told_and_a_retry_without_budget_loses_no_label(project, server):
    fails = lambda call: call.model == "b" and "story 13." in call.prompt  # noqa: E731
    server.intercept = lambda call: error(400, "Filtered") if fails(call) else None
    voters = [server.model("a"), server.model("b")]
    project.set(news(20), pool=0, voters=voters, judge=server.model("j")).cli("run")
    assert "1 of the 20 requested from openai/b" in methods(project)
    before = project.read()
    project.set(budget_usd=0).cli("run")
    assert project.read().equals(before)


def test_a_batch_is_told_also_after_the_setting_is_gone(project, server):
    project.set(news(9), pool=0, voters=[server.model("a")], batch=True).cli("run", status=3)
    server.finish_batches()
    project.set(batch=False).cli("run")
    said = methods(project)
    assert "batch interfaces" in said and "a-v1" in said and dollars(server.usd() / 2) in said


def test_a_keyless_run_says_what_its_voters_are_and_how_the_coders_agreed(project, server):
    project.set(news(40), pool={"size": 12, "selector": "random"}, embedder=server.model("vectors"))
    project.cli("pool")
    pool = project.read("pool.csv")
    pool["label_ann"] = pool["label_bo"] = pool.text.str.extract(r"In (\w+)")[0]
    pool.loc[:1, "label_bo"] = ""
    pool.to_csv(project.output / "pool.csv", index=False)
    project.cli("run")
    said = methods(project)
    assert "local/lexical (a Bayesian ridge classifier on word and character n-grams" in said
    assert (
        "2 coders gave the pool codes; on the 10 texts" in said
        and "alpha (nominal) was 1.000" in said
    )
    assert "prompt" not in said.removeprefix("We labelled 40 texts with PoliPrompt")


def test_a_function_s_failure_is_asked_again_and_nothing_else(tmp_path):
    asked = []

    def flaky(text):
        asked.append(text)
        return None if asked == ["first"] else "tech"

    flaky.fingerprint = "1"
    annotator = pp.Annotator(pp.Task("Topic?", TOPICS), voters=[flaky], output=tmp_path)
    assert annotator.annotate(["first", "second"]).labels.source.tolist() == ["failed", "voter"]
    assert annotator.annotate(["first", "second"]).complete
    assert annotator.annotate(["first", "second"]).complete and asked == [
        "first",
        "second",
        "first",
    ]


def test_a_temperature_that_the_server_refused_is_not_claimed(project, server):
    server.intercept = lambda call: error(400, "Nope") if "temperature" in call.body else None
    project.set(news(9), pool=0, voters=[server.model("a")]).cli("run")
    assert "a-v1; the provider's default temperature)" in methods(project)


def test_a_voter_that_fails_on_everything_stops_the_run_and_is_asked_again(project, server):
    server.intercept = lambda call: error(400, "Nope") if call.model == "b" else None
    voters = [server.model("a"), server.model("b")]
    project.set(news(150), pool=0, voters=voters, judge=server.model("j"))
    assert "openai/b" in project.cli("run", status=3).output and not server.asked("j")
    assert "150 are still pending" in methods(project)
    server.intercept = lambda call: None
    assert project.json("run")["sources"] == {"consensus": 150}


def test_codes_of_an_earlier_codebook_are_told_and_correct_nothing(judged, articles, code):
    judged.set(data={"path": "data.csv", "id": "id"}, output="own").output = judged.folder / "own"
    judged.cli("pool")
    code("pool.csv")
    judged.cli("run")
    judged.cli("audit", "--size", 40)
    code()
    judged.cli("infer")
    judged.set(task={"question": "What is the topic?", "labels": [*TOPICS, "arts"]}).cli("run")
    assert Manifest.read(judged.output).codebooks["audit"][0]["labels"].keys() == set(TOPICS)
    assert "9 of its codes were given under an earlier version" in methods(judged)
    assert "poliprompt confirm" in (judged.output / "report.html").read_text("utf-8")
    assert "poliprompt confirm" in judged.cli("bundle", status=3).stderr


def test_the_agreement_of_gold_columns_is_stated_once(judged, articles):
    second = articles.topic.mask(articles.index % 10 == 2, "sport")
    coded = articles.assign(second=second, third=articles.topic)
    columns = ["topic", "second", "third"]
    alpha = pp.agreement(coded[columns]).krippendorff_alpha
    said = methods(judged.set(coded, columns))
    assert said.count("3 coders gave the gold codes") == 1 and f"was {alpha:.3f}" in said


def test_a_plan_names_the_judge_that_taught_its_local_voter(project, server, monkeypatch):
    World(project, server).set(rows=400, **PACKED)
    monkeypatch.setattr("poliprompt.planning.teaching_texts.LARGE_CORPUS", 400)
    found = pp.plan(project.file, max_usd=0, labels=40)
    project.file = found.path
    project.cli("run")
    said = methods(project)
    assert f"40 coded texts and {found.judge_labels} randomly drawn ones that openai/j had" in said
    assert "which of these" not in said


def test_the_pool_is_credited_to_the_embedder_that_chose_it(judged, server):
    judged.set(embedder=server.model("later")).cli("run")
    said = methods(judged)
    assert "clustering of embeddings from openai/vectors" in said
    assert "among embeddings from openai/later" in said


def test_it_counts_a_skipped_text_and_names_the_correction(project, server):
    to_code(project, server, news(60)).cli("pool")
    code_sheet(project)
    pool = project.sheet()
    pool.set("label", {pool.read().index[0]: "skip"})
    project.set(task={"question": "Which topic?", "labels": TOPICS}).cli("run")
    said = methods(project)
    assert "A pool of 6 texts" in said and "1 was left out, and 5 had a code" in said
    assert "5 of its codes were given under" in said and "corrected" not in said
    project.cli("audit", "--size", 40)
    code_sheet(project, "audit")
    assert "prediction-powered inference, from a random audit of 40 texts" in methods(project)


def test_the_reports_uncorrected_shares_are_the_naive_ones_of_infer(finished, code):
    finished.cli("audit", "--size", 60)
    code()
    finished.cli("run")
    page = pp.report(finished.file, with_map=False).path.read_text()
    for share in pp.infer(finished.file).naive.estimate:
        assert f"uncorrected {share:.1%}" in page
