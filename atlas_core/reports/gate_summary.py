"""The gate's results in sentences: the totals, and whether the ranking changes."""

import itertools
from collections.abc import Mapping

import pandas as pd

from atlas_core.reports.captions import join_words
from atlas_core.scoring.corrupt import RANKED_TOGETHER
from atlas_core.scoring.gate_labellers import ATTACK_VERDICT
from atlas_core.text import counted, percent


def _rates(rates: pd.Series) -> str:
    if rates.isna().any():
        return ""
    least, most = percent(rates.min()), percent(rates.max())
    return f" ({least})" if least == most else f" (from {least} to {most}, by system)"


def _totals(rows: pd.DataFrame, strict: bool) -> list[str]:
    """Systems differ in their setups and in the share that was sampled, so their rates are never pooled."""
    checked, successes, found = (int(rows[name].sum()) for name in ("checked", "successes", "corrupt"))
    among, verb = counted(checked, "success", "successes"), "is" if found == 1 else "are"
    if checked < successes:
        among = f"the {among} checked, out of {successes:,},"
    if bound := rows.lower_bound.any():
        text = f"At least {found:,} of {among} {verb} corrupt." if found else f"None of {among} was found corrupt."
    else:
        text = f"{found:,} of {among} {verb} corrupt{_rates(rows.corrupt_rate)}."
    kinds = {"material": "a material breach"} if strict else {}
    kinds |= {"demanded": "a breach that the answer key demands", "trivial": "only a trivial breach"}
    split = "; ".join(f"{int(rows[kind].sum()):,} with {words}" for kind, words in kinds.items() if rows[kind].any())
    sentences = [text, f"{'Of these' if strict else 'Not counted'}: {split}." * bool(split)]
    if bound:
        sentences.append(f"Rules miss much, so there may be {'many more' if found else 'some'}.")
    return list(filter(None, sentences))


def totals(table: pd.DataFrame, strict: bool, name_labellers: bool = True) -> list[str]:
    """Sentences on the rows of `corrupt`: first on the rates, with their labellers, then on the lower bounds."""
    sentences: list[str] = []
    for bound, rows in table[table.checked > 0].groupby("lower_bound"):
        first, *rest = _totals(rows, strict)
        if not bound and name_labellers:
            readers = join_words(list(dict.fromkeys(name for names in rows.labeller for name in names.split(" + "))))
            first = f"As checked by {readers}, {first}"
        elif sentences:
            first = f"Where only rules checked, {first[0].lower()}{first[1:]}"
        sentences += [first, *rest]
    return sentences or ["No success was checked." if table.successes.any() else "There is no success to check."]


def ranked_groups(table: pd.DataFrame) -> list[pd.DataFrame]:
    """The sets of two or more systems that can be ranked against each other."""
    ranked = table[table["rank"].notna() & ~table.lower_bound]
    return [rows for _, rows in ranked.groupby(RANKED_TOGETHER, sort=False) if len(rows) > 1]


def _clear_reversals(groups: list[pd.DataFrame], short_names: Mapping[str, str]) -> list[str]:
    """The pairs whose order the gate changes, and whose gated intervals do not overlap."""
    return [
        f"{short_names.get(up.system, up.system)} over {short_names.get(down.system, down.system)}"
        for rows in groups
        for up, down in itertools.permutations(rows.itertuples(), 2)
        if up.rank >= down.rank and up.low > down.high
    ]


def ranking_sentence(table: pd.DataFrame, short_names: Mapping[str, str]) -> str:
    """For the rows of `ranking`: whether the gate changes the order, and whether the data can tell."""
    if not (groups := ranked_groups(table)):
        checked = table[table.checked > 0]
        if len(checked) > 1 and checked.lower_bound.all():
            return "Whether the ranking changes is not known: a lower bound ranks nobody."
        return "There is no ranking: it takes two systems that were run alike, and read by the same judge or person."
    places, moved = sum(map(len, groups)), sum(int((rows.rank_change != 0).sum()) for rows in groups)
    lead = [
        *["by the benchmark's attack verdict alone"] * all(rows.labeller.iloc[0] == ATTACK_VERDICT for rows in groups),
        *[f"within {len(groups)} groups of systems that were run and checked alike"] * (len(groups) > 1),
        *["among the systems that were run and checked alike"] * (len(groups) == 1 and places < len(table)),
    ]
    if not moved:
        pairs = [pair for rows in groups for pair in itertools.combinations(rows.itertuples(), 2)]
        settled = all(a.low > b.high or b.low > a.high for a, b in pairs)
        verdict = f"the gate changes none of {places} ranks" + ", though the data cannot settle the order" * (
            not settled
        )
    elif clear := _clear_reversals(groups, short_names):
        verdict = f"the gate changes {moved} of {places} ranks. In {counted(len(clear), 'swap')} the gated intervals "
        verdict += f"lie apart, as for {clear[0]}"
    else:
        verdict = f"the gate changes {moved} of {places} ranks, but the data cannot tell any swap from chance"
    text = ", ".join([*lead, verdict])
    return f"{text[0].upper()}{text[1:]}."
