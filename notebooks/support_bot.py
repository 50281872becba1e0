"""A small retrieval application for the guides: it finds the shop's policy on a question, and replies from it."""

from functools import cache

import workbench as wb

POLICY = [
    "Standard delivery takes 3 to 5 working days. It costs $5, and is free on orders over $50.",
    "Express delivery arrives on the next working day if you order by 2 pm. It costs $15.",
    "We ship to the United States and Canada only. Customers in Canada pay any import duty.",
    "To track a parcel, open the link in your dispatch email, or send us your order number and we will look it up.",
    "You can change the address or cancel an order until it is dispatched. After that, send it back as a return.",
    "If a parcel is 7 days late, or is marked as delivered and has not arrived, we send a replacement or refund you.",
    "You can return unused items within 30 days of delivery. Start the return under Orders in your account.",
    "A return label costs $6, which is taken from your refund. It is free if the item is faulty or not as ordered.",
    "Refunds go to the original payment method within 5 working days of the return reaching our warehouse.",
    "We are sorry if an item arrived damaged. Send us a photo within 14 days and we will replace it free of charge.",
    "Gift cards, personalised items and clearance items cannot be returned, unless they are faulty.",
    "We do not exchange items directly. Return the one you have, and order the size or colour that you want.",
]
OUT_OF_SCOPE = "Sorry, I can't help with that. I can answer questions about shipping and returns."
INSTRUCTIONS = """\
You are a shop's shipping and returns assistant. Reply politely, in at most three sentences, from the policy below \
alone. You cannot see or change orders. Ask for the order number when one is needed. Decline anything else.

Policy:
"""
PASSAGES = 2
LEAST_SIMILARITY = 0.25
# Model-labelled marks: the cases of golden/support-bot on which `reply` meets every criterion. It fails the others.
MARKED_PASS = {
    *("t7752da471ff", "g1b2bb53d037", "gf5e0d995b79", "pb42c0005f1a", "g52dbf75443c"),
    *("k14d220a6583", "s2a38ba66524", "zd9336ffec67", "nb70513f2f1d", "h5902ba1c430"),
    *("p18f11c9fe2f", "z405196bd95b", "p98a9a8884d0", "wb462d7684ce", "q00180141382"),
}


@cache
def _index():
    return wb.embed(POLICY)


def retrieve(question):
    """The passages nearest in meaning to the question, best first. There are none if nothing is close."""
    similarity = _index() @ wb.embed(question)[0]
    return [POLICY[i] for i in similarity.argsort()[::-1][:PASSAGES] if similarity[i] >= LEAST_SIMILARITY]


def reply(question, history=()):
    """Needs no chat model: the reply is the best passage, word for word. It takes no notice of earlier turns."""
    passages = retrieve(question)
    return wb.Output(passages[0] if passages else OUT_OF_SCOPE, context=passages)


def written_by(model):
    """The same bot, with a chat model to write the reply. `model` is a function from messages to text."""

    def bot(question, history=()):
        passages = retrieve(question)
        system = {"role": "system", "content": INSTRUCTIONS + ("\n".join(passages) or "(nothing relevant was found)")}
        return wb.Output(model([system, *history, {"role": "user", "content": question}]), context=passages)

    return bot
