"""Each tool doing each job as its docs advise. One is run in a process of its own, and prints what it took."""

import asyncio
import json
import resource
import sys
import time
from pathlib import Path

MODEL = "claude-haiku-5-5"


def lines(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))


def workbench(texts, calls, concurrency):
    import workbench as wb

    lines("cases.jsonl", ({"input": text, "must_contain": ["order"]} for text in texts))

    def go():
        cases = wb.EvalSet(f"set-{len(texts)}")
        cases.extend("cases.jsonl")
        run = cases.run(wb.Prompt("{{ input }}") if calls else lambda text: text, concurrency=concurrency)
        return round(run.pass_rate * len(texts))

    return go


def pydantic_evals(texts, calls, concurrency):
    from anthropic import AsyncAnthropic, DefaultAioHttpClient
    from pydantic_evals import Dataset

    cases = [{"inputs": text, "evaluators": [{"Contains": "order"}]} for text in texts]
    Path("cases.json").write_text(json.dumps({"name": "cases", "cases": cases}))

    async def evaluate():
        dataset = Dataset[str, str, None].from_file("cases.json")

        async def echo(text):
            return text

        if not calls:
            return await dataset.evaluate(echo, progress=False)
        async with AsyncAnthropic(http_client=DefaultAioHttpClient()) as client:
            return await dataset.evaluate(asking(client), max_concurrency=concurrency, progress=False)

    return lambda: sum(case.assertions["Contains"].value for case in asyncio.run(evaluate()).cases)


def inspect_ai(texts, calls, concurrency):
    import inspect_ai
    from inspect_ai.dataset import json_dataset
    from inspect_ai.model import ModelOutput
    from inspect_ai.scorer import includes
    from inspect_ai.solver import generate, solver

    lines("cases.jsonl", ({"input": text, "target": "order"} for text in texts))

    @solver
    def echo():
        async def solve(state, _):
            state.output = ModelOutput.from_content("echo", state.input_text)
            return state

        return solve

    def go():
        task = inspect_ai.Task(json_dataset("cases.jsonl"), solver=generate() if calls else echo(), scorer=includes())
        model = {"model": f"anthropic/{MODEL}", "model_args": {"streaming": False}} if calls else {"model": "none"}
        cap = {"max_connections": concurrency} if concurrency else {}
        (log,) = inspect_ai.eval(task, display="none", fail_on_error=False, max_tokens=4096, **model, **cap)
        score = log.results.scores[0]
        return round(score.metrics["accuracy"].value * score.scored_samples)

    return go


def bare_sdk(texts, calls, concurrency):
    from anthropic import AsyncAnthropic, DefaultAioHttpClient

    async def evaluate():
        async with AsyncAnthropic(http_client=DefaultAioHttpClient()) as client:
            ask, waiting = asking(client), iter(texts)

            async def work():
                return sum(["order" in await ask(text) for text in waiting])

            return sum(await asyncio.gather(*(work() for _ in range(concurrency))))

    return lambda: asyncio.run(evaluate())


def asking(client):
    async def ask(text):
        message = await client.messages.create(
            model=MODEL, max_tokens=100, messages=[{"role": "user", "content": text}]
        )
        return message.content[0].text

    return ask


def main(tool, size, calls, concurrency):
    prepare, again, concurrency = (
        globals()[tool],
        concurrency == "again",
        None if concurrency == "again" else concurrency,
    )
    prepare(["A first order, to warm up."], calls, concurrency)()
    go = prepare([f"Where is order {n}? It was due {n % 28 + 1} days ago." for n in range(size)], calls, concurrency)
    if again:
        go()
    wall, cpu = time.perf_counter(), time.process_time()
    passed = go()
    took = {"seconds": time.perf_counter() - wall, "cpu": time.process_time() - cpu, "lost": size - passed}
    print(json.dumps(took | {"mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}))


if __name__ == "__main__":
    main(*json.loads(sys.argv[1]))
