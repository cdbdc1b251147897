import gzip
import json
from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from karush.classic import apriori
from karush.classic.rules import counting, deriving, levels, limits, mining
from karush.errors import InputError

DATA = Path(__file__).parents[4] / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the public data is absent")
SHOP = [["whole milk", "tea", "jam"], ["tea"], ["jam", "whole milk"], ["tea", "jam"]]
PADDED = pd.DataFrame([row + [None] * (3 - len(row)) for row in SHOP])


def counts(result):
    return dict(zip(result.itemsets["itemsets"], result.itemsets["count"], strict=True))


def subsets(items):
    return [frozenset(each) for k in range(1, len(items) + 1) for each in combinations(items, k)]


@pytest.mark.parametrize("seed", range(8))
def test_sets_and_rules_are_those_of_brute_force(seed, monkeypatch):
    if seed % 2:
        monkeypatch.setattr(counting, "_COMPILED_WORDS", 0)
        monkeypatch.setattr(counting.Tally, "prefers_baskets", lambda *_: True)
        monkeypatch.setattr(counting, "_BLOCK_TERMS", 300)
        monkeypatch.setattr(levels, "_BLOCK_CANDIDATES", 5)
        monkeypatch.setattr(deriving, "_BLOCK_SETS", 5)
        monkeypatch.setattr(mining, "_DEFERRED_RULES", 200)
    rng = np.random.default_rng(seed)
    X = rng.random((150, 8)) < rng.uniform(0.1, 0.9, 8)
    baskets, most = [np.flatnonzero(row).tolist() for row in X], (1, 2, None)[seed % 3]
    every = Counter(S for basket in baskets for S in subsets(basket))
    frequent = {S: count for S, count in every.items() if count >= 4}
    rules = {
        (S - B, B): 150 * count / (every[S - B] * every[B])
        for S, count in frequent.items()
        for B in subsets(S)
        if B != S and len(B) <= (most or 8) and 4 * count >= every[S - B]
    }
    for given in (baskets, X, sparse.csr_array(X), pd.DataFrame(X.astype(int)), X.tolist()):
        result = apriori(given, min_count=4, min_confidence=0.25, min_lift=1, max_consequent=most)
        found = result.rules[["antecedents", "consequents", "lift"]].to_numpy()
        assert counts(result) == frequent
        assert {(A, B): lift for A, B, lift in found} == {k: v for k, v in rules.items() if v >= 1}
        assert result.rules["lift"].is_monotonic_decreasing


@needs_data
@pytest.mark.parametrize("name", ["chess.dat", "mushroom.dat", "retail.dat.gz", "groceries.csv"])
def test_reference_counts(name):
    for case in json.loads((DATA / "reference.json").read_text())["frequent_itemsets"]["reproduced"][name]:
        found = apriori(DATA / "baskets" / name, min_count=case["min_count"]).to_dict(top=1)
        assert found["itemsets_by_size"] == case["by_size"]


@needs_data
def test_reference_rules():
    found = apriori(DATA / "baskets" / "groceries.csv", 0.006, 0.25).to_dict()
    assert (found["n_baskets"], found["n_items"], len(found["rules"])) == (9835, 169, 463)
    assert found["rules_by_size"] == {"2": 150, "3": 297, "4": 16}
    assert found["rules"][0]["antecedents"] == ["herbs"]
    assert found["rules"][0]["lift"] == pytest.approx(3.956477)


def test_thresholds_are_inclusive():
    result = apriori([["a", "b"]] * 7 + [["a"]] * 21 + [[]] * 72, 0.07, 0.25)
    assert (result.min_count, sorted(result.rules["confidence"])) == (7, [0.25, 1])


def test_the_advice_on_an_explosion_works(monkeypatch):
    monkeypatch.setitem(limits._LIMITS, "item sets", 1000)
    baskets = [range(30), [0, 1], [0, 1], [2]]
    with pytest.raises(InputError, match=r"a support of 0\.\d+ \(2 baskets\).*max_length=2"):
        apriori(baskets, min_count=1)
    assert len(apriori(baskets, min_count=1, max_length=2).itemsets) == 465


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffwhole milk, tea ,jam,jam\r\ntea\r\n\r\njam,Whole Milk\r\ntea,jam",
        "whole milk;tea;jam\ntea;;\n;;\njam;whole milk;\ntea;jam;\n",
        "item 1\titem 2\titem 3\nwhole milk\ttea\tjam\ntea\njam\twhole milk\ntea\tjam\n",
        '"whole milk" tea  jam \ntea\njam "whole milk"\ntea jam\n',
        "T1,whole milk,tea,jam\nT2,tea\nT3,jam,whole milk\nT4,tea,jam\n",
        "order,item\n1,whole milk\n1,tea\n2,tea\n3,jam\n3,whole milk\n4,tea\n4,jam\n1,jam\n",
        "1,whole milk\n1,tea\n2,tea\n3,jam\n3,whole milk\n4,tea\n4,jam\n1,jam\n",
        'TID,items\n1,"whole milk, tea, jam"\n2,tea\n3,"jam, whole milk"\n4,"tea, jam"\n',
        "id,whole milk,tea,jam\n1,1,1,1\n2,0,1,0\n3,1,0,1\n4,0,1,1\n",
    ],
    ids=["untidy", "padded", "header", "spaces", "ids", "long", "bare-long", "listed", "flags"],
)
def test_files_as_people_save_them(text, tmp_path):
    path = tmp_path / "shop.csv.gz"
    path.write_bytes(gzip.compress(text.encode()))
    result = apriori(path, min_count=1)
    assert (result.n_baskets, counts(result)) == (4, counts(apriori(SHOP, min_count=1)))


def test_a_sheet_and_a_padded_frame_are_baskets(tmp_path):
    PADDED.to_excel(tmp_path / "shop.xlsx", header=False, index=False)
    assert counts(apriori(tmp_path / "shop.xlsx")) == counts(apriori(PADDED)) == counts(apriori(SHOP))


def test_a_table_gives_levels_but_no_measurements_or_gaps():
    frame = pd.DataFrame({"sex": ["f", "m", None] * 4, "age": np.arange(12) + 0.5, "rank": [1, 2] * 6})
    result = apriori(frame, max_length=1)
    assert {item for (item,) in counts(result)} == {"sex=f", "sex=m", "rank=1", "rank=2"}
    assert "Left out age" in result.notes[0]
    assert "4 gaps" in result.notes[1]


@pytest.mark.parametrize("given", [[], [[]], ["milk"], 3, [[["a"]]], np.array([[2, 0]])], ids=range(6))
def test_bad_baskets_are_refused(given):
    with pytest.raises(InputError):
        apriori(given)
