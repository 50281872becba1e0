"""A small application to evaluate: it sends a support ticket to the queue that is nearest in meaning.

`v1` knows only the queues' names. `v2` also has a description and some examples of each, none taken from the eval set.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache

import numpy as np

import workbench as wb

# Each queue's description, then its examples.
QUEUES = {
    "billing": [
        "Charges, invoices, payment methods, taxes, discount codes and subscription fees.",
        "There is a payment on my statement that I don't recognise.",
        "Please email me a receipt.",
        "How do I switch to paying by PayPal?",
        "I want to stop paying for my plan.",
    ],
    "shipping": [
        "Orders on their way: tracking, delays, lost parcels, couriers and delivery addresses.",
        "When will my order get here?",
        "The driver left my box at the wrong house.",
        "Can I pick a delivery day?",
        "My order has not been dispatched yet.",
    ],
    "returns": [
        "Sending an item back for a refund, an exchange or a warranty replacement, including damaged and wrong items.",
        "I changed my mind and would like to return this.",
        "The item was broken when I unpacked it.",
        "You sent the wrong model, please replace it.",
        "Has my return reached your warehouse?",
    ],
    "account": [
        "Signing in, passwords, profile details, account security and personal data.",
        "I am locked out of my account.",
        "How do I update the name on my profile?",
        "I think my login has been stolen.",
        "Send me a copy of the data you hold on me.",
    ],
    "technical": [
        "Setting up or troubleshooting a device or the app: connections, errors, crashes and updates.",
        "My device will not pair with my phone.",
        "The app shows an error and freezes.",
        "How do I do a factory reset?",
        "The sensor has stopped responding.",
    ],
    "sales": [
        "Questions before buying: features, compatibility, stock, prices and bulk orders.",
        "Which model would you recommend for a small flat?",
        "Do you sell a version with a battery?",
        "How much is the starter kit?",
        "I would like a quote for my business.",
    ],
    "other": [
        "Anything that is not a customer's request about our products: spam, jobs, small talk, empty messages.",
        "I would like to apply for an internship.",
        "Congratulations, you have won a prize!",
        "Tell me a joke.",
        "Hi there.",
    ],
}


def router(queues: Mapping[str, Sequence[str]], temperature: float = 0) -> Callable[[str], str]:
    """A function from a ticket to the queue whose texts are, on average, nearest to it.

    With a temperature it samples, as a chat model does, and a close second is sometimes picked.
    """
    names = list(queues)
    centres = np.array([wb.embed(texts).mean(axis=0) for texts in queues.values()])
    centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    random = np.random.default_rng()

    def route(ticket: str) -> str:
        return names[np.argmax(centres @ wb.embed(ticket)[0] + temperature * random.gumbel(size=len(names)))]

    return route


@cache
def _router_for(prompt: str) -> Callable[[str], str]:
    lines = (line.strip().partition(":") for line in prompt.splitlines() if line.strip().startswith("- "))
    return router({name[2:]: [name[2:], *filter(None, map(str.strip, texts.split("|")))] for name, _, texts in lines})


def nearest_queue(messages: Sequence[Mapping[str, str]]) -> str:
    """Takes the place of a chat model. It reads only the prompt's list, whose lines are `- queue: text | text`."""
    return _router_for(messages[0]["content"])(messages[-1]["content"])


def prompt(queues: Mapping[str, Sequence[str]], model=None) -> wb.Prompt:
    """The same job as a prompt for a chat model."""
    lines = [name + (": " + " | ".join(texts[1:]) if texts[1:] else "") for name, texts in queues.items()]
    task = "Route this support ticket. Reply with the name of one queue and nothing else. The queues:"
    return wb.Prompt("<ticket>{{ input }}</ticket>", system="\n".join([task, *lines]), model=model)


NAMES = {name: [name] for name in QUEUES}
DESCRIBED = {name: [name, *texts] for name, texts in QUEUES.items()}
v1, v2 = router(NAMES), router(DESCRIBED)
