"""A stand-in judge whose grades a test decides."""

import json
import re


def evidence(prompt):
    return json.loads(prompt[prompt.index("<data>") + 6 : prompt.index("</data>")])


def grades(names, score):
    return json.dumps({name: {"reason": "because", "passed": score > 5, "score": score} for name in names})


def criteria_in(prompt):
    return re.findall(r"^- (\w+): ", prompt.split("</data>")[1], re.MULTILINE)


def judge_by(score_of):
    """A model that gives every criterion the score that `score_of(evidence)` returns."""

    def model(messages):
        prompt = messages[-1]["content"]
        return grades(criteria_in(prompt), score_of(evidence(prompt)))

    return model
