import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.decomposition import PCA

from poliprompt import Task
from poliprompt.classifiers.local import fit_local
from poliprompt.errors import InputError
from poliprompt.pool.reducers import map_2d
from poliprompt.pool.select import REDUCERS, select_pool
from poliprompt.pool.selectors import kmeans

LABELS = ["economy", "health", "defence"] * 50


@pytest.mark.parametrize("reducer", [*REDUCERS, PCA(5)])
def test_the_pool_covers_each_topic_and_follows_the_seed(reducer, write, embedder):
    texts = write(LABELS)
    pool = select_pool(texts, 3, embedder, reducer)
    assert {LABELS[at] for at in pool} == set(LABELS)
    assert pool == select_pool(texts, 3, embedder, reducer)


@pytest.mark.parametrize("reducer", REDUCERS)
@pytest.mark.parametrize(("rows", "size"), [(0, 3), (1, 80), (2, 1), (5, 3), (30, 29), (30, 0)])
def test_small_tables(rows, size, reducer, write, embedder):
    pool = select_pool(write(LABELS[:rows]), size, embedder, reducer)
    assert len(set(pool)) == len(pool) == min(rows, size)


@pytest.mark.parametrize("kinds", [1, 2])
def test_texts_with_the_same_vector(kinds, embedder):
    texts = [f"vote {number % kinds}" + " " * number for number in range(60)]
    assert len(set(select_pool(texts, 10, embedder))) == 10


def test_a_grown_pool_covers_what_the_old_one_lacks(write, embedder):
    new = select_pool(write(LABELS), 1, embedder, taken=[0, 1, 3, 4])
    assert [LABELS[at] for at in new] == ["defence"]


def test_only_a_part_of_many_long_texts_is_embedded(write, embedder, monkeypatch):
    for name, value in {"USUAL_SIZE": 1, "CHARACTERS": 1000, "FEWEST_CANDIDATES": 25}.items():
        monkeypatch.setattr(f"poliprompt.pool.select.{name}", value)
    taken = [141, 142, 144, 145]
    new = select_pool(write(LABELS), 1, embedder, "pca", taken=taken)
    assert [LABELS[at] for at in new] == ["defence"] and len(embedder.calls[0]) == 25 + len(taken)


def test_the_voters_learn_from_the_texts_that_were_embedded_for_the_pool(
    write, embedder, monkeypatch
):
    monkeypatch.setattr("poliprompt.pool.select.USUAL_SIZE", 1)
    monkeypatch.setattr("poliprompt.classifiers.local.fit.MAX_UNCODED", 105)
    texts = write(LABELS)
    pool = select_pool(texts, 3, embedder, "pca")
    task, codes = Task("What is it about?", LABELS[:3]), [LABELS[at] for at in pool]
    fit_local(task, [texts[at] for at in pool], codes, texts, embedder)
    assert len(embedder.calls[0]) == 105 and set(embedder.calls[0]) <= set(embedder.calls[1])


def test_a_random_pool_embeds_nothing(write, embedder):
    pool = select_pool(write(LABELS), 100, embedder, selector="random", taken=range(40))
    assert len(set(pool) - set(range(40))) == 100
    assert not embedder.calls


@given(
    arrays(np.float32, (12, 2), elements=st.integers(0, 2)), st.integers(1, 8), st.integers(0, 4)
)
def test_kmeans_gives_new_and_distinct_positions(points, size, taken):
    chosen = kmeans(points, size, range(taken), seed=0)
    assert len(chosen) == len(set(chosen) & set(range(taken, 12))) == size


def test_an_own_selector_chooses_among_the_free_texts(write, embedder):
    class First:
        def select(self, vectors, size):
            return [0, 1][:size]

    texts = write(LABELS)
    assert select_pool(texts, 2, embedder, "none", First(), taken=[1]) == [0, 2]
    with pytest.raises(InputError, match="3 different positions"):
        select_pool(texts, 3, embedder, "none", First())
    with pytest.raises(InputError, match="Did you mean 'umap'"):
        select_pool(texts, 3, embedder, "umapp")


@pytest.mark.parametrize("rows", [1, 2, 4, 150])
def test_the_map_has_a_point_per_text(rows, write, embedder):
    points = map_2d(embedder.embed(write(LABELS[:rows])))
    assert points.shape == (rows, 2)
    assert np.isfinite(points).all()


def test_umap_is_no_pca_and_leaves_this_process_alone():
    """Two rings, one inside the other. A linear map keeps the inner one a tenth as wide."""
    angles, small = np.linspace(0, 2 * np.pi, 200), np.arange(200) % 2 == 0
    radius = np.where(small, 0.1, 1)
    rings = np.column_stack([radius * np.cos(angles), radius * np.sin(angles), np.ones(200)])
    loaded = set(sys.modules)
    points = map_2d(rings.astype(np.float32))
    assert points[small].std(axis=0).sum() > 0.25 * points[~small].std(axis=0).sum()
    assert not {"umap", "numba"} & (set(sys.modules) - loaded)


def test_a_failure_of_umap_is_told():
    with pytest.raises(InputError, match="UMAP failed"):
        map_2d(np.full((30, 4), np.nan, np.float32))
