// An owner's consent to the tools of an MCP server. It is given to one definition, one tool at a time.

import { agentNames } from "../agents.js";
import { api, at } from "../api.js";
import { stringify } from "../json.js";
import { ask } from "../ui/dialog.js";
import { diff } from "../ui/diff.js";
import { h } from "../ui/dom.js";
import { askForm, form } from "../ui/form.js";
import { words } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { button, empty, notice, row, section, status, titled } from "../ui/parts.js";
import { region } from "../ui/region.js";

const EFFECTS = {
  send: "It sends: ask each time",
  publish: "It publishes: ask each time",
  spend: "It spends: ask each time",
  read: "It only reads: never ask",
};

const definition = ({ description, parameters }) => `${description}\n\n${stringify(parameters, 2)}`;

export async function mcpTools(name) {
  const path = at`connections/${name}/tools`;

  async function render(refresh) {
    const tools = await api.all(path);
    /** The other tools keep the fingerprints that were consented to, so a changed one stays unusable. */
    function save(changed, choice) {
      const others = tools.filter((tool) => tool.consent && tool !== changed);
      const kept = others.map(({ name, consent: { fingerprint, agents, effect } }) => [
        name,
        { fingerprint, agents, effect },
      ]);
      return api
        .put(path, { tools: Object.fromEntries(choice ? [...kept, [changed.name, choice]] : kept) })
        .then(refresh);
    }
    if (!tools.length)
      return empty("settings", "This server has no tools", "Check its address, in Connections.");
    return h(
      "ul.saved",
      tools.map((tool) => entry(tool, save)),
    );
  }

  const back = h("a.button", { href: "#/settings/connections" }, icon("back"), "Connections");
  return section(
    `Tools of ${name}`,
    "No specialist has a tool until you consent to it.",
    back,
    await region(render),
  );
}

function entry(tool, save) {
  const { consent } = tool;
  const given = consent && `${EFFECTS[consent.effect]} · ${consent.agents.map(words).join(", ")}`;
  const withdraw = () =>
    ask(`Withdraw ${tool.name}?`, h("p", "Specialists lose it at once."), "Withdraw", () => save(tool), {
      style: "danger",
    });
  return h(
    "li",
    titled([tool.name, " ", status(tool.status)], given ?? h("span.lines", tool.description)),
    row(
      !["removed", "unusable"].includes(tool.status) && button("Review", () => review(tool, save)),
      consent && button("Withdraw", withdraw),
    ),
    h("div.verdict", warnings(tool)),
  );
}

function warnings(tool) {
  return tool.warnings.map((warning) => notice("warning", warning));
}

async function review(tool, save) {
  const properties = {
    effect: { enum: Object.keys(EFFECTS) },
    agents: { type: "array", items: { enum: await agentNames() } },
  };
  const made = form({ properties, required: ["effect", "agents"] }, tool.consent ?? { effect: "send" }, {
    effect: { label: "What it does", labels: EFFECTS },
    agents: { label: "Who may use it" },
  });
  const introduction = [
    ...warnings(tool),
    h(
      "p",
      tool.status === "changed"
        ? "The server changed this since you consented:"
        : "Specialists will read this, as the server wrote it:",
    ),
    h("div.boxed.code", diff(definition(tool.consent ?? tool), definition(tool))),
  ];
  await askForm(
    tool.name,
    made,
    "Consent",
    (choice) => save(tool, { ...choice, fingerprint: tool.fingerprint }),
    introduction,
  );
}
