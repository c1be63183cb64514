// The addresses that no campaign goes to.

import { api, at } from "../api.js";
import { bodySchema } from "../schemas.js";
import { can } from "../session.js";
import { ask, deleteButton, dialog, showSecret } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { askForm, form } from "../ui/form.js";
import { counted, words } from "../ui/format.js";
import { badge, button, empty, section, time } from "../ui/parts.js";
import { region } from "../ui/region.js";
import { pagedTable } from "../ui/table.js";
import { toast } from "../ui/toast.js";

const LIFTING = "Campaigns will reach this person again. Do it only if they asked for that.";

const columns = (refresh) => ({
  Address: (each) => each.address ?? h("span.muted", "Erased"),
  Reason: (each) => badge(words(each.reason)),
  Source: (each) => words(each.source),
  Added: (each) => time(each.created_at),
  "": ({ id, address }) =>
    can("owner") &&
    deleteButton(
      address ?? "this entry",
      LIFTING,
      () => api.delete(at`suppressions/${id}`).then(refresh),
      "Remove",
    ),
});

export async function suppressions() {
  const onchange = () => list.refresh();
  const address = h("input", {
    type: "search",
    "aria-label": "Find an address",
    placeholder: "Find a whole address",
    onchange,
  });
  const none = () =>
    address.value
      ? empty("mail", "That address is not suppressed", "Campaigns can reach it.")
      : empty(
          "mail",
          "Nobody is suppressed",
          "People who unsubscribe, bounce or complain are added by themselves.",
        );
  const list = await region((refresh) =>
    pagedTable("suppressions", { address: address.value.trim() }, columns(refresh), none()),
  );
  const actions = [
    address,
    can("owner") && button("Connect bounces", connectBounces),
    can("member") && button("Add addresses", () => add(list.refresh), "primary"),
  ];
  return section("Suppressions", "No campaign goes to these addresses.", actions, list);
}

async function add(refresh) {
  const made = form(await bodySchema("post", "suppressions"), { reason: "manual" });
  await askForm("Suppress addresses", made, "Suppress", async (body) => {
    const { added, invalid_addresses: refused } = await api.post("suppressions", body);
    const invalid = refused.map((each) => each.text);
    toast(`${counted(added, "address", "addresses")} added`);
    if (invalid.length)
      dialog("These are not addresses, and were not added", h("pre.plain", invalid.join("\n")));
    await refresh();
  });
}

async function connectBounces() {
  const about = h(
    "p",
    "This makes a secret address where your mail service reports bounces and complaints. Any earlier one stops working.",
  );
  let url;
  if (
    await ask(
      "Connect bounces",
      about,
      "Make the address",
      async () => ({ url } = await api.post("suppressions/webhook")),
    )
  ) {
    showSecret(
      "Your bounce address",
      "Give it to Amazon SES, Mailgun, Postmark or SendGrid as a webhook.",
      url,
    );
  }
}
