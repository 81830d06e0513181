"""The options that several commands take."""

from collections.abc import Sequence
from pathlib import Path

import click

PATH = click.Path(path_type=Path, readable=False)


def pairs(_context: click.Context, _option: click.Parameter, written: Sequence[str]) -> dict[str, str]:
    parsed = {key.strip(): value for key, _, value in (pair.partition("=") for pair in written)}
    if not all(parsed.values()):
        raise click.BadParameter("give a name, an equals sign and a value, such as answer=bot_reply.")
    return parsed


as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON document on stdout and nothing else.")
out = click.option("--out", type=PATH, help="Write a row for each case: .csv, .tsv, .xlsx, .jsonl, .json or .parquet.")
judge = click.option(
    "--judge", multiple=True, help="local (the default), openai:MODEL, or a name from ragvet.toml. Repeatable."
)
columns = click.option(
    "--column", "columns", multiple=True, callback=pairs, metavar="FIELD=NAME", help="A field's name in the file."
)
measures = click.option(
    "--measure",
    "-m",
    "measures",
    multiple=True,
    help="recall@k, hit_rate@k, precision@k, mrr, ndcg@k or map. Repeatable.",
)
html = click.option("--html", type=PATH, help="Write a report that can be sent as one file.")
language = click.option(
    "--language", type=click.Choice(["en", "ko"]), help="The report's. The default follows the questions."
)
shared = click.option("--shared", is_flag=True, help="Use only the cases that both runs have.")
