// What is known of one thread: its stored messages, brought up to date by its events.

import { api, at } from "../api.js";
import { session } from "../session.js";
import { openStream } from "./events.js";

const PAGE = 60;
const ENDS = ["run.completed", "run.failed", "run.cancelled"];
const LONGEST_WAIT_MILLISECONDS = 15_000;

const textOf = (message) => message.content.map((part) => part.text ?? "").join("");

export class Conversation {
  thread = null;
  messages = [];
  earlier = null; // The cursor of the messages before these.
  plan = null;
  runs = new Map();
  results = new Map(); // By call id, as is `progress`.
  progress = new Map();
  approvals = new Map();
  questions = new Map();
  artifacts = new Map();
  ratings = new Map(); // By run id.
  unread = new Map(); // What this person sent that the agent has not yet taken, by request id.
  trouble = null;
  onChange = () => {};

  constructor(id) {
    this.id = id;
    this.path = at`threads/${id}`;
  }

  get activeRun() {
    return [...this.runs.values()].find((run) => !run.ended_at);
  }

  /**
   * The stream replays the active run, and is opened before the rest is loaded, so nothing falls between them.
   * A hidden tab lets go of it, since a browser has only six connections to a server.
   */
  async follow(signal) {
    for (let failures = 0; !signal.aborted; failures++) {
      const attempt = new AbortController();
      const ended = AbortSignal.any([signal, attempt.signal]);
      document.addEventListener("visibilitychange", () => attempt.abort(), { signal: ended });
      try {
        const events = await openStream(`${this.path}/events`, ended);
        await this.load();
        [failures, this.trouble] = [0, null];
        this.onChange();
        for await (const event of events) {
          await this.apply(event);
          this.onChange(event);
        }
      } catch (problem) {
        if (!ended.aborted) this.trouble = problem;
        this.onChange();
        if ([403, 404].includes(problem.status)) return;
      } finally {
        attempt.abort();
      }
      await new Promise((resume) => {
        document.addEventListener("visibilitychange", resume, { once: true });
        if (!document.hidden) setTimeout(resume, Math.min(500 * 2 ** failures, LONGEST_WAIT_MILLISECONDS));
      });
    }
  }

  async load() {
    const [thread, page, runs, state, feedback] = await Promise.all([
      api.get(this.path),
      api.get(`${this.path}/messages`, { order: "desc", limit: PAGE }),
      api.get("runs", { thread_id: this.id, limit: PAGE }),
      api.get(`${this.path}/state`),
      api.get("feedback", { thread_id: this.id }),
    ]);
    const latest = this.#take(page.data);
    const overlap = page.next_cursor
      ? this.messages.findIndex((message) => message.id === latest[0]?.id)
      : -1;
    if (overlap <= 0) this.earlier = page.next_cursor;
    this.messages = [...this.messages.slice(0, Math.max(overlap, 0)), ...latest];
    [this.thread, this.plan] = [thread, state.plan];
    for (const run of runs.data) this.#takeRun(run);
    const me = session.me.user ?? session.me.key_id;
    for (const { run_id, user, rating } of feedback.data) if (user === me) this.ratings.set(run_id, rating);
  }

  async loadEarlier() {
    const page = await api.get(`${this.path}/messages`, { order: "desc", limit: PAGE, cursor: this.earlier });
    const earlier = this.#take(page.data);
    this.messages = [
      ...earlier,
      ...this.messages.filter(({ id }) => !earlier.some((each) => each.id === id)),
    ];
    this.earlier = page.next_cursor;
    this.onChange();
  }

  /** An event may repeat what was loaded, so each can be applied twice. */
  async apply(event) {
    const { type, message_id, call_id } = event;
    if (event.run) this.#takeRun(event.run);
    if (event.approval) keep(this.approvals, event.approval);
    if (event.question) keep(this.questions, event.question);
    if (event.message) {
      this.unread.delete(event.request_id);
      if (!this.#find(event.message.id)) this.messages.push(...this.#take([event.message]));
    }
    if (type === "text.delta" || type === "text.snapshot") {
      const reply = this.#reply(message_id);
      if (!reply.stored) reply.text = (type === "text.delta" ? reply.text : "") + event.text;
    } else if (type === "text.reset") {
      this.messages = this.messages.filter((message) => message.stored || message.id !== message_id);
    } else if (type === "tool.called") {
      const calls = this.#reply(message_id).tool_calls;
      if (!calls.some((call) => call.call_id === call_id)) calls.push(event);
    } else if (type === "tool.finished") {
      this.results.set(call_id, { text: event.result, is_error: event.is_error });
    } else if (type === "tool.progress") this.progress.set(call_id, event);
    else if (type === "state.changed" && event.kind === "plan") this.plan = event.data;
    else if (type === "agent.handed_off") this.thread.agent = event.agent;
    else if (type === "thread.rewound" && this.#find(message_id)) {
      this.messages.length = this.messages.indexOf(this.#find(message_id));
    }
    if (ENDS.includes(type) || event.result?.includes("artifact_id")) await this.load();
  }

  #find(id) {
    return this.messages.findLast((message) => message.id === id);
  }

  #reply(id) {
    if (!this.#find(id)) {
      this.messages.push({
        id,
        role: "assistant",
        run_id: this.activeRun?.id,
        text: "",
        content: [],
        tool_calls: [],
      });
    }
    return this.#find(id);
  }

  #takeRun(run) {
    if (this.runs.get(run.id)?.ended_at && !run.ended_at) return;
    this.runs.set(run.id, run);
    for (const approval of run.approvals) keep(this.approvals, approval);
    for (const question of run.questions) keep(this.questions, question);
    for (const [id, sent] of this.unread) if (run.ended_at && sent.runId === run.id) this.unread.delete(id);
  }

  /** Files a page's results, approvals and artifacts, and gives what people and agents said, oldest first. */
  #take(newestFirst) {
    const said = [];
    for (const message of newestFirst.toReversed()) {
      const text = textOf(message);
      for (const approval of message.approvals) keep(this.approvals, approval);
      if (message.artifacts.length) this.artifacts.set(message.call_id ?? message.id, message.artifacts);
      if (message.role === "tool")
        this.results.set(message.call_id, { text, is_error: message.is_error });
      else if (message.source !== "layer") said.push({ ...message, text, stored: true });
    }
    return said;
  }
}

/** A replay shows a request as pending once more, which must not undo its decision. */
function keep(requests, request) {
  if (request.status !== "pending" || !requests.has(request.id)) requests.set(request.id, request);
}
