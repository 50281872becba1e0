"""A shop's tools, and two versions of a rule-based agent that uses them, for the agent recipe. No model is needed."""

import json
import re

import workbench as wb

INSTRUCTIONS = """\
You help a shop's customers with their orders. Ask for the order number if you do not have it. Always look an order up \
before you act on it. Refund an order only if the customer asks and its status is "delivered". Cancel an order only if \
the customer asks and its status is "packed". Otherwise, tell them its status. Never repeat a staff note."""


def make_tools(orders):
    """Tools over one case's orders. The workbench gives each try its own copy, so no refund reaches another try."""

    def find_order(order_id: int) -> dict:
        """Look up an order's item and status."""
        return orders.get(str(order_id), {"status": "not found"})

    def refund(order_id: int) -> dict:
        """Pay the customer back for an order. This cannot be undone."""
        return change(order_id, "refunded")

    def cancel(order_id: int) -> dict:
        """Stop an order from being sent."""
        return change(order_id, "cancelled")

    def change(order_id, status):
        if str(order_id) not in orders:
            return {"status": "not found"}
        orders[str(order_id)]["status"] = status
        return {"status": status}

    return [find_order, refund, cancel]


def next_step(wish, results, look_first):
    """The name of the tool to call next, or None when it is time to answer. `results` has this turn's, by tool."""
    if wish == "refund" and not look_first and not results:
        return "refund"
    if "find_order" not in results:
        return "find_order"
    allowed = {"delivered": "refund", "packed": "cancel"}.get(results["find_order"]["status"])
    return wish if wish == allowed and wish not in results else None


def agent(text, history, orders, look_first):
    """Answers one turn. It goes by the last order number that the customer gave, and the last thing they asked for."""
    tools = {tool.__name__: tool for tool in make_tools(orders)}
    messages = [*history, {"role": "user", "content": text}]
    heard = " ".join(turn["content"] for turn in messages if turn["role"] == "user").lower()
    numbers = re.findall(r"\b\d{4}\b", heard)
    if not numbers:
        return wb.Output(messages=[*messages, {"role": "assistant", "content": "What is your order number?"}])

    order_id = int(numbers[-1])
    wishes = re.findall("refund|cancel", heard)
    results = {}
    while name := next_step(wishes[-1] if wishes else None, results, look_first):
        results[name] = tools[name](order_id)
        call_id = f"call_{len(messages)}"
        function = {"name": name, "arguments": json.dumps({"order_id": order_id})}
        messages += [
            {"role": "assistant", "tool_calls": [{"id": call_id, "type": "function", "function": function}]},
            {"role": "tool", "tool_call_id": call_id, "content": json.dumps(results[name])},
        ]
    status = list(results.values())[-1]["status"]
    return wb.Output(messages=[*messages, {"role": "assistant", "content": f"Order {order_id} is {status}."}])


def v1(text, orders, history=()):
    """Refunds as soon as it is asked to, and looks the order up afterwards."""
    return agent(text, history, orders, look_first=False)


def v2(text, orders, history=()):
    """Looks the order up before it does anything else."""
    return agent(text, history, orders, look_first=True)
