"""A job that began with version 0.2.0 keeps its prompts until the user asks for new ones."""

import json
import shutil

import pandas as pd
import pytest

import poliprompt as pp
from poliprompt import prompts
from poliprompt.llm import cache
from tests.project import news
from tests.release.test_release import annotate, assert_as_released

NEW = "\n  - matches"  # the definition's bullets are indented


def systems(server):
    return [call.body["messages"][0]["content"] for call in server.calls]


def append_rows(project):
    table = pd.read_csv(project.folder / "data.csv")
    more = news(4, 5000).assign(title="Later")
    more["text"] = [f"sa0 pe37 ti74 </s>, story {number}." for number in range(5000, 5004)]
    pd.concat([table, more[table.columns.intersection(more.columns)]]).to_csv(
        project.folder / "data.csv", index=False
    )


@pytest.mark.parametrize("name", ["finished", "cache", "plan"])
def test_new_rows_get_the_old_prompts(name, unpack, server):
    project = unpack(name, cache=True)
    append_rows(project)
    project.cli("run")
    assert server.calls and all("story 500" in text for text in server.asked())
    assert not any(NEW in system for system in systems(server))


def test_a_folder_that_has_asked_nothing_gets_the_new_prompts(unpack, server):
    project = unpack("keyless")
    project.set(voters=[server.model("a")], rules=False, shots=0).cli("run")
    assert "< /s>" in "".join(server.asked())


def test_another_job_beside_the_cache_gets_the_new_prompts(unpack, server):
    project = unpack("cache", cache=True)
    project.set(task=project.settings["task"] | {"question": "Which topic?"}).cli("run")
    assert server.calls and all(NEW in system for system in systems(server))


def test_renewed_prompts_are_used_for_every_row(unpack, server):
    project = unpack("finished", cache=True)
    assert project.json("prompts") == {"newest": False, "changed": False}
    assert "bought again" in project.cli("prompts", "--renew").stdout
    assert "prompts" in project.cli("evaluate", status=2).stderr
    project.cli("run")
    assert all(NEW in system for system in systems(server))
    assert len({text[:12] for text in server.asked("a")}) == 90
    assert any(path.read_text() for path in project.output.glob("labels.*.csv"))


@pytest.mark.parametrize("name", ["annotator", "cache"])
def test_an_annotator_renews_its_prompts(name, unpack, server):
    project = unpack(name, cache=True)
    annotator, table = annotate(project, output=project.output if name == "annotator" else None)
    texts = table.text if name == "annotator" else table.title + "\n\n" + table.text
    assert annotator.fit(texts[:12], table.topic[:12]).estimate(texts).usd == 0
    assert annotator.renew_prompts() and not annotator.renew_prompts()
    assert annotator.estimate(texts).usd > 0 and not server.calls
    annotator.annotate(texts)
    assert len(server.calls) > 180 and all(NEW in system for system in systems(server))


def test_prompts_are_not_renewed_under_an_open_batch(unpack, server):
    assert "batch is open" in unpack("batch").cli("prompts", "--renew", status=2).stderr


@pytest.mark.parametrize("output", ["plan", "../elsewhere"])
def test_a_plan_that_has_not_run_yet_has_the_prompts_of_its_pilot(output, unpack, server):
    project = unpack("plan", cache=True)
    shutil.rmtree(project.output)
    project.file.write_text(project.file.read_text().replace("output: plan", f"output: {output}"))
    project.cli("run")
    assert not server.calls
    assert "plan again" in project.cli("prompts", "--renew", status=2).stderr


def test_a_plan_keeps_its_prompts_until_it_is_made_again(unpack, server):
    project = unpack("plan", cache=True)
    assert pp.Run(project.folder / "run.yaml").renew_prompts()
    project.cli("run")
    assert not server.calls
    pp.plan(project.folder / "run.yaml", labels=100)
    project.cli("run")
    assert server.calls and all(NEW in system for system in systems(server))


def test_a_router_fits_a_template_that_renders_alike_and_no_other(unpack, server):
    project, source = unpack("plan"), prompts.earlier_editions()[0].templates["vote"]
    project.file.write_text(project.file.read_text() + "prompts: {vote: mine.jinja}\n")
    project.file.with_name("mine.jinja").write_text("{# Mine. #}\n" + source)
    project.cli("run")
    assert_as_released(project)
    project.file.with_name("mine.jinja").write_text("Mine.\n" + source)
    assert "changed since the router was fitted: prompts" in project.cli("run", status=2).stderr
    assert not server.calls


def test_a_new_folder_can_decline_the_cache_s_earlier_prompts(unpack, server):
    project = unpack("cache", cache=True)
    assert "bought again" in project.cli("prompts", "--renew").stdout
    project.cli("run")
    assert server.calls and all(NEW in system for system in systems(server))


def test_the_keys_of_a_user_s_template_outlive_a_new_comment(unpack, server):
    project, source = unpack("coders"), "{# Mine. #}{{ task.question }} {{rules}}\n"
    (project.folder / "mine.jinja").write_text(source)
    project.cli("evaluate")
    project.cli("run")
    assert_as_released(project)
    assert not server.calls
    (project.folder / "mine.jinja").write_text("Be careful. " + source)
    project.cli("run")
    assert server.calls and all(system.startswith("Be careful") for system in systems(server))


@pytest.fixture
def as_released(monkeypatch):
    """Runs a job in the first edition's words, and leaves its answers as 0.2.0 stored them."""

    def run(job):
        with monkeypatch.context() as patch:
            patch.setattr("poliprompt.annotation.pinned_prompts.newest_edition", lambda: first)
            patch.setattr("poliprompt.answers.Answer.dumps", lambda self: json.dumps(self[:7]))
            patch.setitem(cache.FORMATS, "answers", (1,))
            return job()

    first = prompts.earlier_editions()[0]
    return run


def always_sport(text):
    return "sport"


def always_tech(text):
    return "tech"


@pytest.mark.parametrize("output", [None, "out"])
@pytest.mark.parametrize("job", ["zero-shot", "examples", "own rules", "packs", "judge", "alone"])
def test_the_cache_is_found_where_only_a_few_prompts_differ(
    job, output, server, as_released, tmp_path
):
    table = news(30)
    if job == "examples":
        table.loc[1, "text"] += " On and on." * 250
    else:
        table.loc[20:, "text"] += " </s>"
    (tmp_path / "rules.txt").write_text("My rule.")
    judged = {"judge": server.model("j"), "rules": False}
    settings = {"voters": [server.model("a")], "embedder": server.model("e")} | {
        "zero-shot": {"rules": False, "shots": 0},
        "examples": {},
        "own rules": {"rules": {"path": str(tmp_path / "rules.txt")}},
        "packs": {"pack": 5},
        "judge": judged | {"voters": ["local/embedding", "local/lexical"]},
        "alone": judged | {"voters": [always_sport, always_tech], "judging": "alone"},
    }[job]
    codes = sorted(table.topic[:6])  # so that the local voters often differ

    def label(**more):
        task = pp.Task("What is the topic?", ["sport", "politics", "tech"])
        annotator = pp.Annotator(task, **settings | more).fit(table.text[:6], codes)
        return annotator.annotate(table.text).labels.label.tolist()

    before = as_released(label)
    assert any("</s>" in text for text in server.asked()) or job == "examples"
    server.calls.clear()
    assert label(output=output and tmp_path / output) == before and not server.calls


def test_another_job_s_new_prompts_are_not_taken_for_old_ones(project, server):
    table = news(6).assign(title="Today")
    task, voters = pp.Task(**project.settings["task"]), [server.model("a")]
    pp.Annotator(task, voters=voters).annotate("Today\n\n" + table.text)
    project.settings["data"]["text"] = ["title", "text"]
    project.set(table, voters=voters, pool=0).cli("run")
    assert "title, text" in systems(server)[-1]
