"""Stand-in models that write cases, and texts that no embedding takes for each other."""

import json
from itertools import cycle, islice, product

from tests.standin import default_reply, schema_of

THINGS = ["parcel", "invoice", "password", "thermostat", "doorbell", "voucher", "warranty", "battery", "camera"]
WISHES = ["Where is my {}?", "Please cancel the {} at once.", "My {} caught fire last night!", "Do you sell a blue {}?"]
DISTINCT = [wish.format(thing) for wish, thing in product(WISHES, THINGS)]


def writer(texts, each=5, **fields):
    """Gives the next few texts on each call, and keeps what it was asked in `.asked`."""
    remaining = list(texts)

    def model(messages):
        model.asked.append(messages[-1]["content"])
        batch, remaining[:each] = remaining[:each], []
        return json.dumps({"cases": [{"input": text, "label": "accuracy", **fields} for text in batch]})

    model.asked = []
    return model


def any_reply():
    """For the stand-in server: new cases when asked to write some, a verdict when asked to judge, else one class."""
    texts = cycle(DISTINCT)

    def reply(body):
        if "cases" in (schema_of(body) or {}).get("properties", ()):
            return json.dumps({"cases": [{"input": text} for text in islice(texts, 3)]})
        return default_reply(body) if schema_of(body) else "billing"

    return reply
