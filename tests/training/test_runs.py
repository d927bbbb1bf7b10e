"""Trained models in runs, and runs as teachers."""

import shutil

import pandas as pd
import pytest
import yaml

from poliprompt.errors import Incomplete, InputError
from poliprompt.files import shipped
from poliprompt.runs import Run
from poliprompt.settings import read_yaml
from poliprompt.training import train
from tests.project import news


@pytest.mark.parametrize(
    ("example", "files"), [("epu", ["train.yaml"]), ("sentiment", ["tone.yaml", "topic.yaml"])]
)
def test_an_example_s_model_votes_beside_an_llm(example, files, server, tmp_path):
    ignore = shutil.ignore_patterns("runs")
    folder = shutil.copytree(shipped("examples") / example, tmp_path / example, ignore=ignore)
    results = [train(folder / name) for name in files]
    assert all(result.test.model.accuracy > 1 / len(result.task.labels) for result in results)
    settings = read_yaml(folder / "run.yaml")
    settings["voters"][0], settings["judge"] = server.model("voter"), server.model("judge")
    (folder / "run.yaml").write_text(yaml.safe_dump(settings, sort_keys=False))
    run = Run(folder / "run.yaml")
    run.run()
    assert set(pd.read_csv(run.output / "labels.csv").source) == {"consensus", "judge"}
    assert run.outputs.rows().seen.sum() == results[0].split.rows.drop("test").sum()


@pytest.fixture
def student(project):
    def student(**data):
        settings = {key: project.settings[key] for key in ("data", "task")}
        settings["data"] = settings["data"] | {"run": "out"} | data
        path = project.folder / "student.yaml"
        path.write_text(yaml.safe_dump(settings | {"recipe": "svm"}))
        return train(path)

    return student


def test_a_student_learns_the_run_s_labels_and_is_tested_on_human_ones(project, server, student):
    table = news(150)
    table.loc[30:, "topic"] = None
    swapped = {"sport": "tech", "tech": "sport", "politics": "politics"}
    server.decide = lambda call, text: swapped[text[3:].partition(":")[0]]
    project.set(table, voters=[server.model("teacher")], pool=0).cli("run")
    project.set(table[::-1].assign(id=range(150)))
    result = student(gold="topic")
    assert result.split.loc["test", ["rows", "model-labelled"]].tolist() == [30, 0]
    assert result.test.model.accuracy == pytest.approx(1 / 3)  # it learnt the teacher's mistakes
    assert student().test is None
    with pytest.raises(InputError, match="none of these texts"):
        student(text="id")


def test_the_pool_teaches_and_other_human_labels_test(project, server, student):
    table = news(150)
    table.loc[30:, "topic"] = None
    pool = {"size": 9, "reducer": "none"}
    project.set(table, "topic", voters=[server.model("teacher")], pool=pool, rules=False).cli("run")
    assert student().test.model.n == 21


def test_a_student_that_learns_only_human_labels_says_so(project, server, student):
    project.set(news(60), voters=[server.model("teacher")], pool=0).cli("run")
    assert any("none of the run's labels" in note for note in student(gold="topic").notes)


def test_an_unfinished_run_teaches_nothing(project, server, student):
    server.decide = lambda call, text: "weather" if "story 1." in text else "tech"
    project.set(news(30), voters=[server.model("teacher")], pool=0)
    project.cli("run", status=Incomplete.exit_status)
    with pytest.raises(InputError, match="pending or failed"):
        student()
