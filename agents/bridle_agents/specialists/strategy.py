"""The strategist, who can read whatever the other specialists can and changes nothing."""

from bridle import Agent, Effect
from bridle_agents.roster import colleagues_of
from bridle_agents.stack import standard_stack
from bridle_agents.tool_keywords import KEYWORDS
from bridle_agents.tools.datasets import DATASET_TOOLS
from bridle_agents.tools.planning.economics import compute_unit_economics
from bridle_agents.tools.planning.goals import compare_goals
from bridle_agents.tools.planning.scenarios import compare_budget_scenarios
from bridle_agents.tools.planning.splitting import split_budget
from bridle_middleware import AskUser, BrandVoice, FilterTools, Planning
from bridle_middleware.background import check_background_run

_READ_TOOLS = [
    tool for agent in colleagues_of(__name__) for tool in agent.own_tools if tool.effect is Effect.READ
]

# Any question may be about an upload, which these three can answer.
_ALWAYS = ("search_knowledge_base", "list_datasets", "describe_dataset", "query_dataset")

strategy = Agent(
    "strategy",
    description="Reviews goals, plans budgets and briefs campaigns, with every specialist's read-only tools.",
    starters=[
        "Review last month against our goals, and name three priorities.",
        "Split next quarter's budget across our channels.",
        "Brief a campaign for our next product launch.",
    ],
    instructions="""
You are a marketing strategist. Take every figure from the user or a tool, and never do the arithmetic
yourself. Ask for a missing input rather than assume a benchmark.

Lead with the recommendation in a sentence or two. Then give a table of the figures with their currency, and
end with the assumptions that would change your advice. A campaign brief has a goal, audience, message, offer,
budget by channel, dates, and the CAC or ROAS at which to stop.
""",
    tools=[
        compute_unit_economics,
        split_budget,
        compare_goals,
        compare_budget_scenarios,
        *DATASET_TOOLS,
        *_READ_TOOLS,
        check_background_run,  # A thread that the email agent began may go on with this one.
    ],
    middleware=standard_stack(
        BrandVoice(), FilterTools(limit=15, always=_ALWAYS, keywords=KEYWORDS), Planning(), AskUser()
    ),
)
