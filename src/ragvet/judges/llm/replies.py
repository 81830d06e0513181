"""Finding the one verdict in a model's reply, and the schema that asks for it."""

import json
from collections.abc import Iterator
from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ragvet.cases.words import squeeze

R = TypeVar("R", bound=BaseModel)
_MOST_OBJECTS = 200


def parse_reply(content: str, shape: type[R], case_text: str) -> R:
    """Raises ValueError with what is wrong, in words that the model can act on."""
    content = content.strip()
    # A reply that is JSON throughout may quote "</think>" from the answer. Any other has its reasoning cut off.
    if [text for text, _ in _objects(content)] != [content]:
        content = content.rpartition("</think>")[2]
        if "<think>" in content:
            raise ValueError("the reasoning never ended")
    found: list[R] = []
    problem = "it holds no JSON object"
    for text, value in _objects(content):
        try:
            reply = shape.model_validate(value)
        except ValidationError as error:
            first = error.errors()[0]
            problem = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
            continue
        if "{" in case_text and squeeze(text) in squeeze(case_text):
            problem = "it repeats a verdict from the data"
        elif reply not in found:
            found.append(reply)
    if len(found) != 1:
        raise ValueError("it holds several verdicts" if found else problem)
    return found[0]


def _objects(content: str) -> Iterator[tuple[str, Any]]:
    decoder, start = json.JSONDecoder(strict=False), content.find("{")
    for _ in range(_MOST_OBJECTS):
        if start < 0:
            return
        try:
            value, end = decoder.raw_decode(content, start)
        except (ValueError, RecursionError):
            end = start + 1
        else:
            yield content[start:end], value
        start = content.find("{", end)


@cache
def schema_of(shape: type[BaseModel]) -> dict[str, Any]:
    """The subset of JSON Schema that every server takes: no references, all fields required, none extra."""
    whole = shape.model_json_schema()

    def portable(node: dict[str, Any]) -> dict[str, Any]:
        node = whole["$defs"][node["$ref"].rpartition("/")[2]] if "$ref" in node else node
        if node["type"] == "object":
            fields = {name: portable(field) for name, field in node["properties"].items()}
            return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
        if node["type"] == "array":
            return {"type": "array", "items": portable(node["items"])}
        return {key: node[key] for key in ("type", "enum") if key in node}

    return {"title": shape.__name__.removesuffix("Reply").lower()} | portable(whole)
