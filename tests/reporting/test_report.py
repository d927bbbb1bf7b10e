"""The report, in a browser with no network."""

import pandas as pd
import pytest

from poliprompt.pool import reducers
from poliprompt.reporting.report.page import report
from tests.browser import page  # noqa: F401

MARKUP = '</title></p><script>document.title="ran"</script><img src=x.png> {{ 7 * 7 }}'


@pytest.fixture
def layouts(monkeypatch):
    """Counts the maps that are laid out, and spares them UMAP's start."""
    drawn = []
    monkeypatch.setattr(reducers, "map_2d", lambda v, seed: drawn.append(1) or reducers.pca(v, 2))
    return drawn


def test_the_page_works_offline_and_texts_stay_text(judged, articles, layouts, page):  # noqa: F811
    articles.loc[11, "text"] += MARKUP
    judged.set(articles).cli("run")
    judged.cli("audit", "--size", 50)
    judged.cli("run")
    path = report(judged.file).path
    requests = []
    page.context.set_offline(True)
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert requests == [path.as_uri()] and page.title().startswith("What is the topic?")
    assert f"{judged.json('evaluate')['macro_f1']:.3f}" in page.inner_text(".tiles")
    assert "corrected" in page.inner_text("#shares") and "Rule " in page.inner_text("#rules")
    assert "Estimated" in page.inner_text("#cost") and "The judge" in page.text_content("#flow")
    assert all(word in page.inner_text("#methods") for word in ("9 texts", "openai/j", "a-v1"))
    assert (page.locator("circle").count(), page.locator(".exemplar").count()) == (120, 9)
    assert page.locator("article:visible").count() == 24
    page.fill("#search", "SCRIPT thought")
    assert MARKUP in page.locator("article:visible").inner_text()
    assert page.inner_text("#shown") == "1" and not page.locator("img").count()
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert str(judged.folder) not in path.read_text("utf-8")


LABELS = [f"policy area {letter}" for letter in "abcdefghijklmn"]
CUT = "[...document.querySelectorAll('html, .scroll')].some(e => e.scrollWidth > e.clientWidth)"


@pytest.mark.parametrize(
    ("kind", "score"),
    [("single", "Accuracy"), ("multi", "Micro-F1"), ("ordinal", "Quadratic weighted kappa")],
)
def test_fourteen_labels_are_whole_on_a_phone_and_in_print(project, server, layouts, page, kind, score):  # fmt: skip  # noqa: E501, F811
    given = [[LABELS[n % 14], *LABELS[:1] * (n % 5 == 1 and kind == "multi")] for n in range(84)]
    texts = [f"{names}. {'Words. ' * 150} end{n}x" for n, names in enumerate(given)]
    gold = ["|".join(names) if n % 6 else LABELS[1] for n, names in enumerate(given)]
    task = {"question": "Which?", "labels": LABELS, "type": kind}
    pool = {"size": 6, "selector": "random"}
    project.set(pd.DataFrame({"id": range(84), "text": texts, "gold": gold}), "gold", task=task)
    project.set(voters=[server.model("a")], embedder=server.model("v"), pool=pool, pack=20)
    project.cli("run")
    project.cli("audit", "--size", 60)
    page.goto(report(project.file).path.as_uri())
    assert score in page.inner_text(".tiles")
    assert ("Exact match" in page.inner_text("#scores")) == (kind == "multi")
    corrected = project.json("infer")["corrected"][LABELS[1]]
    figure = page.locator("#shares .figure").nth(1)
    assert figure.locator("b").inner_text() == f"{corrected['estimate']:.1%}"
    assert f"{corrected['high']:.1%}" in figure.inner_text() and "0%" in page.inner_text(".axis")
    styles = "all => all.map(one => one.classList[0])"
    drawn = set(page.locator("circle").evaluate_all(styles))
    assert drawn | {"ring"} == set(page.locator(".legend i").evaluate_all(styles))
    assert ("several" in drawn) == (kind == "multi")
    for media, width in [("screen", 375), ("screen", 683), ("print", 680)]:
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 1000})
        assert not page.evaluate(CUT)
    assert page.locator("#methods").bounding_box()["y"] < 2000
    page.emulate_media(media="screen")
    page.fill("#search", "end12x")
    assert "end12x" in page.locator("article:visible").inner_text()


def test_the_map_is_laid_out_once_and_costs_nothing(judged, server, layouts, monkeypatch, tmp_path):
    asked = len(server.embedded)
    with monkeypatch.context() as patch:
        patch.setenv("POLIPROMPT_CACHE_DIR", str(tmp_path / "empty"))
        assert "map is left out" in judged.cli("report").stderr
    for _ in range(2):
        assert 'id="map"' in report(judged.file).path.read_text("utf-8")
    assert len(layouts) == 1 and len(server.embedded) == asked


def test_a_zero_shot_run_without_codes_has_a_report(finished, layouts):
    result = report(finished.file)
    assert not layouts and "not been validated" in result.methods
    assert "12 stayed unresolved" in result.methods and "<iframe sandbox" in result._repr_html_()


def test_a_run_that_awaits_its_pool_says_so(planned):
    planned.set(pool={"size": 9, "selector": "random"}).cli("run", status=3)
    assert "120 rows are pending" in report(planned.file).path.read_text("utf-8")
    assert planned.json("review")["rows"] == 0
    assert "pending" in planned.cli("bundle", status=2).stderr


def test_the_page_names_no_folder_of_a_model(planned, server):
    voters = [server.model("/home/ana/models/small"), server.model("b")]
    planned.set(gold="topic", voters=voters).cli("run")
    shown = report(planned.file, with_map=False).path.read_text(encoding="utf-8")
    assert "openai/small" in shown and "/home/ana" not in shown
