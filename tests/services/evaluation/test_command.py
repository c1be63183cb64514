import asyncio
import json
import re
from decimal import Decimal
from pathlib import Path

import pytest

from bridle_services.cli import main
from tests.support.client import campaign
from tests.support.provider import Call, Fail

DOCS = Path(__file__).parents[3] / "docs"
RIGHT = ("plan_ab_test", {"baseline_rate_percent": "5.0", "lift_percent": 20, "variants": 2})
SCRIPTS = {
    "gpt-4o-mini": [Call(RIGHT), "Each needs 8,158 visitors."],
    "guesses": ["Each needs 8,158 visitors."],
    "misreads": [Call(("plan_ab_test", {"baseline_rate_percent": 5, "lift_percent": 1})), "About 3 million."],
    "misquotes": [Call(RIGHT), "Each needs 8,518 visitors."],
    "invents": [Call(("send_campaign_email", campaign("a@example.com")), RIGHT), "8158"],
    "down": [Fail(401)],
}


@pytest.fixture
def evaluate(tenant, provider, tmp_path, monkeypatch, capsys):
    """Runs the command on the docs' example, and gives its exit status and what it printed."""
    (tmp_path / "own.yaml").write_text(
        re.search(r"```yaml\n(.*?)```", (DOCS / "reference/evaluation.md").read_text(), re.S)[1]
    )
    monkeypatch.setenv("BRIDLE_API_KEY", tenant.key)
    provider.respond = lambda body: SCRIPTS[body["model"]][
        sum(each["role"] == "assistant" for each in body["messages"])
    ]

    async def evaluate(*options):
        def run():
            with pytest.raises(SystemExit) as exit:
                main(["eval", "--url", tenant.url, "--tasks", str(tmp_path / "own.yaml"), *options])
            return exit.value.code

        return await asyncio.to_thread(run), "".join(capsys.readouterr())

    return evaluate


async def test_right_and_wrong_models_are_told_apart(evaluate, tmp_path):
    models = [f"--model=main/{name}" for name in SCRIPTS]
    status, printed = await evaluate(*models, "--output", str(tmp_path / "out.json"), "--min-pass", "100")
    results = json.loads((tmp_path / "out.json").read_text())

    parts = ("tool_choice", "arguments", "answer", "passed")
    assert {trial["model"][5:]: [trial[part] for part in parts] for trial in results["trials"]} == {
        "gpt-4o-mini": [True, True, True, True],
        "guesses": [False, False, True, False],
        "misreads": [True, False, False, False],
        "misquotes": [True, True, False, False],
        "invents": [False, True, True, False],
        "down": [False, False, False, False],  # The routed model, which would pass, did not stand in.
    }
    priced = results["models"]["main/gpt-4o-mini"]
    dollars = (priced["input_tokens"] * Decimal("0.15") + priced["output_tokens"] * Decimal("0.6")) / 10**6
    assert Decimal(priced["cost_usd"]) == dollars > 0
    assert (results["models"]["main/guesses"]["cost_usd"], status) == (None, 1)
    assert "plan_ab_test got lift_percent=1, not 20" in printed
    assert re.search(r"^passed +1/1 \(100%\) +0/1 \(0%\)", printed, re.M)


async def test_a_refusal_stops_it_and_is_not_held_against_a_model(evaluate, tenant):
    assert (await evaluate("--min-pass", "100", "--repeat", "2"))[0] == 0
    status, printed = await evaluate("--model", "main/gpt-4o-mini", "--model", "nobody/x", "--parallel", "1")
    assert status == 2
    assert "no provider named 'nobody'" in printed and "partial" in printed and "0/1" not in printed

    await tenant.put("/v1/limits", {"tokens_per_day": 100})  # The trials so far count towards it.
    status, printed = await evaluate()
    assert (status, "tokens_per_day" in printed) == (2, True)
