// The inside of one step: its calls, what the layers changed, and what the model was shown.

import { stringify } from "../json.js";
import { h } from "../ui/dom.js";
import { facts } from "../ui/facts.js";
import { counted, moment, number, words } from "../ui/format.js";
import { badge, folded, notice } from "../ui/parts.js";
import { table } from "../ui/table.js";
import { cost, duration } from "./figures.js";

const REASONS = {
  summarized: "covered by a summary",
  replaced: "replaced when someone edited or asked again",
  set_aside: "set aside after a refusal",
  dropped: "dropped by a layer",
};
const LONG = 1500;

const CALLS = {
  Model: (call) => [call.model, " ", call.error_code && badge(call.error_code, "danger")],
  Purpose: (call) => words(call.purpose),
  Tokens: (call) => `${number(call.input_tokens)} in, ${number(call.output_tokens)} out`,
  Took: (call) => duration(call.duration_ms),
  Cost: cost,
};
const CHANGES = {
  Layer: (change) => change.layer,
  Changed: (change) => h("code", change.what),
  From: (change) => String(change.before ?? "none"),
  To: (change) => String(change.after ?? "none"),
};

export function details(step) {
  return [
    facts({
      Started: moment(step.created_at),
      Agent: step.agent && words(step.agent),
      "Ended by": step.ended_by,
      Error: step.error_code,
    }),
    step.waits_for === "approval" && h("a", { href: `#/approvals/${step.id}` }, "Open the approval"),
    step.model_calls.length > 0 && table(CALLS, step.model_calls),
    step.changes.length > 0 && table(CHANGES, step.changes),
    step.shown.map(request),
  ];
}

function request({ model, instructions, tools, messages, left_out }) {
  return [
    h("h3", `Shown to ${model}`),
    left_out.map((each) =>
      notice(
        "warning",
        `Not shown: ${counted(each.message_count, "message")} ${REASONS[each.reason] ?? each.reason}.`,
      ),
    ),
    folded("Instructions", h("pre.plain", instructions)),
    tools.length > 0 &&
      folded(
        counted(tools.length, "tool"),
        facts(Object.fromEntries(tools.map((tool) => [tool.name, tool.description]))),
      ),
    messages.map(message),
  ];
}

function message({ role, form, notes, text, images, tool_calls }) {
  const whole = [...notes, text, ...tool_calls.map((call) => `${call.tool} ${stringify(call.arguments)}`)]
    .filter(Boolean)
    .join("\n");
  const body = h("p.verbatim", whole);
  return h(
    "div.boxed",
    h(
      "small",
      words(role),
      " ",
      form !== "stored" && badge(words(form), "warning"),
      images > 0 && badge(counted(images, "image")),
    ),
    whole.length > LONG
      ? folded(`${whole.slice(0, 90)}… (${counted(whole.length, "character")})`, body)
      : body,
  );
}
