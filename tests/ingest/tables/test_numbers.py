"""A number that can be read in two ways is decided by its column, or the table is refused."""

import pytest

from atlas_core.errors import InputError, UsageError
from atlas_core.importers.table_file import TableFile
from atlas_core.ingest.tables.mapping import read_table
from atlas_core.ingest.tables.options import Options
from atlas_core.ingest.tables.result_rows import read_results


def read(field, cells, delimiter=",", score="1", **options):
    rows = [("task", "score", field), *((str(n), f'"{score}"', f'"{cell}"') for n, cell in enumerate(cells))]
    file = TableFile("t.csv", "\n".join(map(delimiter.join, rows)).encode(), True)
    results = read_results(read_table(file, Options.of({}, **options)), None)
    return [result.extras[field] for _, result in results.values()]


@pytest.mark.parametrize(
    ("field", "cells", "values"),
    [
        ("cost", ["$1,234", "$0.50"], [1234, 0.5]),
        ("cost", ["1,234", "0,5"], [1.234, 0.5]),
        ("cost", ["1.234", "12,50"], [1234, 12.5]),
        ("cost", ["1.234", "2.345"], [1.234, 2.345]),
        ("duration_s", ["1,200", "1,200,000"], [1200, 1_200_000]),
        ("tokens", ["1,200"], [1200]),
        ("tokens", ["12,000"], [12_000]),
        ("tokens", ["950", "1.000"], [950, 1000]),
        ("tokens", ["0.000", "1.000"], [0, 1]),
    ],
)
def test_the_column_decides(field, cells, values):
    assert read(field, cells) == values


@pytest.mark.parametrize(
    ("field", "cells", "table", "doubt"),
    [
        ("cost", ["$12", "$1,234"], {}, "line 3: cost '$1,234' could be 1234 or 1.234"),
        ("duration_s", ["1,200"], {}, "line 2: duration_s '1,200' could be 1200 or 1.2"),
        ("duration_s", ["1.200"], {"delimiter": ";"}, "could be 1200 or 1.2"),
        ("duration_s", ["1.200"], {"score": "0,5"}, "could be 1200 or 1.2"),
        ("cost", ["0.5", "0,5", "1.234"], {}, "line 4"),
    ],
)
def test_a_doubt_is_named_with_its_fix(field, cells, table, doubt):
    with pytest.raises(InputError, match="--decimal") as refusal:
        read(field, cells, **table)
    assert doubt in str(refusal.value)


def test_the_user_can_name_the_decimal_mark():
    assert read("cost", ["$1,234"], decimal="point") == [1234]
    assert read("cost", ["$1,234"], decimal="comma") == [1.234]
    with pytest.raises(UsageError, match="point or comma"):
        read("cost", ["1"], decimal="dot")


def test_the_command_stores_no_guess(atlas, cli, tmp_path):
    file = tmp_path / "results.csv"
    file.write_bytes('model,task,success,cost,duration_s\nмодель,1,1,"$1,234","1,200"\n'.encode("cp1251"))
    refused = cli("import", file, "--db", atlas.path)
    assert refused.exit_code == 1 and "could be 1234 or 1.234" in refused.stderr
    flags = ("--decimal", "point", "--encoding", "cp1251", "--db", atlas.path)
    assert "read as cp1251" in cli("preview-table", file, *flags).stderr
    assert cli("import", file, *flags).exit_code == 0
    assert [(run.model, run.cost, run.duration_s) for run in atlas.runs()] == [("модель", 1234, 1200)]
