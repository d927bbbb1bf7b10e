"""Globs, URLs, and the files that a run keeps beside its data."""

import pandas as pd
import pytest
from click.testing import CliRunner

from poliprompt.cli import main
from poliprompt.tables import shards
from tests.project import news

EPU = {"task": {"question": "Uncertain?", "labels": ["no", "yes"]}, "voters": ["keywords/epu"]}


@pytest.mark.parametrize("pattern", ["**/*.csv", "*.csv", "*/*.csv", "s[12].csv", "a/**", "**/b/*"])
def test_a_glob_finds_the_same_files_in_a_url_as_on_a_disk(tmp_path, pattern):
    for name in ("s1.csv", "s3.csv", ".s2.csv", "a/s.csv", "a/b/s.csv", "a/b/c/s.tsv", ".h/s.csv"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    remote = shards(f"{tmp_path.as_uri()}/{pattern}")
    assert [url.removeprefix("file://") for url in remote] == shards(tmp_path / pattern)


def test_a_glob_that_would_read_the_runs_own_files_is_refused_at_once(project):
    news(5).to_parquet(project.folder / "a.parquet")
    project.set(data={"path": "**/*.parquet"}, **EPU)
    assert "would become a part of the data" in project.cli("run", status=2).stderr
    assert not project.output.exists()


def test_data_under_a_url_is_not_overwritten(project):
    project.set(news(5), data={"path": (project.folder / "data.csv").as_uri()}, **EPU).cli("run")
    assert "is an input" in project.cli("export", project.folder / "data.csv", status=2).stderr


def test_export_drops_no_column_of_a_later_shard(project):
    news(3).to_csv(project.folder / "s1.csv", index=False)
    news(3, start=3).assign(party="x").to_csv(project.folder / "s2.csv", index=False)
    project.set(data={"path": "s*.csv"}, **EPU).cli("run")
    said = project.cli("export", project.folder / "all.csv", status=2).stderr
    assert "s1.csv" in said and "party" in said


def test_labels_in_the_other_format_are_put_aside(project):
    project.set(news(3), **EPU).cli("run")
    project.set(news(5), labels_format="parquet").cli("run")
    [kept] = project.output.glob("labels.*.csv")
    assert len(pd.read_csv(kept)) == 3 and not (project.output / "labels.csv").exists()


def test_an_index_from_shards(tmp_path):
    for month, values in (("01", [0, 1]), ("02", [1, 1])):
        table = pd.DataFrame({"date": f"2020-{month}-15", "label": values})
        table.to_csv(tmp_path / f"s{month}.csv", index=False)
    words = ["index", str(tmp_path / "s*.csv"), "--out", str(tmp_path / "index.csv")]
    assert CliRunner().invoke(main, words, catch_exceptions=False).exit_code == 0
    assert pd.read_csv(tmp_path / "index.csv")["index"].round().tolist() == [67, 133]
