"""Finding the rank of each judged document in a scored ranking, by trec_eval's rules."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ragvet.errors import InputError
from ragvet.retrieval.measures import Integers, Judgements
from ragvet.retrieval.trec_files import read_values

# Rows worked on at once: few enough to stay in the processor's cache.
_SLICE = 2**16


def judge_ranking(qrels_path: Path, ranking_path: Path) -> tuple[pl.Series, Judgements, list[str]]:
    """The judged queries' ids, where their relevant documents rank, and notes on what the user should know."""
    qrels, repeats = _first_of_each_pair(read_values(qrels_path, "qrels"))
    if (conflicts := repeats.join(qrels, on="pair").filter(pl.col("value") != pl.col("value_right"))).height:
        query, doc = conflicts.select("query", "doc").row(0)
        raise InputError(f"{qrels_path} gives document {doc} two grades for query {query}. Keep one.")
    labels, ranking = qrels.filter(pl.col("value") > 0), read_values(ranking_path, "ranking")
    # Repeats are rare, so the search for them runs beside the ranking, which is done again only if there are some.
    with ThreadPoolExecutor(1) as pool:
        checked = pool.submit(_first_of_each_pair, ranking)
        found, tied = _find(labels, ranking)
        ranking, repeats = checked.result()
    if repeats.height:
        found, tied = _find(labels, ranking)
    labels = labels.join(found, on="pair", how="left")

    queries, ranked = qrels["query"].unique(maintain_order=True), ranking["query"].unique()
    codes = queries.to_physical().to_numpy()
    index = np.zeros(codes.max() + 1, np.int64)
    index[codes] = np.arange(len(codes))
    judged = Judgements(
        queries=len(queries),
        query=index[labels["query"].to_physical().to_numpy()],
        grade=labels["value"].to_numpy(),
        rank=labels["rank"].fill_null(0).to_numpy(),
    )

    shared = int(queries.is_in(ranked.implode()).sum())
    counts = {
        "Judged queries with no results, scored zero": len(queries) - shared,
        "Ranked queries with no judgements, left out": len(ranked) - shared,
        "Repeated results, of which only the highest counts": repeats.height,
        "Relevant results with tied scores, ordered by id, descending, as trec_eval does": tied,
    }
    notes = [f"{what}: {count:,}." for what, count in counts.items() if count]
    if found.is_empty():
        samples = ("/".join(table.select("query", "doc").row(0)) for table in (qrels, ranking))
        notes.insert(0, mismatch_note(*samples))
    return queries.cast(pl.String), judged, notes


def mismatch_note(label: str, retrieved: str) -> str:
    return (
        f"Likely mismatch: no label matches anything retrieved. Labels look like '{label[:60]}', and "
        f"results like '{retrieved[:60]}'. Check that both come from the same index."
    )


def _find(labels: pl.DataFrame, ranking: pl.DataFrame) -> tuple[pl.DataFrame, int]:
    """The pair and rank of each labelled result, and how many of those are tied."""
    rows = ranking.select(pl.col("pair").is_in(labels["pair"].implode()).arg_true()).to_series()
    ranks, tied = _ranks(ranking, rows.to_numpy())
    return pl.DataFrame({"pair": ranking["pair"].gather(rows), "rank": ranks}), tied


def _first_of_each_pair(table: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows with the highest value for their query and doc, and the others."""
    pairs = table["pair"].to_numpy(writable=True)
    pairs.sort()
    repeated = pairs[1:][pairs[1:] == pairs[:-1]]
    if not len(repeated):
        return table, table.clear()
    involved = pl.col("pair").is_in(pl.Series(repeated).implode())
    rows = table.filter(involved).sort("value", descending=True)
    first = pl.col("pair").is_first_distinct()
    return pl.concat([table.filter(~involved), rows.filter(first)]), rows.filter(~first)


def _ranks(ranking: pl.DataFrame, rows: NDArray[np.integer]) -> tuple[Integers, int]:
    """The ranks of some rows, and how many of them are tied.

    The table is never sorted. Query and score are packed into one integer, and a row's rank is the count
    of its query's integers below its own. Only rows that share an integer are then put in exact order.
    """
    keys = np.empty(ranking.height, np.int64)
    for start in range(0, len(keys), _SLICE):
        part = ranking.slice(start, _SLICE)
        bits = (part["value"].cast(pl.Float32).to_numpy() + np.float32(0)).view(np.int32)
        bits ^= ~(bits >> 31) & 0x7FFFFFFF  # As unsigned integers, higher scores now come first.
        keys[start : start + _SLICE] = part["query"].to_physical().to_numpy().astype(np.int64) << 32 | bits.view(
            np.uint32
        )
    # Most files are nearly in order already, which the stable sort finishes ten times sooner.
    nearly_sorted = np.count_nonzero(keys[1:] < keys[:-1]) < len(keys) / 10_000
    wanted, ordered = keys[rows], np.sort(keys, kind="stable" if nearly_sorted else None)
    above = np.searchsorted(ordered, wanted)
    ranks = above - np.searchsorted(ordered, wanted >> 32 << 32) + 1
    close = np.searchsorted(ordered, wanted, side="right") - above > 1
    del ordered
    if not close.any():
        return ranks, 0

    members = pl.Series(keys).is_in(pl.Series(wanted[close]).implode()).arg_true()
    order = (
        ranking[members]
        .with_columns(row=members, key=keys[members.to_numpy()])
        .sort("key", "value", "doc", descending=[False, True, True])
        .select("row", ahead=pl.int_range(pl.len()).over("key"), tied=pl.len().over("key", "value") > 1)
        .filter(pl.col("row").is_in(pl.Series(rows[close]).implode()))
        .sort("row")
    )
    ranks[close] += order["ahead"].to_numpy()
    return ranks, int(order["tied"].sum())
