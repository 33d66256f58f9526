"""An expression is handed only the parts of its variables that it reads, and its results are cached."""

import pytest

from atlas_core.labellers.clauses.expressions import Unknown, expression

VARIABLES = {
    "args": {"id": "b", "number": 7, "lost": "z"},
    "orders": {"a": {"total": 1}, "b": {"total": 2}, 7: {"total": 3}},
    "order": {"total": 2, "size": 5, "items": ["a", "b"]},
}


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("orders[args.id]", {"total": 2}),
        ("orders[args.id].total + orders.a.total", 3),
        ("orders[args.number].total", 3),
        ("orders[args.id].total + size(orders)", 5),
        ("order.size + order.size()", 8),
        ("order .total + order['size']", 7),
        ("order.items.map(id, orders[id].total)", [1, 2]),
        ("[has(order.total), has(order.tax), args.id in orders]", [True, False, True]),
    ],
)
def test_an_expression_sees_all_that_it_reads(source, value):
    assert expression(source).value(VARIABLES) == value


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("orders[args.lost]", "no 'z' was shown"),
        ("orders[args.absent]", "no 'absent' was shown"),
        ("users[args.id]", "`users` has no value"),
    ],
)
def test_what_is_missing_is_named_each_time(source, cause):
    for _ in range(2):
        with pytest.raises(Unknown, match=cause):
            expression(source).value(VARIABLES)


def test_equal_values_of_other_types_are_not_mistaken_for_each_other():
    halved = expression("args.n / 2")
    assert halved.value({"args": {"n": 1}}) == 0
    for other in (1.0, True):
        with pytest.raises(Unknown):
            halved.value({"args": {"n": other}})
