"""Generates a batch of replies with `transformers`, holding each to its JSON Schema if it has one."""

import threading
from collections.abc import Callable
from copy import deepcopy
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import llguidance
import llguidance.hf
import torch
import transformers

from workbench.cases.answers import Output
from workbench.cases.files import title
from workbench.cases.pictures import picture
from workbench.errors import WorkbenchError
from workbench.models.chat import Chat
from workbench.models.media import Block, inlined
from workbench.models.structured import subschemas

_LONGEST_STRING, _LONGEST_SIDE = 240, 4096
_one_batch_at_a_time = threading.Lock()


class Loaded(NamedTuple):
    tokenizer: Any
    model: Any
    processor: Any
    """None unless the model sees images."""


@lru_cache(maxsize=2)  # A target and a judge.
def load(model_id: str) -> Loaded:
    transformers.logging.disable_progress_bar()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(model_id, padding_side="left")
        on_gpu, sees = (
            torch.cuda.is_available(),
            hasattr(transformers.AutoConfig.from_pretrained(model_id), "vision_config"),
        )
        processor = transformers.AutoProcessor.from_pretrained(model_id) if sees else None
        kind = transformers.AutoModelForImageTextToText if sees else transformers.AutoModelForCausalLM
        model = kind.from_pretrained(model_id, dtype="auto" if on_gpu else torch.float32)
    except (OSError, ValueError, ImportError) as error:
        raise WorkbenchError(f"Cannot load the model {model_id!r}. Check its id and your connection. {error}") from None
    if not (processor or tokenizer).chat_template:
        raise WorkbenchError(
            f"{model_id!r} is not a chat model. Use one with a chat template, such as an -Instruct one."
        )
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return Loaded(tokenizer, model.to("cuda") if on_gpu else model, processor)


def generate(
    model_id: str, chats: list[Chat], max_tokens: int, temperature: float, abandoned: Callable[[], bool]
) -> list[Output | Exception]:
    tokenizer, model, processor = loaded = load(model_id)
    room = getattr(model.config.get_text_config(), "max_position_embeddings", 2**30) - max_tokens
    replies: dict[int, Output | Exception] = {}
    with _one_batch_at_a_time, torch.inference_mode():
        prompts, encoded = {}, {}
        for place, chat in enumerate(chats):
            try:
                encoded[place] = _encoded(loaded, chat)
                if len(tokens := encoded[place]["input_ids"][0].tolist()) > room:
                    raise ValueError(f"the request has {len(tokens):,} tokens, and {model_id} has room for {room:,}")
                prompts[place] = tokens
            except Exception as error:
                replies[place] = error
        for group in [[place] for place in prompts] if processor else _of_like_length(prompts):
            padded = (
                encoded[group[0]]
                if processor
                else tokenizer.pad({"input_ids": [prompts[place] for place in group]}, return_tensors="pt")
            )
            rows = model.generate(
                **padded.to(model.device),
                max_new_tokens=max_tokens,
                pad_token_id=tokenizer.pad_token_id,
                logits_processor=[_Schemas(model_id, [_schema_of(chats[place]) for place in group])],
                stopping_criteria=[lambda ids, _: torch.full([len(ids)], abandoned(), device=ids.device)],
                **({"do_sample": True, "temperature": float(temperature)} if temperature else {"do_sample": False}),
            )[:, padded["input_ids"].shape[1] :].tolist()
            for place, row in zip(group, rows, strict=True):
                replies[place] = _reply(tokenizer, _ends(model_id), row, len(prompts[place]))
    return [replies[place] for place in range(len(chats))]


def _encoded(loaded: Loaded, chat: Chat) -> Any:
    turns = [inlined(turn, _image) for turn in chat["messages"]]
    if loaded.processor:
        turns = [
            turn | {"content": [{"type": "text", "text": turn["content"]}]}
            if isinstance(turn["content"], str)
            else turn
            for turn in turns
        ]
    how = {"add_generation_prompt": True, "tokenize": True, "return_dict": True, "return_tensors": "pt"}
    return (loaded.processor or loaded.tokenizer).apply_chat_template(turns, **how)


def _image(path: Path) -> Block:
    if (image := picture(path, _LONGEST_SIDE)) is None:
        raise ValueError(f"{title(path.name)} is damaged, and cannot be read as an image")
    return {"type": "image", "image": image}


def _schema_of(chat: Chat) -> dict[str, Any] | None:
    if not chat.get("users_schema"):
        bounded: dict[str, Any] | None = _bounded(chat.get("schema"))
        return bounded
    closed: dict[str, Any] = deepcopy(chat["schema"])
    for part in subschemas(closed):
        if "properties" in part:  # A small model would otherwise invent keys until it is cut off.
            part.setdefault("additionalProperties", False)
    return closed


def _of_like_length(prompts: dict[int, list[int]]) -> list[list[int]]:
    """Every prompt of a batch is padded to the longest, so a far longer one goes by itself."""
    groups: list[list[int]] = []
    for place in sorted(prompts, key=lambda place: len(prompts[place])):
        if not groups or len(prompts[place]) > 100 + 1.5 * len(prompts[groups[-1][0]]):
            groups.append([])
        groups[-1].append(place)
    return groups


def _reply(tokenizer: Any, ends: list[int], row: list[int], input_tokens: int) -> Output:
    length = next((index for index, token in enumerate(row) if token in ends), len(row))
    usage = {"input_tokens": input_tokens, "output_tokens": length, "cost": 0.0}
    output = Output(tokenizer.decode(row[:length], skip_special_tokens=True), usage=usage)
    output.stop_reason = "end_turn" if length < len(row) else "max_tokens"
    return output


def _ends(model_id: str) -> list[int]:
    tokenizer, model, _ = load(model_id)
    ends = model.generation_config.eos_token_id or tokenizer.eos_token_id
    return ends if isinstance(ends, list) else [ends]


@cache
def _vocabulary(model_id: str, size: int) -> Any:
    return llguidance.hf.from_tokenizer(load(model_id).tokenizer, size, _ends(model_id)[0])


class _Schemas:
    """Rules out each token that would break a row's schema. Small models seldom write valid JSON unaided."""

    def __init__(self, model_id: str, schemas: list[dict[str, Any] | None]) -> None:
        self._model_id = model_id
        self._schemas = {row: schema for row, schema in enumerate(schemas) if schema}
        self._matchers: dict[int, Any] = {}

    def __call__(self, tokens: Any, scores: Any) -> Any:
        for row, schema in self._schemas.items():
            if row not in self._matchers:
                grammar = llguidance.LLMatcher.grammar_from_json_schema(
                    schema, {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
                )
                self._matchers[row] = llguidance.LLMatcher(_vocabulary(self._model_id, scores.shape[1]), grammar)
                if fault := self._matchers[row].get_error():
                    raise WorkbenchError(f"A local model cannot be held to this schema: {fault}")
            elif not self._matchers[row].is_stopped():
                self._matchers[row].consume_token(int(tokens[row, -1]))
            allowed = torch.frombuffer(bytearray(self._matchers[row].compute_logit_bias()), dtype=torch.uint8)
            scores[row].masked_fill_(allowed[: scores.shape[1]].to(scores.device) == 0, float("-inf"))
        return scores


def _bounded(schema: Any) -> Any:
    """One of our own, with a limit on each free text and list, since a small model may never end one."""
    if not isinstance(schema, dict):
        return schema
    limit = {"string": {"maxLength": _LONGEST_STRING}, "array": {"maxItems": 4}}.get(str(schema.get("type")), {})
    return limit | {key: _bounded(value) for key, value in schema.items()}
