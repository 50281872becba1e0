"""Records the files in `spans`, with the OpenTelemetry SDK and its Anthropic instrumentations, against the stand-in.

For each NAME in INSTRUMENTATIONS, in an environment of its own:

    pip install anthropic aiohttp opentelemetry-sdk opentelemetry-exporter-otlp-proto-http PACKAGE
    python -m tests.formats.record_spans NAME
"""

import json
import os
import pkgutil
import sys
from base64 import b64decode
from pathlib import Path

import anthropic
from google.protobuf.json_format import MessageToDict
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from tests.standin import StandIn, Status

INSTRUMENTATIONS = {
    "openinference": ("openinference-instrumentation-anthropic", "openinference.instrumentation.anthropic"),
    "openllmetry": ("opentelemetry-instrumentation-anthropic", "opentelemetry.instrumentation.anthropic"),
    "genai": ("opentelemetry-instrumentation-genai-anthropic", "opentelemetry.instrumentation.genai.anthropic"),
}
TOOLS = [{"name": "find_order", "description": "Looks an order up.", "input_schema": {"type": "object"}}]


def reply(body):
    last = body["messages"][-1]["content"]
    if last == "Where is order 7?":
        return {"text": "Let me look.", "calls": [("find_order", {"id": 7})]}
    return Status(400) if last == "Break." else "Hello!" if last == "Hi" else "Order 7 is packed."


def converse(client, tracer):
    def ask(turns):
        return client.messages.create(
            model="claude-haiku-5-5", max_tokens=100, system="Be brief.", tools=TOOLS, messages=turns
        )

    with tracer.start_as_current_span("support"):
        turns = [{"role": "user", "content": "Where is order 7?"}]
        asked = ask(turns).content
        result = {"type": "tool_result", "tool_use_id": asked[-1].id, "content": "packed"}
        ask([*turns, {"role": "assistant", "content": asked}, {"role": "user", "content": [result]}])
    ask([{"role": "user", "content": "Hi"}])
    try:
        ask([{"role": "user", "content": "Break."}])
    except anthropic.BadRequestError:
        return


def record(name):
    os.environ["OTEL_SEMCONV_STABILITY_OPT_IN"] = "gen_ai_latest_experimental"
    os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "SPAN_ONLY"
    exporter, provider = InMemorySpanExporter(), TracerProvider(resource=Resource({"service.name": "shop"}))
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    trace.set_tracer_provider(provider)
    pkgutil.resolve_name(f"{INSTRUMENTATIONS[name][1]}:AnthropicInstrumentor")().instrument(tracer_provider=provider)
    with StandIn() as server:
        server.reply = reply
        converse(anthropic.Anthropic(base_url=server.url, api_key=server.key), trace.get_tracer("shop"))

    folder, spans = Path(__file__).with_name("spans"), exporter.get_finished_spans()
    otlp = MessageToDict(encode_spans(spans), use_integers_for_enums=True)
    for scope in otlp["resourceSpans"][0]["scopeSpans"]:
        for span in scope["spans"]:  # OTLP's JSON has ids in hexadecimal, where protobuf's has base64.
            span |= {key: b64decode(span[key]).hex() for key in ("traceId", "spanId", "parentSpanId") if key in span}
            span.pop("events", None)  # A traceback has this machine's paths.
    (folder / f"{name}.json").write_text(json.dumps(otlp) + "\n")
    printed = [json.loads(span.to_json()) | {"events": []} for span in spans]
    (folder / f"{name}-console.json").write_text("".join(json.dumps(span, indent=1) + "\n" for span in printed))


if __name__ == "__main__":
    record(sys.argv[1])
