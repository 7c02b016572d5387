from offdomain.grid.selection import select


def test_the_best_mean_wins_and_then_its_best_seed():
    assert select({"lucky": {1: 0.95, 2: 0.5}, "steady": {1: 0.8, 2: 0.85}}) == ("steady", 2)


def test_a_diverged_seed_counts_against_its_model_and_is_never_chosen():
    assert select({"fragile": {1: None, 2: 0.9}, "steady": {1: 0.6, 2: 0.5}}) == ("steady", 1)
    assert select({"fragile": {1: None, 2: 0.0}}) == ("fragile", 2)
    assert select({"fragile": {1: None}}) is None


def test_of_equals_the_first_declared_wins():
    assert select({"b": {9: 0.7, 1: 0.7}, "a": {9: 0.7, 1: 0.7}}) == ("b", 9)
