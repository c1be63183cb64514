// What a person said, a tool's call, and a question for a person.

import { api, at } from "../api.js";
import { parse, stringify } from "../json.js";
import { can, session } from "../session.js";
import { actionForm } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { askForm, form } from "../ui/form.js";
import { number, words } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { button, iconButton, row } from "../ui/parts.js";

function part({ type, text, url, name }) {
  if (type === "text") return h("p.verbatim", text);
  return type === "image"
    ? h("img", { src: url, alt: "An attached image" })
    : h("span.chip", icon("file"), name);
}

export function personSaid(conversation, message) {
  const isMine = message.author === session.me.user;
  const editable = can("member") && isMine && message.content.every(({ type }) => type !== "file");
  return h(
    isMine ? "div.said" : "div.said.other",
    !isMine && h("small", message.author ?? "Through the API"),
    h(
      "div.row",
      editable && iconButton("edit", "Edit this message", () => edit(conversation, message)),
      h("div.bubble", message.content.map(part)),
    ),
  );
}

export function unreadMessage({ content, runId }) {
  return h(
    "div.said.unread",
    h("div.bubble", content.map(part)),
    h("small", runId ? "Queued for the next step" : "Sending"),
  );
}

function edit({ path }, message) {
  const schema = {
    properties: { message: { type: "string", minLength: 1 }, branch: { type: "boolean" } },
    required: ["message"],
  };
  const made = form(
    schema,
    { message: message.text, branch: true },
    {
      message: { long: true },
      branch: {
        label: "Continue in a new conversation",
        hint: "Otherwise it replaces everything from here on. What was sent stays sent.",
      },
    },
  );
  return askForm("Edit the message", made, "Send", async ({ message: text, branch }) => {
    const input = [{ type: "text", text }, ...message.content.filter(({ type }) => type === "image")];
    const run = await api.post(path + at`/messages/${message.id}/edit`, { input, branch, background: true });
    location.hash = `#/chat/${run.thread_id}`;
  });
}

function tidied(output) {
  try {
    return stringify(parse(output), 2);
  } catch {
    return output;
  }
}

export function toolCall(call, result, progress, waits) {
  const mark = result
    ? icon(result.is_error ? "warning" : "check")
    : waits
      ? icon("pause")
      : h("span.spinner");
  const count = progress?.total && `${number(progress.done ?? 0)} of ${number(progress.total)}`;
  const state = result
    ? result.is_error && "did not work"
    : [progress?.text, count].filter(Boolean).join(" · ");
  const element = h(
    result?.is_error ? "details.call.failed" : "details.call",
    h("summary", mark, words(call.tool), h("small.clip", state)),
  );
  const details = () => [
    h("pre", stringify(call.arguments, 2)),
    ...(result ? [h("pre", tidied(result.text))] : []),
  ];
  element.addEventListener("toggle", () => element.append(...details()), { once: true });
  return element;
}

export function questionCard({ id, text, choices }) {
  const answer = (answer) => api.post(at`questions/${id}/answer`, { answer });
  const own = h("input", {
    required: true,
    "aria-label": "Your answer",
    placeholder: "Answer in your own words",
  });
  return h(
    "div.card.stack.question",
    h("h2.verbatim", text),
    can("member") && [
      row(choices.map((choice) => button(choice, () => answer(choice)))),
      actionForm(row(own, h("button.primary", "Answer")), null, () => answer(own.value)),
    ],
  );
}
