"""A Prompt as the target: one call, or a loop in which the model uses tools until it answers."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import msgspec

from workbench.cases import files, messages
from workbench.cases.answers import OUT_OF_STEPS, Answer, Output
from workbench.cases.messages import File, Message, Part, Text, ToolCall, ToolResult, Turn
from workbench.cases.replies import after_reasoning
from workbench.cases.schema import Case
from workbench.cases.trials import Failure
from workbench.cases.values import digest, without_source
from workbench.cases.values import text as text_of
from workbench.errors import WorkbenchError
from workbench.models.caching import shared_beginning
from workbench.models.chat import CUT_OFF, Call, CallFailed, Chat, Code, Endpoint
from workbench.models.media import paths_in
from workbench.models.prompt import Prompt, absent_tools
from workbench.models.tools import Toolbox, ToolReply, toolbox_for
from workbench.running.targets import as_answer, as_output
from workbench.scoring.checks import schema_fault


class PromptTarget:
    def __init__(self, prompt: Prompt) -> None:
        self.prompt, self.callee = prompt, prompt.model
        self.can = replace(prompt.model.can, reuse=prompt.is_reusable)
        self.tools = Code("a tool", Endpoint(lambda work: work(), is_async=False, function=prompt.tools))
        self._model_key = digest(without_source(prompt.model.describe()))
        self._shared: tuple[int, int] | None = None

    def describe(self) -> dict[str, Any]:
        return self.prompt.describe()

    def request_key(self, case: Case) -> str:
        if self.prompt.tools is absent_tools:
            absent_tools()
        return digest((self._model_key, self.prompt.chat(case)))

    def expect(self, cases: Iterable[Case]) -> None:
        if self.can.caching:
            self._shared = shared_beginning([self.prompt.chat(case) for case in cases])

    def chat(self, case: Case) -> Chat:
        return self.prompt.chat(case) | {"shared": self._shared} if self._shared else self.prompt.chat(case)

    async def answer(self, case: Case, call: Call) -> Answer:
        if self.prompt.tools:
            return await self.dialogue(case, call).reply(case["input"])
        reply = await call(self.callee, self.chat(case), "target")
        return self.checked(_without_reasoning(as_answer(reply, case.get("history", ()), case["input"])))

    def dialogue(self, case: Case, call: Call) -> PromptDialogue:
        return PromptDialogue(self, case, call)

    def checked(self, answer: Answer) -> Answer:
        """Providers leave out a schema's bounds, and some servers ignore it. An application could not read that."""
        is_whole = answer.stop_reason not in (*CUT_OFF, "refusal", OUT_OF_STEPS)
        if self.prompt.schema and is_whole and (fault := schema_fault(answer.text, self.prompt.schema)):
            raise CallFailed(Failure("target", f"the reply does not follow the prompt's schema: {fault}"), answer)
        return answer


class PromptDialogue:
    def __init__(self, target: PromptTarget, case: Case, call: Call) -> None:
        self._target, self._case, self._call = target, case, call
        self._toolbox = target.prompt.toolbox
        self._chat: Chat = {"messages": []}

    async def reply(self, text: str) -> Answer:
        if self._chat["messages"]:
            self._send({"role": "user", "content": text})
            told = Answer((), opening=0)
        else:
            told = await self._begin(text)
        try:
            for steps_left in reversed(range(self._target.prompt.max_steps)):
                output = as_output(await self._call(self._target.callee, self._chat, "target"))
                step = _without_reasoning(as_answer(output, (), text))
                asked = [at for at, entry in enumerate(output.trace) if "result" not in entry]
                if not (self._toolbox and asked) or step.stop_reason in (*CUT_OFF, "refusal"):
                    self._send({"role": "assistant", "content": step.text})
                    told = told.then(step)
                    break
                made = len(messages.calls_in(told.messages))
                told = told.then(_asking(step))
                if not steps_left:
                    return msgspec.structs.replace(told, stop_reason=OUT_OF_STEPS)
                ids = self._send_back(output, step.text, asked)
                for at, id in zip(asked, ids, strict=True):
                    entry = output.trace[at]
                    use = partial(self._toolbox.use, entry["name"], entry.get("args"))
                    reply: ToolReply = await self._call(self._target.tools, use, "tool")
                    self._send(
                        {"role": "tool", "tool_call_id": id, "content": text_of(reply.result), "failed": reply.failed}
                    )
                    result = Message("tool", (ToolResult(made + at, *reply),))
                    told = msgspec.structs.replace(told, messages=(*told.messages, result))
        except CallFailed as failed:
            raise CallFailed(failed.failure, told if told.own else None) from None
        return self._target.checked(told)

    async def _begin(self, text: str) -> Answer:
        self._chat = self._target.chat(self._case | {"input": text})
        opening = tuple(map(_as_message, self._chat["messages"]))
        if callable(make := self._target.prompt.tools):
            made = await self._call(self._target.tools, partial(_fresh_tools, make, self._case), "tool")
            if isinstance(made, WorkbenchError):
                raise made
            self._toolbox = made
        if self._toolbox and self._toolbox.specs:
            self._chat["tools"] = self._toolbox.specs
        return Answer(opening, opening=len(opening))

    def _send(self, turn: Turn) -> None:
        """A new chat each time, since a call that was abandoned may still be reading the last."""
        self._chat = self._chat | {"messages": [*self._chat["messages"], turn]}

    def _send_back(self, output: Output, text: str, asked: list[int]) -> list[str]:
        """The turn in which the model asked for these calls. Returns their ids."""
        own = dict(enumerate(output.call_ids))
        ids = [own.get(at) or f"call_{len(self._chat['messages'])}_{at}" for at in asked]
        calls = (ToolCall(output.trace[at]["name"], output.trace[at].get("args") or {}) for at in asked)
        turn = {
            "role": "assistant",
            "content": text or None,
            "tool_calls": list(map(messages.written_call, calls, ids, strict=True)),
        }
        self._send(turn | {"native": output.native} if output.native else turn)
        return ids


def _fresh_tools(make: Any, case: Case) -> Toolbox | WorkbenchError:
    """A fault in the user's function is this case's. Tools that are no tools would be every case's."""
    try:
        return toolbox_for(make, case.get("vars", {}))
    except WorkbenchError as error:
        return error


def _asking(step: Answer) -> Answer:
    """As one turn: what the model said, and each call that it asked for. Its own ids are of no further use."""
    said: list[Part] = [Text(step.text)] if step.text.strip() else []
    calls = [ToolCall(call.name, call.args) for call in messages.calls_in(step.messages)]
    results = [message for message in step.messages if message.role == "tool"]
    return Answer((Message("assistant", (*said, *calls)), *results), step.context)


def _as_message(turn: Turn) -> Message:
    if not (paths := list(paths_in([turn]))):
        return messages.read([turn])[0]
    said = "".join(block.get("text", "") for block in turn["content"])
    return Message("user", (*(File(files.digest_in(path.name)) for path in paths), Text(said)))


def _without_reasoning(answer: Answer) -> Answer:
    if (text := after_reasoning(answer.text)) is None:
        return msgspec.structs.replace(answer, stop_reason="max_tokens")
    return answer if text == answer.text else Answer.of(text, answer.trace, answer.context, answer.stop_reason)
