// One run: its steps along a line of time, and its thread's summaries.

import { api, at } from "../api.js";
import { h } from "../ui/dom.js";
import { facts } from "../ui/facts.js";
import { counted, moment, number, person, words } from "../ui/format.js";
import { badge, folded, notice, section, stat, status, time, titled } from "../ui/parts.js";
import { region } from "../ui/region.js";
import { percent, styled } from "./charts.js";
import { cost, duration } from "./figures.js";
import { took } from "./runs.js";
import { details } from "./step.js";

const NAMES = {
  input: () => "Message",
  model: (step) => step.model_calls.findLast((call) => call.purpose === "answer")?.model ?? "Model",
  tool: (step) => step.tool ?? "Unknown tool",
  wait: (step) => `Wait for ${step.waits_for}`,
  other: () => "Other model calls",
};

export async function inspector(runId) {
  const [run, steps] = await Promise.all([
    api.get(at`runs/${runId}`),
    api.all(at`runs/${runId}/steps`, { shown: "false", limit: 1000 }),
  ]);
  const summaries = await api.all(at`threads/${run.thread_id}/summaries`);
  const { usage } = run;
  const links = [
    h("a.button", { href: `#/operations/runs?thread=${run.thread_id}` }, "This thread's runs"),
    run.parent_id
      ? h("a.button", { href: `#/operations/runs/${run.parent_id}` }, "Parent run")
      : h("a.button", { href: `#/chat/${run.thread_id}` }, "Open the chat"),
  ];
  return h(
    "div.stack.inspector",
    section(
      [words(run.agent), " ", status(run.status)],
      `For ${person(run.user)}, ${moment(run.created_at)}`,
      links,
      run.error && notice("danger", run.error.message),
      h(
        "div.meters",
        run.ended_at && stat("Took", took(run)),
        stat("Cost", cost(usage)),
        stat("Input tokens", number(usage.input_tokens)),
        stat("Output tokens", number(usage.output_tokens)),
      ),
      facts({ Run: h("code", run.id), Request: h("code", run.request_id) }),
    ),
    section(
      "Steps",
      "Waits are left out of the bars, since they can last for days.",
      null,
      timeline(run, steps),
    ),
    summaries.length > 0 &&
      section(
        "Summaries",
        "The model sees the latest in place of the messages that it covers.",
        null,
        summaries.map((each) => summary(each, run)),
      ),
  );
}

/** Each step's place in time, with the gaps in which no step ran closed up. */
function places(steps) {
  let reached = -Infinity;
  let length = 0;
  const spans = steps.map((step) => {
    if (step.type === "wait") return null;
    const start = +new Date(step.created_at);
    const from = length - Math.max(reached - start, 0);
    length = Math.max(length, from + step.duration_ms);
    reached = Math.max(reached, start + step.duration_ms);
    return from;
  });
  return spans.map(
    (from, at) =>
      from !== null && {
        "margin-left": percent(from, length),
        width: percent(steps[at].duration_ms, length),
      },
  );
}

function timeline(run, steps) {
  const bars = places(steps);
  function item(step, index) {
    const failures = step.model_calls.filter((call) => call.error_code).length;
    const head = h(
      "summary",
      h(
        "span",
        h("strong", NAMES[step.type]?.(step) ?? words(step.type)),
        " ",
        step.outcome && step.outcome !== "done" && status(step.outcome),
        failures > 0 && badge(counted(failures, "failed call"), "warning"),
        step.summary_id && badge("Summarized"),
      ),
      h("span.track", bars[index] && styled(h(`i.series-${step.type === "model" ? 0 : 2}`), bars[index])),
      h("small.end", step.duration_ms !== null && duration(step.duration_ms)),
      h("small.end", step.model_calls.length > 0 && cost(step.usage)),
    );
    const element = h("details", head);
    const load = async () => details(await api.get(at`runs/${run.id}/steps/${step.id}`));
    element.addEventListener("toggle", async () => element.append(await region(load)), { once: true });
    return element;
  }
  return steps.length ? h("div.steps", steps.map(item)) : h("p.muted", "No step has finished yet.");
}

function summary(each, run) {
  const sizes = [
    `${number(each.tokens_before)} → ${number(each.tokens_after)} tokens · `,
    time(each.created_at),
  ];
  return h(
    "div.boxed.stack",
    titled(
      [counted(each.message_count, "message"), " ", each.run_id === run.id && badge("This run", "good")],
      sizes,
    ),
    folded("Text", h("p.verbatim", each.text)),
  );
}
