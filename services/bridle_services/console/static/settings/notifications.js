// Telling people and programs that something waits or has ended.

import { api, at } from "../api.js";
import { showSecret } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { counted, words } from "../ui/format.js";
import { badge, button, section, status, time, titled } from "../ui/parts.js";
import { region } from "../ui/region.js";
import { pagedTable } from "../ui/table.js";
import { savedList, tester } from "./saved.js";

const NOTIFIERS = {
  noun: "notifier",
  title: "Notifiers",
  about: "Tell people that a request waits, with a link to it.",
  advice: "Add Slack or an email address, so that no request waits unseen.",
  symbol: "mail",
  kinds: { slack: ["Slack", "Post to a channel"], email: ["Email", "Mail one address"] },
  fields: () => ({ url: { label: "Incoming webhook URL" }, to: {}, connection: { more: true } }),
  describe: (each) => [each.to],
  test: tester("notifiers"),
};

const WEBHOOKS = {
  noun: "webhook",
  title: "Webhooks",
  about: "Tell your own systems about runs and approvals.",
  advice: "Add an address, and Bridle posts signed events to it.",
  symbol: "upload",
  fields: () => ({ url: {}, events: {}, enabled: {}, secret: { label: "Signing secret", more: true } }),
  describe: (each) => [each.url, counted(each.events.length, "event")],
  badge: (each) => !each.enabled && badge("Off"),
  test: tester("webhooks"),
  onSaved: ({ secret }) =>
    secret && showSecret("The signing secret", "Your endpoint checks each event with it.", secret),
};

const columns = (refresh) => ({
  Event: (each) => titled(words(each.event), each.attempts.at(-1)?.error_message),
  To: (each) => each.channel,
  Status: (each) => status(each.status),
  When: (each) => time(each.created_at),
  "": ({ id, status }) =>
    status !== "pending" && button("Send again", () => api.post(at`notices/${id}/redeliver`).then(refresh)),
});

export async function notifications() {
  const log = region((refresh) =>
    pagedTable("notices", { limit: 10 }, columns(refresh), h("p.muted", "Nothing has been sent yet.")),
  );
  const [notifiers, webhooks, sent] = await Promise.all([savedList(NOTIFIERS), savedList(WEBHOOKS), log]);
  return [notifiers, webhooks, section("Deliveries", "What was sent, and whether it arrived.", null, sent)];
}
