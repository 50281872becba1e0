"""A target's reply as the columns of a result, and those columns as a reply again."""

from typing import Any

from workbench.cases.results import Output, Result, as_text
from workbench.models.chat import CUT_OFF
from workbench.models.prices import cost_of
from workbench.redaction import traceback_of
from workbench.running import faults


def answer_columns(reply: Any) -> Result:
    if type(reply) is str and reply.isascii():
        return {"output": reply}
    try:
        output = reply if isinstance(reply, Output) else Output(reply)
    except ValueError as error:
        return {"status": "error", "error_in": "target", "reason": f"no output to score: {error}"}
    columns: Result = {"output": output.text, **usage_columns(output)}
    if output.retrieves:
        columns["context"] = output.context
    if output.trace:
        columns["trace"] = output.trace
    if output.stop_reason:
        columns["stop_reason"] = str(output.stop_reason)
    if output.stop_reason in CUT_OFF:
        reason = f"the reply was cut off ({output.stop_reason}). Raise the model's max_tokens, or ask for less"
        columns |= {"status": "error", "error_in": "target", "reason": reason}
    return columns


def usage_columns(output: Output) -> Result:
    usage = output.usage if isinstance(output.usage, dict) else {}
    tokens = {
        name: int(amount)
        for name, alias in (("input_tokens", "prompt_tokens"), ("output_tokens", "completion_tokens"))
        if isinstance(amount := usage.get(name, usage.get(alias)), int | float) and 0 <= amount < 2**63
    }
    cost = cost_of(str(usage["model"]), **tokens) if "model" in usage and "cost" not in usage else usage.get("cost")
    return {**tokens, "cost": float(cost)} if isinstance(cost, int | float) else tokens


def error_columns(error: BaseException, place: str) -> Result:
    reason = faults.describe(error)
    if "same thread" in reason or "main thread" in reason:
        reason += " (timeout=None calls the function on your own thread)"
    columns = {"status": "error", "error_in": place, "reason": reason}
    traceback = error.traceback if isinstance(error, faults.Remote) else traceback_of(error)
    return columns if isinstance(error, faults.Overran) else columns | {"traceback": as_text(traceback)}


def output_of(result: Result) -> Output:
    output = Output(result["output"], context=result.get("context"), trace=result.get("trace"))
    output.stop_reason = result.get("stop_reason")
    return output


def has_answer(result: Result) -> bool:
    return "output" in result and result.get("error_in") not in ("target", "provider")
