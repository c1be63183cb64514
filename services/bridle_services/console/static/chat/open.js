// An open conversation: its heading, its transcript, and the dock where one writes.

import { api, at } from "../api.js";
import { can } from "../session.js";
import { fill, h, paced } from "../ui/dom.js";
import { moment, words } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { button, empty } from "../ui/parts.js";
import { failure } from "../ui/region.js";
import { recount } from "../waiting.js";
import { composer } from "./composer.js";
import { Conversation } from "./conversation.js";
import { heading } from "./heading.js";
import { listLink } from "./threads.js";
import { transcript } from "./transcript.js";

const NEAR_THE_END = 80;
const GOES_ON = ["approval.decided", "question.answered", "thread.rewound"];

export async function openThread(id, refreshList, signal) {
  const conversation = new Conversation(id);
  await new Promise((loaded) => {
    conversation.onChange = () => (conversation.thread || conversation.trouble) && loaded();
    conversation.follow(signal);
  });
  const pane = h("section.pane");
  const gone = () =>
    fill(
      pane,
      h("header.bar.phone", listLink()),
      h(
        "div.page",
        empty("chat", "This conversation is not here", "It was deleted, or it is not shared with you."),
      ),
    );
  if (conversation.trouble?.status === 404) return gone();
  if (conversation.trouble)
    return fill(
      pane,
      h(
        "div.page",
        failure(conversation.trouble, () => location.reload()),
      ),
    );

  const [bar, plan, state, controls] = [
    h("header.bar"),
    h("div"),
    h("p.state", { role: "status" }),
    h("div.row"),
  ];
  const said = transcript(conversation);
  const scroller = h("div.scroller", { tabindex: 0, role: "region", "aria-label": "Messages" }, said.element);
  const stick = keepAtTheEnd(scroller, said.element);
  const writing = composer(
    id,
    "Write a message",
    (input, headers) => {
      stick();
      return send(conversation, input, headers);
    },
    controls,
  );

  const drawn = new Map();
  /** Draws a part again only if what it shows has changed, so that it keeps the focus. */
  function draw(element, from, render) {
    if (drawn.get(element) !== JSON.stringify(from)) fill(element, render());
    drawn.set(element, JSON.stringify(from));
  }
  function update() {
    if (conversation.trouble?.status === 404) return gone();
    const { thread, activeRun: run } = conversation;
    const held = run?.waiting_for.some((wait) => wait.type === "resume");
    said.update();
    draw(bar, [thread.title, thread.agent, thread.archived], () => heading(conversation, refreshList));
    draw(plan, conversation.plan, () => planOf(conversation.plan));
    draw(state, stateOf(conversation), () => stateOf(conversation));
    draw(controls, [run?.id, held], () => can("member") && run && controlsOf(conversation, run, held));
    state.classList.toggle("working", ["queued", "running"].includes(run?.status));
  }
  const updateSoon = paced(update);
  conversation.onChange = (event) => {
    updateSoon();
    if (GOES_ON.includes(event?.type)) stick();
    if (event?.approval || event?.type === "run.cancelled") recount();
    if (event?.run?.ended_at || event?.type === "message.added") refreshList();
  };
  update();
  return fill(pane, bar, scroller, h("div.column.dock", plan, state, writing.element));
}

async function send(conversation, input, headers) {
  const [id, sent] = [headers["X-Request-ID"], { content: input }];
  conversation.unread.set(id, sent);
  conversation.onChange();
  try {
    const run = await api.post(`${conversation.path}/messages`, { input, background: true }, headers);
    sent.runId = run.id;
    if (run.ended_at || conversation.runs.get(run.id)?.ended_at) conversation.unread.delete(id);
  } catch (problem) {
    conversation.unread.delete(id);
    throw problem;
  } finally {
    conversation.onChange();
  }
}

/**
 * Follows a growing transcript until the reader scrolls up, but not past the warnings at the top of a request.
 * What it returns starts following again.
 */
function keepAtTheEnd(scroller, content) {
  let [following, top] = [true, 0];
  scroller.addEventListener("scroll", () => {
    const atTheEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_THE_END;
    following = atTheEnd || (following && scroller.scrollTop >= top);
    top = scroller.scrollTop;
  });
  content.addEventListener("click", () => (following = false), { capture: true });
  const observer = new ResizeObserver(() => {
    const request = content.querySelector(".request.pending");
    if (following)
      scroller.scrollTop = request
        ? Math.max(scroller.scrollTop, request.offsetTop - 16)
        : scroller.scrollHeight;
  });
  for (const element of [content, scroller]) observer.observe(element);
  return () => (following = true);
}

function stateOf({ activeRun: run, approvals, questions, thread, trouble }) {
  if (trouble) return "The connection was lost. Trying again…";
  if (!run) return "";
  const wait = Object.fromEntries(run.waiting_for.map((each) => [each.type, each]));
  if (wait.resume) return "Paused. Messages are kept until someone resumes.";
  const childAsks = (asked) => wait.child && [...asked.values()].some(({ status }) => status === "pending");
  if (wait.approval || childAsks(approvals))
    return "Waiting for approval. A new message withdraws the request.";
  if (wait.question || childAsks(questions)) return "Waiting for an answer.";
  if (wait.time) return `Waiting until ${moment(wait.time.until)}.`;
  return `${words(thread.agent)} is working`;
}

function controlsOf({ path }, run, held) {
  return [
    held
      ? button([icon("play"), "Resume"], () => api.post(`${path}/resume`), "quiet")
      : button([icon("pause"), "Pause"], () => api.post(`${path}/pause`), "quiet"),
    button([icon("stop"), "Stop"], () => api.post(at`runs/${run.id}/cancel`), "quiet"),
  ];
}

function planOf(plan) {
  if (!plan?.steps.length) return null;
  const done = plan.steps.filter((step) => step.status === "done").length;
  const step = ({ text, status }) =>
    h("li", { "data-status": status }, h("span.unseen", `${words(status)}: `), text);
  const summary = h("summary", `Plan: ${done} of ${plan.steps.length} done`);
  return h("details.folded.plan", { open: done < plan.steps.length }, summary, h("ol", plan.steps.map(step)));
}
