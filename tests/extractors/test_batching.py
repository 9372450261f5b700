from hypothesis import given, settings
from hypothesis import strategies as st

from objectlore.extractors.transformer.batching import batch_as_prefix_trees, iter_first_sequences


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.sets(st.lists(st.integers(0, 2), min_size=4, max_size=9).map(tuple), min_size=1, max_size=25),
    st.integers(1, 20),
    st.integers(9, 30),
    st.integers(0, 3),
)
def test_each_token_of_a_tree_sees_exactly_its_own_prefix(sequences, max_tokens, widest, unread):
    handed_on, seen = [], []
    for tree in batch_as_prefix_trees(sequences, max_tokens, widest, unread):
        row = handed_on + tree.ids[0].tolist()
        assert len(row) == tree.attention_mask.shape[-1] <= widest
        for ids, slots in tree.slots.items():
            seen.append(ids)
            for position, slot in list(enumerate(slots))[unread:]:
                assert slot >= 0
                assert tree.positions[0, slot] == position
                visible = [
                    token for token, sees in zip(row, tree.attention_mask[0, 0, slot], strict=True) if sees
                ]
                assert tuple(visible) == ids[: position + 1]
        handed_on = [row[column] for column in tree.kv_cache_indices]
    assert seen == sorted(sequences)


@given(
    st.sets(st.lists(st.integers(0, 2), min_size=1, max_size=9).map(tuple), min_size=1, max_size=25),
    st.integers(1, 20),
    st.integers(9, 30),
)
def test_each_prefix_is_computed_once_and_its_first_sequence_has_the_output(
    sequences, preferred_tokens, max_tokens
):
    trees = list(batch_as_prefix_trees(sequences, preferred_tokens, max_tokens, max_tokens))
    prefixes = {ids[:end] for ids in sequences for end in range(1, len(ids) + 1)}
    assert sum(tree.ids.numel() for tree in trees) == len(prefixes)
    slots = {ids: tree.slots[ids] for tree in trees for ids in tree.slots}
    for ids, first_sequences in iter_first_sequences(sequences):
        for position, first in enumerate(first_sequences):
            assert first[: position + 1] == ids[: position + 1]
            assert slots[first][position] >= 0
