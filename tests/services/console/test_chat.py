import asyncio
import re

import pytest
from playwright.async_api import expect

from tests.services.api.test_teams import SEND, by_agent, start
from tests.support.client import MODEL_KEY, campaign, eventually, onboard
from tests.support.pages import fill, follow, press, say
from tests.support.provider import Call, Fail, Say

pytestmark = pytest.mark.real


async def test_from_no_provider_to_an_edited_campaign_in_the_mailbox(visit, admin, provider, mailbox):
    tenant = await onboard(admin, mailbox=mailbox)
    page = await visit(tenant)
    dialog = page.get_by_role("dialog")
    await follow(page, "Add a provider")
    assert tenant.key not in page.url
    await press(page, "Add a provider")
    await dialog.get_by_role("button", name=re.compile("^OpenAI")).click()
    await dialog.get_by_text("More options").click()
    await fill(dialog, API_key=MODEL_KEY, Base_URL=provider.url)
    await press(dialog, "Save")
    await press(page, "Test")
    await fill(dialog, Model="gpt-4o-mini")
    await press(dialog, "Run the test")
    await expect(page.get_by_text("It works.")).to_be_visible()
    await fill(page, Main_model="openai/gpt-4o-mini")
    await press(page, "Save")
    await expect(page.get_by_text("Saved", exact=True)).to_be_visible()

    text, hold = "One two three. " * 30 + "The end.", asyncio.Event()
    provider.script(Say(text, hold=hold, hold_after=60))
    await follow(page, "Chat")
    await follow(page, "Writes, checks, tests")
    await say(page, "Hello there")
    await expect(page.locator(".prose")).to_contain_text("One two three.")
    await page.reload()
    await expect(page.locator(".prose")).to_contain_text("One two three.")
    await expect(page.get_by_text("Email is working")).to_be_visible()
    hold.set()
    await expect(page.get_by_label("Answer again")).to_be_visible()
    await expect(page.locator(".prose")).to_have_text(text)

    provider.script(Call(("send_campaign_email", campaign("ana@example.com"))), Say("It has gone."))
    await say(page, "Send the sale to ana@example.com")
    await expect(page.frame_locator(".mail iframe").get_by_text("Everything is 20% off.")).to_be_visible()
    await press(page, "Edit")
    await fill(dialog, Subject="Summer sale")
    await expect(dialog.locator("del")).to_have_text("Spring")
    await expect(dialog.locator("ins")).to_have_text("Summer")
    assert mailbox.mails == []
    await press(dialog, "Approve with changes")

    await expect(page.get_by_text("It has gone.")).to_be_visible()
    await expect(page.get_by_text("Edited and approved by")).to_be_visible()
    [mail] = mailbox.mails
    assert (mail.recipients, mail.message["Subject"]) == (["ana@example.com"], "Summer sale")


async def test_two_people_share_a_thread(visit, tenant, provider):
    ana, ben = await tenant.with_role("member", user="ana"), await tenant.with_role("approver", user="ben")
    place = f"chat/{(await ana.run('email', 'A private idea'))['thread_id']}"
    hers, his = await visit(ana, place), await visit(ben, place)
    await expect(his.get_by_text("This conversation is not here")).to_be_visible()

    await press(hers, "Share")
    await fill(hers, Person="ben")
    await press(hers, "Add")
    await expect(hers.get_by_text("Added by ana")).to_be_visible()
    await hers.keyboard.press("Escape")
    await his.reload()
    provider.script(Call(("send_campaign_email", campaign("a@example.com"))), Say("Sent."))
    await say(his, "Send it to a@example.com")

    await expect(hers.locator(".said.other")).to_have_text("benSend it to a@example.com")
    await expect(hers.get_by_text("An approver or an owner decides this.")).to_be_visible()
    await expect(his.get_by_label("Share", exact=True)).to_have_count(0)
    await press(his, "Approve")
    await expect(hers.get_by_text("Approved by ben")).to_be_visible()
    await expect(hers.get_by_text("Sent.", exact=True)).to_be_visible()


async def test_a_message_is_queued_and_a_run_paused_and_stopped(visit, tenant, provider):
    first, second = asyncio.Event(), asyncio.Event()
    provider.script(Say("First answer.", hold=first), Say("Second answer. " * 30, hold=second, hold_after=50))
    run = await tenant.run("email", background=True)
    page = await visit(tenant, f"chat/{run['thread_id']}")

    await say(page, "And another thing")
    await expect(page.get_by_text("Queued for the next step")).to_be_visible()
    await press(page, "Pause")
    await eventually(lambda: page.locator("button[aria-busy]").count())
    first.set()
    await press(page, "Resume")
    await expect(page.get_by_text("Second answer.")).to_be_visible()
    await expect(page.locator(".bubble")).to_have_text(["Hello", "And another thing"])
    await press(page, "Stop")

    await expect(page.get_by_text("Stopped.")).to_be_visible()
    assert (await tenant.wait(run))["status"] == "cancelled"


async def test_an_answer_is_retried_rated_and_branched_and_its_thread_kept_tidy(visit, tenant, provider):
    provider.script(Fail(401), Say("Withdrawn words. " * 30, cut_after=50), "Better.", "Other.")
    run = await tenant.run("email", "Name a tagline")
    page = await visit(tenant, f"chat/{run['thread_id']}")
    dialog, threads = page.get_by_role("dialog"), page.get_by_role("navigation", name="Conversations")

    await expect(page.get_by_role("alert")).to_contain_text(run["error"]["message"])
    await press(page, "Answer again")
    await press(page, "Good answer")
    await expect(page.locator(".prose, .bubble")).to_have_text(["Name a tagline", "Better."])
    await page.reload()
    await expect(page.get_by_label("Good answer")).to_have_attribute("aria-pressed", "true")
    await press(page, "Edit this message")
    await fill(dialog, Message="Name a slogan")
    await press(dialog, "Send")
    await expect(page.locator(".prose, .bubble")).to_have_text(["Name a slogan", "Other."])

    await press(page, "Rename")
    await fill(dialog, Title="Zebra")
    await press(dialog, "Save")
    await press(page, "Archive")
    await expect(threads.get_by_role("link")).to_have_count(1)
    await page.get_by_label("Search conversations").fill("zeb")
    await expect(threads.get_by_role("link")).to_contain_text(["Zebra"])
    await press(page, "Delete this conversation")
    await press(dialog, "Delete")
    await expect(page.get_by_text("What are you working on?")).to_be_visible()
    assert [thread["id"] for thread in await tenant.list("/v1/threads")] == [run["thread_id"]]


async def test_an_attachment_a_plan_a_question_and_a_chart(visit, tenant, provider):
    provider.script(
        Call(("update_plan", {"steps": [{"text": "Look at sales", "status": "in_progress"}]})),
        Call(("ask_user", {"question": "Which style?", "choices": ["Bars", "Lines"]})),
        Call(("draw_chart", {"sql": "SELECT shop, sold FROM sales", "title": "Sold", "style": "bar"})),
    )
    page = await visit(tenant, "chat/new/strategy")
    file = {"name": "sales.csv", "mimeType": "text/csv", "buffer": b"shop,sold\nNorth,3\nSouth,5\n"}

    await page.locator("input[type=file]").set_input_files(file)
    await say(page, "Chart this")
    await expect(page.locator(".bubble .chip")).to_have_text("sales.csv")
    await expect(page.locator(".plan")).to_contain_text("Look at sales")
    await press(page, "Bars")

    await expect(page.get_by_alt_text("Sold.svg")).to_have_js_property("naturalWidth", 720)
    async with page.expect_download() as saved:
        await press(page, "Download Sold.svg")
    assert "North" in (await (await saved.value).path()).read_text()


async def test_what_a_model_writes_runs_no_script_and_loads_nothing(visit, tenant, provider, hook):
    markup = (
        f'<script>fetch("{hook.url}/script")</script><img src="{hook.url}/img" onerror="top.ran = 1">'
        f'<link rel="stylesheet" href="{hook.url}/css"><iframe src="{hook.url}/frame"></iframe>'
        f'<p style="background: url({hook.url}/style)">Styled</p><a href="{hook.url}/link">Leave</a>'
        f'<meta http-equiv="refresh" content="0; url={hook.url}/away"><svg onload="top.ran = 1"></svg>'
    )
    words = f"{markup}\n\n![pixel]({hook.url}/pixel) [click](javascript:top.ran=1)"
    provider.script(
        Call(("save_artifact", {"name": "page.html", "content": markup}), text=words),
        Call(("send_campaign_email", campaign("a@example.com") | {"body": f"Hi\n\n![pixel]({hook.url}/p)"})),
    )
    known = " ".join(re.findall(r"http://[\w.:/]+", words))  # A guard removes links that nobody gave.
    run = await tenant.run("email", f"Mail a@example.com about {known} {hook.url}/p")
    page = await visit(tenant, f"chat/{run['thread_id']}")

    await expect(page.locator(".prose")).to_contain_text("<script>")
    await expect(page.locator(".prose :is(img, script, iframe, [href^=javascript])")).to_have_count(0)
    await expect(page.frame_locator(".mail iframe").locator("img")).to_have_attribute("src", f"{hook.url}/p")
    await press(page, "Open")
    await page.frame_locator("dialog iframe").get_by_text("Leave").click()
    await page.wait_for_timeout(500)

    await expect(page.frame_locator("dialog iframe").get_by_text("Styled")).to_be_visible()
    assert (hook.visits, await page.evaluate("window.ran")) == ([], None)


async def test_markdown_and_diffs_keep_every_word(visit):
    page = await visit(None)

    def render(text):
        script = "async (text) => (await import('./console/ui/markdown.js')).markdown(text).innerHTML"
        return page.evaluate(script, text)

    for text, html in {
        "**a *b* c** and `*d*`": "<p><strong>a <em>b</em> c</strong> and <code>*d*</code></p>",
        "utm_source_name, 2*3*4 and 5 * 6": "<p>utm_source_name, 2*3*4 and 5 * 6</p>",
        "3. a\n   - b\n\n4. c": '<ol start="3"><li><p>a</p><ul><li><p>b</p></li></ul></li>'
        "<li><p>c</p></li></ol>",
        "```js\n<b>\n\n# still code": "<pre><code>&lt;b&gt;\n\n# still code</code></pre>",
        "#spring\n> q\n# T": "<p>#spring</p><blockquote><p>q</p></blockquote><h2>T</h2>",
        "a|b\n-|-:\nx\\|y|1": '<div class="table"><table><thead><tr><th>a</th><th class="end">b</th>'
        '</tr></thead><tbody><tr><td>x|y</td><td class="end">1</td></tr></tbody></table></div>',
    }.items():
        assert await render(text) == html
    for unclosed in ("*a ", "[", "> ", "- ", "`", "**a "):
        assert await render(unclosed * 20_000)

    assert (
        await page.evaluate("""async () => {
        const { diff } = await import("./console/ui/diff.js");
        let seed = 1;
        const pick = (n) => (seed = (seed * 48271) % 2147483647) % n;
        const piece = () => ["a", "b ", " ", "\\n", "c "][pick(5)];
        const text = () => Array.from({ length: pick(14) }, piece).join("");
        const without = (tag, element) =>
            [...element.childNodes].map((node) => (node.localName === tag ? "" : node.textContent)).join("");
        return Array.from({ length: 2000 }, () => [text(), text()]).filter(
            ([old, now]) => without("ins", diff(old, now)) !== old || without("del", diff(old, now)) !== now,
        );
    }""")
        == []
    )


async def test_a_run_is_shown_as_waiting_while_its_subagent_waits_for_approval(visit, tenant, provider):
    by_agent(provider, boss=[Call(start())], lab=[SEND])
    run = await tenant.run("boss")
    page = await visit(tenant, f"chat/{run['thread_id']}")

    await expect(page.get_by_text("Waiting for approval. A new message")).to_be_visible()
    await press(page, "Approve")
    await expect(page.get_by_label("Answer again")).to_be_visible()
