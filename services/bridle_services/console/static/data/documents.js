// The knowledge base: files and pages that every specialist can search.

import { api, at } from "../api.js";
import { bodySchema } from "../schemas.js";
import { can } from "../session.js";
import { actionForm, deleteButton, dialog } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { askForm, form } from "../ui/form.js";
import { bytes, counted, number } from "../ui/format.js";
import { button, empty, notice, row, section, status, time, titled } from "../ui/parts.js";
import { region } from "../ui/region.js";
import { pagedTable } from "../ui/table.js";
import { toast } from "../ui/toast.js";
import { uploads } from "./uploads.js";

const PATH = "knowledge/documents";
const POLL_MILLISECONDS = 3000;

const columns = (refresh) => ({
  Document: (each) =>
    titled(each.name, each.error?.message ?? each.url ?? `${each.format}, ${bytes(each.size)}`),
  Status: (each) => status(each.status),
  Passages: (each) => number(each.passages),
  Updated: (each) => time(each.updated_at),
  "": ({ id, name }) =>
    can("member") &&
    deleteButton(name, "Specialists will no longer find it.", () =>
      api.delete(at`knowledge/documents/${id}`).then(refresh),
    ),
});

export async function documents({ signal }) {
  const none = empty(
    "file",
    "No documents yet",
    "Add product sheets, price lists and guidelines, so that answers rest on your facts.",
  );
  let timer;
  const list = await region(async (refresh) => {
    const [rows, state] = await Promise.all([
      pagedTable(PATH, {}, columns(refresh), none),
      api.get("knowledge"),
    ]);
    clearTimeout(timer);
    if (state.pending) timer = setTimeout(() => signal.aborted || refresh(), POLL_MILLISECONDS);
    return [state.embedding?.error && notice("warning", state.embedding.error.message), rows];
  });
  const describe = ({ format, passages }) =>
    h("p", `Read as ${format}. ${counted(passages, "passage")} can now be searched.`);
  const formats = "PDF, Word, Markdown, HTML or text";
  return section(
    "Documents",
    "Every specialist searches these before it answers.",
    can("member") && [
      button("Try a search", search),
      button("Add from the web", () => addFromWeb(list.refresh)),
    ],
    can("member") && uploads(PATH, { formats, describe, refresh: list.refresh }),
    list,
  );
}

async function addFromWeb(refresh) {
  const schema = await bodySchema("post", "knowledge/sitemaps");
  const properties = { ...schema.properties, sitemap: { type: "boolean" } };
  const made = form({ ...schema, properties }, undefined, {
    url: { label: "Address" },
    sitemap: { label: "This is a sitemap: add every page that it lists" },
  });
  await askForm("Add from the web", made, "Add", async ({ url, sitemap }) => {
    const reply = await api.post(sitemap ? "knowledge/sitemaps" : PATH, { url });
    toast(sitemap ? [`Reading ${counted(reply.pages, "page")}.`, ...reply.warnings].join(" ") : "Added");
    await refresh();
  });
}

function search() {
  const query = h("input", {
    type: "search",
    required: true,
    "aria-label": "Question",
    placeholder: "What does delivery cost?",
  });
  const found = h("div.stack");
  const passage = ({ document, heading, page, text }) =>
    h("div.boxed", titled(document, [heading, page && ` page ${page}`]), h("p.verbatim", text));
  async function find() {
    const { data, notes } = await api.post("knowledge/search", { query: query.value });
    fill(
      found,
      notes.map((note) => notice("plain", note)),
      data.length ? data.map(passage) : h("p.muted", "Nothing matches."),
    );
  }
  dialog("See what a specialist would find", [
    actionForm(row(query, h("button.primary", "Search")), null, find),
    found,
  ]);
}
