import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from timescore_core.physiospace.compendia.compendium import Compendium
from timescore_core.physiospace.compendia.markers import top_genes


@given(st.lists(st.sampled_from([-1.0, 0.0, 0.5, 2.0, np.nan]), min_size=1, max_size=30), st.integers(1, 12))
def test_top_genes_are_those_of_a_whole_sort_with_ties_and_missing_values(values, count):
    genes = tuple(f"g{n}" for n in range(len(values)))
    compendium = Compendium(genes, ("heart",), np.array(values)[:, None], np.empty((0, 4)))
    expected = np.argsort(-np.array(values), kind="stable")[:count]
    assert top_genes(compendium, count)["gene_id"].to_list() == [genes[n] for n in expected]
