"""A check of our own: what the document allows may be refused for its meaning, but never for its shape."""

import re

import schemathesis

SHAPE = re.compile(r"invalid type|invalid value|missing field|unknown field|unknown variant|too large to fit|not valid JSON")

schemathesis.serializer.alias("application/jsonl", "text/plain")


@schemathesis.check
def refused_for_its_shape(ctx, response, case):
    valid = case.meta is not None and case.meta.generation.mode.is_positive
    assert not (valid and response.status_code == 400 and SHAPE.search(response.text)), response.text
